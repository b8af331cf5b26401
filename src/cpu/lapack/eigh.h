/* eigh by LAPACK's divide and conquer, a matrix at a time. */
#pragma once
#include "cpu/lapack/fortran.h"
#include "cpu/members.h"
#include "math/scalar/phase.h"

void heevd(const char *job, const char *triangle, const int *n, scalar *a, const int *lda, real *w,
           scalar *work, const int *work_size,
           COMPLEX_ONLY(real *real_work, const int *real_work_size) int *int_work, const int *int_work_size,
           int *info, size_t, size_t) ROUTINE(ssyevd, dsyevd, cheevd, zheevd);
void heev(const char *job, const char *triangle, const int *n, scalar *a, const int *lda, real *w,
          scalar *work, const int *work_size, COMPLEX_ONLY(real *real_work) int *info, size_t, size_t)
    ROUTINE(ssyev, dsyev, cheev, zheev);

typedef struct eigh_space {
    int64_t work_size, real_work_size, int_work_size;
    scalar *a, *work;
    real *w, *real_work;
    int *int_work;
} eigh_space;

/* The documented sizes, with room for blocked reflections. A workspace query would answer in a float, which
 * rounds down above 2^24. */
static eigh_space eigh_space_in(arena *memory, int64_t n, bool vectors) {
    int64_t squares = vectors ? n * n : 0, blocks = 66 * n + 4160;
    eigh_space s = {.work_size = (IS_COMPLEX ? 2 * n + squares : 1 + 6 * n + 2 * squares) + blocks,
                    .real_work_size = IS_COMPLEX ? 1 + 5 * n + 2 * squares : 0,
                    .int_work_size = 3 + 5 * n};
    s.a = take(memory, n * n, sizeof *s.a), s.work = take(memory, s.work_size, sizeof *s.work);
    s.w = take(memory, n, sizeof *s.w), s.real_work = take(memory, s.real_work_size, sizeof *s.real_work);
    s.int_work = take(memory, s.int_work_size, sizeof *s.int_work);
    return s;
}

/* Copies the lower triangle of a Hermitian matrix that is given by either. */
static survey pack_hermitian(matrix a, bool upper, matrix packed) {
    survey seen = survey_begin();
    copy_matrix(upper ? transposed(a) : a, packed);
    for (index64 j = 0; j < a.rows; j++)
        for (index64 i = j; i < a.rows; i++) {
            scalar *z = entry(packed, i, j);
            *z = i == j ? from_real(re(*z)) : upper ? conjugate(*z) : *z;
            survey_add(&seen, *z);
        }
    return seen;
}

enum { EIGH_MATRIX, EIGH_VALUES, EIGH_VECTORS };

static int diagonalize(const record *r, int64_t member, const eigh_space *s, bool by_qr, scaling *scale) {
    int n = (int)r->operand[EIGH_MATRIX].rows, work_size = (int)s->work_size, info = 0;
    const char *job = r->operand[EIGH_VECTORS].data ? "V" : "N";
    matrix packed = column_major(s->a, n, n);
    survey seen = pack_hermitian(member_matrix(r, EIGH_MATRIX, member), r->parameter.is_upper, packed);
    *scale = unit_scaling(seen.largest);
    if (is_nan(seen.poison)) return INFO_NOT_FINITE;
    EACH(j, n)
        SPAN(i, j, n) *entry(packed, i, j) = scale_down(*scale, *entry(packed, i, j));
    if (by_qr)
        heev(job, "L", &n, s->a, &n, s->w, s->work, &work_size, COMPLEX_ONLY(s->real_work) & info, 1, 1);
    else
        heevd(job, "L", &n, s->a, &n, s->w, s->work, &work_size,
              COMPLEX_ONLY(s->real_work, &(int){(int)s->real_work_size}) s->int_work,
              &(int){(int)s->int_work_size}, &info, 1, 1);
    return info;
}

/* Divide and conquer fails on a few clustered spectra, which the slower QR iteration then solves. */
static void eigh_members(const record *r, int64_t first, int64_t end, void *scratch) {
    int n = (int)r->operand[EIGH_MATRIX].rows;
    bool vectors = r->operand[EIGH_VECTORS].data;
    eigh_space s = eigh_space_in(&(arena){scratch, 0}, n, vectors);
    matrix packed = column_major(s.a, n, n);
    for (int64_t member = first; member < end; member++) {
        scaling scale;
        int info = diagonalize(r, member, &s, false, &scale);
        if (info > 0) info = diagonalize(r, member, &s, true, &scale);
        EACH(i, n) s.w[i] = info ? not_a_number() : scale_back(scale, s.w[i]) + 0;
        if (r->operand[EIGH_VALUES].data) store_real_vector(r, EIGH_VALUES, member, s.w);
        if (vectors) {
            EACH(j, n) fix_phase(n, entry(packed, 0, j), info != 0);
            copy_matrix(packed, member_matrix(r, EIGH_VECTORS, member));
        }
        store_info(r, member, info);
    }
}

static job plan_eigh(const record *r) {
    int64_t n = r->operand[EIGH_MATRIX].rows;
    arena measure = {0};
    eigh_space s = eigh_space_in(&measure, n, r->operand[EIGH_VECTORS].data);
    bool fits = larger(s.work_size, s.real_work_size) <= INT_MAX;
    return (job){r->count, 1, 0.2 * (double)(n * n) * (double)(n + 300), measure.used,
                 fits ? eigh_members : NULL};
}
