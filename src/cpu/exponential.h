/* The matrix exponential a matrix at a time, with the products that it is given. It follows
 * math/scalar/exponential.h, but sums the series in powers of B^4. That power's norm saves squarings. */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lookahead.h"
#include "math/lane/exponential.h"

enum { POWERS = 4, MOST_BLOCKS = NUMBER_BYTES == 4 ? 3 : 4 };

/* All lie by rows. */
typedef struct series_space {
    int n;
    scalar *powers, *sum, *spare; /* B and the next powers; F; room for another */
    scalar *diagonal;             /* A's */
    real *d, *column_sums;
    square_product *multiply;
} series_space;

static series_space series_space_in(arena *memory, int64_t n) {
    series_space s = {(int)n, take(memory, POWERS * n * n, sizeof(scalar))};
    s.sum = take(memory, n * n, sizeof(scalar)), s.spare = take(memory, n * n, sizeof(scalar));
    s.diagonal = take(memory, n, sizeof(scalar));
    s.d = take(memory, n, sizeof(real)), s.column_sums = take(memory, n, sizeof(real));
    return s;
}

static scalar *power_of(const series_space *s, int k) { return s->powers + (int64_t)(k - 1) * s->n * s->n; }

/* As norm_by_columns(), but by four rows at a time, since each pass waits for the sums of the one before. */
static __attribute__((noinline)) real norm_of_power(const series_space *s, int k) {
    const index64 n = s->n;
    const scalar *a = power_of(s, k), *end = a + n * n;
    real *restrict sums = s->column_sums, norm = 0;
    memset(sums, 0, (size_t)n * sizeof *sums);
    for (; end - a >= 4 * n; a += 4 * n) {
        for (index64 j = 0; j < n; j++)
            sums[j] += (term_of_norm(a[j]) + term_of_norm(a[j + n])) +
                       (term_of_norm(a[j + 2 * n]) + term_of_norm(a[j + 3 * n]));
    }
    for (; a < end; a += n)
        EACH(j, n) sums[j] += term_of_norm(a[j]);
    EACH(j, n) norm = greater(sums[j], norm);
    return norm;
}

/* Whether the degree 4 `blocks`, from 8 on, serves for gain B, by the norms of B^3 and B^4. See TAYLOR_REACH.
 */
static bool is_in_reach(int blocks, double gain, double third, double fourth) {
    static const double in_single[] = {0.58, 1.46}, in_double[] = {0.0499, 0.299, 0.78};
    const double most = (NUMBER_BYTES == 4 ? in_single : in_double)[blocks - 2] / gain,
                 cube = most * most * most;
    return third <= cube && fourth <= cube * most;
}

/* F becomes the spare matrix plus the powers, with those weights. */
static void add_block(const series_space *s, const real *w) {
    const int64_t size = (int64_t)s->n * s->n * COMPONENTS;
    const real *b = (const real *)s->powers, *later = (const real *)s->spare;
    real *to = (real *)s->sum;
#pragma omp simd
    for (int64_t x = 0; x < size; x++)
        to[x] = later[x] + w[3] * b[x + 3 * size] + w[2] * b[x + 2 * size] + w[1] * b[x + size] + w[0] * b[x];
}

/* From A as the first power, F becomes exp(h A) - I. Gives h. */
static real sum_series(const series_space *s) {
    enum { MOST_GAIN = 16 };
    const real step = first_step(norm_of_power(s, 1));
    EACH(x, s->n * s->n) s->powers[x] = scaled(s->powers[x], step);
    SPAN(k, 2, POWERS + 1) s->multiply(s->n, power_of(s, k - 1), s->powers, power_of(s, k));
    const double third = norm_of_power(s, 3) / NORM_SCALE, fourth = norm_of_power(s, 4) / NORM_SCALE;
    real gain = 1;
    int blocks = MOST_BLOCKS;
    while (gain < MOST_GAIN && step * gain < 1 && is_in_reach(blocks, 2 * gain, third, fourth)) gain *= 2;
    while (blocks > 2 && is_in_reach(blocks - 1, gain, third, fourth)) blocks--;
    real weights[MOST_BLOCKS][POWERS]; /* in the series of exp(gain B) - I */
    double term = 1;
    EACH(k, MOST_BLOCKS * POWERS)
        term *= (double)gain / (k + 1), weights[k / POWERS][k % POWERS] = (real)term;
    memset(s->spare, 0, (size_t)s->n * (size_t)s->n * sizeof(scalar)), add_block(s, weights[blocks - 1]);
    DOWN(block, blocks - 2, 0)
        s->multiply(s->n, s->sum, power_of(s, POWERS), s->spare), add_block(s, weights[block]);
    return step * gain;
}

/* F becomes the exponential of the finite A. */
static void exponentiate(const series_space *s) {
    const int n = s->n;
    const bool has_both_corners = rough_size(s->powers[n - 1]) > 0 && rough_size(s->powers[n * n - n]) > 0;
    const bool is_triangular = (n == 1 || !has_both_corners) && is_triangular_matrix(n, s->powers);
    EACH(i, n) s->diagonal[i] = s->powers[i * n + i], s->d[i] = 1;
    square_repeatedly(n, sum_series(s), is_triangular, s->diagonal, s->d, s->sum, s->spare, s->multiply);
}

static __attribute__((nonnull)) void exponentiate_members(const record *r, int64_t first, int64_t end,
                                                          void *scratch, square_product *multiply) {
    enum { A, X };
    enum { SMALL = 32 }; /* up to this order, waiting for memory would count */
    const int64_t n = r->operand[A].rows;
    series_space s = series_space_in(&(arena){scratch, 0}, n);
    s.multiply = multiply;
    for (int64_t member = first; member < end; member++) {
        lookahead next = look_ahead(r, A, sizeof(scalar), member + 1, 1, 1),
                  out = look_ahead(r, X, sizeof(scalar), member, 1, 1);
        if (n <= SMALL) fetch_share(&next), fetch_share(&out);
        int info = INFO_NOT_FINITE;
        copy_matrix(member_matrix(r, A, member), transposed(column_major(s.powers, n, n)));
        if (all_finite(s.powers, n * n))
            exponentiate(&s), info = all_finite(s.sum, n * n) ? INFO_FINE : INFO_OVERFLOW;
        store_unless(info != 0, transposed(column_major(s.sum, n, n)), r, X, member),
            store_info(r, member, info);
    }
}

/* The entries are counted in an int. */
static job exponential_job(const record *r, void (*run)(const record *, int64_t, int64_t, void *)) {
    const int64_t n = r->operand[0].rows;
    arena measure = {0};
    series_space_in(&measure, n);
    return factor_job(r, 0.05, measure.used, n * n <= INT_MAX ? run : NULL);
}
