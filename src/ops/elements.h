/* Steps on whole views that operations are built from. The views must not overlap. */
#pragma once
#include "core/tensor.h"

/* From any device and type to any other; on one device, `from` may broadcast. */
reams_status copy_view(const reams_context *ctx, const view *from, const view *to);
reams_status fill_view(const reams_context *ctx, const view *to, double value);

/* to = function(a, b, c, value), where the operands that it takes broadcast, and may be `to` itself. */
typedef struct mapping {
    map_function function;
    const view *a, *b, *c;
    reams_scalar value;
} mapping;

reams_status map_view(const reams_context *ctx, const view *to, const mapping *m);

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

static inline double real_part(reams_scalar value) { return value.whole ? (double)value.whole : value.re; }

/* Whether a tensor of this type can hold the value, if only rounded. */
reams_status check_scalar(reams_dtype dtype, const char *name, reams_scalar value);

/* The same for a factor, which for integers must also be sure not to have been rounded. */
reams_status check_factor(reams_dtype dtype, const char *name, reams_scalar value);

/* That `re` and `whole` do not say different things. */
reams_status check_agreement(const char *name, reams_scalar value);

/* A row-major view of the same elements on the host: `from` itself, or else a copy that `scratch` holds, to
 * be freed in the host's context. */
reams_status view_on_host(const reams_context *ctx, const view *from, view *scratch, const view **out);
