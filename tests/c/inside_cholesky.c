/* The host's sparse Cholesky, held to its backward error on patterns of every shape. */
#include "check.h"
#include "cpu/routes.h"
#include "sparse/cholesky/cholesky.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 4000, MOST_BLOCKS = 20000, MOST_VALUES = 1 << 20, MOST_ROWS = 12000, MOST_SIDES = 19 };

/* The values are float32's, so that both types get the same matrix. */
static struct {
    block_pattern pattern;
    int32_t sizes[MOST_RUNS], first[MOST_RUNS + 1], rows[MOST_BLOCKS], cols[MOST_BLOCKS];
    int64_t offsets[MOST_BLOCKS], count, order;
    double values[MOST_VALUES], shift[MOST_ROWS];
} a;

static uint64_t seed = 1;
static int below(int end) { return (int)((seed = seed * 6364136223846793005U + 1) >> 33) % end; }
static double uniform(void) { return below(4096) / 2048.0 - 1; }

static void begin(int runs, int least, int most) {
    a.pattern = (block_pattern){runs, a.sizes, 0, a.rows, a.cols, below(2) ? a.offsets : NULL};
    for (int k = 0; k < runs; k++)
        a.first[k + 1] = a.first[k] + (a.sizes[k] = least + below(most - least + 1));
    a.count = 0, a.order = a.first[runs];
    for (int i = 0; i < a.order; i++) a.shift[i] = 1;
}

/* The shift keeps the diagonal dominant. What must not be read is NaN. */
static void add_block(int row, int col) {
    const int64_t k = a.pattern.blocks++;
    if (a.pattern.offsets) a.values[a.count++] = NAN;
    a.rows[k] = row, a.cols[k] = col, a.offsets[k] = a.count;
    CHECK(k + 1 < MOST_BLOCKS && a.count + a.sizes[row] * a.sizes[col] < MOST_VALUES);
    for (int i = a.first[row]; i < a.first[row + 1]; i++)
        for (int j = a.first[col]; j < a.first[col + 1]; j++) {
            const double value = a.values[a.count++] = row == col && j > i ? NAN : uniform();
            if (!isnan(value)) a.shift[i] += fabs(value), a.shift[j] += fabs(value);
        }
}

static void random_graph(int runs, int least, int most, int blocks) {
    begin(runs, least, most);
    for (int k = 0; k < blocks; k++) add_block(below(runs), below(runs));
}

static void grid(int side, int size) {
    begin(side * side, size, size);
    for (int k = 0; k < side * side; k++) {
        add_block(k, k);
        if (k % side) add_block(k, k - 1);
        if (k >= side) add_block(k - side, k);
    }
}

static void *in_type(reams_dtype dtype, const double *values, int64_t count) {
    void *copy = malloc((size_t)count * sizeof(double) + 1);
    for (int64_t k = 0; k < count; k++)
        if (dtype == REAMS_FLOAT32)
            ((float *)copy)[k] = (float)values[k];
        else
            ((double *)copy)[k] = values[k];
    return copy;
}

static double number_at(reams_dtype dtype, const void *x, int64_t k) {
    return dtype == REAMS_FLOAT32 ? ((const float *)x)[k] : ((const double *)x)[k];
}

static reams_status factor(const reams_context *ctx, sparse_cholesky *c, reams_dtype dtype,
                           int64_t *bad_row) {
    void *values = in_type(dtype, a.values, a.count), *shift = in_type(dtype, a.shift, a.order);
    reams_status status = cholesky_factor(ctx, c, values, shift, bad_row);
    free(values), free(shift);
    return status;
}

