/* Before a vendor's eigh, which has no contract for NaN, strides or extreme scales: copies a's triangle,
 * scaled to about 1, into both triangles of a packed column-major matrix, or zeros if it is not finite. */
#pragma once
#include "kernels/block.h"

enum { A, PACKED, LARGEST };

typedef struct block_memory {
    real slots[WARP];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const stack *s = &r->operand[A];
    const scalar *a = (const scalar *)s->data + member_offset(r, s, r->whole + block);
    index64 n = s->rows;
    bool upper = r->parameter[0] != 0;
    scalar *packed = (scalar *)r->operand[PACKED].data + block * n * n;

    survey seen = survey_begin();
    for (index64 i = thread_index() / WARP; i < n; i += BLOCK / WARP)
        for (index64 j = (upper ? i : 0) + warp_lane(); j < (upper ? n : i + 1); j += WARP) {
            scalar entry = a[i * s->row_stride + j * s->col_stride];
            survey_add(&seen, i == j ? from_real(re(entry)) : entry);
        }
    real largest = block_largest(seen, memory->slots);
    scaling scale = unit_scaling(largest);
    if (thread_index() == 0) ((real *)r->operand[LARGEST].data)[block] = largest;

    for (index64 j = thread_index() / WARP; j < n; j += BLOCK / WARP)
        for (index64 i = warp_lane(); i < n; i += WARP) {
            scalar entry = (i < j) == upper ? a[i * s->row_stride + j * s->col_stride]
                                            : conjugate(a[j * s->row_stride + i * s->col_stride]);
            if (i == j) entry = from_real(re(entry));
            packed[j * n + i] = is_infinite(largest) ? constant(0) : scale_down(scale, entry);
        }
}
