/* A v = w B v for Hermitian A and positive definite B = L L^H. The w are the eigenvalues of L^-1 A L^-H, and
 * V is L^-H times its eigenvectors. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"

enum { A, B };

typedef struct pencil_options {
    int triangle;
} pencil_options;

static value *as_lower(graph *g, const node *y, int k) {
    return ((const pencil_options *)y->options)->triangle == REAMS_UPPER ? adjoint(g, y->in[k]) : y->in[k];
}

/* Once both inputs are known to be finite, whatever else is not has overflowed. */
static void reduce_by_cholesky(graph *g, const node *y, value **out) {
    const node *factor = cholesky(g, distinct_members(g, as_lower(g, y, B)));
    value *l = factor->out[0];
    const node *half = solve_triangular(g, l, mirror_lower(g, as_lower(g, y, A), NULL), REAMS_LOWER);
    value *reduced = solve_triangular(g, l, adjoint(g, half->out[0]), REAMS_LOWER)->out[0];
    const node *last = as_leader(g, eigh(g, reduced, REAMS_LOWER));
    out[EIGH_VALUES] = last->out[EIGH_VALUES];
    if (y->out[EIGH_VECTORS]) {
        last = substitution(g, l, last->out[EIGH_VECTORS], REAMS_LOWER, REAMS_ADJOINT, false);
        out[EIGH_VECTORS] = last->out[0];
    }
    value *later = where(g, last->out[INFO], number_like(g, last->out[INFO], INFO_OVERFLOW), last->out[INFO]);
    out[INFO] = first_status(g, factor->out[INFO], first_status(g, half->out[INFO], later));
}

/* Products keep each vector's reach apart, so that a cluster does not spoil the derivatives of the others. */
static void reduce_by_products(graph *g, const node *y, value **out) {
    value *l = cholesky(g, as_lower(g, y, B))->out[0];
    value *basis = substitute(g, l, identity_for(g, l), REAMS_LOWER, REAMS_ADJOINT, false);
    const node *pairs =
        eigh(g, into_basis(g, basis, mirror_triangle(g, as_lower(g, y, A), REAMS_LOWER)), REAMS_LOWER);
    out[EIGH_VALUES] = pairs->out[EIGH_VALUES];
    if (y->out[EIGH_VECTORS]) out[EIGH_VECTORS] = matmul(g, basis, pairs->out[EIGH_VECTORS]);
}

static reams_status run_pencil(const reams_context *ctx, const call *c) {
    if (form_size(&c->input[A]->form) == 0) return run_expansion(ctx, c);
    work w = {OP_PENCIL, .parameter.is_upper = ((const pencil_options *)c->options)->triangle == REAMS_UPPER};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

#define PENCIL                                                                                               \
    .failure = "has a b that is not positive definite, at the leading minor of order",                       \
    .options_bytes = sizeof(pencil_options),                                                                 \
    .parameters = {CHOICE(pencil_options, triangle, "the triangle that is read", lower_or_upper)},           \
    .run = run_pencil, .expand = reduce_by_cholesky, .restate = reduce_by_products

OPERATION(generalized_eigh) = {
    .summary = "w and v with a v = w b v, for Hermitian a and positive definite b",
    .signature = "a(n,n), b(n,n) -> eigenvalues:real(n), eigenvectors(n,n), info",
    PENCIL,
};

OPERATION(generalized_eigvalsh) = {
    .summary = "w with a v = w b v, for Hermitian a and positive definite b",
    .signature = "a(n,n), b(n,n) -> eigenvalues:real(n), info",
    PENCIL,
};

reams_status reams_generalized_eigh(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                                    reams_triangle triangle, reams_tensor **w, reams_tensor **v,
                                    reams_tensor **info) {
    return run_operation(ctx, &generalized_eigh_operation,
                         &(arguments){{a, b}, &(pencil_options){triangle}, {w, v}, info});
}

reams_status reams_generalized_eigvalsh(const reams_context *ctx, const reams_tensor *a,
                                        const reams_tensor *b, reams_triangle triangle, reams_tensor **w,
                                        reams_tensor **info) {
    return run_operation(ctx, &generalized_eigvalsh_operation,
                         &(arguments){{a, b}, &(pencil_options){triangle}, {w}, info});
}
