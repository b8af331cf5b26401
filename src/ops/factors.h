/* Factorisations and substitution on views, for operations that are built from them. An output view without
 * storage is not wanted. `info` has the batch's shape, to which the inputs broadcast. No extent is 0. */
#pragma once
#include "ops/operation.h"

reams_status qr_view(const reams_context *ctx, const view *a, const view *q, const view *r, const view *info);
reams_status cholesky_view(const reams_context *ctx, const view *a, const view *lower, const view *info);

/* The orthonormal factor of an empty matrix. */
reams_status fill_identity(const reams_context *ctx, const view *q);

/* The error for right-hand sides, input k, that do not suit the first input. */
reams_status refuse_rows(const call *c, int k);

/* Follows a plan (see record.h) from the matrices b to x. `pivots` may be NULL. */
reams_status substitute_view(const reams_context *ctx, int plan, const view *a, const view *pivots,
                             const view *b, const view *x, const view *info);
