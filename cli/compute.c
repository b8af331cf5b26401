/* reams OPERATION: a chunk of the batch at a time is read, computed and written. */
#include "inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct source {
    input file;
    chunk held; /* an input that broadcasts serves many chunks of the batch */
} source;

typedef struct failures {
    int64_t count, first;
    int32_t first_status;
} failures;

typedef struct computation {
    const reams_context *ctx;
    const command *c;
    reams_context *cpu;
    batch_plan plan;
    source sources[REAMS_MAX_INPUTS];
    reams_tensor *inputs[REAMS_MAX_INPUTS];
    reams_tensor *shown[REAMS_MAX_OUTPUTS]; /* whole results, if they are few enough values to print */
    const char *provider;
    failures failed;
} computation;

/* ---- Inputs ---- */

static bool is_integer(reams_dtype t) { return t == REAMS_INT32 || t == REAMS_INT64; }

/* NumPy's promotion. */
static reams_dtype common_type(reams_dtype a, reams_dtype b) {
    if (is_integer(a) && is_integer(b)) return a == b ? a : REAMS_INT64;
    bool is_complex =
        a == REAMS_COMPLEX64 || a == REAMS_COMPLEX128 || b == REAMS_COMPLEX64 || b == REAMS_COMPLEX128;
    bool single =
        (a == REAMS_FLOAT32 || a == REAMS_COMPLEX64) && (b == REAMS_FLOAT32 || b == REAMS_COMPLEX64);
    return is_complex ? (single ? REAMS_COMPLEX64 : REAMS_COMPLEX128)
           : single   ? REAMS_FLOAT32
                      : REAMS_FLOAT64;
}

static int open_inputs(computation *w) {
    const reams_operation *op = w->c->operation;
    reams_form *forms = w->plan.inputs;
    reams_dtype common = -1;
    for (int k = 0; k < w->c->input_count; k++) {
        if (open_input(w->cpu, w->c->inputs[k], &w->sources[k].file)) return report_file_error();
        forms[k] = w->sources[k].file.form;
        /* float32 holds 16-bit integers, but numpy.linalg takes every integer as float64. */
        bool is_narrow = is_integer(forms[k].dtype) && w->sources[k].file.stored_size <= 2;
        if (op->index_inputs >> k & 1 || (is_narrow && !op->has_info)) continue;
        common = common < 0 ? forms[k].dtype : common_type(common, forms[k].dtype);
    }
    if (common < 0) common = REAMS_INT32; /* all are narrow */
    if (is_integer(common) && !op->takes_integers) common = REAMS_FLOAT64;
    for (int k = 0; k < w->c->input_count; k++)
        if (!(op->index_inputs >> k & 1)) forms[k].dtype = common;
    return 0;
}

static int report_chunk_error(const computation *w, reams_status status, int (*otherwise)(void)) {
    if (status != REAMS_ERROR_MEMORY || w->plan.members == 1) return otherwise();
    return complain(EXIT_ERROR, "%s; a smaller --chunk-size may help", reams_last_error());
}

static int fetch_input(computation *w, const chunk *batch, int k) {
    source *s = &w->sources[k];
    chunk part = input_chunk(&w->plan, batch, k);
    if (w->inputs[k] && !memcmp(&part, &s->held, sizeof part)) return 0;
    reams_tensor *stored = NULL;
    reams_release(w->inputs[k]);
    w->inputs[k] = NULL, s->held = part;
    reams_status status = read_input(w->ctx, &s->file, &part, &stored);
    if (status != REAMS_OK) return report_chunk_error(w, status, report_file_error);
    if (reams_dtype_of(stored) == w->plan.inputs[k].dtype)
        w->inputs[k] = reams_retain(stored);
    else
        status = reams_cast(w->ctx, stored, w->plan.inputs[k].dtype, &w->inputs[k]);
    reams_release(stored);
    return status == REAMS_OK ? 0 : report_chunk_error(w, status, report_error);
}

/* ---- One chunk ---- */

static reams_status count_failures(computation *w, const reams_tensor *info, int64_t first_member) {
    reams_tensor *fetched = NULL;
    reams_status status = reams_copy(w->cpu, info, &fetched);
    const int32_t *statuses = reams_data(fetched);
    for (int64_t i = 0, count = reams_size(fetched); i < count; i++)
        if (statuses[i] && !w->failed.count++)
            w->failed.first = first_member + i, w->failed.first_status = statuses[i];
    reams_release(fetched);
    return status;
}

