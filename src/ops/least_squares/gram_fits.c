/* Fits by the Gram matrix G, whose eigenvalues are the squares of the singular values. It costs cond(A)^2 of
 * the wider eps. Up to the condition that passes, that is at most a few of the narrower. */
#include "ops/least_squares/fit_methods.h"
#include "ops/least_squares/ranked_factors.h"

static const double MOST_CONDITION = 1e5;

/* Bounds on what rounding does to an eigenvalue, as a share of the largest, and to a comparison with one. */
static const double ROUNDING = 0x1p-46, MARGIN = 1.02;

static value *gram_of(graph *g, value *a) {
    return is_wide(a) ? matmul(g, a, adjoint(g, a)) : matmul(g, adjoint(g, a), a);
}

static value *shifted(graph *g, value *gram, value *by) {
    return add(g, gram, times(g, identity_for(g, gram), per_matrix(g, by)));
}

/* G - t I has a Cholesky factor only if the least eigenvalue is above t. */
static value *doubt_of_full_rank(graph *g, value *gram, value *above_largest, const rank_parameters *rule) {
    const double least = fmax(rule->rtol, 1 / MOST_CONDITION);
    return cholesky(g, shifted(g, gram, scale(g, above_largest, -MARGIN * least * least)))->out[INFO];
}

/* Orthonormal or zero columns may span what is left out. */
static value *solve_normal_equations(graph *g, value *a, value *b, value *gram, value *left_out) {
    value *sides = is_wide(a) ? b : matmul(g, adjoint(g, a), b);
    if (left_out) sides = outside_span(g, left_out, sides);
    value *x = solve_by_cholesky(g, cholesky(g, gram)->out[0], sides, REAMS_LOWER)->out[0];
    return is_wide(a) ? matmul(g, adjoint(g, a), x) : x;
}

static void find_values(graph *g, value *gram, fit *f) {
    const node *found = eigh(g, unless_in_doubt(g, f, gram), REAMS_LOWER);
    value *squares = slice_by(g, found->out[EIGH_VALUES], -1, cols_of(gram) - 1, cols_of(gram), -1);
    f->s = sqrt_of(g, f->nullity ? abs_of(g, squares) : squares), f->doubt = found->out[INFO];
}

/* The largest eigenvalue is at most the root of |G^2|. */
fit fit_by_gram(graph *g, value *a, value *b, const rank_parameters *rule, bool with_values) {
    value *gram = gram_of(g, a), *above_largest = sqrt_of(g, frobenius_norm(g, matmul(g, gram, gram)));
    fit f = {.doubt = doubt_of_full_rank(g, gram, above_largest, rule)};
    f.x = solve_normal_equations(g, a, b, gram, NULL);
    if (with_values) find_values(g, gram, &f);
    return f;
}

/* ---- A rank that is a little short, or nearly ---- */

typedef struct bracket {
    value *below, *above;
} bracket;

/* |G^2p| / |G^p| <= largest^p <= |G^2p|^(1/2), to within a few in a hundred. */
static bracket bracket_largest(graph *g, value *gram) {
    enum { P = 16 };
    value *size = frobenius_norm(g, gram), *power = over(g, gram, per_matrix(g, size));
    for (int p = 1; p < P; p *= 2) power = matmul(g, power, power);
    value *of_square = frobenius_norm(g, matmul(g, power, power));
    return (bracket){multiply(g, size, to_the(g, divide(g, of_square, frobenius_norm(g, power)), 1.0 / P)),
                     multiply(g, size, to_the(g, of_square, 0.5 / P))};
}

/* Inverse iteration from scattered numbers, which gives an orthonormal basis near the least eigenvectors. */
static value *least_subspace(graph *g, value *gram, value *above_largest) {
    enum { WIDTH = 8, STEPS = 3 };
    value *factor = cholesky(g, shifted(g, gram, scale(g, above_largest, 8 * ROUNDING)))->out[0];
    value *row = per_row(g, arange(g, REAMS_FLOAT64, rows_of(gram)));
    value *angles = multiply(g, multiply(g, row, row), arange(g, REAMS_FLOAT64, WIDTH));
    value *basis = cast(g, cos_of(g, angles), dtype_of(gram));
    for (int step = 0; step < STEPS; step++)
        basis = qr(g, solve_by_cholesky(g, factor, basis, REAMS_LOWER)->out[0], REAMS_QR_REDUCED)->out[QR_Q];
    return basis;
}

/* An eigenvalue under this share of the largest is dropped. Scaling the columns to unit length changes the
 * ratio of two singular values by at most that of the longest to the shortest, among those that are not 0. */
static value *share_that_is_dropped(graph *g, value *a, const rank_parameters *rule) {
    value *lengths = column_lengths(g, a);
    const unsigned last = axis_bit(lengths, -1);
    value *shortest = min_over(g, where(g, lengths, lengths, number_like(g, lengths, INFINITY)), last, false);
    value *share = scale(g, divide(g, shortest, max_over(g, lengths, last, false)), rule->unit_rtol);
    share = minimum(g, share, number_like(g, share, rule->rtol));
    return plus_number(g, scale(g, multiply(g, share, share), 1 / MARGIN), -ROUNDING);
}

/* If j Ritz values are under the cut, then so are j eigenvalues. If raising G along their vectors brings it
 * above the cut, then no more are. And those are eigenvectors, of G as it might have been rounded, if their
 * misfit is as small as that. */
fit fit_by_deflation(graph *g, value *a, value *b, const rank_parameters *rule, bool with_values) {
    value *gram = gram_of(g, a);
    const bracket largest = bracket_largest(g, gram);
    value *basis = least_subspace(g, gram, largest.above);
    const node *ritz = eigh(g, matmul(g, adjoint(g, basis), matmul(g, gram, basis)), REAMS_LOWER);
    value *least = ritz->out[EIGH_VALUES],
          *cut = multiply(g, largest.below, share_that_is_dropped(g, a, rule));
    value *is_dropped = less(g, least, per_row(g, cut));
    value *dropped = times(g, matmul(g, basis, ritz->out[EIGH_VECTORS]), per_column(g, is_dropped));
    value *misfit = subtract(g, matmul(g, gram, dropped), times(g, dropped, per_column(g, least)));
    value *raised =
        add(g, gram, matmul(g, times(g, dropped, per_matrix(g, largest.below)), adjoint(g, dropped)));

    fit f = {.nullity = sum_along(g, cast(g, is_dropped, REAMS_INT64), -1)};
    f.doubt =
        first_status(g, doubt_of_full_rank(g, raised, largest.above, rule),
                     doubt_unless_within(g, frobenius_norm(g, misfit), scale(g, largest.below, ROUNDING)));
    f.x = solve_normal_equations(g, a, b, raised, dropped);
    if (with_values) find_values(g, gram, &f);
    return f;
}
