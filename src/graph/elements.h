/* Copies and maps on whole views. The views must not overlap. */
#pragma once
#include "core/tensor.h"

/* From any device and type to any other; on one device, `from` may broadcast. */
reams_status copy_view(const reams_context *ctx, const view *from, const view *to);
reams_status fill_view(const reams_context *ctx, const view *to, double value);
reams_status fill_identity(const reams_context *ctx, const view *to);

/* to = function(a, b, c, value), where the operands that it takes broadcast, and may be `to` itself. */
typedef struct mapping {
    map_function function;
    const view *a, *b, *c;
    reams_scalar value;
} mapping;

reams_status map_view(const reams_context *ctx, const view *to, const mapping *m);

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
