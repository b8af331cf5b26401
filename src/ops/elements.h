/* Steps on whole views that operations are built from. The views must not overlap. */
#pragma once
#include "core/tensor.h"

/* From any device and type to any other; on one device, `from` may broadcast. */
reams_status copy_view(const reams_context *ctx, const view *from, const view *to);
reams_status fill_view(const reams_context *ctx, const view *to, double value);

/* A row-major view of the same elements on the host: `from` itself, or else a copy that `scratch` holds, to
 * be freed in the host's context. */
reams_status view_on_host(const reams_context *ctx, const view *from, view *scratch, const view **out);
