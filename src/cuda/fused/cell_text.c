#include "cuda/fused/cell_text.h"

#include "cuda/direct/sizes.h"
#include "kernels/crew/crew_room.h"
#include "kernels/steps/spectral_step.h"

void write_cell_name(FILE *out, const cells *c, int id) {
    const cell *x = &c->all[id];
    const int source = x->op == CELL_RESULT ? operand_of(c, x, 0) : 0;
    if (x->op == CELL_CONSTANT && is_integer(x->type))
        fprintf(out, "(%s)%#llxULL", type_text(x->type), (unsigned long long)x->whole);
    else if (x->op == CELL_CONSTANT)
        write_real(out, x->type, x->real);
    else if (c->all[source].op == CELL_LOAD)
        fprintf(out, "in%d[%d]", source, id - source - 1);
    else
        fprintf(out, "v%d", id);
}

/* In a formula, A, B and C are the operands, T is their type, and U its unsigned kin, in which integers wrap.
 */
static void write_formula(FILE *out, const cells *c, const cell *x, int first, const char *formula) {
    const reams_dtype type = c->all[operand_of(c, x, first)].type;
    for (const char *letter = formula; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'C')
            write_cell_name(out, c, operand_of(c, x, first + *letter - 'A'));
        else if (*letter == 'T' || *letter == 'U')
            fputs(*letter == 'T'        ? type_text(type)
                  : type == REAMS_INT32 ? "unsigned"
                                        : "unsigned long long",
                  out);
        else
            fputc(*letter, out);
}

/* ---- Values ---- */

static const char *formula_for(const cells *c, const cell *x) {
    static const char *const for_any[CELL_LOAD] = {[CELL_CARRIED] = "A",
                                                   [CELL_CONVERT] = "A",
                                                   [CELL_NEGATE] = "-A",
                                                   [CELL_ABS] = "fabs(A)",
                                                   [CELL_SQRT] = "sqrt(A)",
                                                   [CELL_POWER_BELOW] = "double_power_below(A)",
                                                   [CELL_ADD] = "A + B",
                                                   [CELL_SUBTRACT] = "A - B",
                                                   [CELL_MULTIPLY] = "A * B",
                                                   [CELL_DIVIDE] = "A / B",
                                                   [CELL_MIN] = "A < B || A != A ? A : B",
                                                   [CELL_MAX] = "A > B || A != A ? A : B",
                                                   [CELL_LESS] = "A < B",
                                                   [CELL_AT_MOST] = "A <= B",
                                                   [CELL_EQUAL] = "A == B",
                                                   [CELL_UNEQUAL] = "A != B",
                                                   [CELL_AND] = "(A != 0) & (B != 0)",
                                                   [CELL_OR] = "(A | B) != 0",
                                                   [CELL_SELECT] = "A ? B : C"};
    static const char *const for_singles[CELL_LOAD] = {
        [CELL_ABS] = "fabsf(A)", [CELL_SQRT] = "sqrtf(A)", [CELL_POWER_BELOW] = "single_power_below(A)"};
    static const char *const for_integers[CELL_LOAD] = {[CELL_NEGATE] = "(T)-(U)A",
                                                        [CELL_ABS] = "A < 0 ? (T)-(U)A : A",
                                                        [CELL_ADD] = "(T)((U)A + (U)B)",
                                                        [CELL_SUBTRACT] = "(T)((U)A - (U)B)",
                                                        [CELL_MULTIPLY] = "(T)((U)A * (U)B)"};
    if (x->op == CELL_CONVERT && is_integer(x->type) && !is_integer(c->all[operand_of(c, x, 0)].type))
        return x->type == REAMS_INT32 ? "saturated(A, 0x7fffffff)" : "saturated(A, 0x7fffffffffffffff)";
    const char *own = x->type == REAMS_FLOAT32 ? for_singles[x->op]
                      : is_integer(x->type)    ? for_integers[x->op]
                                               : NULL;
    return own ? own : for_any[x->op];
}

static void declare(FILE *out, const cells *c, int id) {
    fprintf(out, "%s v%d = ", type_text(c->all[id].type), id);
}

/* ---- Calls ---- */

typedef struct function_name {
    char text[16];
} function_name;

static function_name name_in_c(const record *r) {
    const map_function function = r->parameter.map.function;
    function_name name;
    snprintf(name.text, sizeof name.text, "%s%s", function == MAP_POWER ? "pow" : name_of_map(function),
             r->dtype == REAMS_FLOAT32 ? "f" : "");
    return name;
}

static void write_function(FILE *out, const cells *c, int id) {
    const cell *x = &c->all[id];
    const map_function function = x->record->parameter.map.function;
    if (!is_complex(x->record->dtype)) {
        declare(out, c, id + 1);
        fputs(name_in_c(x->record).text, out);
        write_formula(out, c, x, 0, x->count == 1 ? "(A);\n" : "(A, B);\n");
        return;
    }
    fprintf(out, "const scalar z%d = function_of((map_function)%d", id, function);
    write_formula(out, c, x, 0, ", make_scalar(A, B)"),
        write_formula(out, c, x, x->count - 2, ", make_scalar(A, B));\n");
    for (int part = 0; part < x->results; part++)
        declare(out, c, id + 1 + part), fprintf(out, "%s(z%d);\n", part ? "im" : "re", id);
}

