/* svd of an m x n matrix with m >= n by LAPACK's divide and conquer, a matrix at a time. */
#pragma once
#define CREW 1
#include "cpu/lapack/fortran.h"
#include "cpu/members.h"
#include "kernels/warp/crew_phase.h"

void gesdd(const char *job, const int *m, const int *n, scalar *a, const int *lda, real *s, scalar *u,
           const int *ldu, scalar *vh, const int *ldvh, scalar *work, const int *work_size,
           COMPLEX_ONLY(real *real_work) int *int_work, int *info, size_t)
    ROUTINE(sgesdd, dgesdd, cgesdd, zgesdd);
void gesvd(const char *left, const char *right, const int *m, const int *n, scalar *a, const int *lda,
           real *s, scalar *u, const int *ldu, scalar *vh, const int *ldvh, scalar *work,
           const int *work_size, COMPLEX_ONLY(real *real_work) int *info, size_t, size_t)
    ROUTINE(sgesvd, dgesvd, cgesvd, zgesvd);

enum { SVD_MATRIX, SVD_LEFT, SVD_VALUES, SVD_RIGHT };

typedef struct svd_space {
    int64_t width, work_size, real_work_size; /* width: U's columns, or 0 without vectors */
    scalar *a, *u, *vh, *work;
    real *s, *real_work;
    int *int_work;
} svd_space;

/* The documented sizes, with room for blocked reflections. */
static svd_space svd_space_in(arena *memory, const record *r) {
    int64_t m = r->operand[SVD_MATRIX].rows, n = r->operand[SVD_MATRIX].cols;
    bool vectors = r->operand[SVD_LEFT].data || r->operand[SVD_RIGHT].data;
    int64_t squares = vectors ? n * n : 0, blocks = 64 * (m + n) + 4160;
    svd_space s = {.width = vectors ? larger(r->operand[SVD_LEFT].cols, n) : 0,
                   .work_size = (IS_COMPLEX ? 2 : 4) * squares + 10 * n + blocks,
                   .real_work_size = IS_COMPLEX ? 7 * n + 5 * squares + (vectors ? 2 * m * n : 0) : 0};
    s.a = take(memory, m * n, sizeof *s.a), s.u = take(memory, m * s.width, sizeof *s.u);
    s.vh = take(memory, squares, sizeof *s.vh), s.work = take(memory, s.work_size, sizeof *s.work);
    s.s = take(memory, n, sizeof *s.s), s.real_work = take(memory, s.real_work_size, sizeof *s.real_work);
    s.int_work = take(memory, 8 * n, sizeof *s.int_work);
    return s;
}

static void store_singular_vectors(const record *r, int64_t member, const svd_space *s, bool failed) {
    index64 m = r->operand[SVD_MATRIX].rows, n = r->operand[SVD_MATRIX].cols;
    singular_vectors packed = {{s->u, m, s->width, 1, m}, {s->vh, n, n, 1, n}};
    for (index64 j = 0; j < s->width; j++) align_pair(packed, packed, j, r->parameter.right_leads, failed);
    if (r->operand[SVD_LEFT].data)
        copy_matrix(column_major(s->u, m, s->width), member_matrix(r, SVD_LEFT, member));
    if (r->operand[SVD_RIGHT].data)
        copy_matrix(column_major(s->vh, n, n), member_matrix(r, SVD_RIGHT, member));
}

static int factor_member(const record *r, int64_t member, const svd_space *s, bool by_qr, scaling *scale) {
    int m = (int)r->operand[SVD_MATRIX].rows, n = (int)r->operand[SVD_MATRIX].cols;
    int work_size = (int)s->work_size, info = 0;
    const char *job = !s->width ? "N" : s->width > n ? "A" : "S";
    survey seen = survey_begin();
    copy_matrix(member_matrix(r, SVD_MATRIX, member), column_major(s->a, m, n));
    for (int64_t x = 0; x < (int64_t)m * n; x++) survey_add(&seen, s->a[x]);
    *scale = unit_scaling(seen.largest);
    if (is_nan(seen.poison)) return INFO_NOT_FINITE;
    for (int64_t x = 0; x < (int64_t)m * n; x++) s->a[x] = scale_down(*scale, s->a[x]);
    if (by_qr)
        gesvd(job, job, &m, &n, s->a, &m, s->s, s->u, &m, s->vh, &n, s->work, &work_size,
              COMPLEX_ONLY(s->real_work) & info, 1, 1);
    else
        gesdd(job, &m, &n, s->a, &m, s->s, s->u, &m, s->vh, &n, s->work, &work_size,
              COMPLEX_ONLY(s->real_work) s->int_work, &info, 1);
    return info;
}

/* Divide and conquer fails on a few clustered spectra, which the slower QR iteration then solves. */
static void svd_members(const record *r, int64_t first, int64_t end, void *scratch) {
    int n = (int)r->operand[SVD_MATRIX].cols;
    svd_space s = svd_space_in(&(arena){scratch, 0}, r);
    for (int64_t member = first; member < end; member++) {
        scaling scale;
        int info = factor_member(r, member, &s, false, &scale);
        if (info > 0) info = factor_member(r, member, &s, true, &scale);
        EACH(i, n) s.s[i] = info ? not_a_number() : scale_back(scale, magnitude(s.s[i]));
        if (r->operand[SVD_VALUES].data) store_real_vector(r, SVD_VALUES, member, s.s);
        if (s.width) store_singular_vectors(r, member, &s, info != 0);
        store_info(r, member, info);
    }
}

static job plan_svd(const record *r) {
    int64_t m = r->operand[SVD_MATRIX].rows, n = r->operand[SVD_MATRIX].cols;
    arena measure = {0};
    svd_space s = svd_space_in(&measure, r);
    bool fits = larger(s.work_size, s.real_work_size) <= INT_MAX;
    return (job){r->count, 1, 0.5 * (double)(m * n) * (double)(n + 300), measure.used,
                 fits ? svd_members : NULL};
}
