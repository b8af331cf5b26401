#include "cuda/fused/kernel_text.h"

#include "kernels/steps/spectral_step.h"

#include <math.h>
#include <string.h>

const char *type_text(reams_dtype type) {
    return type == REAMS_FLOAT32   ? "float"
           : type == REAMS_FLOAT64 ? "double"
           : type == REAMS_INT32   ? "int"
                                   : "index64";
}

void write_real(FILE *out, reams_dtype type, double x) {
    if (!isfinite(x)) {
        uint64_t bits = 0;
        memcpy(&bits, &x, sizeof bits);
        fprintf(out, "(%s)double_from_bits((index64)%#llxULL)", type_text(type), (unsigned long long)bits);
        return;
    }
    int exponent = 0;
    long long digits = (long long)ldexp(frexp(fabs(x), &exponent), 53);
    for (exponent -= 53; digits && digits % 2 == 0; exponent++) digits /= 2;
    fprintf(out, "(%s0x%llxp%d%s)", signbit(x) ? "-" : "", digits, digits ? exponent : 0,
            type == REAMS_FLOAT32 ? "F" : "");
}

void write_offset(FILE *out, const routine *r, const port *p, const char *x) {
    const int parts = 1 + is_complex(p->dtype);
    fprintf(out, "%s %% %d", x, parts);
    for (int k = p->rank - 1, inner = parts; k >= 0; inner *= p->extent[k--])
        fprintf(out, " + %s / %d %% %d * %d * words[%d]", x, inner, p->extent[k], parts,
                p->word + STRIDE_WORDS + r->batch_axes + k);
}

void write_port_start(FILE *out, const port *p) {
    fprintf(out, "(%s *)words[%d]", type_text(real_dtype(p->dtype)), p->word + DATA_WORD);
    if (p->is_stepped)
        fprintf(out, " + turn * %d * words[%d]", 1 + is_complex(p->dtype), p->word + STEP_STRIDE_WORD);
}

static void write_doubles(FILE *out, const char *group, int count, const char *const *names,
                          const double *numbers) {
    for (int k = 0; k < count; k++) {
        fprintf(out, "r.parameter.%s.%s = ", group, names[k]);
        write_real(out, REAMS_FLOAT64, numbers[k]), fputs(";\n", out);
    }
}

static void write_step_parameters(FILE *out, const step_parameters *p) {
    fprintf(out, "r.parameter.spectral.step = %d;\n", p->step);
    if (p->step == STEP_RATIO) fprintf(out, "r.parameter.spectral.least_first = %d;\n", p->least_first);
    if (p->step == STEP_CUT) {
        fprintf(out, "r.parameter.spectral.rank.columns = %lld;\n", p->rank.columns);
        write_doubles(out, "spectral.rank", 3, (const char *[]){"atol", "rtol", "unit_rtol"},
                      (double[]){p->rank.atol, p->rank.rtol, p->rank.unit_rtol});
    }
    if (p->step == STEP_FUNCTION) {
        fprintf(out, "r.parameter.spectral.function.f = %d;\n", p->function.f);
        write_doubles(out, "spectral.function", 3, (const char *[]){"p", "atol", "rtol"},
                      (double[]){p->function.p, p->function.atol, p->function.rtol});
    }
}

static void write_crew_parameters(FILE *out, const crew_parameters *p) {
    fprintf(out, "r.parameter.crew.choice = %d;\n", p->choice);
    write_doubles(out, "crew", 2, (const char *[]){"atol", "rtol"}, (double[]){p->atol, p->rtol});
}

void write_parameters(FILE *out, const record *like) {
    const op_parameters *p = &like->parameter;
    if (like->op == OP_EIGH) fprintf(out, "r.parameter.is_upper = %d;\n", p->is_upper);
    if (like->op == OP_SUBSTITUTE) fprintf(out, "r.parameter.plan = %d;\n", p->plan);
    if (like->op == OP_SVD) fprintf(out, "r.parameter.right_leads = %d;\n", p->right_leads);
    if (like->op == OP_POLAR) fprintf(out, "r.parameter.is_rotation = %d;\n", p->is_rotation);
    if (is_for_crews(like->op)) write_crew_parameters(out, &p->crew);
    if (like->op == OP_SPECTRAL) write_step_parameters(out, &p->spectral);
}
