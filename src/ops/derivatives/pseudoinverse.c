/* X inverts the part of A that is kept. With N = I - X A, the part that is dropped is D = A N, and
 *
 *   dX = -X dA X + X X^H dA^H (I - A X) + W X + X X^H W^H D^H
 *   W - D^H D W X X^H = N dA^H X^H + D^H dA X X^H
 *
 * where -dN = W + W^H. If D = 0 this is Golub and Pereyra's formula, but a cut-off may drop values that are
 * far from zero. No singular vector is differentiated, so values may repeat. */
#include "ops/derivatives/pseudoinverse.h"

#include "ops/derivatives/rules.h"

/* ---- A value that is known better than its formula gives it ---- */

static void expand_refined(graph *g, const node *y, value **out) {
    (void)g;
    out[0] = y->in[1];
}

OPERATION(refined) = {
    .signature = "formula(), better() -> refined()",
    .expand = expand_refined,
    .backward = pass_backward,
    .rule = MOVING,
};

/* ---- Z - L Z R = C, for L = D^H D and R = X X^H ---- */

/* Both have A's right vectors, and s_i^2 times s_j^-2 counts only where i is dropped and j is kept. */
enum { LEFT, RIGHT, RATIOS, V, C };

static void stein_by_vectors(graph *g, const node *y, value **out) {
    value *ratios = y->in[RATIOS], *gains = divide(g, ratios, plus_number(g, negative(g, ratios), 1));
    out[0] = add(g, y->in[C], out_of_basis(g, y->in[V], times(g, into_basis(g, y->in[V], y->in[C]), gains)));
}

/* The equation is its own adjoint, and dZ solves it for dC + dL Z R + L Z dR. */
static void stein_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *left = y->in[LEFT], *right = y->in[RIGHT], *z_adjoint = adjoint(g, y->out[0]);
    out[C] = add_node(g, y->op, NULL, 5, (value *[]){left, right, y->in[RATIOS], y->in[V], bar[0]})->out[0];
    out[LEFT] = matmul3(g, out[C], right, z_adjoint), out[RIGHT] = matmul3(g, z_adjoint, left, out[C]);
}

OPERATION(stein) = {
    .signature = "left(n,n), right(n,n), ratios:real(n,n), v(n,n), c(n,n) -> z(n,n)",
    .expand = stein_by_vectors,
    .backward = stein_backward,
};

/* ---- The rule ---- */

/* I - X A has errors of eps cond(A), which the formula would multiply by cond(A) again. */
static value *null_projector(graph *g, value *a, value *x, value *v, value *is_kept) {
    value *by_vectors = matmul(g, except_where(g, per_column(g, is_kept), v), adjoint(g, v));
    return APPLY(g, refined, NULL, subtract(g, identity_for(g, a), matmul(g, x, a)), by_vectors)->out[0];
}

/* For A that is not wide, so that no square is larger than it. */
static value *gradient_at_rank(graph *g, value *a, value *x, value *s, value *v, value *rank, value *bar) {
    value *x_adjoint = adjoint(g, x), *gram = matmul(g, x, x_adjoint),
          *crossed = matmul(g, adjoint(g, bar), gram);
    value *is_kept = less(g, arange(g, REAMS_INT64, cols_of(s)), per_row(g, rank));
    value *lacks_rows = per_matrix(g, plus_number(g, rank, (double)-rows_of(a)));
    value *lacks_columns = per_matrix(g, plus_number(g, rank, (double)-cols_of(a)));

    value *null = only_where(g, lacks_columns, null_projector(g, a, x, v, is_kept));
    value *dropped = matmul(g, a, null), *mixed = matmul(g, bar, x_adjoint);
    value *ratios = only_where(g, less(g, per_row(g, is_kept), per_column(g, is_kept)),
                               divide(g, per_row(g, s), per_column(g, s)));
    value *z =
        APPLY(g, stein, NULL, matmul(g, adjoint(g, dropped), dropped), gram, multiply(g, ratios, ratios), v,
              add(g, matmul(g, null, mixed), matmul(g, adjoint(g, dropped), crossed)))
            ->out[0];

    value *within = matmul(g, x_adjoint, subtract(g, matmul(g, adjoint(g, z), null), mixed));
    value *outside = only_where(g, lacks_rows, subtract(g, crossed, matmul(g, a, matmul(g, x, crossed))));
    return add(g, add(g, within, outside), matmul(g, dropped, matmul(g, z, gram)));
}

/* X X^H would leave the range long before the gradient does, so A is scaled by a constant. */
void pseudoinverse_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *s = stop_gradient(g, y->out[RANKED_VALUES]), *v = stop_gradient(g, y->out[RANKED_VECTORS]),
          *rank = y->out[RANKED_RANK];
    value *largest = slice(g, s, -1, 0, 1),
          *size = per_row(g, where(g, largest, largest, number_like(g, s, 1)));
    value *a = over(g, cast(g, y->in[0], y->dtype), size), *x = times(g, y->out[RANKED_INVERSE], size),
          *bar_x = over(g, bar[RANKED_INVERSE], size);
    value *gradient =
        rows_of(a) >= cols_of(a)
            ? gradient_at_rank(g, a, x, s, v, rank, bar_x)
            : adjoint(g, gradient_at_rank(g, adjoint(g, a), adjoint(g, x), s, v, rank, adjoint(g, bar_x)));
    out[0] = over(g, gradient, size);
}