static void check_residual(reams_dtype dtype, const double *b, const void *x, int sides, int side) {
    static double residual[MOST_ROWS];
    double largest = 0;
#define X(i) number_at(dtype, x, (i)*sides + side)
    for (int i = 0; i < a.order; i++)
        residual[i] = b[i * sides + side] - a.shift[i] * X(i), largest = fmax(largest, fabs(X(i)));
    for (int64_t k = 0; k < a.pattern.blocks; k++) {
        const double *value = a.values + a.offsets[k];
        for (int i = a.first[a.rows[k]]; i < a.first[a.rows[k] + 1]; i++)
            for (int j = a.first[a.cols[k]]; j < a.first[a.cols[k] + 1]; j++, value++) {
                if (a.rows[k] != a.cols[k] || j <= i) residual[i] -= *value * X(j);
                if (a.rows[k] != a.cols[k] || j < i) residual[j] -= *value * X(i);
            }
    }
    const double eps = dtype == REAMS_FLOAT32 ? 0x1p-23 : 0x1p-52;
    for (int i = 0; i < a.order; i++) CHECK(fabs(residual[i]) <= 32 * eps * a.shift[i] * largest);
}

/* A second factorisation, on more threads, must give the same bits. */
static void check_solves(reams_context ctx, reams_dtype dtype, int sides) {
    static double b[MOST_ROWS * MOST_SIDES];
    for (int k = 0; k < a.order * sides; k++) b[k] = uniform();
    sparse_cholesky *c = NULL;
    OK(cholesky_analyse(&ctx, &a.pattern, dtype, &c));
    void *x[2];
    for (int turn = 0; turn < 2; turn++) {
        int64_t bad_row = 0;
        ctx.threads = 1 + 2 * turn;
        OK(factor(&ctx, c, dtype, &bad_row));
        CHECK(bad_row == -1);
        OK(cholesky_solve(&ctx, c, x[turn] = in_type(dtype, b, a.order * sides), sides));
    }
    for (int side = 0; side < sides; side++) check_residual(dtype, b, x[0], sides, side);
    CHECK(!memcmp(x[0], x[1], (size_t)(a.order * sides * reams_dtype_size(dtype))));
    free(x[0]), free(x[1]), cholesky_free(c);
}

static void check_every_way(const reams_context *given, int sides) {
    reams_context ctx = *given;
    for (const char *const *set = (const char *[]){"baseline", "avx2", "avx512", NULL}; *set; set++) {
        if (check_cpu_provider(cpu, ctx.provider = *set) != REAMS_OK) continue;
        check_solves(ctx, REAMS_FLOAT32, sides), check_solves(ctx, REAMS_FLOAT64, sides);
    }
}

static void patterns_of_every_shape(const reams_context *ctx) {
    const bool sweeps = getenv("REAMS_SWEEP");
    begin(0, 1, 1), check_every_way(ctx, 1);
    begin(5, 0, 3), check_every_way(ctx, 0);
    for (int k = 0; k < (sweeps ? 1000 : 60); k++) {
        const int runs = 1 + below(sweeps ? 120 : 30);
        random_graph(runs, 0, 1 + below(12), below(5 * runs)), check_every_way(ctx, 1 + below(MOST_SIDES));
    }
    for (int k = 0; k < (sweeps ? 20 : 2); k++) random_graph(12, 1, 200, 30), check_every_way(ctx, 2);
    grid(12, 3), check_every_way(ctx, 1);

    random_graph(70, 4, 13, 300); /* sliced panels, with scattered products from the BLAS */
    check_solves(*ctx, REAMS_FLOAT64, 2);
    begin(3, 150, 150), add_block(0, 0), add_block(0, 1), add_block(2, 1); /* runs wider than a panel */
    check_solves(*ctx, REAMS_FLOAT32, 2);
}

