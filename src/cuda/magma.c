/* MAGMA as a provider of LU, and so of solve, inv and det, and of eigh. It runs only when it is asked for. */
#include "cuda/magma.h"

#include "cuda/streams.h"
#include "cuda/vendor_factors.h"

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

/* A queue is tied to its stream for life. */
typedef struct magma_handle {
    void *queue;
    CUstream stream;
} magma_handle;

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
    *value = parts[type == MINOR_VERSION];
}

/* ---- LU ---- */

static void factor_by_magma(stage *s, void *handle, const stack *a, const stack *pivots, const stack *info) {
    magma_handle *h = handle;
    void **members = stage_pointers(s, a), **swaps = stage_pointers(s, pivots);
    if (!h->queue)
        magma.create_queue(s->ctx->device->ordinal, h->stream, NULL, NULL, &h->queue, __func__, "reams", 0);
    if (!h->queue && s->status == REAMS_OK)
        s->status = fail(REAMS_ERROR_DEVICE, "cannot create a queue for MAGMA");
    for (int64_t first = 0; first < s->r->count && stage_runs(s); first += MOST_BATCHED) {
        int result = magma.getrf[a->dtype]((int)a->rows, (int)a->cols, members + first, (int)a->rows,
                                           swaps + first, (int *)info->data + first,
                                           (int)smaller(MOST_BATCHED, s->r->count - first), h->queue);
        s->status = vendor_check(MAGMA, result, "getrf_batched");
    }
}

static reams_status magma_lu(const reams_context *ctx, void *handle, const record *r) {
    return staged_lu(ctx, handle, r, factor_by_magma);
}

/* ---- The provider ---- */

static fitness magma_fit(const reams_context *ctx, const record *r) {
    bool is_asked_for = ctx->provider == magma_provider.name;
    return is_asked_for && r->op == OP_LU && r->operand[0].rows * r->operand[0].cols <= INT32_MAX / 4 ? ABLE
                                                                                                      : UNFIT;
}

static reams_status run_magma(const reams_context *ctx, const record *r) {
    if (gpu_is_capturing(ctx)) return refuse("MAGMA cannot be captured in a CUDA graph");
    return with_vendor(ctx, MAGMA, magma_lu, r);
}

const provider magma_provider = {"magma", magma_fit, run_magma};
