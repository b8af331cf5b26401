/* A solve that also gives its LU factors, so that its derivatives need not factor A again. That suits a
 * caller who keeps them until a backward pass. To the derivatives they are constants. */
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

extern operation inner_solve_operation, solve_again_operation;

enum { A, FACTORS, PIVOTS, SIDES }; /* the inputs of solve_again; the results of solve_by_lu, with X for A */
enum { X };

/* op(A) dX = dB - d op(A) X. Gives the gradient of B. */
static value *through_solution(graph *g, const node *y, value *const *factors, bool is_adjoint,
                               value *const *bar, value **bar_a) {
    value *a = y->in[A];
    value *bar_b =
        APPLY(g, solve_again, &(bool){!is_adjoint}, a, factors[FACTORS], factors[PIVOTS], bar[X])->out[X];
    value *whole = gradient_of_factor(g, a, solutions_in_reach(g, y, bar), negative(g, bar_b), 0);
    *bar_a = is_adjoint ? adjoint(g, whole) : whole;
    return bar_b;
}

/* ---- With A or A^H, whose factors are known ---- */

static void substitute_again(graph *g, const node *y, value **out) {
    const reams_transposition form = *(const bool *)y->options ? REAMS_ADJOINT : REAMS_PLAIN;
    out[X] = lu_solve(g, y->in[FACTORS], y->in[PIVOTS], y->in[SIDES], form);
}

static void again_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[SIDES] = through_solution(g, y, y->in, *(const bool *)y->options, bar, &out[A]);
}

OPERATION(solve_again) = {
    .signature = "a(n,n), lu(n,n), pivots:index(n), b(n,r) -> x(n,r)",
    .options_bytes = sizeof(bool),
    .expand = substitute_again,
    .backward = again_backward,
};

/* ---- The first time ---- */

static void factor_and_substitute(graph *g, const node *y, value **out) {
    const node *lu = inner_lu(g, y->in[A]);
    const node *x =
        APPLY(g, inner_solve, NULL, lu->out[LU_FACTORS], lu->out[LU_PIVOTS], lu->out[INFO], y->in[1]);
    out[X] = x->out[0], out[FACTORS] = lu->out[LU_FACTORS], out[PIVOTS] = lu->out[LU_PIVOTS];
    out[INFO] = x->out[INFO];
}

static void first_backward(graph *g, const node *y, value *const *bar, value **out) {
    if (bar[X]) out[1] = through_solution(g, y, y->out, false, bar, &out[A]);
}

OPERATION(solve_by_lu) = {
    .summary = "solutions of a x = b, and LU factors that have no derivatives",
    .signature = "a(n,n), b(n,r) -> x(n,r), lu(n,n), pivots:int32(n), info",
    .failure = SINGULAR,
    .expand = factor_and_substitute,
    .backward = first_backward,
    .is_unlisted = true,
};
