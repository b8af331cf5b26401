/* Householder QR of packed, scaled, column-major matrices in global memory, a block a matrix and a warp a
 * column: for matrices too tall for a team. It leaves R in A's upper triangle, and Q apart. ROWS warps make a
 * block. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/no_block_memory.h"
#include "math/scalar/reflector.h"
#include "math/warp/group_sum.h"

enum { A, Q, TAU, GAIN };
enum { BLOCK = ROWS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 1 };

/* y <- (I - tau v v^H) y, where v is 1 in row k and gain x below it. */
FN void reflect_in_memory(index64 rows, index64 k, const scalar *x, scalar tau, scalar gain, scalar *y) {
    scalar sum = constant(0), head = y[k];
    UNROLL_BY_4 for (index64 i = k + 1 + warp_lane(); i < rows; i += WARP) sum =
        add_product(sum, conjugate(x[i]), y[i]);
    scalar along = mul(tau, add_product(head, conjugate(gain), group_sum(sum, WARP))),
           pull = mul(along, gain);
    UNROLL_BY_4 for (index64 i = k + 1 + warp_lane(); i < rows; i += WARP) y[i] =
        sub_product(y[i], pull, x[i]);
    warp_sync();
    if (warp_lane() == 0) y[k] = sub(head, along);
    warp_sync();
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 rows = r->operand[A].rows, cols = r->operand[A].cols, steps = LESSER(rows, cols),
            warp = thread_index() / WARP;
    scalar *a = (scalar *)r->operand[A].data + member_offset(r, &r->operand[A], block);
    scalar *tau = (scalar *)r->operand[TAU].data + block * steps,
           *gain = (scalar *)r->operand[GAIN].data + block * steps;
    for (index64 k = 0; k < steps; k++) {
        scalar *x = a + k * rows;
        real tail = 0;
        UNROLL_BY_4 for (index64 i = k + 1 + warp_lane(); i < rows; i += WARP) tail += tail_term(x[i]);
        reflector h = make_reflector(x[k], re(group_sum(from_real(tail), WARP)));
        for (index64 j = k + 1 + warp; j < cols; j += ROWS)
            reflect_in_memory(rows, k, x, conjugate(h.tau), h.gain, a + j * rows);
        block_sync();
        if (thread_index() == 0) x[k] = from_real(h.beta), tau[k] = h.tau, gain[k] = h.gain;
    }
    block_sync();

    const stack *q = &r->operand[Q];
    for (index64 j = warp; q->data && j < q->cols; j += ROWS) {
        scalar *y = (scalar *)q->data + member_offset(r, q, block) + j * rows;
        for (index64 i = warp_lane(); i < rows; i += WARP) y[i] = constant(i == j ? 1 : 0);
        warp_sync();
        for (index64 k = LESSER(j, steps - 1); k >= 0; k--)
            reflect_in_memory(rows, k, a + k * rows, tau[k], gain[k], y);
    }
}
