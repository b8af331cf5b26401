/* Hermitian eigenproblems. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

typedef struct eigh_options {
    int triangle;
} eigh_options;

static reams_status run_eigh(const reams_context *ctx, const call *c) {
    const eigh_options *o = c->options;
    return submit_call(ctx, c, &(work){OP_EIGH, .parameter.is_upper = o->triangle == REAMS_UPPER});
}

/* V^H dA V has dw on its diagonal, and (w_j - w_i) (V^H dV)_ij off it. */
static void eigh_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *w = y->out[EIGH_VALUES], *v = y->out[EIGH_VECTORS], *bar_v = bar[EIGH_VECTORS], *whole = NULL;
    if (bar_v) {
        value *reach = reach_of(bar, EIGH_VECTORS);
        value *pairs =
            pairs_in_reach(g, vectors_in_reach(g, reach, is_guessed(reach), reach_of(bar, EIGH_VALUES)));
        if (is_complex(y->dtype)) bar_v = with_fixed_phase(g, v, bar_v, turning(g, v, bar_v));
        value *gaps =
            if_resolved(g, subtract(g, per_column(g, w), per_row(g, w)), per_row(g, resolution_of(g, w)));
        value *turns = divide_off_diagonal(g, skew_part(g, matmul(g, adjoint(g, v), bar_v)), gaps);
        whole = out_of_basis(
            g, v, plus(g, confine(g, turns, pairs), diagonal_matrix(g, bar[EIGH_VALUES], y->dtype)));
    } else {
        whole = through_values(g, v, bar[EIGH_VALUES], reach_of(bar, EIGH_VALUES), v);
    }
    out[0] = fold_into_triangle(g, whole, ((const eigh_options *)y->options)->triangle);
}

static void eigvalsh_by_eigh(graph *g, const node *y, value **out) {
    out[0] = eigh(g, y->in[0], ((const eigh_options *)y->options)->triangle)->out[EIGH_VALUES];
}

#define TRIANGLE CHOICE(eigh_options, triangle, "the triangle that is read", lower_or_upper)

OPERATION(eigh) = {
    .summary = "eigenvalues and eigenvectors of symmetric or Hermitian matrices",
    .signature = "a(n,n) -> eigenvalues:real(n), eigenvectors(n,n), info",
    .failure = NO_EIGENVALUE,
    .options_bytes = sizeof(eigh_options),
    .parameters = {TRIANGLE},
    .run = run_eigh,
    .backward = eigh_backward,
};

OPERATION(eigvalsh) = {
    .summary = "eigenvalues of symmetric or Hermitian matrices",
    .signature = "a(n,n) -> eigenvalues:real(n), info",
    .failure = NO_EIGENVALUE,
    .options_bytes = sizeof(eigh_options),
    .parameters = {TRIANGLE},
    .run = run_eigh,
    .restate = eigvalsh_by_eigh,
};

node *eigh(graph *g, value *a, reams_triangle triangle) {
    return APPLY(g, eigh, &(eigh_options){triangle}, a);
}

reams_status reams_eigh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                        reams_tensor **w, reams_tensor **v, reams_tensor **info) {
    return run_operation(ctx, &eigh_operation, &(arguments){{a}, &(eigh_options){triangle}, {w, v}, info});
}

reams_status reams_eigvalsh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **w, reams_tensor **info) {
    return run_operation(ctx, &eigvalsh_operation, &(arguments){{a}, &(eigh_options){triangle}, {w}, info});
}
