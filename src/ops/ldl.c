/* Symmetric and Hermitian indefinite systems: P A P^T = L D L^*, where * transposes, and conjugates if A is
 * Hermitian. math/crew/ldl.h has the two layouts of the factors. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

enum { FACTORS, PIVOTS, SIDES };

typedef struct ldl_options {
    int hermitian;
} ldl_options;

static bool is_hermitian(const node *y) { return ((const ldl_options *)y->options)->hermitian; }
static value *across(graph *g, const node *y, value *a) { return is_hermitian(y) ? conjugate(g, a) : a; }

/* ---- Unpacking ---- */

static reams_status run_unpack(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0) return REAMS_OK;
    return submit_call(ctx, c, &(work){OP_UNPACK_LDL, .parameter.crew = {*(const int *)c->options}});
}

extern operation unpack_ldl_operation;

static node *unpack(graph *g, value *factors, value *pivots, int plan) {
    return APPLY(g, unpack_ldl, &plan, factors, narrow_pivots(g, pivots));
}

static void unpack_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[FACTORS] = unpack(g, bar[0], y->in[PIVOTS], ~*(const int *)y->options & UNPACK_UNDOES)->out[0];
}

OPERATION(unpack_ldl) = {
    .signature = "ld(n,n), pivots:index(n) -> unpacked(n,n), swaps:int32(n)",
    .options_bytes = sizeof(int),
    .run = run_unpack,
    .backward = unpack_backward,
    .needs_outputs = true,
};

/* D^-1 b. With pivoting, the blocks of order 2 need no care. */
static node *divide_by_blocks(graph *g, const node *y, value *unpacked, value *b) {
    value *below = diagonal(g, unpacked, 1);
    return solve_tridiagonal(g, below, diagonal(g, unpacked, 0), across(g, y, below), b);
}

/* ---- ldl_factor ---- */

static reams_status run_ldl(const reams_context *ctx, const call *c) {
    return submit_call(ctx, c,
                       &(work){OP_LDL, .parameter.crew = {((const ldl_options *)c->options)->hermitian}});
}

/* With X = L^-1 dL, which lies below D's blocks, L^-1 P dA P^T L^-* = X D + dD + D X^*. So the part of that
 * within the blocks is dD, and the part below them is X D. Only that lower triangle is used. */
static void ldl_backward(graph *g, const node *y, value *const *bar, value **out) {
    const node *f = unpack(g, y->out[FACTORS], y->out[PIVOTS], 0);
    value *unpacked = f->out[FACTORS], *swaps = f->out[PIVOTS],
          *bar_f = unpack(g, bar[FACTORS], y->out[PIVOTS], 0)->out[0];
    value *bar_d = transpose(g, triu(g, bar_f, 0)),
          *l = add(g, tril(g, unpacked, -1), identity_for(g, unpacked));
    value *is_in_block = transpose(g, triu(g, unpacked, 1));
    value *bar_x = except_where(g, is_in_block, tril(g, matmul(g, adjoint(g, l), tril(g, bar_f, -1)), -1));
    value *inner = add(g, bar_d, adjoint(g, divide_by_blocks(g, y, unpacked, adjoint(g, bar_x))->out[0]));
    for (int side = 0; side < 2; side++) {
        inner = swap_rows(g, swaps, substitute(g, unpacked, inner, REAMS_LOWER, REAMS_ADJOINT, true), true);
        inner = transpose(g, across(g, y, inner));
    }
    value *both = add(g, inner, transpose(g, across(g, y, inner)));
    out[0] = fold_into_triangle(g, scale(g, both, 0.5), REAMS_LOWER);
}

#define IS_HERMITIAN CHOICE(ldl_options, hermitian, "no for a complex symmetric matrix", no_or_yes, true)

OPERATION(ldl_factor) = {
    .summary = "LDL factors of symmetric or Hermitian matrices, which may be indefinite",
    .signature = "a(n,n) -> ld(n,n), pivots:int32(n), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(ldl_options),
    .parameters = {IS_HERMITIAN},
    .run = run_ldl,
    .backward = ldl_backward,
    .needs_outputs = true,
};

/* ---- ldl_solve ---- */

/* Factors of a symmetric matrix that are taken for a Hermitian one's show by their diagonal, and give NaN. */
static void solve_by_parts(graph *g, const node *y, value **out) {
    const node *f = unpack(g, y->in[FACTORS], y->in[PIVOTS], is_hermitian(y) ? UNPACK_HERMITIAN : 0);
    value *unpacked = f->out[FACTORS], *swaps = f->out[PIVOTS];
    value *b = swap_rows(g, swaps, as_columns(g, y, y->in[SIDES]), false);
    const node *forward = as_leader(g, substitution(g, unpacked, b, REAMS_LOWER, REAMS_PLAIN, true));
    const node *divided = divide_by_blocks(g, y, unpacked, forward->out[0]);
    const node *back = substitution(g, unpacked, divided->out[0], REAMS_LOWER,
                                    is_hermitian(y) ? REAMS_ADJOINT : REAMS_TRANSPOSED, true);
    out[0] = as_given(g, y, swap_rows(g, swaps, back->out[0], true));
    out[INFO] = first_status(g, forward->out[INFO], first_status(g, divided->out[INFO], back->out[INFO]));
}

static reams_status run_ldl_solve(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0 || c->input[PIVOTS]->form.dtype != REAMS_INT32)
        return run_expansion(ctx, c);
    work w = {OP_LDL_SOLVE, .parameter.crew = {((const ldl_options *)c->options)->hermitian}};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

OPERATION(ldl_solve) = {
    .summary = "solutions of a x = b from LDL factors",
    .signature = "ld(n,n), pivots:index(n), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(ldl_options),
    .parameters = {IS_HERMITIAN},
    .run = run_ldl_solve,
    .expand = solve_by_parts,
    .needs_outputs = true,
};

reams_status reams_ldl_factor(const reams_context *ctx, const reams_tensor *a, int32_t hermitian,
                              reams_tensor **ld, reams_tensor **pivots, reams_tensor **info) {
    return run_operation(ctx, &ldl_factor_operation,
                         &(arguments){{a}, &(ldl_options){hermitian != 0}, {ld, pivots}, info});
}

reams_status reams_ldl_solve(const reams_context *ctx, const reams_tensor *ld, const reams_tensor *pivots,
                             const reams_tensor *b, int32_t hermitian, reams_tensor **x,
                             reams_tensor **info) {
    return run_operation(ctx, &ldl_solve_operation,
                         &(arguments){{ld, pivots, b}, &(ldl_options){hermitian != 0}, {x}, info});
}
