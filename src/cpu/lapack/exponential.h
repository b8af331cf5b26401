/* The matrix exponential with BLAS's products, a matrix at a time. It follows math/scalar/exponential.h, but
 * sums the series in powers of B^4. Here products are the whole cost, and that power's norm saves squarings.
 */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/matmul.h"
#include "math/lane/exponential.h"

enum { POWERS = 4, MOST_BLOCKS = NUMBER_BYTES == 4 ? 3 : 4 };

/* All lie by rows. */
typedef struct series_space {
    int n;
    scalar *powers, *sum, *spare; /* B and the next powers; F; room for another */
    scalar *diagonal;             /* A's */
    real *d, *column_sums;
} series_space;

static series_space series_space_in(arena *memory, int64_t n) {
    series_space s = {(int)n, take(memory, POWERS * n * n, sizeof(scalar))};
    s.sum = take(memory, n * n, sizeof(scalar)), s.spare = take(memory, n * n, sizeof(scalar));
    s.diagonal = take(memory, n, sizeof(scalar));
    s.d = take(memory, n, sizeof(real)), s.column_sums = take(memory, n, sizeof(real));
    return s;
}

static scalar *power_of(const series_space *s, int k) { return s->powers + (int64_t)(k - 1) * s->n * s->n; }

/* c = a b + kept c. BLAS sees the transposes. */
static void multiply_onto(int n, const scalar *a, const scalar *b, number kept, scalar *c) {
    const scalar one = constant(1), beta = constant(kept);
    gemm("N", "N", &n, &n, &n, &one, b, &n, a, &n, &beta, c, &n, 1, 1);
}

/* F becomes that in the spare room, plus F times `factor`. */
static void add_product_to_spare(series_space *s, const scalar *factor) {
    scalar *old = s->sum;
    multiply_onto(s->n, old, factor, 1, s->spare);
    s->sum = s->spare, s->spare = old;
}

static __attribute__((noinline)) real norm_of_power(const series_space *s, int k) {
    return norm_by_columns(s->n, power_of(s, k), s->column_sums);
}

/* As TAYLOR_REACH, for the degree 4 `blocks`, from 8 on. */
static double reach_of(int blocks) {
    static const double in_single[] = {0.58, 1.46}, in_double[] = {0.0499, 0.299, 0.78};
    return (NUMBER_BYTES == 4 ? in_single : in_double)[blocks - 2];
}

/* That block's terms of exp(gain B) - I, over their common power of B^4. */
static void weigh_powers(const series_space *s, int block, real gain, scalar *restrict to) {
    const int64_t size = (int64_t)s->n * s->n * COMPONENTS;
    const real *b = (const real *)s->powers;
    real w[POWERS] = {0};
    double term = 1;
    SPAN(k, 1, POWERS * (block + 1) + 1) term *= (double)gain / k, w[(k - 1) % POWERS] = (real)term;
    for (int64_t x = 0; x < size; x++)
        ((real *)to)[x] =
            w[0] * b[x] + (w[1] * b[x + size] + (w[2] * b[x + 2 * size] + w[3] * b[x + 3 * size]));
}

/* From A as the first power, F becomes exp(h A) - I. Gives h. */
static real sum_series(series_space *s) {
    enum { MOST_GAIN = 16 };
    const real step = first_step(norm_of_power(s, 1));
    EACH(x, s->n * s->n) s->powers[x] = scaled(s->powers[x], step);
    SPAN(k, 2, POWERS + 1) multiply_onto(s->n, power_of(s, k - 1), s->powers, 0, power_of(s, k));
    const double third = norm_of_power(s, 3) / NORM_SCALE, fourth = norm_of_power(s, 4) / NORM_SCALE;
    const double growth = fmax(cbrt(third), sqrt(sqrt(fourth)));
    real gain = 1;
    int blocks = MOST_BLOCKS;
    while (gain < MOST_GAIN && step * gain < 1 && 2 * gain * growth <= reach_of(blocks)) gain *= 2;
    while (blocks > 2 && gain * growth <= reach_of(blocks - 1)) blocks--;
    weigh_powers(s, blocks - 1, gain, s->sum);
    DOWN(block, blocks - 2, 0)
        weigh_powers(s, block, gain, s->spare), add_product_to_spare(s, power_of(s, POWERS));
    return step * gain;
}

/* F becomes the exponential of the finite A. */
static void exponentiate(series_space *s) {
    const int n = s->n;
    const bool is_triangular = is_triangular_matrix(n, s->powers);
    EACH(i, n) s->diagonal[i] = s->powers[i * n + i], s->d[i] = 1;
    for (real step = sum_series(s);; step *= 2) {
        EACH(i, n)
            split_diagonal(true, is_triangular, scaled(s->diagonal[i], step), &s->d[i], &s->sum[i * n + i]);
        if (step >= 1) break;
        EACH(i, n)
            EACH(j, n) s->spare[i * n + j] = scaled(s->sum[i * n + j], s->d[i] + s->d[j]);
        add_product_to_spare(s, s->sum);
    }
    EACH(i, n) s->sum[i * n + i] = add(s->sum[i * n + i], from_real(s->d[i]));
}

static void expm_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, X };
    const int64_t n = r->operand[A].rows;
    for (int64_t member = first; member < end; member++) {
        series_space s = series_space_in(&(arena){scratch, 0}, n);
        int info = INFO_NOT_FINITE;
        copy_matrix(member_matrix(r, A, member), transposed(column_major(s.powers, n, n)));
        if (all_finite(s.powers, n * n))
            exponentiate(&s), info = all_finite(s.sum, n * n) ? INFO_FINE : INFO_OVERFLOW;
        store_unless(info != 0, transposed(column_major(s.sum, n, n)), r, X, member),
            store_info(r, member, info);
    }
}

/* The entries are counted in an int. */
static job plan_expm(const record *r) {
    const int64_t n = r->operand[0].rows;
    arena measure = {0};
    series_space_in(&measure, n);
    return factor_job(r, 0.05, measure.used, n * n <= INT_MAX ? expm_members : NULL);
}
