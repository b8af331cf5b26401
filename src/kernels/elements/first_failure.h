/* Each block lists the first failed member among those it looks at, or the count if there is none, so that
 * the host need not fetch a status for every matrix. */
#pragma once
#include "kernels/addressing.h"
#include "math/warp/simt.h"

enum { BLOCK = 256, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    index64 first[BLOCK];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const stack *info = &r->operand[0], *list = &r->operand[1];
    index64 first = r->count;
    bool non_finite_counts = r->parameter.counts_non_finite;
    UNROLL_BY_4 for (index64 member = block * BLOCK + thread_index(); member < r->count;
                     member += list->rows * BLOCK) {
        int code = ((const int *)info->data)[member_offset(r, info, member)];
        if (code == INFO_NOT_FINITE ? non_finite_counts : code != INFO_FINE) first = LESSER(first, member);
    }
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        if (thread_index() < 2 * half) memory->first[thread_index()] = first;
        block_sync();
        if (thread_index() < half) first = LESSER(first, memory->first[thread_index() + half]);
        block_sync();
    }
    if (thread_index() == 0) ((index64 *)list->data)[block] = first;
}
