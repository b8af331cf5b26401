#include "ops/least_squares/fit_methods.h"
#include "ops/least_squares/fit_trials.h"

/* Those are not worth forming Q for, unless members share it. It costs a relay as much as R does, and
 * cuSOLVER far less. */
static bool are_few(const value *a, const value *b) {
    if (is_shared(a, b)) return false;
    return (is_relayed(rows_of(a), cols_of(a)) ? 4 : 16) * cols_of(b) <= smaller(rows_of(a), cols_of(a));
}

/* These set x, and give R. */

static value *solve_tall(graph *g, value *a, value *b, fit *f) {
    const int64_t n = cols_of(a);
    value *triangle = NULL;
    if (are_few(a, b)) {
        value *both = concatenate(g, -1, 2, (value *[]){a, b});
        value *top = slice(g, qr(g, both, REAMS_QR_R_ONLY)->out[QR_R], -2, 0, n);
        triangle = slice(g, top, -1, 0, n), b = slice(g, top, -1, n, cols_of(b));
    } else {
        const node *factors = qr(g, a, REAMS_QR_REDUCED);
        triangle = factors->out[QR_R], b = matmul(g, adjoint(g, factors->out[QR_Q]), b);
    }
    f->x = solve_triangular(g, triangle, b, REAMS_UPPER)->out[0];
    return triangle;
}

static value *solve_wide(graph *g, value *a, value *b, fit *f) {
    const node *factors = qr(g, adjoint(g, a), REAMS_QR_REDUCED);
    value *triangle = factors->out[QR_R];
    f->x = matmul(g, factors->out[QR_Q], substitute(g, triangle, b, REAMS_UPPER, REAMS_ADJOINT, false));
    return triangle;
}

/* x = A^H (R^H R)^-1 b is as near to the solution as the way by Q (Paige, 1973). Its residual is larger, but
 * each further pass shrinks that by cond(A) eps. */
static value *solve_wide_without_q(graph *g, value *a, value *b, fit *f) {
    enum { PASSES = 3 };
    value *ah = adjoint(g, a), *triangle = qr(g, ah, REAMS_QR_R_ONLY)->out[QR_R], *rest = b;
    for (int pass = 0; pass < PASSES; pass++) {
        f->x = plus(g, f->x, matmul(g, ah, solve_by_cholesky(g, triangle, rest, REAMS_UPPER)->out[0]));
        rest = subtract(g, b, matmul(g, a, f->x));
    }
    value *rounding = per_row(g, scale(g, frobenius_norm(g, triangle), 2 * epsilon_of(a)));
    value *doubts =
        doubt_unless_within(g, column_lengths(g, rest), multiply(g, rounding, column_lengths(g, f->x)));
    f->doubt = max_over(g, doubts, axis_bit(doubts, -1), false);
    return triangle;
}

/* The condition of R is at most |R| |R^-1|. */
fit fit_by_qr(graph *g, value *a, value *b, const rank_parameters *rule, bool with_values) {
    enum { COSTLY_Q = 512 };
    const bool spares_q = rows_of(a) > COSTLY_Q && are_few(a, b);
    fit f = {0};
    value *triangle = (!is_wide(a) ? solve_tall : spares_q ? solve_wide_without_q : solve_wide)(g, a, b, &f);
    value *inverse = solve_triangular(g, triangle, identity_for(g, triangle), REAMS_UPPER)->out[0];
    value *condition = multiply(g, frobenius_norm(g, triangle), frobenius_norm(g, inverse));
    value *most = number_like(g, condition, 0.5 / (rule->rtol + epsilon_of(a)));
    f.doubt = plus(g, f.doubt, doubt_unless_within(g, condition, most));
    if (!with_values) return f;
    const node *values = thin_svd(g, unless_in_doubt(g, &f, triangle));
    f.s = values->out[SVD_S], f.doubt = values->out[INFO];
    return f;
}