static reams_status keep_to_show(const computation *w, int k, reams_tensor *part, int64_t first_member) {
    reams_tensor *place = NULL;
    if (!w->shown[k]) return REAMS_OK;
    int64_t offset = first_member * (reams_size(w->shown[k]) / w->plan.members);
    reams_status status = reams_as_strided(w->shown[k], reams_ndim(part), reams_shape(part),
                                           reams_strides(part), offset, &place);
    if (status == REAMS_OK) status = reams_copy(w->ctx, part, &place);
    reams_release(place);
    return status;
}

static int compute_chunk(computation *w, int64_t first_member) {
    const command *c = w->c;
    reams_request request = {c->operation->name, (const reams_tensor *const *)w->inputs, c->arguments,
                             c->input_count, c->argument_count};
    reams_tensor *results[REAMS_MAX_OUTPUTS] = {0}, **outputs[REAMS_MAX_OUTPUTS], *info = NULL;
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) outputs[k] = &results[k];
    reams_status status = reams_call(w->ctx, &request, outputs, c->operation->has_info ? &info : NULL);
    if (!w->provider) w->provider = reams_last_provider();
    if (status == REAMS_OK && info) status = count_failures(w, info, first_member);
    for (int k = 0; k < REAMS_MAX_OUTPUTS && status == REAMS_OK; k++)
        status = keep_to_show(w, k, results[k], first_member);

    int code =
        status == REAMS_OK ? write_results(w->ctx, results) : report_chunk_error(w, status, report_error);
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) reams_release(results[k]);
    reams_release(info);
    return code;
}

/* ---- The whole ---- */

static int compute_chunks(computation *w) {
    int code = 0;
    for (int64_t done = 0, count = 0; done < w->plan.members && !code; done += count) {
        chunk batch = batch_chunk(&w->plan, done);
        count = count_of(w->plan.axes, batch.shape);
        if (count < w->plan.members) show_progress(done, w->plan.members);
        for (int k = 0; k < w->c->input_count && !code; k++) code = fetch_input(w, &batch, k);
        if (!code) code = compute_chunk(w, done);
    }
    clear_status();
    return code;
}

static int report(const computation *w) {
    const reams_operation *op = w->c->operation;
    const failures *f = &w->failed;
    printf("%s on %s%s%s\n", op->name, reams_context_device(w->ctx),
           w->provider && w->provider[0] ? " by " : "", w->provider ? w->provider : "");
    for (int k = 0; k < op->output_count; k++)
        print_result(w->cpu, w->c, op->outputs[k], &w->plan.outputs[k], w->shown[k]);
    if (!w->c->folder) printf("Nothing was saved: add -o DIR to keep the results.\n");
    if (!f->count) return 0;
    char cause[128] = "holds NaN or infinity";
    if (f->first_status == -2) snprintf(cause, sizeof cause, "is finite, but the result overflows");
    if (f->first_status > 0) snprintf(cause, sizeof cause, "%s %d", op->failure, f->first_status);
    bool keeps_factors = !strcmp(op->name, "lu_factor") || !strcmp(op->name, "ldl_factor");
    const char *fate =
        keeps_factors ? "those that are only singular keep their factors" : "their results hold NaN";
    return complain(EXIT_MATRICES_FAILED,
                    "%" PRId64 " of %" PRId64 " matrices failed, and %s; the first, at flat index %" PRId64
                    ", %s",
                    f->count, w->plan.members, fate, f->first, cause);
}

static int carry_out(computation *w) {
    if (reams_open("cpu", &w->cpu)) return report_error();
    if (open_inputs(w)) return EXIT_ERROR;
    reams_status status = plan_batch(w->cpu, w->c, &w->plan);
    if (status != REAMS_OK) return report_refusal(status);
    for (int k = 0; k < w->c->operation->output_count; k++) {
        const reams_form *form = &w->plan.outputs[k];
        if (count_of(form->ndim, form->shape) <= FEW_VALUES &&
            reams_empty(w->cpu, form->dtype, form->ndim, form->shape, &w->shown[k]))
            return report_error();
    }
    return open_results(w->c, w->plan.outputs) || compute_chunks(w) || finish_results() ? EXIT_ERROR
                                                                                        : report(w);
}

int compute(const reams_context *ctx, const command *c) {
    computation w = {ctx, c};
    int code = carry_out(&w);
    for (int k = 0; k < c->input_count; k++) close_input(&w.sources[k].file), reams_release(w.inputs[k]);
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) reams_release(w.shown[k]);
    reams_close(w.cpu);
    return code;
}
