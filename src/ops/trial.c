#include "ops/trial.h"

#include "graph/run.h"
#include "ops/calls/failure.h"
#include "ops/derivatives/rules.h"

#include <math.h>

/* The mask of members, for each entry of a value with their batch. */
static value *for_entries(graph *g, value *mask, int32_t ndim) {
    while (ndim_of(mask) < ndim && g->status == REAMS_OK) mask = insert_axis(g, mask, -1);
    return mask;
}

/* NaN takes the place of a matrix once all the members that share it have passed. */
static value *unless_passed(graph *g, value *given, value *passed) {
    value *a = distinct_members(g, given), *mask = for_entries(g, passed, ndim_of(passed) + 2);
    const unsigned shared = shared_axes(a, mask);
    return where(g, shared ? min_over(g, mask, shared, true) : mask, number_like(g, a, NAN), a);
}

/* The usual way runs on all members, but passes over those that have passed. */
static void expand_retrial(graph *g, const node *y, value **out) {
    const call *c = y->options;
    value *passed = logical_not(g, y->out[INFO]), *inputs[REAMS_MAX_INPUTS];
    inputs[0] = unless_passed(g, y->in[0], passed);
    for (int k = 1; k < y->input_count; k++) inputs[k] = y->in[k];
    node usual = *y;
    usual.op = c->op, usual.options = c->options, usual.in = inputs;
    usual.op->expand(g, &usual, out);
    for (int k = 0; k < RESULTS && g->status == REAMS_OK; k++)
        if (y->out[k]) out[k] = where(g, for_entries(g, passed, ndim_of(y->out[k])), y->out[k], out[k]);
}

bool sees_failures(const reams_context *ctx, const call *c) { return c->waits && !ctx->tape; }

reams_status retry_failures(const reams_context *ctx, const call *c, bool *has_run) {
    static const operation retrial_operation = {.expand = expand_retrial};
    const char *provider = reams_last_provider();
    *has_run = false;
    if (sees_failures(ctx, c)) {
        failed_member first;
        TRY(find_first_failure(ctx, c->output[INFO], true, &first));
        if (first.info == INFO_FINE) return REAMS_OK;
    }
    *has_run = true;
    call whole = *c;
    whole.op = &retrial_operation, whole.options = c;
    TRY(run_expansion(ctx, &whole));
    swap_last_provider(provider);
    return REAMS_OK;
}

bool can_iterate(const reams_context *ctx, const call *c, iteration_goal goal) {
    return has_route(ctx,
                     &(work){OP_ITERATION, c->dtype, &c->batch, {.goal = (int)goal}, {{c->input[0], 2}}});
}

reams_status run_with_iteration(const reams_context *ctx, const call *c, iteration_goal goal) {
    work w = {OP_ITERATION, .parameter.goal = (int)goal};
    bind_operands(c, &w);
    TRY(submit(ctx, &w));
    return finish_trial(ctx, c);
}
