/* Sums and products on whole views, which einsum is lowered to. The views must not overlap. */
#pragma once
#include "core/tensor.h"

/* Sums over the axes on which `to`, which has as many, has extent 1. */
reams_status sum_view(const reams_context *ctx, const view *from, const view *to);

/* The p-norm over the same axes; `to` is real. */
reams_status norm_view(const reams_context *ctx, const view *from, const view *to, double p);

/* to = alpha a b + beta to, for views of at least two axes, whose batches broadcast to that of `to`. */
reams_status multiply_views(const reams_context *ctx, const view *a, const view *b, const view *to,
                            reams_scalar alpha, reams_scalar beta);

/* to = a b */
static inline reams_status matmul_view(const reams_context *ctx, const view *a, const view *b,
                                       const view *to) {
    return multiply_views(ctx, a, b, to, (reams_scalar){1}, (reams_scalar){0});
}
