/* LDL, the inverse from Cholesky's factor and Q from reflectors, by LAPACK, a matrix at a time. */
#pragma once
#include "cpu/lapack/qr.h"
#include "cpu/lapack/substitute.h"
#include "cpu/planners.h"
#include "kernels/crew/crew_operations.h"

#define BY_CREWS PLANNER_OF(crews, DTYPE, )
job_planner BY_CREWS;

typedef void ldl_routine(const char *triangle, const int *n, scalar *a, const int *lda, int *pivots,
                         scalar *work, const int *work_size, int *info, size_t);
ldl_routine sytrf ROUTINE(ssytrf, dsytrf, csytrf, zsytrf), hetrf ROUTINE(ssytrf, dsytrf, chetrf, zhetrf);
void trtri(const char *triangle, const char *diagonal, const int *n, scalar *a, const int *lda, int *info,
           size_t, size_t) ROUTINE(strtri, dtrtri, ctrtri, ztrtri);
void lauum(const char *triangle, const int *n, scalar *a, const int *lda, int *info, size_t)
    ROUTINE(slauum, dlauum, clauum, zlauum);

enum { WORK_COLUMNS = 40, STRIP = 16 };

/* Of a square that lies by columns or by rows. */
static __attribute__((noinline)) bool is_finite_lower(matrix a) {
    bool is_finite = true;
    for (index64 k = 0; k < a.cols; k++)
        is_finite &=
            a.row_stride == 1 ? all_finite(entry(a, k, k), a.rows - k) : all_finite(entry(a, k, 0), k + 1);
    return is_finite;
}

static void clear_above(matrix a) {
    for (index64 i = 0; i < a.rows; i++)
        for (index64 j = i + 1; j < a.cols; j++) *entry(a, i, j) = constant(0);
}

/* ---- LDL ---- */

/* LAPACK multiplies by the reciprocals of pivots, which may overflow. So the crew does again whatever fails.
 */
static void ldl_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, FACTORS, PIVOTS };
    const int n = (int)r->operand[A].rows, work_size = WORK_COLUMNS * n;
    const matrix ld = {scratch, n, n, 1, padded_pitch(n, sizeof(scalar))};
    scalar *work = entry(ld, 0, n);
    int *pivots = (int *)(work + work_size);
    for (int64_t member = first; member < end; member++) {
        int info = INFO_NOT_FINITE;
        copy_lower(member_matrix(r, A, member), ld);
        if (is_finite_lower(ld))
            (r->parameter.crew.choice ? hetrf : sytrf)("L", &n, ld.data, &(int){(int)ld.col_stride}, pivots,
                                                       work, &work_size, &info, 1);
        if (info || !is_finite_lower(ld)) {
            BY_CREWS(r).run(r, member, member + 1, scratch);
            continue;
        }
        const matrix factors = member_matrix(r, FACTORS, member);
        copy_lower(ld, factors), clear_above(factors), store_info(r, member, INFO_FINE);
        const index_list to = as_indices(crew_operand(r, PIVOTS, member));
        for (int k = 0; k < n; k++) *index_at(to, k) = pivots[k] - (pivots[k] > 0);
    }
}

static job plan_ldl(const record *r) {
    const int64_t n = r->operand[0].rows;
    return factor_job(r, 0.005,
                      n * (padded_pitch(n, sizeof(scalar)) + WORK_COLUMNS + 1) * (int64_t)sizeof(scalar),
                      ldl_members);
}

/* ---- What factors stand for. Each works in `x`, and gives the status but for overflow ---- */

/* In place, by halves, since OpenBLAS takes up to 256 columns one by one. No diagonal entry is zero. */
static void invert_upper(matrix u) {
    const int n = (int)u.rows, first = n / 2, rest = n - first, pitch = (int)u.col_stride;
    const matrix before = part_of(u, 0, 0, first, first), after = part_of(u, first, first, rest, rest),
                 corner = part_of(u, 0, first, first, rest);
    const scalar minus_one = constant(-1);
    if (n <= STRIP) {
        trtri("U", "N", &n, u.data, &pitch, &(int){0}, 1, 1);
        return;
    }
    invert_upper(after);
    trmm("R", "U", "N", "N", &first, &rest, &minus_one, after.data, &pitch, corner.data, &pitch, 1, 1, 1, 1);
    solve_by_halves("U", "N", false, before, corner), invert_upper(before);
}

