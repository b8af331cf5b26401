/* The steps of Q from its reflectors, other than products; VARIANT is the step (see variants.h). A thread
 * takes one entry. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/no_block_memory.h"
#include "kernels/split_off.h"
#include "kernels/variants.h"
#include "math/warp/simt.h"

enum { PACKED, TAU, Q, VECTORS, WEIGHED };
enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 4 };

FN void write_out(const record *r, index64 member, index64 i, index64 j) {
    const scalar tau = *entry_of(r, TAU, member, j, 0);
    const scalar v = i > j ? *entry_of(r, PACKED, member, i, j) : constant(i == j ? 1 : 0);
    *entry_of(r, VECTORS, member, i, j) = v, *entry_of(r, WEIGHED, member, i, j) = mul(tau, conjugate(v));
    if (!is_finite_scalar(v) || !is_finite_scalar(tau)) store_info(r, member, INFO_NOT_FINITE);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *written = &r->operand[VARIANT == REFLECTORS_WRITE_OUT ? VECTORS : Q];
    index64 member = block * BLOCK + thread_index();
    const index64 j = split_off(&member, written->cols);
    const index64 i = VARIANT == REFLECTORS_ADD_IDENTITY ? j : split_off(&member, written->rows);
    if (member >= r->count) return;
    if (VARIANT == REFLECTORS_WRITE_OUT) {
        write_out(r, member, i, j);
        return;
    }
    scalar *entry = entry_of(r, Q, member, i, j);
    if (VARIANT == REFLECTORS_ADD_IDENTITY) *entry = add(*entry, constant(1));
    if (VARIANT == REFLECTORS_SPOIL && *info_of(r, member)) *entry = not_a_scalar();
}
