/* A = Q B P^H by LAPACK, where B is real and bidiagonal. That gives the singular values, and solutions of
 * least norm, with no singular vector formed. */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/matmul.h"

void gebrd(const int *m, const int *n, scalar *a, const int *lda, real *d, real *e, scalar *left_tau,
           scalar *right_tau, scalar *work, const int *work_size, int *info)
    ROUTINE(sgebrd, dgebrd, cgebrd, zgebrd);
void unmbr(const char *factor, const char *side, const char *form, const int *m, const int *n, const int *k,
           const scalar *a, const int *lda, const scalar *tau, scalar *c, const int *ldc, scalar *work,
           const int *work_size, int *info, size_t, size_t, size_t) ROUTINE(sormbr, dormbr, cunmbr, zunmbr);
void bdsqr(const char *triangle, const int *n, const int *vh_cols, const int *u_rows, const int *sides,
           real *d, real *e, scalar *vh, const int *ldvh, scalar *u, const int *ldu, scalar *c,
           const int *ldc, real *work, int *info, size_t) ROUTINE(sbdsqr, dbdsqr, cbdsqr, zbdsqr);
void lalsd(const char *triangle, const int *leaf, const int *n, const int *sides, real *d, real *e, scalar *c,
           const int *ldc, const real *rcond, int *rank, scalar *work,
           COMPLEX_ONLY(real *real_work) int *int_work, int *info, size_t)
    ROUTINE(slalsd, dlalsd, clalsd, zlalsd);

enum { LALSD_LEAF = 25 };

typedef struct bidiagonal {
    matrix a; /* by columns; it comes to hold the reflectors */
    int order;
    real *bands, *values; /* each has 2 `order`: a diagonal, and then what is beside it */
    scalar *left_tau, *right_tau;
} bidiagonal;

typedef struct bidiagonal_work {
    int64_t size, real_size;
    scalar *scalars;
    real *reals, *bands;
    int *integers;
} bidiagonal_work;

static bidiagonal bidiagonal_in(arena *memory, int64_t rows, int64_t cols) {
    const int64_t n = smaller(rows, cols);
    bidiagonal b = {column_major(take(memory, rows * cols, sizeof(scalar)), rows, cols), (int)n};
    b.bands = take(memory, 2 * n, sizeof(real)), b.values = take(memory, 2 * n, sizeof(real));
    b.left_tau = take(memory, n, sizeof(scalar)), b.right_tau = take(memory, n, sizeof(scalar));
    return b;
}

/* The documented sizes, with room for blocked reflections. A real lalsd has all its work in one piece. */
static bidiagonal_work bidiagonal_work_in(arena *memory, int64_t rows, int64_t cols, int64_t sides) {
    enum { BLOCK = 32, TRIANGLE = 4160 };
    const int64_t n = smaller(rows, cols), levels = 64 - __builtin_clzll((unsigned long long)n);
    const int64_t tree = n * (10 + 2 * LALSD_LEAF + 8 * levels) + (LALSD_LEAF + 1) * (LALSD_LEAF + 1) +
                         (n + 3 * LALSD_LEAF + 2) * sides;
    bidiagonal_work w = {larger(BLOCK * (rows + cols + sides) + TRIANGLE, tree), IS_COMPLEX ? tree : 4 * n};
    w.scalars = take(memory, w.size, sizeof(scalar)), w.reals = take(memory, w.real_size, sizeof(real));
    w.bands = take(memory, 2 * n, sizeof(real)),
    w.integers = take(memory, n * (11 + 3 * levels), sizeof(int));
    return w;
}

/* Gives how many values were not found. */
static int reduce_to_values(const bidiagonal *b, const bidiagonal_work *w) {
    const int m = (int)b->a.rows, n = b->order, none = 0, one = 1;
    int info = 0;
    gebrd(&m, &(int){(int)b->a.cols}, b->a.data, &m, b->bands, b->bands + n, b->left_tau, b->right_tau,
          w->scalars, &(int){(int)w->size}, &info);
    memcpy(b->values, b->bands, (size_t)(2 * n - 1) * sizeof(real));
    bdsqr("U", &n, &none, &none, &none, b->values, b->values + n, NULL, &one, NULL, &one, NULL, &one,
          w->reals, &info, 1);
    return info;
}

/* ---- Solving. A has no more columns than rows, and `x` lies by columns ---- */

