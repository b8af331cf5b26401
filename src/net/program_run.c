/* Running a program on a user's tensors, by the rules of a plain call. */
#include "core/overlap.h"
#include "core/work/routes.h"
#include "core/work/tape.h"
#include "fusion/explain.h"
#include "fusion/run/run.h"
#include "net/program.h"
#include "ops/calls/outputs.h"

#include <stdlib.h>

typedef struct result {
    destination place;
    view target;
    char name[12];
} result;

/* Its results are the outputs, and then what tells of failures. With no tensors it is only being read. */
typedef struct program_run {
    const reams_program *program;
    const reams_tensor *const *inputs;
    reams_tensor **const *outputs;
    int64_t *launches;
    int input_count, output_count, result_count;
    result *results;
    const view **views; /* of the inputs, and then of the results */
} program_run;

/* ---- Checking ---- */

static reams_status check_device(const reams_context *ctx, const char *role, int k, const reams_tensor *a) {
    const device *d = a->view.storage->device;
    if (d == ctx->device) return REAMS_OK;
    return refuse("mixed devices: %s %d is on %s, but the context is on %s", role, k, d->name,
                  ctx->device->name);
}

static reams_status plan_result(const reams_context *ctx, const program_run *r, int k) {
    result *own = &r->results[k];
    destination *d = &own->place;
    reams_tensor **handle = r->outputs && k < r->output_count ? r->outputs[k] : NULL;
    *d = (destination){own->name, handle, form_of(r->program->plan->whole.function.outputs[k]), &own->target,
                       INTERNAL};
    own->target.storage = NULL;
    if (!r->outputs || k >= r->output_count) return REAMS_OK;
    if (handle && *handle) snprintf(own->name, sizeof own->name, "%d", k);
    TRY(check_destination(d));
    for (int j = 0; j < k; j++) TRY(check_distinct(&r->results[j].place, d));
    if (handle && (d->route == DIRECT || d->route == RESIZED)) TRY(check_device(ctx, "output", k, *handle));
    for (int j = 0; handle && j < r->input_count && d->route == DIRECT; j++)
        if (may_overlap(r->views[j], &(*handle)->view)) d->route = DETOUR;
    return REAMS_OK;
}

static reams_status plan_results(const reams_context *ctx, const program_run *r) {
    for (int k = 0; k < r->input_count; k++) {
        r->views[k] = &r->inputs[k]->view;
        TRY(check_device(ctx, "input", k, r->inputs[k]));
        TRY(check_program_input(r->program, k, &r->views[k]->form));
    }
    for (int k = 0; k < r->result_count; k++) TRY(plan_result(ctx, r, k));
    return REAMS_OK;
}

/* ---- Running ---- */

static reams_status execute(const reams_context *ctx, const program_run *r) {
    const reams_program *p = r->program;
    const view **targets = r->views + r->input_count;
    const bool raises = r->result_count > r->output_count;
    if (raises && r->outputs && is_capturing(ctx))
        return refuse("a program without `info` waits for the GPU, and cannot be captured in a CUDA graph");
    for (int k = 0; k < r->result_count; k++) {
        TRY(open_destination(ctx, &r->results[k].place));
        targets[k] = r->results[k].place.route == UNWANTED ? NULL : &r->results[k].target;
    }
    const double began = seconds_now();
    TRY(run_plan(ctx, p->plan, &(plan_call){r->views, targets, p->number_count, p->numbers, r->launches}));
    for (int k = 0; k < r->output_count; k++) TRY(deliver(ctx, &r->results[k].place));
    if (!ctx->tape)
        log_event(&ctx->device->log, began, ctx->device->is_host ? "run" : "enqueue", "a program");
    if (!raises || r->launches) return REAMS_OK;
    return raise_failure(ctx, p->plan->checks, targets[r->output_count], targets[r->output_count + 1]);
}

