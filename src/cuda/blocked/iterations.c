/* Newton and Schulz's iterations, which take nothing but products. Each takes numbers x from some range up to
 * 1 by steps x <- x (a - b x^2). For a polar factor they are the singular values. For roots they are those of
 * the eigenvalues of Z Y, where Y tends to the root and Z to its inverse.
 *
 * The steps are fixed beforehand. What falls outside their range, or is not definite, fails the tests at the
 * end, which measure the very errors that the manual bounds. */
#include "cuda/blocked/iterations.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/split_products.h"
#include "cuda/direct/sizes.h"
#include "cuda/staging/staging.h"
#include "kernels/blocked/passing_over.h"
#include "kernels/split/iteration.h"
#include "kernels/split/split.h"
#include "math/scalar/portable.h"

#include <float.h>
#include <math.h>

enum { GIVEN, FIRST, SECOND, PASSED };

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

static bool has_converged(double least) { return 1 - least < FLT_EPSILON / 2; }

/* ---- The steps around the products ---- */

typedef struct iteration {
    stage stage;
    record members;
} iteration;

/* Room for one that is kept split. */
static stack new_matrix(iteration *it, int64_t rows, int64_t cols) {
    return part(stage_row_major(&it->stage, NULL, round_up(rows, SQUARE), round_up(cols, SQUARE)), 0, 0, rows,
                cols);
}

static bounded within_one(stack a) { return (bounded){a, 1}; }

static void add_step(iteration *it, stack source, stack result, iteration_parameters p) {
    record r = it->members;
    p.parts = source.data ? (int)r.operand[ITERATION_SQUARES].rows : 1;
    r.operand[ITERATION_SOURCE] = source, r.operand[ITERATION_RESULT] = result, r.launch.iteration = p;
    add_kernel(it->stage.list, &(kernel_choice){"iteration_step", r.dtype}, &r, r.count * p.parts);
}

static void multiply(iteration *it, kept_product p) { list_kept_product(it->stage.list, &it->members, &p); }

/* Gives the matrix over its Frobenius norm. */
static bounded begin(iteration *it, stack a, int reads) {
    enum { STRIPS_EACH = 4, MOST_PARTS = 4096 };
    enum { PART = STRIPS_EACH * ITERATION_WARPS * ITERATION_SQUARES_HELD * SQUARE * SQUARE };
    const bounded unit = within_one(new_matrix(it, a.rows, a.cols));
    const int64_t parts = smaller(divide_up(a.rows * a.cols, PART), MOST_PARTS);
    it->members.operand[ITERATION_SQUARES] = stage_new(&it->stage, REAMS_FLOAT64, parts, 1);
    add_step(it, a, (stack){0}, (iteration_parameters){ITERATION_MEASURE, reads});
    it->members.operand[SIZES_OPERAND] = stage_new(&it->stage, REAMS_FLOAT32, 1, 1);
    add_step(it, (stack){0}, (stack){0}, (iteration_parameters){ITERATION_WEIGH});
    add_step(it, a, unit.matrix,
             (iteration_parameters){ITERATION_SCALE, reads, .factor = (float)split_scale(1), -1});
    return unit;
}

/* A member fails unless that product, an error, is within 0.4 of the manual's bound. */
static void require_small(iteration *it, kept_product error) {
    const stack *a = &it->stage.r->operand[GIVEN];
    const double tolerance =
        4 * FLT_EPSILON * (double)larger(a->rows, a->cols) * split_scale(error.product.bound);
    multiply(it, error);
    add_step(it, error.product.matrix, (stack){0}, (iteration_parameters){ITERATION_MEASURE, READS_KEPT});
    add_step(it, (stack){0}, (stack){0},
             (iteration_parameters){ITERATION_JUDGE, .tolerance = (float)tolerance});
}

/* Times that power of the given matrix's norm. */
static void deliver(iteration *it, bounded found, int reads, float power, int operand) {
    const stack *result = &it->stage.r->operand[operand];
    const iteration_parameters p = {ITERATION_SCALE, reads, .factor = (float)(1 / split_scale(found.bound)),
                                    power};
    if (result->data) add_step(it, found.matrix, *result, p);
}

/* ---- The two iterations ---- */

/* a I - b X^T X, or with X X^T if that is smaller. */
static kept_product gram_product(bounded x, cubic c, stack into) {
    const bounded other = {transposed_stack(x.matrix), x.bound};
    const bool is_wide = x.matrix.rows < x.matrix.cols;
    return (kept_product){{into, c.a},         -c.b,         is_wide ? x : other,
                          is_wide ? other : x, .shift = c.a, .is_symmetric = true};
}

