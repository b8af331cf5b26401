/* A few small matrices times very many columns. A member is one thread's work: it keeps one row of COLS
 * entries in registers and applies it to ROWS columns, an equal distance apart. The host orders the members
 * as the result lies in memory, so that every step of a warp writes one run. */
#pragma once
#include "kernels/no_block_memory.h"
#include "kernels/products/product.h"
#include "math/warp/simt.h"

enum { COLUMN = 3 }; /* an operand whose offsets are not addresses but the numbers of columns */
enum {
    BLOCK = 256,
    BLOCK_ITEMS = BLOCK,
    RESIDENT_BLOCKS = 1,
    IN_FLIGHT = COLS * sizeof(scalar) <= 32 ? 8 : 4
};

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    index64 member = block * BLOCK + thread_index(), offsets[4], apart = r->operand[COLUMN].col_stride;
    if (member >= r->count) return;
    member_offsets(r, member, 4, offsets);
    index64 beyond = c->cols - offsets[COLUMN];
    int steps = beyond >= ROWS * apart ? ROWS : (int)((beyond + apart - 1) / apart);

    scalar row[COLS], sum[IN_FLIGHT];
    EACH(k, COLS) row[k] = ((const scalar *)a->data)[offsets[LEFT] + k * a->col_stride];
    const scalar *from = (const scalar *)b->data + offsets[RIGHT];
    scalar *to = (scalar *)c->data + offsets[PRODUCT];
    weights w = weights_of(r);
    ROLLED for (; steps > 0; steps -= IN_FLIGHT) {
        EACH(t, IN_FLIGHT) {
            sum[t] = mul(row[0], from[0]);
            SPAN(k, 1, COLS) sum[t] = add_product(sum[t], row[k], from[k * b->row_stride]);
            if (t + 1 < steps) from += b->col_stride;
        }
        EACH(t, IN_FLIGHT)
            if (t < steps) store_product(w, sum[t], to), to += c->col_stride;
    }
}
