#include "optimize/fit_quadratic.h"

#include "fusion/axes.h"
#include "optimize/loss.h"

/* ---- Scales ---- */

/* A scaled size is kept within this factor of 1, so that even a product of two sums of squares is in range.
 */
static double widest_ratio(const value *a) { return dtype_of(a) == REAMS_FLOAT32 ? 0x1p20 : 0x1p200; }

value *change_of_scales(graph *g, value *scales, value *sizes) {
    const double ratio = widest_ratio(scales);
    value *seen = multiply(g, sizes, scales), *up = number_like(g, seen, ratio);
    value *down = number_like(g, seen, 1 / ratio);
    value *may_grow = only_where(g, sizes, isfinite_of(g, multiply(g, scales, up)));
    return where(g, greater(g, seen, up), down,
                 where(g, logical_and(g, less(g, seen, down), may_grow), up, number_like(g, seen, 1)));
}

value *has_same_slopes(graph *g, value *sizes, value *other_sizes) {
    value *change = abs_of(g, subtract(g, other_sizes, sizes));
    return all_of(g, but_last(g, less_equal(g, change, scale(g, sizes, 1.0 / 16))));
}

value *change_of_slopes(graph *g, value *sizes, value *other_sizes) {
    return but_last(g, divide(g, abs_of(g, subtract(g, sizes, other_sizes)), add(g, sizes, other_sizes)));
}

value *move_for_step(graph *g, value *scales, value *step) {
    value *unit = divide(g, number_like(g, scales, 1), last_of(g, scales));
    return multiply(g, multiply(g, step, unit), but_last(g, scales));
}

value *step_for_move(graph *g, value *scales, value *move) {
    return multiply(g, divide(g, move, but_last(g, scales)), last_of(g, scales));
}

/* ---- Sums over the residuals ---- */

/* The products of the columns of [J pulls] with each other, where those of two slopes are weighted. */
typedef struct column_sums {
    value *products; /* (..., n + 1, n + 1), of which the lower triangle counts */
    value *sizes;    /* (..., n) */
} column_sums;

static value *weighted(graph *g, value *a, value *weights) { return weights ? multiply(g, a, weights) : a; }

static column_sums sum_by_matmul(graph *g, const linearisation *l, value *scales, value *pulls) {
    value *slopes = multiply(g, l->evaluation.slopes, per_row(g, but_last(g, scales)));
    value *left[] = {weighted(g, slopes, per_column(g, l->weights)), per_column(g, pulls)};
    value *rows = concatenate(g, -2, 2, left);
    value *cols = l->weights ? concatenate(g, -2, 2, (value *[]){slopes, left[1]}) : rows;
    return (column_sums){matmul(g, rows, transpose(g, cols)),
                         sum_along(g, abs_of(g, l->evaluation.slopes), -1)};
}

/* A long Jacobian is then never stored: each sum joins the kernel that works out its terms. */
enum { MOST_BY_PAIRS = 12 };

static column_sums sum_by_pairs(graph *g, const linearisation *l, value *scales, value *pulls) {
    const int n = (int)cols_of(scales) - 1;
    value *columns[MOST_BY_PAIRS + 1], *rows[MOST_BY_PAIRS + 1], *sizes[MOST_BY_PAIRS],
        *row[MOST_BY_PAIRS + 1];
    for (int i = 0; i < n; i++) {
        sizes[i] = total_of(g, abs_of(g, l->evaluation.columns[i]));
        columns[i] = multiply(g, l->evaluation.columns[i], slice(g, scales, -1, i, 1));
    }
    columns[n] = pulls;
    for (int i = 0; i <= n; i++) {
        value *left = i < n ? weighted(g, columns[i], l->weights) : pulls;
        for (int j = 0; j <= n; j++) row[j] = j <= i ? total_of(g, multiply(g, left, columns[j])) : row[0];
        rows[i] = concatenate(g, -1, n + 1, row);
    }
    return (column_sums){stack_along(g, -2, n + 1, rows), concatenate(g, -1, n, sizes)};
}

/* ---- The quadratic ---- */

linearisation linearise_fits(graph *g, const fit_problem *p, value *x, value *scales, value *caution) {
    linearisation l = {.evaluation = evaluate_model(g, &p->model, x)};
    value *scale_of_r = last_of(g, scales), *moduli = abs_of(g, l.evaluation.residuals);
    value *pulls = multiply(g, l.evaluation.residuals, scale_of_r), *losses = NULL;
    if (p->loss != REAMS_LOSS_LINEAR) {
        /* A scale that is far above the residuals leaves the loss linear, and so may as well be lower. */
        value *c = minimum(g, multiply(g, p->loss_scale, scale_of_r),
                           number_like(g, x, widest_ratio(x) / sqrt(epsilon_of(x))));
        value *squares = square_of(g, pulls);
        const loss_terms t = apply_loss(g, p->loss, squares, c);
        l.weights = maximum(g, add(g, t.slope, scale(g, multiply(g, t.curvature, squares), 2)),
                            multiply(g, t.slope, caution));
        losses = t.rho, pulls = multiply(g, pulls, t.slope), moduli = minimum(g, moduli, p->loss_scale);
    }
    const int64_t n = cols_of(x);
    const bool by_pairs =
        l.evaluation.columns && n <= MOST_BY_PAIRS && (n + 1) * cols_of(pulls) > MOST_ELEMENTS;
    const column_sums sums = (by_pairs ? sum_by_pairs : sum_by_matmul)(g, &l, scales, pulls);
    value *last = select_index(g, sums.products, -2, n), *pull = last_of(g, last);
    l.quadratic = (quadratic){losses ? total_of(g, losses) : pull, but_last(g, last),
                              slice(g, but_last(g, sums.products), -2, 0, n), pull};
    l.sizes = concatenate(g, -1, 2, (value *[]){sums.sizes, total_of(g, moduli)});
    return l;
}

value *curvature_of_bounds(graph *g, const fit_problem *p, value *x, value *scales, const quadratic *q) {
    if (!p->lower) return NULL;
    value *falls = greater(g, q->gradient, number_like(g, x, 0));
    value *distance = where(g, falls, subtract(g, x, p->lower), subtract(g, p->upper, x));
    value *curvature = divide(g, abs_of(g, q->gradient), step_for_move(g, scales, distance));
    value *rigid = scale(g, diagonal(g, q->hessian, 0), 1 / (epsilon_of(x) * epsilon_of(x)));
    return only_where(g, q->gradient, minimum(g, curvature, rigid));
}