static void bad_pivots_are_named(const reams_context *ctx, reams_dtype dtype) {
    grid(7, 5);
    sparse_cholesky *c = NULL;
    int64_t bad_row = 0;
    OK(cholesky_analyse(ctx, &a.pattern, dtype, &c));
    FAILS(cholesky_solve(ctx, c, NULL, 1), "has not been factored");
    for (int k = 0; k < 30; k++) {
        const int row = below((int)a.order);
        const double kept = a.shift[row];
        a.shift[row] = (double[]){-2, NAN, INFINITY}[k % 3];
        OK(factor(ctx, c, dtype, &bad_row));
        CHECK(bad_row == row);
        FAILS(cholesky_solve(ctx, c, NULL, 1), "has not been factored");
        a.shift[row] = kept;
    }
    OK(factor(ctx, c, dtype, &bad_row));
    CHECK(bad_row == -1);
    a.values[a.offsets[2]] = NAN; /* beside the diagonal */
    a.values[a.offsets[a.pattern.blocks - 1]] = INFINITY;
    OK(factor(ctx, c, dtype, &bad_row));
    CHECK(bad_row >= 0);
    cholesky_free(c);
}

static void pivots_go_by_the_rows_of_a(const reams_context *ctx) {
    const block_pattern pattern = {2, (int32_t[]){2, 1}, 2, (int32_t[]){1, 0}, (int32_t[]){1, 0}};
    sparse_cholesky *c = NULL;
    int64_t bad_row = 0;
    double pivots[3];
    OK(cholesky_analyse(ctx, &pattern, REAMS_FLOAT64, &c));
    OK(cholesky_factor(ctx, c, (double[]){25, 4, 2, 2, 10}, NULL, &bad_row));
    OK(cholesky_pivots(c, pivots));
    CHECK(pivots[0] == 4 && pivots[1] == 9 && pivots[2] == 25);
    OK(cholesky_factor(ctx, c, (double[]){25, 4, 2, 2, 1}, NULL, &bad_row));
    CHECK(bad_row == 1);
    cholesky_free(c);
}

static cholesky_cost cost_of_pattern(const reams_context *ctx) {
    sparse_cholesky *c = NULL;
    OK(cholesky_analyse(ctx, &a.pattern, REAMS_FLOAT64, &c));
    const cholesky_cost cost = cholesky_cost_of(c);
    cholesky_free(c);
    return cost;
}

static void costs_are_known_beforehand(const reams_context *ctx) {
    begin(1000, 1, 1); /* an arrow, which would fill in its own order */
    for (int k = 1; k < 1000; k++) add_block(k, 0);
    CHECK(cost_of_pattern(ctx).flops < 5 * 1000);

    begin(1, 1, 1); /* a factor of 4 TB */
    a.sizes[0] = 1000000;
    const cholesky_cost cost = cost_of_pattern(ctx);
    CHECK(fabs(cost.flops / (1e18 / 3) - 1) < 1e-3 && fabs((double)cost.entries / 5e11 - 1) < 1e-3);
    CHECK(cost.order == 1000000 && cost.bytes >= 8 * cost.entries && cost.bytes < 9 * cost.entries);
}

static void cancelling_leaves_it_usable(const reams_context *given) {
    atomic_bool requested = false;
    reams_context ctx = *given;
    ctx.cancelling.requested = &requested;
    sparse_cholesky *c = NULL;
    int64_t bad_row = 0;
    grid(5, 2);
    OK(cholesky_analyse(&ctx, &a.pattern, REAMS_FLOAT64, &c));
    requested = true;
    CHECK(factor(&ctx, c, REAMS_FLOAT64, &bad_row) == REAMS_ERROR_CANCELLED);
    requested = false;
    FAILS(cholesky_solve(&ctx, c, NULL, 1), "has not been factored");
    OK(factor(&ctx, c, REAMS_FLOAT64, &bad_row));
    CHECK(bad_row == -1);
    cholesky_free(c);
}

void run_tests(reams_context *ctx) {
    patterns_of_every_shape(ctx);
    bad_pivots_are_named(ctx, REAMS_FLOAT32), bad_pivots_are_named(ctx, REAMS_FLOAT64);
    pivots_go_by_the_rows_of_a(ctx);
    costs_are_known_beforehand(ctx);
    cancelling_leaves_it_usable(ctx);
}
