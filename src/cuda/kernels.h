/* Our kernels: compiled on first use, kept in memory and on disk, and launched on records. */
#pragma once
#include "cuda/device.h"
#include "cuda/routes.h"

/* A file of src/kernels/gpu, and the constants that it is compiled with (see kernels/entry.h). */
typedef struct kernel_choice {
    const char *file;
    int dtype, rows, cols, sides, wanted, variant;
} kernel_choice;

/* A bit for each operand that is present. */
int wanted_operands(const record *r);

/* Launches as many blocks as `items` need. */
reams_status launch_kernel(const reams_context *ctx, const kernel_choice *choice, const record *r,
                           int64_t items);

/* Compiles the kernels that a route would launch, each on a thread of its own. */
reams_status load_kernels_together(const reams_context *ctx, const route *way, const record *r);

void unload_kernels(gpu *g);
