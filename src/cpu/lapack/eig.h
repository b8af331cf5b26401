/* eig by LAPACK, a matrix at a time. Results are complex, so real matrices too are handled in the complex
 * types' files. */
#pragma once
#include "cpu/lapack/matmul.h"
#include "kernels/warp/eigenpairs.h"

void real_geevx(const char *balance, const char *left, const char *right, const char *sense, const int *n,
                real *a, const int *lda, real *real_parts, real *imaginary_parts, real *vl, const int *ldvl,
                real *vr, const int *ldvr, int *low, int *high, real *stretch, real *norm,
                real *value_conditions, real *vector_conditions, real *work, const int *work_size,
                int *int_work, int *info, size_t, size_t, size_t, size_t)
    ROUTINE(sgeevx, dgeevx, sgeevx, dgeevx);
void complex_geevx(const char *balance, const char *left, const char *right, const char *sense, const int *n,
                   scalar *a, const int *lda, scalar *w, scalar *vl, const int *ldvl, scalar *vr,
                   const int *ldvr, int *low, int *high, real *stretch, real *norm, real *value_conditions,
                   real *vector_conditions, scalar *work, const int *work_size, real *real_work, int *info,
                   size_t, size_t, size_t, size_t) ROUTINE(cgeevx, zgeevx, cgeevx, zgeevx);
void real_gemm(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
               const real *alpha, const real *a, const int *lda, const real *b, const int *ldb,
               const real *beta, real *c, const int *ldc, size_t, size_t) ROUTINE(sgemm, dgemm, sgemm, dgemm);

typedef struct eig_space {
    int n, work_size;
    void *a, *v, *work; /* of the matrix's own type */
    scalar *w, *x;
    real *parts, *stretch;
} eig_space;

static eig_space eig_space_in(arena *memory, const record *r) {
    int64_t n = r->operand[EIG_MATRIX].rows;
    size_t element = has_real_matrix(r) ? sizeof(real) : sizeof(scalar);
    /* With room for blocked substitution, and for the blocked reflections that a large matrix gets. */
    eig_space s = {(int)n, (int)(130 * n + (n > 16 ? 8320 : 0))};
    s.a = take(memory, n * n, element), s.v = take(memory, r->operand[EIG_VECTORS].data ? n * n : 0, element);
    s.work = take(memory, s.work_size, element), s.parts = take(memory, 2 * n, sizeof *s.parts);
    s.w = take(memory, n, sizeof *s.w), s.x = take(memory, n, sizeof *s.x);
    s.stretch = take(memory, n, sizeof *s.stretch);
    return s;
}

/* False if the matrix is not finite. One whose largest entry is below `top` is scaled to about 1. */
static bool pack_general(const record *r, int64_t member, real top, real *packed, scaling *scale) {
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
    *scale = unit_scaling(seen.largest < top ? seen.largest : 1);
    for (real *x = packed; x < end; x++) *x = re(scale_down(*scale, from_real(*x)));
    return !is_nan(seen.poison);
}

/* Balances by permuting, and with `stretches` by scaling too. That is left true if anything was scaled. */
static int solve_general(const record *r, const eig_space *s, bool *stretches) {
    const char *balance = *stretches ? "B" : "P", *right = r->operand[EIG_VECTORS].data ? "V" : "N";
    int n = s->n, info = 0, low = 1, high = 0, unused_int = 0;
    real unused[3];
    if (has_real_matrix(r)) {
        real_geevx(balance, "N", right, "N", &n, s->a, &n, s->parts, s->parts + n, NULL, &n, s->v, &n, &low,
                   &high, s->stretch, unused, unused + 1, unused + 2, s->work, &s->work_size, &unused_int,
                   &info, 1, 1, 1, 1);
        EACH(j, n) s->w[j] = make_scalar(s->parts[j], s->parts[n + j]);
    } else {
        complex_geevx(balance, "N", right, "N", &n, s->a, &n, s->w, NULL, &n, s->v, &n, &low, &high,
                      s->stretch, unused, unused + 1, unused + 2, s->work, &s->work_size, s->parts, &info, 1,
                      1, 1, 1);
    }
    *stretches = false;
    SPAN(i, low - 1, high) *stretches |= s->stretch[i] != 1;
    return info;
}

/* Of the n complex numbers that stand for column j of a matrix like LAPACK's V. */
static scalar *complex_column(const record *r, const eig_space *s, void *column, int j, scalar *room) {
    if (!has_real_matrix(r)) return column;
    join_real_columns(s->n, column, s->w[j], room);
    return room;
}

/* Whether LAPACK's unit eigenvectors, whose values are in the units of `inner`, meet our bound. The products
 * with A go through the workspace, a few columns at a time and never half a conjugate pair. */
static bool is_accurate(const record *r, int64_t member, const eig_space *s, scaling inner) {
    enum { COLUMNS = 64 };
    const int n = s->n, parts = has_real_matrix(r) ? 1 : 2;
    const scalar one = constant(1), zero = constant(0);
    scaling outer;
    real size = 0, residual = 0;
    pack_general(r, member, infinity(), s->a, &outer);
    for (int64_t i = 0; i < (int64_t)n * n * parts; i++) size += ((real *)s->a)[i] * ((real *)s->a)[i];
    for (int first = 0, count = 0; first < n; first += count) {
        real *v = (real *)s->v + (int64_t)first * n * parts, *product = s->work;
        count = LESSER(COLUMNS, n - first), count += parts == 1 && im(s->w[first + count - 1]) > 0;
        if (parts == 1)
            real_gemm("N", "N", &n, &count, &n, &(real){1}, s->a, &n, v, &n, &(real){0}, product, &n, 1, 1);
        else
            gemm("N", "N", &n, &count, &n, &one, s->a, &n, (scalar *)v, &n, &zero, s->work, &n, 1, 1);
        SPAN(j, first, first + count) {
            const int64_t start = (int64_t)(j - first) * n * parts;
            const scalar *x = complex_column(r, s, v + start, j, s->x),
                         *y = complex_column(r, s, product + start, j, (scalar *)s->parts);
            const scalar value = scale_down(outer, scale_scalar_back(inner, s->w[j]));
            EACH(i, n) residual += abs2(sub_product(y[i], value, x[i]));
        }
    }
    return meets_eig_bound(n, residual, size);
}

/* A small matrix is scaled up here, lest an imaginary part underflow and a pair of vectors be taken for real
 * ones. A large one is left to LAPACK, which spares its small entries. If balancing has spoilt the vectors
 * (see eigenpairs.h), or the iteration, we start again without. */
static int find_eigenpairs(const record *r, int64_t member, const eig_space *s, scaling *scale) {
    for (bool stretches = true;; stretches = false) {
        if (!pack_general(r, member, 1, s->a, scale)) return INFO_NOT_FINITE;
        int info = solve_general(r, s, &stretches);
        if (!stretches || (!info && (!r->operand[EIG_VECTORS].data || is_accurate(r, member, s, *scale))))
            return info;
    }
}

static void eig_members(const record *r, int64_t first, int64_t end, void *scratch) {
    eig_space s = eig_space_in(&(arena){scratch, 0}, r);
    for (int64_t member = first; member < end; member++) {
        scaling scale;
        int info = find_eigenpairs(r, member, &s, &scale);
        bool vectors = r->operand[EIG_VECTORS].data && !info;
        EACH(j, s.n) {
            real *column = (real *)s.v + (int64_t)j * s.n * (has_real_matrix(r) ? 1 : 2);
            scalar *x = vectors ? complex_column(r, &s, column, j, s.x) : NULL;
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
