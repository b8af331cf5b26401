/* eigh by cuSOLVER, in chunks: pack and screen, solve, unpack. */
#include "core/form.h"
#include "cuda/kernels.h"
#include "cuda/providers.h"
#include "cuda/vendors.h"

#include <stdlib.h>

/* XsyevBatched counts elements in 32 bits, and its workspace is far larger than small matrices. */
static const int64_t MOST_MATRICES = 32768, MOST_BYTES = INT32_MAX, MOST_WORKSPACE = (int64_t)4 << 30;

typedef struct eigh_chunk {
    cusolverDnHandle_t handle;
    cusolverEigMode_t mode;
    cudaDataType type, real_type;
    int64_t n, count;
    char *a, *w, *largest, *info, *workspace, *host_workspace;
    size_t workspace_bytes, host_bytes;
} eigh_chunk;

static reams_status measure_workspace(eigh_chunk *c) {
    cusolverStatus_t result =
        c->count == 1
            ? solver.cusolverDnXsyevd_bufferSize(c->handle, NULL, c->mode, CUBLAS_FILL_MODE_LOWER, c->n,
                                                 c->type, c->a, c->n, c->real_type, c->w, c->type,
                                                 &c->workspace_bytes, &c->host_bytes)
            : solver.cusolverDnXsyevBatched_bufferSize(c->handle, NULL, c->mode, CUBLAS_FILL_MODE_LOWER, c->n,
                                                       c->type, c->a, c->n, c->real_type, c->w, c->type,
                                                       &c->workspace_bytes, &c->host_bytes, c->count);
    return vendor_check(CUSOLVER, (int)result, "workspace query for eigh");
}

static reams_status solve(const eigh_chunk *c) {
    cusolverStatus_t result =
        c->count == 1
            ? solver.cusolverDnXsyevd(c->handle, NULL, c->mode, CUBLAS_FILL_MODE_LOWER, c->n, c->type, c->a,
                                      c->n, c->real_type, c->w, c->type, c->workspace, c->workspace_bytes,
                                      c->host_workspace, c->host_bytes, (int *)c->info)
            : solver.cusolverDnXsyevBatched(c->handle, NULL, c->mode, CUBLAS_FILL_MODE_LOWER, c->n, c->type,
                                            c->a, c->n, c->real_type, c->w, c->type, c->workspace,
                                            c->workspace_bytes, c->host_workspace, c->host_bytes,
                                            (int *)c->info, c->count);
    return vendor_check(CUSOLVER, (int)result, c->count == 1 ? "Xsyevd" : "XsyevBatched");
}

static reams_status run_phases(const reams_context *ctx, const record *r, int64_t first,
                               const eigh_chunk *c) {
    event_log *log = &ctx->device->log;
    record pack = *r, unpack = *r;
    pack.whole = unpack.whole = first;
    pack.operand[1].data = unpack.operand[0].data = c->a;
    pack.operand[2].data = unpack.operand[4].data = c->largest;
    unpack.operand[3].data = c->w, unpack.operand[5].data = c->info;

    double began = seconds_now();
    TRY(launch_kernel(ctx, &(kernel_choice){.file = "eigh_pack", .dtype = r->dtype}, &pack, c->count));
    log_event(log, began, "pack", "for cuSOLVER");
    began = seconds_now();
    if (!ctx->compile_only) TRY(solve(c));
    log_event(log, began, "solve", "by cuSOLVER");
    began = seconds_now();
    TRY(launch_kernel(ctx, &(kernel_choice){.file = "eigh_unpack", .dtype = r->dtype}, &unpack,
                      c->count * divide_up(c->n, 32)));
    log_event(log, began, "unpack", "from cuSOLVER");
    return REAMS_OK;
}

static reams_status run_chunk(const reams_context *ctx, const record *r, int64_t first, eigh_chunk *c) {
    int64_t number = reams_dtype_size(real_dtype(r->dtype));
    const int64_t sizes[] = {c->count * c->n * c->n * reams_dtype_size(r->dtype), c->count * c->n * number,
                             c->count * number, c->count * (int64_t)sizeof(int), (int64_t)c->workspace_bytes};
    char **const pieces[] = {&c->a, &c->w, &c->largest, &c->info, &c->workspace};
    int64_t bytes = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++) bytes += round_up(sizes[i], 256);
    void *memory = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &memory));
    char *next = memory;
    for (int i = 0; i < COUNT_OF(sizes); i++)
        *pieces[i] = next, next += ctx->compile_only ? 0 : round_up(sizes[i], 256);

    c->host_workspace = host_buffer((int64_t)c->host_bytes);
    reams_status status = c->host_workspace ? run_phases(ctx, r, first, c) : REAMS_ERROR_MEMORY;
    if (c->host_bytes)
        cu.cuStreamSynchronize(ctx->stream); /* the stream may still use the host's workspace */
    free(c->host_workspace);
    scratch_free(ctx, memory, bytes);
    return status;
}

reams_status cusolver_eigh(const reams_context *ctx, void *handle, const record *r) {
    eigh_chunk c = {.handle = handle,
                    .mode = r->operand[2].data ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
                    .type = cuda_type(r->dtype),
                    .real_type = cuda_type(real_dtype(r->dtype)),
                    .n = r->operand[0].rows};
    c.count = larger(1, smaller(MOST_MATRICES, MOST_BYTES / (c.n * c.n * reams_dtype_size(r->dtype))));
    for (int64_t first = 0; first < r->count; first += c.count) {
        c.count = smaller(c.count, r->count - first);
        TRY(measure_workspace(&c));
        while (c.count > 1 && c.workspace_bytes > (size_t)MOST_WORKSPACE) {
            c.count = divide_up(c.count, 2);
            TRY(measure_workspace(&c));
        }
        TRY(run_chunk(ctx, r, first, &c));
    }
    return REAMS_OK;
}
