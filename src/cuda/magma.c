/* MAGMA as a provider of LU, and so of solve, inv and det, and of eigh. It runs only when it is asked for. */
#include "cuda/magma.h"

#include "core/cancel.h"
#include "core/form.h"
#include "cuda/cusolver_chunks.h"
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

/* ---- eigh: a hybrid, which takes one matrix at a time and leaves its values on the host ---- */

enum { LARGEST_ORDER = 32000 }; /* its workspace is counted in 32 bits */

typedef struct eigh_room {
    int work, real_work, int_work;
    int64_t bytes[6]; /* of the values, the statuses, a matrix and the three workspaces */
} eigh_room;

static eigh_room room_for(const chunk *c) {
    int64_t n = c->n, size = reams_dtype_size(c->r->dtype),
            number = reams_dtype_size(real_dtype(c->r->dtype));
    eigh_room room = {(int)(2 * n * n + 262 * n + 1),
                      is_complex(c->r->dtype) ? (int)(2 * n * n + 5 * n + 1) : 0, (int)(5 * n + 3)};
    const int64_t bytes[] = {c->count * n * number,   c->count * 4,     n * n * size, room.work * size,
                             room.real_work * number, room.int_work * 4};
    for (int i = 0; i < COUNT_OF(bytes); i++) room.bytes[i] = round_up(bytes[i], 64);
    return room;
}

static reams_status measure_host_room(chunk *c) {
    eigh_room room = room_for(c);
    c->host_bytes = 0;
    for (int i = 0; i < COUNT_OF(room.bytes); i++) c->host_bytes += (size_t)room.bytes[i];
    return REAMS_OK;
}

static reams_status solve_eigh(const chunk *c) {
    const eigh_room room = room_for(c);
    const reams_dtype dtype = c->r->dtype;
    CUstream stream = ((const magma_handle *)(const void *)c->handle)->stream;
    char *piece[COUNT_OF(room.bytes)] = {c->host_workspace};
    for (int i = 1; i < COUNT_OF(piece); i++) piece[i] = piece[i - 1] + room.bytes[i - 1];
    int n = (int)c->n, job = c->r->operand[2].data ? MAGMA_VECTORS : MAGMA_NO_VECTORS,
        *info = (int *)piece[1];
    int64_t value_bytes = n * reams_dtype_size(real_dtype(dtype));

    TRY(cu_check(cu.cuStreamSynchronize(stream),
                 "wait for MAGMA's input")); /* it works on streams of its own */
    for (int64_t k = 0; k < c->count; k++) {
        void *a = c->a + k * c->matrix_bytes, *w = piece[0] + k * value_bytes;
        TRY(check_cancelled(c->ctx));
        info[k] = -1;
        if (is_complex(dtype))
            magma.complex_eigh[dtype % 2](job, MAGMA_LOWER, n, a, n, w, piece[2], n, piece[3], room.work,
                                          piece[4], room.real_work, (int *)piece[5], room.int_work, &info[k]);
        else
            magma.real_eigh[dtype](job, MAGMA_LOWER, n, a, n, w, piece[2], n, piece[3], room.work,
                                   (int *)piece[5], room.int_work, &info[k]);
        if (info[k] < 0) return vendor_check(MAGMA, info[k], "syevd_gpu");
    }
    TRY(cu_check(
        cu.cuMemcpyHtoDAsync((CUdeviceptr)c->values, piece[0], (size_t)(c->count * value_bytes), stream),
        "copy to the GPU"));
    return cu_check(cu.cuMemcpyHtoDAsync((CUdeviceptr)c->info, info, (size_t)c->count * sizeof *info, stream),
                    "copy to the GPU");
}

static reams_status magma_eigh(const reams_context *ctx, void *handle, const record *r) {
    chunk_method method = eigh_chunks(r);
    method.measure_workspace = measure_host_room, method.solve = solve_eigh, method.is_magma = true;
    return run_in_chunks(ctx, handle, r, &method);
}

/* ---- The provider ---- */

enum { LARGEST_UNBLOCKED = 32 };

static fitness magma_fit(const reams_context *ctx, const record *r) {
    const stack *a = &r->operand[0];
    if (ctx->provider != magma_provider.name) return UNFIT;
    /* Its blocked LU leaves wrong factors after a zero pivot, which does no harm to a solve. */
    if (r->op == OP_LU && r->parameter[0] == 0 && larger(a->rows, a->cols) > LARGEST_UNBLOCKED) return UNFIT;
    return (r->op == OP_LU || r->op == OP_EIGH) && larger(a->rows, a->cols) <= LARGEST_ORDER ? ABLE : UNFIT;
}

static reams_status run_magma(const reams_context *ctx, const record *r) {
    if (gpu_is_capturing(ctx)) return refuse("MAGMA cannot be captured in a CUDA graph");
    return with_vendor(ctx, MAGMA, r->op == OP_LU ? magma_lu : magma_eigh, r);
}

const provider magma_provider = {"magma", magma_fit, run_magma};
