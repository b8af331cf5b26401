#include "cuda/submatrices.h"

#include "core/submit.h"
#include "cuda/providers.h"

#include <string.h>

void stage_product(stage *s, void *handle, double alpha, stack a, stack b, double beta, stack c) {
    if (s->status != REAMS_OK || a.cols == 0 || c.rows == 0 || c.cols == 0) return;
    record r = {OP_MATMUL,           c.dtype, s->r->batch_dims, s->r->count, .parameter = {alpha, beta},
                .operand = {a, b, c}};
    memcpy(r.batch, s->r->batch, sizeof r.batch);
    merge_batch_axes(&r);
    s->status = cublas_matmul(s->ctx, handle, &r);
}
