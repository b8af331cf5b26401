/* OP_UNPACK_LU across the card, a thread for each entry of the factors, once those have been screened. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/no_block_memory.h"
#include "kernels/split_off.h"
#include "math/warp/simt.h"

enum { FACTORS, THEIR_STATUS, L, U, SCREENED };
enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 8 };

FN int status_in(const record *r, int operand, index64 member) {
    return ((const int *)r->operand[operand].data)[member_offset(r, &r->operand[operand], member)];
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *factors = &r->operand[FACTORS];
    index64 member = block * BLOCK + thread_index();
    const index64 j = split_off(&member, factors->cols), i = split_off(&member, factors->rows);
    if (member >= r->count) return;
    const bool is_lost = status_in(r, SCREENED, member);
    const scalar z = is_lost ? not_a_scalar() : *entry_of(r, FACTORS, member, i, j);
    if (j < factors->rows) *entry_of(r, L, member, i, j) = is_lost || j < i ? z : constant(i == j ? 1 : 0);
    if (i < factors->cols) *entry_of(r, U, member, i, j) = is_lost || j >= i ? z : constant(0);
    if (i > 0 || j > 0) return;
    const int cause = status_in(r, THEIR_STATUS, member) == INFO_NOT_FINITE ? INFO_NOT_FINITE : INFO_OVERFLOW;
    store_info(r, member, is_lost ? cause : INFO_FINE);
}
