/* MAGMA, which is optional, so its few declarations are made here. It must be built with 32-bit integers. */
#pragma once
#include "cuda/libraries/library.h"
#include "cuda/nvidia/cublas.h"

enum { MAGMA_LOWER = 122, MAGMA_NO_VECTORS = 301, MAGMA_VECTORS = 302, MAGMA_OUT_OF_MEMORY = -113 };

typedef int magma_getrf_batched(int m, int n, void *a, int lda, void *pivots, int *info, int count,
                                void *queue);
typedef int magma_real_eigh(int job, int triangle, int n, void *a, int lda, void *w, void *host_a,
                            int host_lda, void *work, int work_size, int *int_work, int int_work_size,
                            int *info);
typedef int magma_complex_eigh(int job, int triangle, int n, void *a, int lda, void *w, void *host_a,
                               int host_lda, void *work, int work_size, void *real_work, int real_work_size,
                               int *int_work, int int_work_size, int *info);

extern struct magma_functions {
    int (*init)(void), (*finalize)(void);
    void (*version)(int *major, int *minor, int *micro);
    void (*create_queue)(int device, CUstream stream, void *blas_handle, void *sparse_handle, void **queue,
                         const char *function, const char *file, int line);
    void (*destroy_queue)(void *queue, const char *function, const char *file, int line);
    magma_getrf_batched *getrf[4];
    magma_real_eigh *real_eigh[2];
    magma_complex_eigh *complex_eigh[2];
} magma;

extern const char *const magma_names[];

/* A queue is tied to its stream for life. */
typedef struct magma_handle {
    void *queue;
    CUstream stream;
} magma_handle;

/* For its row among the vendors. */
int create_magma(void **handle);
int aim_magma(void *handle, CUstream stream);
void destroy_magma(void *handle);
void magma_property(libraryPropertyType type, int *value);
