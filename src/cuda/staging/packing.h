/* Packed, column-major copies of a record's stacks, for libraries that cannot take their strides. */
#pragma once
#include "cuda/runtime/launches.h"

/* The layout for such a copy of `like`, with no data yet. What the batch broadcasts stays broadcast. */
stack packed_like(const record *r, const stack *like, int64_t *bytes);

/* The same, in the list's scratch. */
stack scratch_like(launch_list *l, const record *r, const stack *like);

/* A record of OP_MAP. */
record copy_of_stack(const record *r, const stack *from, const stack *to);

void copy_stack(launch_list *l, const record *r, const stack *from, const stack *to);
void conjugate_stack(launch_list *l, const record *r, const stack *from, const stack *to);
void clear_stack(launch_list *l, const record *r, stack to);

/* A block of each member. */
stack part(stack a, int64_t top, int64_t left, int64_t rows, int64_t cols);

/* A member of a packed stack that broadcasts nothing. */
static inline void *member_address(const record *r, const stack *s, int64_t member) {
    return (char *)s->data + member * s->batch_stride[r->batch_dims - 1] * reams_dtype_size(s->dtype);
}
