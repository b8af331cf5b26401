#include "optimize/problem/evaluate.h"

#include "core/views.h"
#include "graph/elements.h"
#include "optimize/problem/programs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* ---- Variables ---- */

reams_status take_step(const reams_context *ctx, const reams_problem *p) {
    const problem_system *s = p->system;
    if (s->has_bounds) TRY(copy_view(ctx, &s->step, &s->taken));
    for (const reams_variables *v = p->variables; v; v = v->next) {
        if (v->is_constant) continue;
        const view step = columns_of(v, &s->step), sizes = columns_of(v, &s->sizes),
                   taken = columns_of(v, &s->taken);
        TRY(run_program_on(ctx, v->move, (const view *[]){&v->value, &step, &v->lower, &v->upper},
                           (const view *[]){&v->trial, &sizes, &taken}));
    }
    return REAMS_OK;
}

void swap_trial(const reams_problem *p) {
    for (reams_variables *v = p->variables; v; v = v->next) {
        const view old = v->value;
        if (!v->is_constant) v->value = v->trial, v->trial = old;
    }
}

static reams_status gather(const reams_context *ctx, argument *a, bool of_trial) {
    const view *from = of_trial && is_free(a) ? &a->variables->trial : &a->variables->value;
    view *to = &a->given;
    if (!a->indices) return *to = *from, REAMS_OK;
    return run_task(ctx, to->form.dtype,
                    &(block_task){BLOCK_GATHER,
                                  {1, a->variables->size},
                                  to->form.shape[0],
                                  view_data(to),
                                  .left = view_data(from),
                                  .list = a->device_indices,
                                  .row_stride = to->strides[0],
                                  to->strides[1]});
}

/* ---- Residuals ---- */

static reams_status call_own_function(const reams_context *ctx, const residual_group *g,
                                      bool wants_jacobians) {
    reams_tensor *tensors = host_bytes((2 * g->argument_count) * (int64_t)sizeof *tensors), *next = tensors;
    reams_tensor *arguments[MOST_ARGUMENTS], *jacobians[MOST_ARGUMENTS] = {0};
    if (!tensors) return REAMS_ERROR_MEMORY;
    for (int k = 0; k < g->argument_count; k++) {
        *(arguments[k] = next++) = (reams_tensor){1, g->arguments[k].given};
        if (is_free(&g->arguments[k]))
            *(jacobians[k] = next++) = (reams_tensor){1, g->arguments[k].own_jacobian};
    }
    const int32_t result =
        g->function(g->user, ctx, (const reams_tensor *const *)arguments,
                    &(reams_tensor){1, g->own_residuals}, wants_jacobians ? jacobians : NULL);
    free(tensors);
    return result ? refuse("the function of residuals %d failed with %d", g->number, result) : REAMS_OK;
}

static reams_status run_group(const reams_context *ctx, const residual_group *g, const reams_program *program,
                              const view *const *outputs) {
    const view *inputs[MOST_PROGRAM_INPUTS], **next = inputs;
    for (int k = 0; k < g->argument_count; k++) *next++ = &g->arguments[k].given;
    if (g->function) {
        TRY(call_own_function(ctx, g, program != g->cost));
        *next++ = &g->own_residuals;
        for (int k = 0; k < g->argument_count; k++)
            if (is_free(&g->arguments[k])) *next++ = &g->arguments[k].own_jacobian;
    }
    return run_program_on(ctx, program, inputs, outputs);
}

