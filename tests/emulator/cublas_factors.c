/* libcublas's batched LU and triangular solves. */
#include "lapack.h"

static int factor_all(routine *getrf, int n, void **a, int lda, int *pivots, int *info, int count) {
    for (int k = 0; k < count; k++) getrf(&n, &n, a[k], &lda, pivots + (size_t)k * n, info + k);
    return count <= GRID_LIMIT ? SUCCESS : INVALID;
}

// clang-format off
#define FACTOR_ALL(name, lapack) \
    EXPORT(name, factor_all, lapack, (void *handle, int n, void **a, int lda, int *pivots, int *info, int count), \
           n, a, lda, pivots, info, count)
FACTOR_ALL(cublasSgetrfBatched, sgetrf_)
FACTOR_ALL(cublasDgetrfBatched, dgetrf_)
FACTOR_ALL(cublasCgetrfBatched, cgetrf_)
FACTOR_ALL(cublasZgetrfBatched, zgetrf_)
// clang-format on

static int solve_all(routine *trsm, int upper, int form, int unit, int m, int n, void *alpha, void **a,
                     int lda, void **b, int ldb, int count) {
    for (int k = 0; k < count; k++)
        trsm("L", upper ? "U" : "L", &"NTC"[form], unit ? "U" : "N", &m, &n, alpha, a[k], &lda, b[k], &ldb,
             1L, 1L, 1L, 1L);
    return count <= GRID_LIMIT && n <= GRID_LIMIT ? SUCCESS : INVALID;
}

// clang-format off
#define SOLVE_ALL(name, lapack) \
    EXPORT(name, solve_all, lapack, (void *handle, int side, int upper, int form, int unit, int m, int n, \
           void *alpha, void **a, int lda, void **b, int ldb, int count), \
           upper, form, unit, m, n, alpha, a, lda, b, ldb, count)
SOLVE_ALL(cublasStrsmBatched, strsm_)
SOLVE_ALL(cublasDtrsmBatched, dtrsm_)
SOLVE_ALL(cublasCtrsmBatched, ctrsm_)
SOLVE_ALL(cublasZtrsmBatched, ztrsm_)
// clang-format on
