/* What packed factors stand for: P, L and U; the inverse from Cholesky's factor; and Q from reflectors. */
#include "core/views.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"

#include <math.h>

/* ---- Permutations ---- */

/* By way of float64, from which a pivot saturates. It must not wrap. */
value *narrow_pivots(graph *g, value *pivots) {
    return dtype_of(pivots) == REAMS_INT32 ? pivots : cast(g, cast(g, pivots, REAMS_FLOAT64), REAMS_INT32);
}

static reams_status run_swap_rows(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0) return REAMS_OK;
    return submit_call(ctx, c, &(work){OP_SWAP_ROWS, .parameter.crew = {*(const bool *)c->options}});
}

static void swap_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = swap_rows(g, y->in[1], bar[0], !*(const bool *)y->options);
}

OPERATION(swap_rows) = {
    .signature = "b(m,r), pivots:index(k) -> swapped(m,r)",
    .options_bytes = sizeof(bool),
    .run = run_swap_rows,
    .backward = swap_backward,
};

value *swap_rows(graph *g, value *pivots, value *b, bool undoes) {
    return is_empty(pivots) ? b : APPLY(g, swap_rows, &undoes, b, narrow_pivots(g, pivots))->out[0];
}

/* ---- lu ---- */

enum { PERMUTATION, LOWER_FACTOR, UPPER_FACTOR };

typedef struct lu_options {
    int permutation;
} lu_options;

static reams_status run_unpack_lu(const reams_context *ctx, const call *c) {
    return submit_call(ctx, c, &(work){OP_UNPACK_LU});
}

static void unpack_lu_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *lu = y->in[0];
    out[0] = plus(g, bar[0] ? pad(g, tril(g, bar[0], -1), -1, 0, 1, cols_of(lu)) : NULL,
                  bar[1] ? pad(g, triu(g, bar[1], 0), -2, 0, 1, rows_of(lu)) : NULL);
}

OPERATION(unpack_lu) = {
    .signature = "lu(m,n), status:any() -> l(m,k), u(k,n), info",
    .run = run_unpack_lu,
    .backward = unpack_lu_backward,
    .rule = LINEAR,
    .needs_outputs = true,
};

static reams_status check_lu(call *c) {
    const reams_permutation form = ((const lu_options *)c->options)->permutation;
    int64_t shape[REAMS_MAX_DIMS + 2];
    int32_t ndim = 0;
    for (; ndim < c->batch.ndim; ndim++) shape[ndim] = c->batch.shape[ndim];
    shape[ndim++] = extent_of(c, 'm');
    if (form != REAMS_AS_INDICES) shape[ndim++] = form == REAMS_AS_MATRIX ? extent_of(c, 'm') : 0;
    return make_form(form == REAMS_AS_INDICES ? REAMS_INT32 : c->dtype, ndim, shape, &c->result[PERMUTATION]);
}

/* Row i of A is row indices[i] of L U. */
static value *permutation_as_indices(graph *g, value *pivots, reams_dtype own, int64_t m) {
    enum { WHOLE_IN_SINGLE = 1 << 24 };
    value *rows =
        swap_rows(g, pivots, per_row(g, arange(g, m <= WHOLE_IN_SINGLE ? own : REAMS_FLOAT64, m)), true);
    rows = real_of(g, remove_axis(g, rows, -1));
    return cast(g, where(g, isnan_of(g, rows), number_like(g, rows, -1), rows), REAMS_INT32);
}

static reams_status view_stretches(const void *options, view *v) {
    const int64_t m = (v->form.shape[0] + 1) / 2;
    (void)options;
    *v = view_insert(view_range(*v, 0, m - 1, m, 1), 0, m, -v->strides[0]);
    return REAMS_OK;
}

/* The stretches of m entries among 2m - 1, from the last to the first. */
OPERATION(stretches) = {.signature = "a(*) -> rows(*)", .view = view_stretches};

