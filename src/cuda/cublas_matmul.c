/* Products by cuBLAS's strided batches. */
#include "core/product.h"
#include "cuda/packing.h"
#include "cuda/providers.h"
#include "kernels/portable.h"

enum { LEFT, RIGHT, PRODUCT };

typedef union weight {
    float singles[2];
    double doubles[2];
} weight;

static weight weight_of(const record *r, int which) {
    double real_part = r->parameter[which], imaginary_part = r->parameter[which + 2];
    return r->dtype % 2 ? (weight){.doubles = {real_part, imaginary_part}}
                        : (weight){.singles = {(float)real_part, (float)imaginary_part}};
}

/* Every operand can go to BLAS as it is. */
static reams_status multiply(cublasHandle_t handle, const record *r) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const weight alpha = weight_of(r, 0), beta = weight_of(r, 1);
    const cudaDataType type = cuda_type(r->dtype);
    blas_view views[3];
    EACH(k, 3) goes_to_blas(&r->operand[k], &views[k]);
    int axis = longest_batch_axis(r);
    record others = *r;
    others.batch[axis] = 1;
    for (int64_t member = 0; member < r->count / r->batch[axis]; member++)
        for (int64_t first = 0; first < r->batch[axis]; first += MOST_BATCHED) {
            index64 offsets[3];
            char *data[3];
            member_offsets(&others, member, 3, offsets);
            EACH(k, 3)
                data[k] =
                    (char *)r->operand[k].data +
                    (offsets[k] + first * r->operand[k].batch_stride[axis]) * reams_dtype_size(r->dtype);
            cublasStatus_t result = blas.cublasGemmStridedBatchedEx(
                handle, views[LEFT].transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                views[RIGHT].transposed ? CUBLAS_OP_T : CUBLAS_OP_N, (int)c->rows, (int)c->cols, (int)a->cols,
                &alpha, data[LEFT], type, views[LEFT].lead, a->batch_stride[axis], data[RIGHT], type,
                views[RIGHT].lead, b->batch_stride[axis], &beta, data[PRODUCT], type, views[PRODUCT].lead,
                c->batch_stride[axis], (int)smaller(MOST_BATCHED, r->batch[axis] - first),
                r->dtype % 2 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
            TRY(vendor_check(CUBLAS, (int)result, "GemmStridedBatchedEx"));
        }
    return REAMS_OK;
}

static bool needs_packing(const record *r, const stack *s) {
    return !goes_to_blas(s, &(blas_view){0}) || s->batch_stride[longest_batch_axis(r)] < 0;
}

static reams_status pack_and_multiply(const reams_context *ctx, cublasHandle_t handle, const record *given,
                                      packed *copies) {
    record r = *given;
    bool accumulates = r.parameter[1] != 0 || r.parameter[3] != 0;
    EACH(k, 3) {
        if (!needs_packing(given, &given->operand[k])) continue;
        TRY(packed_new(ctx, given, &given->operand[k], &copies[k]));
        r.operand[k] = copies[k].stack;
        if (k != PRODUCT || accumulates) TRY(copy_stack(ctx, given, &given->operand[k], &r.operand[k]));
    }
    if (!ctx->compile_only) TRY(multiply(handle, &r));
    return copies[PRODUCT].bytes ? copy_stack(ctx, given, &r.operand[PRODUCT], &given->operand[PRODUCT])
                                 : REAMS_OK;
}

reams_status cublas_matmul(const reams_context *ctx, void *handle, const record *given) {
    record r = product_for_blas(given);
    packed copies[3] = {{{0}}};
    reams_status status = pack_and_multiply(ctx, handle, &r, copies);
    EACH(k, 3) packed_free(ctx, &copies[k]);
    return status;
}
