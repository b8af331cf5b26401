/* LU and Cholesky by LAPACK, a matrix at a time. */
#pragma once
#define CREW 1
#include "cpu/lapack/fortran.h"
#include "cpu/members.h"
#include "kernels/blocked/refactor.h"

void getrf(const int *m, const int *n, scalar *a, const int *lda, int *pivots, int *info)
    ROUTINE(sgetrf, dgetrf, cgetrf, zgetrf);
void getrf2(const int *m, const int *n, scalar *a, const int *lda, int *pivots, int *info)
    ROUTINE(sgetrf2, dgetrf2, cgetrf2, zgetrf2);
void potrf(const char *triangle, const int *n, scalar *a, const int *lda, int *info, size_t)
    ROUTINE(spotrf, dpotrf, cpotrf, zpotrf);

/* A test of bits, which a compiler may vectorise as it may not a sum. */
/* The difference is negative only for the greatest exponent. Baseline vectors cannot compare 64 bits. */
static bool all_finite(const scalar *z, index64 count) {
    const number *parts = (const number *)z;
    number_bits found = 0;
    for (index64 i = 0; i < count * COMPONENTS; i++)
        found |= EXPONENT_BITS - 1 - (to_bits(parts[i]) & EXPONENT_BITS);
    return !(found >> (8 * sizeof found - 1));
}

/* OpenBLAS multiplies by the reciprocal of a pivot, which for such a one overflows. */
static bool has_subnormal_pivot(matrix a) {
    for (index64 k = 0; k < LESSER(a.rows, a.cols); k++)
        if (rough_size(*entry(a, k, k)) > 0 && rough_size(*entry(a, k, k)) < LEAST_NORMAL) return true;
    return false;
}

static void fill_matrix(matrix a, scalar value) {
    for (index64 j = 0; j < a.cols; j++)
        for (index64 i = 0; i < a.rows; i++) *entry(a, i, j) = value;
}

static bool is_packed(const stack *s) { return s->data && s->row_stride == 1 && s->col_stride == s->rows; }

static void store_unless(bool failed, matrix from, const record *r, int operand, index64 member) {
    if (!r->operand[operand].data) return;
    matrix to = member_matrix(r, operand, member);
    if (failed)
        fill_matrix(to, not_a_scalar());
    else if (from.data != to.data)
        copy_matrix(from, to);
}

static bool fits_lapack(const stack *s) { return larger(s->rows, s->cols) <= INT_MAX; }

static job factor_job(const record *r, double cubic_cost, int64_t scratch_bytes,
                      void (*run)(const record *, int64_t, int64_t, void *)) {
    const stack *a = &r->operand[0];
    double depth = (double)larger(smaller(a->rows, a->cols), r->operand[1].cols);
    double cost = 200 + cubic_cost * sizeof(scalar) * (double)a->rows * (double)a->cols * (depth + 100);
    return (job){r->count, 1, cost, scratch_bytes,
                 fits_lapack(a) && fits_lapack(&r->operand[1]) ? run : NULL};
}

/* ---- LU ---- */

/* Of a matrix that lies by columns. */
static __attribute__((noinline)) bool is_finite_matrix(matrix a) {
    if (a.col_stride == a.rows) return all_finite(a.data, a.rows * a.cols);
    bool is_finite = true;
    for (index64 j = 0; j < a.cols; j++) is_finite &= all_finite(entry(a, 0, j), a.rows);
    return is_finite;
}

/* Gives the status but for overflow. */
static int eliminate(matrix a, matrix lu, int *pivots) {
    const int rows = (int)a.rows, cols = (int)a.cols, pitch = (int)lu.col_stride;
    int info = INFO_NOT_FINITE;
    copy_matrix(a, lu);
    if (is_finite_matrix(lu)) getrf(&rows, &cols, lu.data, &pitch, pivots, &info);
    if (info >= 0 && has_subnormal_pivot(lu)) /* LAPACK's own recursion divides */
        copy_matrix(a, lu), getrf2(&rows, &cols, lu.data, &pitch, pivots, &info);
    return info;
}

