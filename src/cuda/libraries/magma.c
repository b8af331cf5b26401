#include "cuda/libraries/magma.h"

#include <stdlib.h>

struct magma_functions magma;

const char *const magma_names[] = {"magma_init",
                                   "magma_finalize",
                                   "magma_version",
                                   "magma_queue_create_from_cuda_internal",
                                   "magma_queue_destroy_internal",
                                   "magma_sgetrf_batched",
                                   "magma_dgetrf_batched",
                                   "magma_cgetrf_batched",
                                   "magma_zgetrf_batched",
                                   "magma_ssyevd_gpu",
                                   "magma_dsyevd_gpu",
                                   "magma_cheevd_gpu",
                                   "magma_zheevd_gpu",
                                   NULL};

/* The library starts with the first handle and stops with the last. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int handles;

int create_magma(void **handle) {
    *handle = host_zeros(sizeof(magma_handle));
    if (!*handle) return MAGMA_OUT_OF_MEMORY;
    pthread_mutex_lock(&lock);
    int result = handles ? 0 : magma.init();
    handles += result == 0;
    pthread_mutex_unlock(&lock);
    if (result) free(*handle);
    return result;
}

static void drop_queue(magma_handle *h) {
    if (h->queue) magma.destroy_queue(h->queue, __func__, "reams", 0);
    h->queue = NULL;
}

int aim_magma(void *handle, CUstream stream) {
    magma_handle *h = handle;
    if (h->stream != stream) drop_queue(h);
    h->stream = stream;
    return 0;
}

void destroy_magma(void *handle) {
    drop_queue(handle);
    free(handle);
    pthread_mutex_lock(&lock);
    if (--handles == 0) magma.finalize();
    pthread_mutex_unlock(&lock);
}

void magma_property(libraryPropertyType type, int *value) {
    int parts[3] = {0};
    magma.version(&parts[0], &parts[1], &parts[2]);
    *value = parts[type];
}
