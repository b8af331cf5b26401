#include "cuda/blocked/submatrices.h"

#include "core/work/submit.h"
#include "cuda/direct/products.h"
#include "cuda/direct/slices.h"
#include "cuda/vendor/cublas_matmul.h"

#include <string.h>

static record product_of(const stage *s, double alpha, stack a, stack b, double beta, stack c) {
    record r = {OP_MATMUL,
                c.dtype,
                .batch_dims = s->r->batch_dims,
                .count = s->r->count,
                .parameter.product = {{alpha}, {beta}},
                .operand = {a, b, c}};
    memcpy(r.batch, s->r->batch, sizeof r.batch);
    merge_batch_axes(&r);
    return r;
}

void stage_any_product(stage *s, double alpha, stack a, stack b, double beta, stack c) {
    const record r = product_of(s, alpha, a, b, beta, c);
    (beats_cublas(s->list->g, &r) ? list_own_product : list_cublas_product)(s->list, &r);
}

void stage_product(stage *s, double alpha, stack a, stack b, double beta, stack c) {
    if (a.cols == 0 || c.rows == 0 || c.cols == 0) return;
    const record r = product_of(s, alpha, a, b, beta, c);
    (thin_side(&r) > 1 && suits_slices(s->list->g, &r) ? list_slices : list_cublas_product)(s->list, &r);
}
