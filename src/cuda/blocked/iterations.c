/* Newton and Schulz's iterations, which take nothing but products. Each takes numbers x from some range up to
 * 1 by steps x <- x (a - b x^2). For a polar factor they are the singular values. For roots they are those of
 * the eigenvalues of Z Y, where Y tends to the root and Z to its inverse.
 *
 * The steps are fixed beforehand. What falls outside their range, or is not definite, fails the tests at the
 * end, which measure the very errors that the manual bounds. */
#include "cuda/blocked/iterations.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/iterates.h"
#include "cuda/direct/sizes.h"
#include "kernels/split/split.h"

#include <float.h>
#include <math.h>

/* ---- The cubics ---- */

typedef struct cubic {
    double a, b;
} cubic;

/* The one that takes the range from `least` to 1 nearest to 1 (Chen and Chow, 2014), and that new range. For
 * a range from near 0 it would take 1 to near 0 too, and so lose its digits; hence the cushion. */
static cubic next_cubic(double *least) {
    const double cushioned = fmax(*least, 0.1), stretch = sqrt(3 / (1 + cushioned + cushioned * cushioned));
    const cubic c = {1.5 * stretch, 0.5 * stretch * stretch * stretch};
    *least *= c.a - c.b * *least * *least;
    return c;
}

/* The second term is the rounding of `least` itself. */
static bool has_converged(const iteration *it, double least) {
    return 1 - least < epsilon_of(it) / 2 + 4 * DBL_EPSILON;
}

/* ---- The two iterations ---- */

static bounded within_one(stack a) { return (bounded){a, 1}; }

/* a I - b X^T X, or with X X^T if that is smaller. */
static kept_product gram_product(bounded x, cubic c, stack into) {
    const bounded other = {transposed_stack(x.matrix), x.bound};
    const bool is_wide = x.matrix.rows < x.matrix.cols;
    return (kept_product){{into, c.a},         -c.b,         is_wide ? x : other,
                          is_wide ? other : x, .shift = c.a, .is_symmetric = true};
}

/* The least singular value of a random matrix is about n^-1.5 of its norm; 1 in 1,000 is out of range. */
static void find_polar_factors(iteration *it) {
    const bounded a = scaled_input(it, 1, 0, 1);
    const int64_t rows = a.matrix.rows, cols = a.matrix.cols, n = smaller(rows, cols);
    const bounded rooms[] = {within_one(new_iterate(it, rows, cols)),
                             within_one(new_iterate(it, rows, cols))};
    const bounded p = within_one(new_iterate(it, cols, cols));
    const stack gram = part(p.matrix, 0, 0, n, n);
    bounded x = a;
    int turn = 0;
    for (double least = pow((double)n, -1.5) / 1000; !has_converged(it, least); x = rooms[turn], turn ^= 1) {
        const kept_product step = gram_product(x, next_cubic(&least), gram);
        multiply_iterates(it, step);
        multiply_iterates(it, (kept_product){rooms[turn], 1, rows < cols ? step.product : x,
                                             rows < cols ? x : step.product});
    }
    require_small(it, gram_product(x, (cubic){1, 1}, gram));
    multiply_iterates(it,
                      (kept_product){p, 1, within_one(transposed_stack(x.matrix)), a, .is_symmetric = true});
    require_small(it, (kept_product){rooms[turn], -1, x, p, a.matrix});
    deliver_iterate(it, x, false, 0, FIRST_RESULT), deliver_iterate(it, p, false, 1, SECOND_RESULT);
}

/* Y and Z start as A and I. They are symmetric but for rounding, and the iteration is stable only if they are
 * left so. Past a condition of about 10^5 the tests would fail, whatever the range. */
static void find_root(iteration *it, bool is_inverse) {
    const bounded a = scaled_input(it, 1, 0, 1);
    const int64_t n = a.matrix.rows;
    double least = 1 / sqrt(1e5 * sqrt((double)n));
    const cubic first = next_cubic(&least);
    bounded y = within_one(new_iterate(it, n, n)), z = scaled_input(it, -first.b, first.a, first.a);
    stack step = new_iterate(it, n, n), spare = new_iterate(it, n, n);
    multiply_iterates(it, (kept_product){y, 1, a, z});
    while (!has_converged(it, least)) {
        const cubic c = next_cubic(&least);
        const bounded t = {step, c.a}, next_y = within_one(spare), next_z = {y.matrix, z.bound * c.a};
        multiply_iterates(it, (kept_product){t, -c.b, z, y, .shift = c.a});
        multiply_iterates(it, (kept_product){next_y, 1, y, t});
        multiply_iterates(it, (kept_product){next_z, 1, t, z});
        spare = z.matrix, y = next_y, z = next_z;
    }
    require_small(it, (kept_product){within_one(step), -1, z, y, .shift = 1});
    require_small(it, (kept_product){within_one(step), -1, y, y, a.matrix});
    deliver_iterate(it, is_inverse ? z : y, true, is_inverse ? -0.5 : 0.5, FIRST_RESULT);
}

/* ---- The route ---- */

void list_iteration(launch_list *l, const record *r) {
    iteration it = begin_iteration(l, r);
    if (r->parameter.goal == GOAL_POLAR)
        find_polar_factors(&it);
    else
        find_root(&it, r->parameter.goal == GOAL_INVERSE_ROOT);
    end_iteration(&it);
}

/* A decomposition takes fewer operations, but a long chain of steps. So on an H200 the iteration gains where
 * the batch does not fill the card; and for polar factors too large for its registers. In float64 its
 * products are slower, and in complex types they leave next to no gain. */
static bool gains(const record *r, int64_t order, double entries) {
    const bool is_polar = r->parameter.goal == GOAL_POLAR;
    if (r->dtype == REAMS_FLOAT64) return (order > 768 && entries <= 1.2e6) || (is_polar && order > 2500);
    return is_polar ? order > TEAM_LARGEST && (entries <= 5e6 || order > 3072)
                    : order > 320 && entries <= 2e6;
}

/* A long matrix is better off with a QR first. */
fitness iteration_fit(const record *r) {
    const stack *a = &r->operand[GIVEN];
    const int64_t shorter = smaller(a->rows, a->cols), longer = larger(a->rows, a->cols);
    if (is_complex(r->dtype) || shorter < SQUARE || longer > 1 << 15) return UNFIT;
    const int64_t longest = r->dtype == REAMS_FLOAT64 ? shorter + shorter / 4 : 4 * shorter;
    return longer <= longest && gains(r, shorter, (double)r->count * (double)longer * (double)a->cols) ? BEST
                                                                                                       : ABLE;
}

/* Other cards lack tensor cores for halves, or take doubles at a small fraction of the rate. */
bool suits_iteration(const gpu *g, const record *r) {
    return r->dtype == REAMS_FLOAT32 ? has_split_products(g, r->dtype) : has_double_tensor_cores(g);
}
