/* eig by LAPACK, a matrix at a time. Results are complex, so real matrices too are handled in the complex
 * types' files. */
#pragma once
#include "cpu/fortran.h"
#include "cpu/members.h"
#include "kernels/eigenpairs.h"

void real_geev(const char *left, const char *right, const int *n, real *a, const int *lda, real *real_parts,
               real *imaginary_parts, real *vl, const int *ldvl, real *vr, const int *ldvr, real *work,
               const int *work_size, int *info, size_t, size_t) ROUTINE(sgeev, dgeev, sgeev, dgeev);
void complex_geev(const char *left, const char *right, const int *n, scalar *a, const int *lda, scalar *w,
                  scalar *vl, const int *ldvl, scalar *vr, const int *ldvr, scalar *work,
                  const int *work_size, real *real_work, int *info, size_t, size_t)
    ROUTINE(cgeev, zgeev, cgeev, zgeev);

typedef struct eig_space {
    int n, work_size;
    void *a, *v, *work; /* of the matrix's own type */
    scalar *w, *x;
    real *parts;
} eig_space;

static eig_space eig_space_in(arena *memory, const record *r) {
    int64_t n = r->operand[EIG_MATRIX].rows;
    size_t element = has_real_matrix(r) ? sizeof(real) : sizeof(scalar);
    eig_space s = {(int)n, (int)(130 * n + 8320)}; /* room for blocked reflections and substitution */
    s.a = take(memory, n * n, element), s.v = take(memory, r->operand[EIG_VECTORS].data ? n * n : 0, element);
    s.work = take(memory, s.work_size, element), s.parts = take(memory, 2 * n, sizeof *s.parts);
    s.w = take(memory, n, sizeof *s.w), s.x = take(memory, n, sizeof *s.x);
    return s;
}

/* False if the matrix is not finite. A small one is scaled up here, lest an imaginary part underflow and a
 * pair of vectors be taken for real ones. A large one is left to LAPACK, which spares its small entries. */
static bool pack_general(const record *r, int64_t member, real *packed, scaling *scale) {
    const stack *s = &r->operand[EIG_MATRIX];
    int components = has_real_matrix(r) ? 1 : 2;
    const real *a = (const real *)s->data + member_offset(r, s, member) * components;
    survey seen = survey_begin();
    real *end = packed;
    for (index64 j = 0; j < s->cols; j++)
        for (index64 i = 0; i < s->rows; i++)
            EACH(c, components) {
                *end = a[(i * s->row_stride + j * s->col_stride) * components + c];
                survey_add(&seen, from_real(*end++));
            }
    *scale = unit_scaling(lesser(seen.largest, 1));
    for (real *x = packed; x < end; x++) *x = re(scale_down(*scale, from_real(*x)));
    return !is_nan(seen.poison);
}

static int solve_general(const record *r, const eig_space *s) {
    const char *right = r->operand[EIG_VECTORS].data ? "V" : "N";
    int n = s->n, info = 0;
    if (!has_real_matrix(r)) {
        complex_geev("N", right, &n, s->a, &n, s->w, NULL, &n, s->v, &n, s->work, &s->work_size, s->parts,
                     &info, 1, 1);
        return info;
    }
    real_geev("N", right, &n, s->a, &n, s->parts, s->parts + n, NULL, &n, s->v, &n, s->work, &s->work_size,
              &info, 1, 1);
    EACH(j, n) s->w[j] = make_scalar(s->parts[j], s->parts[n + j]);
    return info;
}

static void eig_members(const record *r, int64_t first, int64_t end, void *scratch) {
    eig_space s = eig_space_in(&(arena){scratch, 0}, r);
    for (int64_t member = first; member < end; member++) {
        scaling scale;
        int info = pack_general(r, member, s.a, &scale) ? solve_general(r, &s) : INFO_NOT_FINITE;
        bool vectors = r->operand[EIG_VECTORS].data && !info;
        EACH(j, s.n) {
            scalar *x = vectors && !has_real_matrix(r) ? (scalar *)s.v + (int64_t)j * s.n : s.x;
            if (vectors && has_real_matrix(r))
                join_real_columns(s.n, (real *)s.v + (int64_t)j * s.n, s.w[j], x);
            if (vectors) normalize_eigenvector(s.n, x, has_real_matrix(r) && im(s.w[j]) == 0);
            store_eigenpair(r, member, s.w, j, scale, x, info != 0);
        }
        store_info(r, member, info);
    }
}

static job plan_eig(const record *r) {
    int64_t n = r->operand[EIG_MATRIX].rows;
    arena measure = {0};
    if (n * n > INT_MAX || !IS_COMPLEX) return (job){0};
    eig_space_in(&measure, r);
    return (job){r->count, 1, 2.0 * (double)(n * n) * (double)(n + 150), measure.used, eig_members};
}
