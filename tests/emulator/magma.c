/* libmagma, by way of LAPACK. It works only between magma_init and magma_finalize, which must not nest. */
#include "lapack.h"

#include <stdlib.h>

routine ssyevd_, dsyevd_, cheevd_, zheevd_;

static bool started;

#pragma GCC visibility push(default)
int magma_init(void) {
    if (started || emulator_call_fails()) return INVALID;
    started = true, emulator_count_objects(1);
    return SUCCESS;
}

int magma_finalize(void) { return started = false, emulator_count_objects(-1), SUCCESS; }
void magma_version(int *major, int *minor, int *micro) { *major = 2, *minor = *micro = 0; }

void magma_queue_create_from_cuda_internal(int device, void *stream, void *blas, void *sparse, void **queue,
                                           const char *function, const char *file, int line) {
    *queue = started && !emulator_call_fails() ? malloc(1) : NULL;
    emulator_count_objects(*queue != NULL);
}

void magma_queue_destroy_internal(void *queue, const char *function, const char *file, int line) {
    free(queue), emulator_count_objects(-1);
}
#pragma GCC visibility pop

static int factor_all(routine *getrf, int m, int n, void **a, int lda, int **pivots, int *info, int count) {
    for (int k = 0; k < count; k++) getrf(&m, &n, a[k], &lda, pivots[k], info + k);
    return started ? SUCCESS : INVALID;
}

static int eigh(routine *evd, int job, int n, void *a, void *w, void *work, int room, void *real_work,
                int real_room, int *int_work, int int_room, int *info) {
    const char *wanted = job == 302 ? "V" : "N";
    if (real_work)
        evd(wanted, "L", &n, a, &n, w, work, &room, real_work, &real_room, int_work, &int_room, info, 1L, 1L);
    else
        evd(wanted, "L", &n, a, &n, w, work, &room, int_work, &int_room, info, 1L, 1L);
    return started ? *info : INVALID;
}

// clang-format off
#define FACTOR_ALL(name, lapack) \
    EXPORT(name, factor_all, lapack, (int m, int n, void **a, int lda, int **pivots, int *info, int count, void *queue), \
           m, n, a, lda, pivots, info, count)
FACTOR_ALL(magma_sgetrf_batched, sgetrf_)
FACTOR_ALL(magma_dgetrf_batched, dgetrf_)
FACTOR_ALL(magma_cgetrf_batched, cgetrf_)
FACTOR_ALL(magma_zgetrf_batched, zgetrf_)

#define REAL_EIGH(name, lapack) \
    EXPORT(name, eigh, lapack, (int job, int triangle, int n, void *a, int lda, void *w, void *host_a, int host_lda, \
           void *work, int room, int *int_work, int int_room, int *info), \
           job, n, a, w, work, room, NULL, 0, int_work, int_room, info)
REAL_EIGH(magma_ssyevd_gpu, ssyevd_)
REAL_EIGH(magma_dsyevd_gpu, dsyevd_)

#define COMPLEX_EIGH(name, lapack) \
    EXPORT(name, eigh, lapack, (int job, int triangle, int n, void *a, int lda, void *w, void *host_a, int host_lda, \
           void *work, int room, void *real_work, int real_room, int *int_work, int int_room, int *info), \
           job, n, a, w, work, room, real_work, real_room, int_work, int_room, info)
COMPLEX_EIGH(magma_cheevd_gpu, cheevd_)
COMPLEX_EIGH(magma_zheevd_gpu, zheevd_)
// clang-format on