static void lu_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, FACTORS, PIVOTS };
    const stack *swaps = &r->operand[PIVOTS];
    int rows = (int)r->operand[A].rows, cols = (int)r->operand[A].cols, steps = LESSER(rows, cols);
    arena memory = {scratch, 0};
    int *pivots = take(&memory, steps, sizeof *pivots);
    matrix lu = column_major(take(&memory, (int64_t)rows * cols, sizeof(scalar)), rows, cols);
    for (int64_t member = first; member < end; member++) {
        if (is_packed(&r->operand[FACTORS])) lu = member_matrix(r, FACTORS, member);
        int info = eliminate(member_matrix(r, A, member), lu, pivots);
        store_unless(info < 0, lu, r, FACTORS, member);
        int *to = swaps->data ? (int *)swaps->data + member_offset(r, swaps, member) : NULL;
        for (int k = 0; to && k < steps; k++) to[k * swaps->row_stride] = info < 0 ? -1 : pivots[k] - 1;
        if (!info && !r->parameter.is_inner && !is_finite_matrix(lu)) info = INFO_OVERFLOW;
        store_info(r, member, info);
    }
}

static job plan_lu(const record *r) {
    const stack *a = &r->operand[0];
    arena measure = {0};
    take(&measure, smaller(a->rows, a->cols), sizeof(int));
    take(&measure, is_packed(&r->operand[1]) ? 0 : a->rows * a->cols, sizeof(scalar));
    return factor_job(r, 0.005, measure.used + 64, lu_members);
}

static void pivot_products(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for (int64_t member = first; member < end; member++) store_pivot_product(r, member);
}

static __attribute__((cold, noinline)) void factor_again(const record *r, int64_t member) {
    refactor_member(r, member);
}

static void refactor_members(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for (int64_t member = first; member < end; member++)
        if (needs_refactoring(r, member, 0, 1)) factor_again(r, member);
}

static job plan_pivot_product(const record *r) {
    return (job){r->count, 1, 10 * (double)r->operand[0].rows, 0, pivot_products};
}

static job plan_refactor(const record *r) {
    return (job){r->count, 1, 2 * (double)r->operand[0].rows, 0, refactor_members};
}

/* ---- Cholesky ---- */

/* Of a matrix with one unit stride. OpenBLAS lets a NaN pivot, from overflow, pass as positive. */
static int factor_definite(const char *triangle, matrix a) {
    int n = (int)a.rows, info = INFO_FINE;
    potrf(triangle, &n, a.data, &(int){(int)GREATER(a.row_stride, a.col_stride)}, &info, 1);
    for (int k = 0; !info && k < n; k++)
        if (!(re(*entry(a, k, k)) > 0)) info = k + 1;
    return info;
}

/* Row-major L is column-major U = L^T, which factors the conjugate of A as its upper triangle gives it. */
static void cholesky_members(const record *r, int64_t first, int64_t end, void *scratch) {
    int n = (int)r->operand[0].rows;
    const stack *out = &r->operand[1];
    matrix factor = transposed(column_major(scratch, n, n));
    for (int64_t member = first; member < end; member++) {
        matrix a = member_matrix(r, 0, member);
        if (out->col_stride == 1 && out->row_stride == n) factor = member_matrix(r, 1, member);
        bool finite = true;
        for (index64 i = 0; i < n; i++) {
            scalar *row = entry(factor, i, 0);
            for (index64 j = 0; j < i; j++) row[j] = *entry(a, i, j);
            row[i] = from_real(re(*entry(a, i, i)));
            for (index64 j = i + 1; j < n; j++) row[j] = constant(0);
            finite &= all_finite(row, i + 1);
        }
        const int info = finite ? factor_definite("U", factor) : INFO_NOT_FINITE;
        store_unless(info != 0, factor, r, 1, member);
        store_info(r, member, info);
    }
}

static job plan_cholesky(const record *r) {
    return factor_job(r, 0.003, r->operand[0].rows * r->operand[0].rows * (int64_t)sizeof(scalar),
                      cholesky_members);
}