/* A large one is read from a single vector, so that only P passes through memory. */
static value *identity_to_permute(graph *g, reams_dtype dtype, int64_t m) {
    enum { SMALL = 512 };
    if (m <= SMALL) return eye(g, &(reams_form){dtype, 2, {m, m}});
    value *one = full(g, &(reams_form){dtype, 1, {1}}, 1);
    return APPLY(g, stretches, NULL, pad(g, one, 0, m - 1, 1, 2 * m - 1))->out[0];
}

static void lu_by_unpacking(graph *g, const node *y, value **out) {
    const reams_permutation form = ((const lu_options *)y->options)->permutation;
    const int64_t m = rows_of(y->in[0]);
    const node *packed = as_leader(g, lu_factor(g, y->in[0]));
    const node *parts = APPLY(g, unpack_lu, NULL, packed->out[LU_FACTORS], packed->out[INFO]);
    value *pivots = packed->out[LU_PIVOTS];
    out[LOWER_FACTOR] =
        form == REAMS_APPLIED_TO_L ? swap_rows(g, pivots, parts->out[0], true) : parts->out[0];
    out[UPPER_FACTOR] = parts->out[1], out[INFO] = parts->out[INFO];
    out[PERMUTATION] = form == REAMS_AS_INDICES ? permutation_as_indices(g, pivots, y->dtype, m)
                       : form == REAMS_AS_MATRIX
                           ? swap_rows(g, pivots, identity_to_permute(g, y->dtype, m), true)
                           : number_like(g, y->in[0], 0);
}

static reams_status run_lu(const reams_context *ctx, const call *c) {
    if (((const lu_options *)c->options)->permutation != REAMS_AS_MATRIX ||
        form_size(&c->input[0]->form) == 0)
        return run_expansion(ctx, c);
    work w = {OP_LU_PARTS};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

static const char *const permutations[] = {"matrix", "indices", "applied", NULL};

OPERATION(lu) = {
    .summary = "P, L and U with a = P L U",
    .signature = "a(m,n) -> P(*), L(m,k), U(k,n), info",
    .options_bytes = sizeof(lu_options),
    .parameters = {CHOICE(lu_options, permutation, "P as a matrix, as the rows of L U, or applied to L",
                          permutations)},
    .check = check_lu,
    .run = run_lu,
    .expand = lu_by_unpacking,
};

reams_status reams_lu(const reams_context *ctx, const reams_tensor *a, reams_permutation permutation,
                      reams_tensor **p, reams_tensor **l, reams_tensor **u, reams_tensor **info) {
    return run_operation(ctx, &lu_operation, &(arguments){{a}, &(lu_options){permutation}, {p, l, u}, info});
}

/* ---- cholesky_inverse ---- */

typedef struct inverse_options {
    int triangle;
} inverse_options;

static node *solve_for_identity(graph *g, const node *y) {
    return solve_by_cholesky(g, y->in[0], identity_for(g, y->in[0]),
                             ((const inverse_options *)y->options)->triangle);
}

static void invert_and_mirror(graph *g, const node *y, value **out) {
    const node *x = as_leader(g, solve_for_identity(g, y));
    out[0] = mirror_lower(g, x->out[0], NULL), out[INFO] = x->out[INFO];
}

static void invert_plainly(graph *g, const node *y, value **out) {
    out[0] = solve_for_identity(g, y)->out[0];
}

/* U^T is the lower factor of conj(A), whose inverse is the transpose of A's. */
static reams_status run_cholesky_inverse(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0) return report_nothing(ctx, c);
    const view lower = view_transposed(*c->input[0]), inverse = view_transposed(*c->output[0]);
    work w = {OP_CHOLESKY_INVERSE};
    bind_operands(c, &w);
    if (((const inverse_options *)c->options)->triangle == REAMS_UPPER)
        w.operand[0].view = &lower, w.operand[1].view = &inverse;
    return submit_or_expand(ctx, c, &w);
}

