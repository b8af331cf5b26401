/* LDL, the inverse from Cholesky's factor and Q from reflectors, by LAPACK, a matrix at a time. */
#pragma once
#include "cpu/crews.h"
#include "cpu/lapack/qr.h"

typedef void ldl_routine(const char *triangle, const int *n, scalar *a, const int *lda, int *pivots,
                         scalar *work, const int *work_size, int *info, size_t);
ldl_routine sytrf ROUTINE(ssytrf, dsytrf, csytrf, zsytrf), hetrf ROUTINE(ssytrf, dsytrf, chetrf, zhetrf);
void potri(const char *triangle, const int *n, scalar *a, const int *lda, int *info, size_t)
    ROUTINE(spotri, dpotri, cpotri, zpotri);

enum { WORK_COLUMNS = 64 };

/* Gives whether the lower triangle is finite, and leaves zeros above it. */
static bool copy_lower(matrix from, matrix to) {
    copy_matrix(from, to);
    for (index64 j = 1; j < to.cols; j++) memset(entry(to, 0, j), 0, (size_t)j * sizeof(scalar));
    return all_finite(to.data, to.rows * to.cols);
}

/* ---- LDL ---- */

/* LAPACK multiplies by the reciprocals of pivots, which may overflow. So the crew does again whatever fails.
 */
static void ldl_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, FACTORS, PIVOTS };
    const int n = (int)r->operand[A].rows, work_size = WORK_COLUMNS * n;
    const matrix ld = column_major(scratch, n, n);
    scalar *work = ld.data + (int64_t)n * n;
    int *pivots = (int *)(work + work_size);
    for (int64_t member = first; member < end; member++) {
        int info = INFO_NOT_FINITE;
        if (copy_lower(member_matrix(r, A, member), ld))
            (r->parameter.crew.choice ? hetrf : sytrf)("L", &n, ld.data, &n, pivots, work, &work_size, &info,
                                                       1);
        if (info || !all_finite(ld.data, (index64)n * n)) {
            crew_members(r, member, member + 1, scratch);
            continue;
        }
        copy_matrix(ld, member_matrix(r, FACTORS, member)), store_info(r, member, INFO_FINE);
        const index_list to = as_indices(crew_operand(r, PIVOTS, member));
        for (int k = 0; k < n; k++) *index_at(to, k) = pivots[k] - (pivots[k] > 0);
    }
}

static job plan_ldl(const record *r) {
    const int64_t n = r->operand[0].rows;
    return factor_job(r, 0.005, n * (n + WORK_COLUMNS + 1) * (int64_t)sizeof(scalar), ldl_members);
}

/* ---- What factors stand for. Each works in `x`, and gives the status but for overflow ---- */

/* By rows, so LAPACK sees L^T. */
static int invert_cholesky(matrix factor, matrix x) {
    enum { STRIP = 16 };
    const int n = (int)x.rows;
    int info = INFO_NOT_FINITE;
    bool is_finite = true;
    EACH(i, n)
        copy_matrix(part_of(factor, i, 0, 1, i + 1), part_of(x, i, 0, 1, i + 1)),
            is_finite &= all_finite(entry(x, i, 0), i + 1);
    if (is_finite) potri("U", &n, x.data, &n, &info, 1);
    for (int top = 0; top < n; top += STRIP) {
        const matrix below = part_of(x, top, 0, STRIP, top);
        copy_matrix(below, transposed(part_of(x, 0, top, top, STRIP)));
        SPAN(i, top, top + (int)below.rows)
            SPAN(j, top, i) *entry(x, j, i) = *entry(x, i, j);
    }
    return info;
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
        larft("F", "C", &(int){m - k}, &(int){LESSER(h.panel, count - k)}, entry(x, k, k), &m, tau + k,
              h.t + (int64_t)k * h.panel, &h.panel, 1, 1);
    return form_q(h), INFO_FINE;
}

static void explicit_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const bool inverts = r->op == OP_CHOLESKY_INVERSE;
    const matrix packed = column_major(scratch, r->operand[0].rows, r->operand[0].cols),
                 x = inverts ? transposed(packed) : packed;
    for (int64_t member = first; member < end; member++) {
        const matrix a = member_matrix(r, 0, member);
        int info = inverts ? invert_cholesky(a, x) : multiply_reflectors(a, member_matrix(r, 1, member), x);
        if (!info && !all_finite(x.data, x.rows * x.cols)) info = INFO_OVERFLOW;
        store_unless(info != 0, x, r, inverts ? 1 : 2, member), store_info(r, member, info);
    }
}

/* A complex potri takes the factor's diagonal to be real, where our solves read all of it. */
static job plan_explicit(const record *r) {
    const stack *a = &r->operand[0];
    return factor_job(r, 0.01, (a->rows + (int64_t)2 * QR_PANEL + 1) * a->cols * (int64_t)sizeof(scalar),
                      IS_COMPLEX && r->op == OP_CHOLESKY_INVERSE ? NULL : explicit_members);
}
