/* The first step of OP_REFLECTORS writes out V, conj(V) diag(tau) and the identity in Q, and screens what it
 * reads. The last, with VARIANT set, makes Q NaN where it has failed. A thread takes one entry of Q. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/split_off.h"
#include "math/warp/simt.h"

enum { PACKED, TAU, Q, VECTORS, WEIGHED };
enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 4 };

typedef struct block_memory {
    char unused;
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 member = block * BLOCK + thread_index();
    const index64 j = split_off(&member, r->operand[Q].cols), i = split_off(&member, r->operand[Q].rows);
    if (member >= r->count) return;
    if (VARIANT) {
        if (*info_of(r, member)) *entry_of(r, Q, member, i, j) = not_a_scalar();
        return;
    }
    *entry_of(r, Q, member, i, j) = constant(i == j ? 1 : 0);
    if (j >= r->operand[TAU].rows) return;
    const scalar tau = *entry_of(r, TAU, member, j, 0);
    const scalar v = i > j ? *entry_of(r, PACKED, member, i, j) : constant(i == j ? 1 : 0);
    *entry_of(r, VECTORS, member, i, j) = v, *entry_of(r, WEIGHED, member, i, j) = mul(tau, conjugate(v));
    if (!is_finite_scalar(v) || !is_finite_scalar(tau)) store_info(r, member, INFO_NOT_FINITE);
}