/* x <- L^-1, for a real L whose products with its inverse may overflow. A long double holds any of those.
 * Gives whether x is finite. */
static bool invert_in_wider_range(matrix l, matrix x) {
    EACH(i, (int)x.rows) {
        EACH(k, i + 1) {
            long double sum = i == k;
            SPAN(j, k, i) sum -= (long double)re(*entry(l, i, j)) * re(*entry(x, j, k));
            *entry(x, i, k) = from_real((real)(sum / re(*entry(l, i, i))));
        }
        if (!all_finite(entry(x, i, 0), i + 1)) return false;
    }
    return true;
}

/* By rows, so LAPACK sees L^T. */
static int invert_cholesky(matrix factor, matrix x) {
    const int n = (int)x.rows;
    copy_lower(factor, x);
    if (!is_finite_lower(x)) return INFO_NOT_FINITE;
    EACH(i, n)
        if (rough_size(*entry(x, i, i)) == 0) return i + 1;
    invert_upper(transposed(x));
    if (!is_finite_lower(x) && !invert_in_wider_range(factor, x)) return INFO_OVERFLOW;
    lauum("U", &n, x.data, &(int){(int)x.row_stride}, &(int){0}, 1);
    for (int top = 0; top < n; top += STRIP) {
        const matrix below = part_of(x, top, 0, STRIP, top);
        copy_matrix(below, transposed(part_of(x, 0, top, top, STRIP)));
        SPAN(i, top, top + (int)below.rows)
            SPAN(j, top, i) *entry(x, j, i) = *entry(x, i, j);
    }
    return INFO_FINE;
}

static int multiply_reflectors(matrix vectors, matrix given_tau, matrix x) {
    const int m = (int)x.rows, count = (int)given_tau.rows;
    reflectors h = {x, count, panel_for(m, count), x.data + m * x.cols};
    scalar *tau = h.panel == 1 ? h.t : h.t + (int64_t)h.panel * count;
    h.work = tau + count;
    copy_matrix(vectors, x), copy_matrix(given_tau, column_major(tau, count, 1));
    bool is_finite = all_finite(tau, count);
    for (int j = 0; j < count; j++) is_finite &= all_finite(entry(x, j + 1, j), m - j - 1);
    if (!is_finite) return INFO_NOT_FINITE;
    for (int k = 0; h.panel > 1 && k < count; k += h.panel)
        form_triangle(part_of(x, k, k, m, LESSER(h.panel, count - k)), tau + k, h.t + (int64_t)k * h.panel,
                      h.panel);
    return form_q(h), INFO_FINE;
}

static void explicit_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const bool inverts = r->op == OP_CHOLESKY_INVERSE;
    const matrix packed = column_major(scratch, r->operand[0].rows, r->operand[0].cols),
                 x = inverts ? (matrix){scratch, packed.rows, packed.cols,
                                        padded_pitch(packed.cols, sizeof(scalar)), 1}
                             : packed;
    for (int64_t member = first; member < end; member++) {
        const matrix a = member_matrix(r, 0, member);
        int info = inverts ? invert_cholesky(a, x) : multiply_reflectors(a, member_matrix(r, 1, member), x);
        if (!info && !is_finite_matrix(inverts ? transposed(x) : x)) info = INFO_OVERFLOW;
        store_unless(info != 0, x, r, inverts ? 1 : 2, member), store_info(r, member, info);
    }
}

/* A complex lauum takes the factor's diagonal to be real, where our solves read all of it. */
static job plan_explicit(const record *r) {
    const stack *a = &r->operand[0];
    return factor_job(r, 0.01, (a->rows + (int64_t)2 * QR_PANEL + 1) * a->cols * (int64_t)sizeof(scalar),
                      IS_COMPLEX && r->op == OP_CHOLESKY_INVERSE ? NULL : explicit_members);
}
