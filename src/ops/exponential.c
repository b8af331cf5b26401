/* The exponential of a general matrix. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

#include <float.h>
#include <math.h>

enum { A, DIRECTION };

extern operation expm_operation, expm_change_operation;

static value *change_in_expm(graph *g, value *a, value *direction) {
    return APPLY(g, expm_change, NULL, a, direction)->out[0];
}

/* ---- Its change along E, which is the corner of the exponential of [[A, E], [0, A]] ---- */

static value *with_corner(graph *g, const node *y, value *on_diagonal, value *corner) {
    const reams_form *form = form_of(y->out[0]);
    value *zeros = full(g, form, 0), *a = broadcast(g, on_diagonal, form);
    value *top = concatenate(g, -1, 2, (value *[]){a, broadcast(g, corner, form)});
    return concatenate(g, -2, 2, (value *[]){top, concatenate(g, -1, 2, (value *[]){zeros, a})});
}

static value *quarter(graph *g, value *whole, int row, int col) {
    const int64_t n = cols_of(whole) / 2;
    return slice(g, slice(g, whole, -2, row * n, n), -1, col * n, n);
}

/* E is brought to unit size, so that its own costs no squarings and causes no overflow. */
static void exponentiate_with_corner(graph *g, const node *y, value **out) {
    value *size = per_matrix(g, vector_norm(g, y->in[DIRECTION], INFINITY, 2));
    size = maximum(g, size, number_like(g, size, dtype_of(size) == REAMS_FLOAT32 ? FLT_MIN : DBL_MIN));
    value *whole = with_corner(g, y, y->in[A], over(g, y->in[DIRECTION], size));
    out[0] = times(g, quarter(g, APPLY(g, expm, NULL, whole)->out[0], 0, 1), size);
}

static void change_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *whole = change_in_expm(g, adjoint(g, with_corner(g, y, y->in[A], y->in[DIRECTION])),
                                  with_corner(g, y, number_like(g, bar[0], 0), bar[0]));
    out[A] = add(g, quarter(g, whole, 0, 0), quarter(g, whole, 1, 1));
    out[DIRECTION] = change_in_expm(g, adjoint(g, y->in[A]), bar[0]);
}

OPERATION(expm_change) = {
    .signature = "a(n,n), direction(n,n) -> change(n,n)",
    .expand = exponentiate_with_corner,
    .backward = change_backward,
};

/* ---- expm ---- */

static reams_status run_expm(const reams_context *ctx, const call *c) {
    return submit_call(ctx, c, &(work){OP_EXPM});
}

static void expm_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[A] = change_in_expm(g, adjoint(g, y->in[A]), bar[0]);
}

OPERATION(expm) = {
    .summary = "exponentials of general matrices",
    .signature = "a(n,n) -> exponential(n,n), info",
    .run = run_expm,
    .backward = expm_backward,
    .needs_outputs = true,
};

reams_status reams_expm(const reams_context *ctx, const reams_tensor *a, reams_tensor **exponential,
                        reams_tensor **info) {
    return run_operation(ctx, &expm_operation, &(arguments){{a}, .output = {exponential}, info});
}
