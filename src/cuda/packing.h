/* Packed, column-major copies of a record's stacks, for libraries that cannot take their strides. */
#pragma once
#include "cuda/device.h"

typedef struct packed {
    stack stack;
    int64_t bytes;
} packed;

/* Scratch in the shape of `like`. What the batch broadcasts stays broadcast. */
reams_status packed_new(const reams_context *ctx, const record *r, const stack *like, packed *out);
void packed_free(const reams_context *ctx, const packed *p);

reams_status copy_stack(const reams_context *ctx, const record *r, const stack *from, const stack *to);
reams_status clear_stack(const reams_context *ctx, const record *r, stack to);

/* A block of each member. */
stack part(stack a, int64_t top, int64_t left, int64_t rows, int64_t cols);
