#include "ops/iteration.h"

#include "graph/run.h"
#include "ops/formulas.h"

#include <math.h>

enum { PASSED = 2 };

static reams_status run_iterate(const reams_context *ctx, const call *c) {
    work w = {OP_ITERATION, .parameter.goal = *(const int *)c->options};
    bind_operands(c, &w);
    return submit(ctx, &w);
}

OPERATION(iterate) = {
    .signature = "a(m,n) -> first(m,n), second(n,n), passed:int32()",
    .options_bytes = sizeof(int),
    .run = run_iterate,
};

bool can_iterate(const reams_context *ctx, const call *c, iteration_goal goal) {
    return has_route(ctx,
                     &(work){OP_ITERATION, c->dtype, &c->batch, {.goal = (int)goal}, {{c->input[0], 2}}});
}

typedef struct trial {
    const call *call;
    int goal;
} trial;

/* The host must not wait to learn which members have passed. So the expansion runs on all, but with NaN in
 * their place, which a decomposition passes over. */
static void expand_trial(graph *g, const node *y, value **out) {
    const trial *t = y->options;
    node *tried = APPLY(g, iterate, &t->goal, y->in[0]);
    value *passed = tried->out[PASSED], *each_entry = insert_axis(g, insert_axis(g, passed, -1), -1);
    value *others = where(g, each_entry, number_like(g, y->in[0], NAN), y->in[0]);
    node usual = *y;
    usual.op = t->call->op, usual.options = t->call->options, usual.in = &others;
    usual.op->expand(g, &usual, out);
    for (int k = 0; k < PASSED; k++)
        if (y->out[k]) out[k] = where(g, each_entry, tried->out[k], out[k]);
    out[INFO] = where(g, passed, number_like(g, out[INFO], INFO_FINE), out[INFO]);
    as_leader(g, tried);
}

reams_status run_with_iteration(const reams_context *ctx, const call *c, iteration_goal goal) {
    static const operation trial_operation = {.expand = expand_trial};
    const trial t = {c, (int)goal};
    call whole = *c;
    whole.op = &trial_operation, whole.options = &t;
    return run_expansion(ctx, &whole);
}