/* By Q, or by P on the first rows, or by their adjoints. A few columns do not repay forming blocks. */
static void reflect(const bidiagonal *b, bool by_left, bool is_adjoint, matrix x, const bidiagonal_work *w) {
    enum { FEW = 8 };
    const int m = (int)b->a.rows, n = b->order, sides = (int)x.cols,
              size = sides < FEW ? sides : (int)w->size;
    unmbr(by_left ? "Q" : "P", "L", is_adjoint ? ADJOINT : "N", by_left ? &m : &n, &sides, by_left ? &n : &m,
          b->a.data, &m, by_left ? b->left_tau : b->right_tau, x.data, &(int){(int)x.col_stride}, w->scalars,
          &size, &(int){0}, 1, 1, 1);
}

FN scalar over_real(scalar z, real by) { return make_scalar(re(z) / by, im(z) / by); }

/* x <- B^-1 x, or B^-T x. The columns go side by side, since each is one chain of divisions. */
static void substitute_bidiagonal(const bidiagonal *b, bool is_transposed, matrix x) {
    const int n = b->order, step = is_transposed ? 1 : -1;
    for (int done = 0, i = is_transposed ? 0 : n - 1; done < n; done++, i += step) {
        const real diagonal = b->bands[i], beside = done ? b->bands[n + i - is_transposed] : 0;
        for (index64 j = 0; j < x.cols; j++) {
            const scalar rest = sub(*entry(x, i, j), scaled(*entry(x, done ? i - step : i, j), beside));
            *entry(x, i, j) = over_real(rest, diagonal);
        }
    }
}

/* x <- B^+ x, or with B^T, where only the first `rank` values count. Divide and conquer finds them again to
 * within eps of the largest, and so needs a gap at the cut. Gives whether it served. */
static bool truncate_by_tree(const bidiagonal *b, bool is_transposed, int rank, matrix x,
                             const bidiagonal_work *w) {
    const int n = b->order;
    const real kept = b->values[rank - 1] / b->values[0], dropped = b->values[rank] / b->values[0];
    int found = 0, info = 0;
    if (kept - dropped < 16 * EPS) return false;
    memcpy(w->bands, b->bands, (size_t)(2 * n - 1) * sizeof(real));
    lalsd(is_transposed ? "L" : "U", &(int){LALSD_LEAF}, &n, &(int){(int)x.cols}, w->bands, w->bands + n,
          x.data, &(int){(int)x.col_stride}, &(real){(kept + dropped) / 2}, &found, w->scalars,
          COMPLEX_ONLY(w->reals) w->integers, &info, 1);
    return !info && found == rank;
}

/* The same by the slower QR iteration. `vh` is room for a square. */
static int truncate_by_rotations(const bidiagonal *b, bool is_transposed, int rank, matrix x, scalar *vh,
                                 const bidiagonal_work *w) {
    const int n = b->order, sides = (int)x.cols, step = (int)x.col_stride;
    const matrix along = column_major(w->scalars, rank, sides);
    const scalar one = constant(1), zero = constant(0);
    int info = 0;
    memcpy(w->bands, b->bands, (size_t)(2 * n - 1) * sizeof(real));
    memset(vh, 0, (size_t)n * (size_t)n * sizeof *vh);
    for (index64 i = 0; i < n; i++) vh[i * n + i] = one;
    bdsqr(is_transposed ? "L" : "U", &n, &n, &(int){0}, &sides, w->bands, w->bands + n, vh, &n, NULL,
          &(int){1}, x.data, &step, w->reals, &info, 1);
    for (int i = 0; i < rank; i++)
        for (int j = 0; j < sides; j++) *entry(along, i, j) = over_real(*entry(x, i, j), w->bands[i]);
    gemm(ADJOINT, "N", &n, &sides, &rank, &one, vh, &n, along.data, &rank, &zero, x.data, &step, 1, 1);
    return info;
}

/* |c - B x|^2, or with B^T, in column j. */
static real bidiagonal_misfit(const bidiagonal *b, bool is_transposed, matrix c, matrix x, index64 j) {
    const int n = b->order;
    real sum = 0;
    for (int i = 0; i < n; i++) {
        const int other = is_transposed ? i - 1 : i + 1;
        scalar rest = sub(*entry(c, i, j), scaled(*entry(x, i, j), b->bands[i]));
        if (other >= 0 && other < n)
            rest = sub(rest, scaled(*entry(x, other, j), b->bands[n + LESSER(i, other)]));
        sum += abs2(rest);
    }
    return sum;
}
