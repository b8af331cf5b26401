/* libcusolver's LU, Cholesky and QR. */
#include "lapack.h"

static int room_for(routine *unused, int n, int *elements) { return *elements = 32 * n, SUCCESS; }

// clang-format off
#define ROOM_FOR(name, lapack) \
    EXPORT(name, room_for, lapack, (void *handle, int m, int n, void *a, int lda, int *elements), \
           n, elements)
ROOM_FOR(cusolverDnSgetrf_bufferSize, sgetrf_)
ROOM_FOR(cusolverDnDgetrf_bufferSize, dgetrf_)
ROOM_FOR(cusolverDnCgetrf_bufferSize, cgetrf_)
ROOM_FOR(cusolverDnZgetrf_bufferSize, zgetrf_)
// clang-format on

// clang-format off
ROOM_FOR(cusolverDnSgeqrf_bufferSize, sgeqrf_)
ROOM_FOR(cusolverDnDgeqrf_bufferSize, dgeqrf_)
ROOM_FOR(cusolverDnCgeqrf_bufferSize, cgeqrf_)
ROOM_FOR(cusolverDnZgeqrf_bufferSize, zgeqrf_)
// clang-format on

static int lu(routine *getrf, int m, int n, void *a, int lda, int *pivots, int *info) {
    return getrf(&m, &n, a, &lda, pivots, info), SUCCESS;
}

// clang-format off
#define LU(name, lapack) \
    EXPORT(name, lu, lapack, (void *handle, int m, int n, void *a, int lda, void *work, int *pivots, int *info), \
           m, n, a, lda, pivots, info)
LU(cusolverDnSgetrf, sgetrf_)
LU(cusolverDnDgetrf, dgetrf_)
LU(cusolverDnCgetrf, cgetrf_)
LU(cusolverDnZgetrf, zgetrf_)
// clang-format on

static int cholesky(routine *potrf, int upper, int n, void *a, int lda, int *info) {
    return potrf(upper ? "U" : "L", &n, a, &lda, info, 1L), SUCCESS;
}

// clang-format off
#define CHOLESKY(name, lapack) \
    EXPORT(name, cholesky, lapack, (void *handle, int upper, int n, void *a, int lda, void *work, int room, \
           int *info), \
           upper, n, a, lda, info) \
    EXPORT(name##_bufferSize, room_for, lapack, (void *handle, int upper, int n, void *a, int lda, int *room), n, room)
CHOLESKY(cusolverDnSpotrf, spotrf_)
CHOLESKY(cusolverDnDpotrf, dpotrf_)
CHOLESKY(cusolverDnCpotrf, cpotrf_)
CHOLESKY(cusolverDnZpotrf, zpotrf_)
// clang-format on

static int make_r(routine *geqrf, int m, int n, void *a, int lda, void *tau, void *work, int room,
                  int *info) {
    return geqrf(&m, &n, a, &lda, tau, work, &room, info), SUCCESS;
}

// clang-format off
#define MAKE_R(name, lapack) \
    EXPORT(name, make_r, lapack, (void *handle, int m, int n, void *a, int lda, void *tau, void *work, \
           int room, int *info), \
           m, n, a, lda, tau, work, room, info)
MAKE_R(cusolverDnSgeqrf, sgeqrf_)
MAKE_R(cusolverDnDgeqrf, dgeqrf_)
MAKE_R(cusolverDnCgeqrf, cgeqrf_)
MAKE_R(cusolverDnZgeqrf, zgeqrf_)
// clang-format on