static reams_status run_once(const reams_context *ctx, void *argument) {
    program_run r = *(const program_run *)argument;
    r.input_count = r.program->plan->input_count, r.output_count = outputs_of_program(r.program);
    r.result_count = r.program->plan->whole.function.output_count;
    r.results = host_bytes(r.result_count * (int64_t)sizeof(result) +
                           (r.input_count + r.result_count) * (int64_t)sizeof(view *));
    if (!r.results) return REAMS_ERROR_MEMORY;
    r.views = (const view **)(r.results + r.result_count);
    reams_status status = blame("program_run", plan_results(ctx, &r));
    if (status == REAMS_OK) {
        status = execute(ctx, &r);
        for (int k = 0; k < r.result_count; k++)
            close_destination(ctx, &r.results[k].place, ctx->tape ? REAMS_ERROR_ARGUMENT : status);
    }
    free(r.results);
    return status;
}

/* Then its kernels are compiled side by side, and not each as it is reached. */
static bool is_first_run(const reams_context *ctx, plan *p) {
    const unsigned bit = 1U << (unsigned)ctx->device->ordinal % 32;
    if (!backend_of(ctx)->load || ctx->tape || p->has_run_on & bit) return false;
    return atomic_fetch_or(&p->has_run_on, bit), true;
}

reams_status reams_program_run(const reams_context *ctx, const reams_program *program,
                               const reams_tensor *const *inputs, reams_tensor **const *outputs) {
    if (!ctx || !program) return null_handle("program_run");
    if (program->plan->input_count > 0) REQUIRE("program_run", inputs);
    for (int k = 0; k < program->plan->input_count; k++)
        if (!inputs[k]) return null_handle("program_run");
    if (outputs_of_program(program) > 0) REQUIRE("program_run", outputs);

    program_run whole = {program, inputs, outputs ? outputs : (reams_tensor * *const[]){NULL}};
    const bool is_captured = is_capturing(ctx);
    if (is_captured || is_first_run(ctx, program->plan))
        TRY(prepare_work(ctx, run_once, &whole, is_captured));
    return run_once(ctx, &whole);
}

/* ---- Reading, without running ---- */

/* On row-major inputs that lie nowhere. The context has a tape. */
static reams_status read_once(const reams_context *ctx, void *argument) {
    program_run r = *(const program_run *)argument;
    const function *f = &r.program->source.function;
    storage none = {.device = ctx->device, .data = nowhere, .wrapped = true};
    graph memory = {0};
    reams_tensor *tensors = NEW_IN(&memory, reams_tensor, f->input_count);
    const reams_tensor **inputs = NEW_IN(&memory, const reams_tensor *, f->input_count);
    for (int k = 0; inputs && k < f->input_count; k++)
        tensors[k].view = f->inputs[k]->view, tensors[k].view.storage = &none, inputs[k] = &tensors[k];
    r.inputs = inputs;
    const reams_status status = inputs ? run_once(ctx, &r) : REAMS_ERROR_MEMORY;
    release_graph(&memory);
    return status;
}

reams_status reams_program_prepare(const reams_context *ctx, const reams_program *program) {
    if (!ctx || !program) return null_handle("program_prepare");
    return prepare_work(ctx, read_once, &(program_run){program}, false);
}

static reams_status count_launches(const reams_context *ctx, const reams_program *program,
                                   int64_t *launches) {
    tape t = {0};
    reams_context taping = *ctx;
    taping.tape = &t, *launches = 0;
    const reams_status status = read_once(&taping, &(program_run){program, .launches = launches});
    *launches += t.count;
    release_tape(&t);
    return status;
}

reams_status reams_program_explain(const reams_context *ctx, const reams_program *program, int64_t *kernels,
                                   char *text, int64_t size) {
    if (!ctx || !program) return null_handle("program_explain");
    if (kernels) TRY(count_launches(ctx, program, kernels));
    if (!text || size <= 0) return REAMS_OK;
    FILE *file = fmemopen(text, (size_t)size, "w");
    if (!file) return fail(REAMS_ERROR_MEMORY, "program_explain: out of host memory");
    *text = 0;
    const reams_status status = explain_plan(ctx, program->plan, file);
    fclose(file), text[size - 1] = 0;
    return status;
}
