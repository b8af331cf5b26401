#include "cuda/cusolver_chunks.h"

#include "core/form.h"
#include "cuda/kernels.h"
#include "kernels/vendor_chunk.h"

#include <stdlib.h>

/* XsyevBatched counts elements in 32 bits, and its workspace is far larger than small matrices. */
static const int64_t MOST_MATRICES = 32768, MOST_BYTES = INT32_MAX, MOST_WORKSPACE = (int64_t)4 << 30;

chunk_method eigh_chunks(const record *r) {
    int64_t n = r->operand[0].rows;
    return (chunk_method){.hermitian = true,
                          .value_bytes = n * reams_dtype_size(real_dtype(r->dtype)),
                          .unpack = "eigh_unpack",
                          .unpack_items = divide_up(n, 32)};
}

int64_t svd_width(const record *r) {
    const stack *u = &r->operand[1], *vh = &r->operand[3];
    return u->data || vh->data ? larger(u->cols, r->operand[0].cols) : 0;
}

chunk_method svd_chunks(const record *r) {
    int64_t m = r->operand[0].rows, n = r->operand[0].cols, width = svd_width(r);
    return (chunk_method){.value_bytes = n * reams_dtype_size(real_dtype(r->dtype)),
                          .vector_bytes = width ? (m * width + n * n) * reams_dtype_size(r->dtype) : 0,
                          .unpack = "svd_unpack",
                          .unpack_items = larger(width, n)};
}

static reams_status run_phases(const reams_context *ctx, const chunk_method *method, int64_t first,
                               const chunk *c) {
    event_log *log = &ctx->device->log;
    const char *title =
        method->is_ours ? "divide and conquer" : vendor_library(method->is_magma ? MAGMA : CUSOLVER)->title;
    record pack = *c->r, unpack = *c->r;
    pack.whole = unpack.whole = first;
    pack.operand[CHUNK_MATRICES].data = c->a;
    pack.operand[CHUNK_LARGEST].data = unpack.operand[CHUNK_LARGEST].data = c->largest;
    unpack.operand[CHUNK_VECTORS].data = method->vector_bytes ? c->vectors : c->a;
    unpack.operand[CHUNK_VALUES].data = c->values;
    unpack.operand[CHUNK_INFO] = (stack){.data = c->info, .rows = c->count};

    double began = seconds_now();
    int variant = method->hermitian * CHUNK_HERMITIAN + method->is_ours * CHUNK_OURS;
    kernel_choice packer = {"vendor_pack", pack.operand[0].dtype, .variant = variant};
    TRY(launch_kernel(ctx, &packer, &pack, c->count));
    log_event(log, began, "pack for", title);
    began = seconds_now();
    if (!ctx->compile_only || method->is_ours) TRY(method->solve(c));
    log_event(log, began, "solve by", title);
    began = seconds_now();
    TRY(launch_kernel(ctx, &(kernel_choice){method->unpack, unpack.dtype, .variant = variant}, &unpack,
                      c->count * method->unpack_items));
    log_event(log, began, "unpack from", title);
    return REAMS_OK;
}

static reams_status run_chunk(const reams_context *ctx, const chunk_method *method, int64_t first, chunk *c) {
    char *info = NULL;
    const int64_t sizes[] = {c->count * c->matrix_bytes,      c->count * method->value_bytes,
                             c->count * method->vector_bytes, c->count * (int64_t)sizeof(double),
                             c->count * (int64_t)sizeof(int), (int64_t)c->workspace_bytes};
    char **const pieces[] = {&c->a, &c->values, &c->vectors, &c->largest, &info, &c->workspace};
    int64_t bytes = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++) bytes += round_up(sizes[i], 256);
    void *memory = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &memory));
    char *next = memory;
    for (int i = 0; i < COUNT_OF(sizes); i++)
        *pieces[i] = next, next += ctx->compile_only ? 0 : round_up(sizes[i], 256);
    c->info = (int *)info;

    c->host_workspace = host_buffer((int64_t)c->host_bytes);
    reams_status status = c->host_workspace ? run_phases(ctx, method, first, c) : REAMS_ERROR_MEMORY;
    if (c->host_bytes)
        cu.cuStreamSynchronize(ctx->stream); /* the stream may still use the host's workspace */
    free(c->host_workspace);
    scratch_free(ctx, memory, bytes);
    return status;
}

reams_status run_in_chunks(const reams_context *ctx, void *handle, const record *r,
                           const chunk_method *method) {
    const stack *a = &r->operand[0];
    chunk c = {ctx, handle, r, cuda_type(a->dtype), cuda_type(real_dtype(a->dtype)), a->rows, a->cols};
    c.matrix_bytes = c.m * c.n * reams_dtype_size(a->dtype);
    c.count = larger(1, smaller(MOST_MATRICES, MOST_BYTES / (c.matrix_bytes + method->vector_bytes)));
    for (int64_t first = 0; first < r->count; first += c.count) {
        c.count = smaller(c.count, r->count - first);
        TRY(method->measure_workspace(&c));
        while (c.count > 1 && c.workspace_bytes > (size_t)MOST_WORKSPACE) {
            c.count = divide_up(c.count, 2);
            TRY(method->measure_workspace(&c));
        }
        TRY(run_chunk(ctx, method, first, &c));
    }
    return REAMS_OK;
}
