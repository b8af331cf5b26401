/* Launches of the kernels that are neither lane nor team kernels of the usual shape. */
#pragma once
#include "core/backend.h"

enum { EIG_LARGEST = 32 };
enum { SVD_LANE_BYTES = 400 }; /* of a matrix: with more, U and V spill so far that a team is as fast */

/* For OP_TALL_SVD and OP_TALL_LSTSQ. */
fitness tall_fit(const record *r);
reams_status launch_tall(const reams_context *ctx, const record *r);

reams_status launch_eig(const reams_context *ctx, const record *r);
reams_status launch_spectral_step(const reams_context *ctx, const record *r);