/* The least singular value of a random matrix is about n^-1.5 of its norm; 1 in 1,000 is out of range. */
static void find_polar_factors(iteration *it) {
    const bounded a = begin(it, it->stage.r->operand[GIVEN], READS_ALL);
    const int64_t rows = a.matrix.rows, cols = a.matrix.cols, n = smaller(rows, cols);
    const bounded rooms[] = {within_one(new_matrix(it, rows, cols)), within_one(new_matrix(it, rows, cols))};
    const bounded p = within_one(new_matrix(it, cols, cols));
    const stack gram = part(p.matrix, 0, 0, n, n);
    bounded x = a;
    int turn = 0;
    for (double least = pow((double)n, -1.5) / 1000; !has_converged(least); x = rooms[turn], turn ^= 1) {
        const kept_product step = gram_product(x, next_cubic(&least), gram);
        multiply(it, step);
        multiply(it, (kept_product){rooms[turn], 1, rows < cols ? step.product : x,
                                    rows < cols ? x : step.product});
    }
    require_small(it, gram_product(x, (cubic){1, 1}, gram));
    multiply(it, (kept_product){p, 1, within_one(transposed_stack(x.matrix)), a, .is_symmetric = true});
    require_small(it, (kept_product){rooms[turn], -1, x, p, a.matrix});
    deliver(it, x, READS_KEPT, 0, FIRST), deliver(it, p, READS_KEPT, 1, SECOND);
}

/* Y and Z start as A and I. They are symmetric but for rounding, and the iteration is stable only if they are
 * left so. Past a condition of about 10^5 the tests would fail, whatever the range. */
static void find_root(iteration *it, bool is_inverse) {
    const bounded a = begin(it, it->stage.r->operand[GIVEN], READS_LOWER);
    const int64_t n = a.matrix.rows;
    const bounded no_terms = within_one(part(a.matrix, 0, 0, n, 0));
    bounded y = within_one(new_matrix(it, n, n)), z = within_one(new_matrix(it, n, n));
    stack step = new_matrix(it, n, n), spare = new_matrix(it, n, n);
    multiply(it, (kept_product){y, 0, no_terms, a, a.matrix});
    multiply(it, (kept_product){z, 0, no_terms, a, .shift = 1});
    for (double least = 1 / sqrt(1e5 * sqrt((double)n)); !has_converged(least);) {
        const cubic c = next_cubic(&least);
        const bounded t = {step, c.a}, next_y = within_one(spare), next_z = {y.matrix, z.bound * c.a};
        multiply(it, (kept_product){t, -c.b, z, y, .shift = c.a});
        multiply(it, (kept_product){next_y, 1, y, t});
        multiply(it, (kept_product){next_z, 1, t, z});
        spare = z.matrix, y = next_y, z = next_z;
    }
    require_small(it, (kept_product){within_one(step), -1, z, y, .shift = 1});
    require_small(it, (kept_product){within_one(step), -1, y, y, a.matrix});
    deliver(it, is_inverse ? z : y, READS_KEPT_MEAN, is_inverse ? -0.5F : 0.5F, FIRST);
}

/* ---- The route ---- */

void list_iteration(launch_list *l, const record *r) {
    iteration it = {{l, r}, *r};
    EACH(k, RECORD_OPERANDS) it.members.operand[k] = (stack){0};
    if (r->parameter.goal == GOAL_POLAR)
        find_polar_factors(&it);
    else
        find_root(&it, r->parameter.goal == GOAL_INVERSE_ROOT);
    add_step(&it, (stack){0}, r->operand[PASSED], (iteration_parameters){ITERATION_REPORT});
}

/* A decomposition takes fewer operations, but a long chain of steps. So on an H200 the iteration gains where
 * the batch does not fill the card; and for polar factors too large for its registers. A long matrix is
 * better off with a QR first. */
fitness iteration_fit(const record *r) {
    const stack *a = &r->operand[GIVEN];
    const int64_t shorter = smaller(a->rows, a->cols), longer = larger(a->rows, a->cols);
    if (shorter < SQUARE || longer > 1 << 15) return UNFIT;
    const double entries = (double)r->count * (double)longer * (double)a->cols;
    const bool gains = r->parameter.goal == GOAL_POLAR
                           ? shorter > TEAM_LARGEST && (entries <= 5e6 || shorter > 3072)
                           : shorter > 320 && entries <= 2e6;
    return gains && longer <= 4 * shorter ? BEST : ABLE;
}