reams_status evaluate_cost(const reams_context *ctx, const reams_problem *p, bool of_trial) {
    for (const residual_group *g = p->groups; g; g = g->next) {
        for (argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
            if (a->variables) TRY(gather(ctx, a, of_trial));
        TRY(run_group(ctx, g, g->cost, (const view *[]){&g->costs}));
    }
    return sum_products(ctx, p->system, TOTAL_COST, &p->system->costs, NULL, NULL);
}

/* On a GPU, derivatives may want more registers than a thread has. A kernel for teams of threads would spill
 * none, but takes far longer to compile. */
static reams_status run_pass(const reams_context *ctx, const residual_group *g, int pass) {
    const int first = pass * g->pass_rows, rows = (int)smaller(g->pass_rows, g->rows - first);
    view parts[MOST_ARGUMENTS + 1];
    const view *outputs[MOST_ARGUMENTS + 1];
    int count = 0;
    parts[count++] = g->residuals;
    for (const argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
        if (is_free(a)) parts[count++] = values_of_strip(a->strip);
    for (int k = 0; k < count; k++)
        parts[k] = view_range(parts[k], 1, first, rows, 1), outputs[k] = &parts[k];
    reams_context by_lanes = *ctx;
    if (!ctx->device->is_host && !ctx->provider && !g->function) by_lanes.provider = "lane";
    return run_group(&by_lanes, g, g->passes[pass], outputs);
}

static reams_status find_descent(const reams_context *ctx, const problem_system *s) {
    return multiply_blocks_back(ctx, &s->j,
                                &(block_product){s->j.bands, &s->descent, NULL, -1, &s->residuals});
}

static reams_status hold_columns(const reams_context *ctx, const reams_problem *p, bool heeds_bounds) {
    const problem_system *s = p->system;
    if (heeds_bounds && s->has_bounds) TRY(find_descent(ctx, s));
    for (const reams_variables *v = p->variables; v; v = v->next) {
        if (v->is_constant) continue;
        const view descent = columns_of(v, &s->descent), held = columns_of(v, &s->held_columns);
        if (heeds_bounds && v->has_bounds)
            TRY(run_program_on(ctx, v->hold,
                               (const view *[]){&v->value, &descent, &v->lower, &v->upper, &v->constant},
                               (const view *[]){&held}));
        else if (v->has_constants || v->has_bounds)
            TRY(copy_view(ctx, &v->constant, &held));
    }
    for (const residual_group *g = p->groups; g; g = g->next)
        for (const argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
            if (is_free(a) && (a->variables->has_constants || a->variables->has_bounds))
                TRY(hold_strip(ctx, a->strip, &s->held_columns));
    return REAMS_OK;
}

reams_status linearise(const reams_context *ctx, const reams_problem *p, bool heeds_bounds) {
    const problem_system *s = p->system;
    for (const residual_group *g = p->groups; g; g = g->next)
        for (int pass = 0; pass < g->pass_count; pass++) TRY(run_pass(ctx, g, pass));
    TRY(hold_columns(ctx, p, heeds_bounds));
    TRY(find_descent(ctx, s));
    return multiply_blocks_back(ctx, &s->j, &(block_product){s->j.bands, &s->squares, NULL, 1});
}

/* ---- Faults ---- */

/* Sets the first block with a number that is not finite, or -1. */
static reams_status find_fault(const reams_context *ctx, const view *blocks, int64_t *block) {
    holdings passing = {0};
    view copy;
    const int64_t size = form_size(&blocks->form);
    const reams_status status = read_on_host(ctx, &passing, blocks, REAMS_FLOAT64, &copy);
    int64_t at = 0;
    while (status == REAMS_OK && at < size && isfinite(((const double *)view_data(&copy))[at])) at++;
    *block = at < size ? at / (size / blocks->form.shape[0]) : -1;
    release_holdings(&passing);
    return status;
}

reams_status name_fault(const reams_context *ctx, const reams_problem *p, bool is_in_cost) {
    int64_t block = -1;
    for (const residual_group *g = p->groups; g; g = g->next) {
        TRY(find_fault(ctx, is_in_cost ? &g->costs : &g->residuals, &block));
        if (block >= 0)
            return fail(REAMS_ERROR_NUMERICAL,
                        "block %" PRId64 " of residuals %d is NaN, infinite, or too large to square", block,
                        g->number);
        for (int k = 0; !is_in_cost && k < g->argument_count; k++) {
            if (!is_free(&g->arguments[k])) continue;
            const view jacobians = values_of_strip(g->arguments[k].strip);
            TRY(find_fault(ctx, &jacobians, &block));
            if (block >= 0)
                return fail(REAMS_ERROR_NUMERICAL,
                            "block %" PRId64
                            " of residuals %d has a derivative by argument %d that is NaN or infinite",
                            block, g->number, k);
        }
    }
    return fail(REAMS_ERROR_NUMERICAL, "the squares of the residuals or of their derivatives overflow %s",
                reams_dtype_name(p->dtype));
}
