/* Our kernels: compiled on first use, kept in memory and on disk, and launched on records. */
#pragma once
#include "cuda/runtime/device.h"
#include "cuda/runtime/kernel_choice.h"

typedef struct kernel {
    struct kernel *next;
    kernel_choice choice;
    pthread_mutex_t loading; /* threads that need other kernels do not wait for this one */
    atomic_bool ready;
    CUmodule module;
    CUfunction function;
    struct {
        int threads, items, memory;
    } shape; /* the kernel's launch_shape */
} kernel;

/* The GPU's entry for the choice, which need not be loaded yet. NULL if memory has run out. */
kernel *find_kernel(gpu *g, const kernel_choice *c);

/* The rest need the GPU entered. */

/* The text is given if it was written at run time, and must last until the kernel is loaded. */
typedef struct kernel_need {
    kernel *kernel;
    const char *name, *source;
} kernel_need;

/* Kernels are gathered, and then loaded side by side, since each may take seconds to compile. */
typedef struct kernel_set {
    const reams_context *ctx;
    int count;
    atomic_int next;
    kernel_need each[32];
} kernel_set;

reams_status want_kernel(kernel_set *set, kernel_need need); /* loads the set once it is full */
reams_status load_kernels(kernel_set *set);

static inline bool fits_on_chip(const gpu *g, const kernel *k) { return k->shape.memory <= g->shared_limit; }

/* For a kernel that does not fit: the global memory that stands in for its shared memory. */
int64_t off_chip_bytes(const gpu *g, const kernel *k, int64_t items);

/* Launches as many blocks of a loaded kernel as `items` need. One grid may not hold them all, so its argument
 * has a place for the number of the first. */
reams_status launch_with(const reams_context *ctx, const kernel *k, void *argument, index64 *first_block,
                         int64_t items);

/* The record's scratch must have the bytes above. */
static inline reams_status launch_kernel(const reams_context *ctx, const kernel *k, record *r,
                                         int64_t items) {
    return launch_with(ctx, k, r, &r->first_block, items);
}

void unload_kernels(gpu *g);