static void write_operands(FILE *out, const cells *c, int id) {
    const cell *x = &c->all[id];
    for (int k = 0, next = 0; k < RECORD_OPERANDS; k++) {
        const stack *s = &x->record->operand[k];
        if (!s->data) continue;
        fprintf(out, "%s a%d_%d[%lld]", is_complex(s->dtype) ? "scalar" : type_text(s->dtype), id, k,
                s->rows * s->cols);
        for (int i = 0; x->detail >> k & 1 && i < s->rows * s->cols; i++, next += parts_in(s->dtype))
            fputs(i ? ", " : " = {", out),
                write_formula(out, c, x, next, is_complex(s->dtype) ? "{A, B}" : "A");
        fputs(x->detail >> k & 1 ? "};\n" : ";\n", out);
    }
}

static void write_record(FILE *out, const record *r, int id) {
    const int rows = (int)r->operand[0].rows, cols = (int)r->operand[0].cols, sides = sides_of(r);
    fprintf(out, "{\nrecord r;\nstart_record(&r, (op_code)%d);\n", r->op);
    write_parameters(out, r);
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        const stack *s = &r->operand[k];
        if (s->data)
            fprintf(out, "set_operand(&r, %d, a%d_%d, %d, %lld, %lld);\n", k, id, k, s->dtype, s->rows,
                    s->cols);
    }
    if (r->op == OP_SPECTRAL)
        fprintf(out, "run_local_step(&r, (spectral_step)%d, %lld, %lld);\n}\n", step_in(r), task_rows(r),
                task_cols(r));
    else if (is_for_crews(r->op))
        fprintf(out, "scalar work[%lld];\nrun_local_crew(&r, (op_code)%d, 1, work);\n}\n",
                crew_work(r->op, rows) + 1, r->op);
    else
        fprintf(out,
                "scalar work[LOCAL_WORK(%d, %d, %d)];\nrun_local_lanes(&r, (op_code)%d, %d, %d, %d, %d, "
                "work);\n}\n",
                rows, cols, sides, r->op, rows, cols, sides, wanted_operands(r));
}

static void write_results(FILE *out, const cells *c, int id) {
    const record *r = c->all[id].record;
    for (int k = 0, result = id + 1; k < RECORD_OPERANDS; k++) {
        const int parts = parts_in(r->operand[k].dtype);
        for (int x = 0; r->written >> k & 1 && x < cells_in(&r->operand[k]); x++, result++) {
            if (c->all[result].last_use == UNUSED_CELL) continue;
            declare(out, c, result);
            fprintf(out, "a%d_%d[%d]%s;\n", id, k, x / parts, parts == 1 ? "" : x % 2 ? ".im" : ".re");
        }
    }
}

void write_cell(FILE *out, const cells *c, int id) {
    const cell *x = &c->all[id];
    if (x->op == CELL_CONSTANT || x->op == CELL_RESULT) return;
    if (x->op == CELL_CALL && x->record->op == OP_MAP) {
        write_function(out, c, id);
    } else if (x->op == CELL_CALL) {
        write_operands(out, c, id), write_record(out, x->record, id), write_results(out, c, id);
    } else {
        declare(out, c, id);
        for (int k = 0; x->op == CELL_DOT && k < x->count; k += 2)
            write_formula(out, c, x, k, k ? " + A * B" : "A * B");
        if (x->op != CELL_DOT) write_formula(out, c, x, 0, formula_for(c, x));
        fputs(";\n", out);
    }
}

/* The compiler's time grows faster than the branches of a kernel, so long functions that it calls often stay
 * calls. expf has no branch, and is no longer than its call. */
static void keep_frequent_functions_apart(FILE *out, const cells *c, bool is_hot) {
    enum { MOST_IN_LINE = 12 };
    for (int k = 0; k < c->record_count; k++) {
        const record *r = c->records[k];
        int calls = 0;
        for (const cell *x = c->all; x < c->all + c->count; x++)
            calls += x->op == CELL_CALL && x->last_use != UNUSED_CELL && x->record == r;
        if (r->op != OP_MAP || is_complex(r->dtype) || calls <= MOST_IN_LINE) continue;
        if (is_hot && r->dtype == REAMS_FLOAT32 && r->parameter.map.function == MAP_EXP) continue;
        const function_name own = name_in_c(r);
        const char *type = type_text(r->dtype), *name = own.text, *second = r->operand[2].data ? ", b" : "";
        fprintf(out, "OUT_OF_LINE %s apart_%s(%s a, %s b) { return %s(a%s); }\n", type, name, type, type,
                name, second);
        fprintf(out, "#define %s(a%s) apart_%s(a, %s)\n", name, second, name, *second ? "b" : "0");
    }
}

void write_includes(FILE *out, const cells *c, bool is_hot) {
    bool has_factors = false, has_steps = false, has_functions = false, has_crews = false;
    for (const cell *x = c->all; x < c->all + c->count; x++) {
        if (x->op != CELL_CALL || x->last_use == UNUSED_CELL) continue;
        has_functions |= x->record->op == OP_MAP && is_complex(x->record->dtype),
            has_steps |= x->record->op == OP_SPECTRAL;
        has_crews |= is_for_crews(x->record->op);
        has_factors |=
            x->record->op != OP_MAP && x->record->op != OP_SPECTRAL && !is_for_crews(x->record->op);
    }
    if (has_factors) fputs("#include \"kernels/fused/local_factors.h\"\n", out);
    if (has_crews) fputs("#include \"kernels/fused/local_crews.h\"\n", out);
    if (has_steps) fputs("#include \"kernels/fused/local_steps.h\"\n", out);
    if (has_functions) fputs("#include \"kernels/fused/local_functions.h\"\n", out);
    fputs("#include \"kernels/fused/cell_functions.h\"\n", out);
    keep_frequent_functions_apart(out, c, is_hot);
}