OPERATION(cholesky_inverse) = {
    .summary = "inverses from Cholesky factors",
    .signature = "factor(n,n) -> inverse(n,n), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(inverse_options),
    .parameters = {CHOICE(inverse_options, triangle, "that of the factor", lower_or_upper)},
    .run = run_cholesky_inverse,
    .expand = invert_and_mirror,
    .restate = invert_plainly,
    .needs_outputs = true,
};

reams_status reams_cholesky_inverse(const reams_context *ctx, const reams_tensor *factor,
                                    reams_triangle triangle, reams_tensor **inverse, reams_tensor **info) {
    return run_operation(ctx, &cholesky_inverse_operation,
                         &(arguments){{factor}, &(inverse_options){triangle}, {inverse}, info});
}

/* ---- householder_product ---- */

enum { VECTORS, TAU };

static reams_status check_reflectors(call *c) {
    if (extent_of(c, 'm') < extent_of(c, 'n'))
        return refuse_shape("a must have no more columns than rows, got shape %s",
                            shape_text(&c->input[VECTORS]->form).text);
    if (extent_of(c, 'k') <= extent_of(c, 'n')) return REAMS_OK;
    return refuse_shape("tau must have no more entries than a has columns, got shapes %s and %s",
                        shape_text(&c->input[TAU]->form).text, shape_text(&c->input[VECTORS]->form).text);
}

static value *whole_vectors(graph *g, const node *y) {
    const int64_t m = rows_of(y->in[VECTORS]), k = cols_of(y->in[TAU]);
    return add(g, tril(g, slice(g, y->in[VECTORS], -1, 0, k), -1),
               eye(g, &(reams_form){y->dtype, 2, {m, k}}));
}

/* The product of the I - tau v v^H is I - V T V^H, where T = (I + diag(tau) x the strict upper triangle of
 * V^H V)^-1 diag(tau). This gives its first n columns. */
static value *product_of_reflectors(graph *g, const node *y, value *v) {
    const int64_t m = rows_of(v), n = cols_of(y->in[VECTORS]);
    value *weighed = multiply(g, per_row(g, y->in[TAU]), adjoint(g, v));
    value *turned =
        substitute(g, matmul(g, weighed, v), slice(g, weighed, -1, 0, n), REAMS_UPPER, REAMS_PLAIN, true);
    return subtract(g, eye(g, &(reams_form){y->dtype, 2, {m, n}}), matmul(g, v, turned));
}

static void multiply_plainly(graph *g, const node *y, value **out) {
    out[0] = product_of_reflectors(g, y, whole_vectors(g, y));
}

static void multiply_and_check(graph *g, const node *y, value **out) {
    value *v = whole_vectors(g, y), *fine = full(g, &y->batch, INFO_FINE);
    value *given = screen(g, v, screen(g, per_row(g, y->in[TAU]), fine));
    const node *q = settle(g, product_of_reflectors(g, y, v), NULL, given);
    out[INFO] = q->out[INFO], out[0] = where(g, per_matrix(g, out[INFO]), number_like(g, v, NAN), q->out[0]);
}

static reams_status run_householder_product(const reams_context *ctx, const call *c) {
    if (form_size(&c->input[TAU]->form) == 0) return run_expansion(ctx, c);
    work w = {OP_REFLECTORS};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

OPERATION(householder_product) = {
    .summary = "products of Householder reflectors",
    .signature = "a(m,n), tau(k) -> Q(m,n), info",
    .check = check_reflectors,
    .run = run_householder_product,
    .expand = multiply_and_check,
    .restate = multiply_plainly,
    .needs_outputs = true,
};

reams_status reams_householder_product(const reams_context *ctx, const reams_tensor *a,
                                       const reams_tensor *tau, reams_tensor **q, reams_tensor **info) {
    return run_operation(ctx, &householder_product_operation, &(arguments){{a, tau}, .output = {q}, info});
}
