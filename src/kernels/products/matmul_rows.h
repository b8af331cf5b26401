/* Matrices times vectors: COLS neighbouring threads share a row. The items are results. */
#pragma once
#include "kernels/products/product.h"
#include "kernels/variants.h"
#include "math/warp/group_sum.h"

enum { BLOCK = 256, BLOCK_ITEMS = BLOCK / COLS, RESIDENT_BLOCKS = 1, IN_FLIGHT = 4 };

typedef struct block_memory {
    scalar sums[BLOCK / WARP];
} block_memory;

FN scalar sum_of_row(scalar own, block_memory *memory) {
    own = group_sum(own, LESSER(COLS, WARP));
    if (COLS <= WARP) return own;
    if (warp_lane() == 0) memory->sums[thread_index() / WARP] = own;
    block_sync();
    return group_sum(
        memory->sums[thread_index() / COLS * (COLS / WARP) + warp_lane() % GREATER(COLS / WARP, 1)],
        COLS / WARP);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const index64 item = block * BLOCK_ITEMS + thread_index() / COLS, last = r->count * c->rows - 1;
    index64 member = LESSER(item, last) / c->rows, i = LESSER(item, last) - member * c->rows, offsets[3];
    member_offsets(r, member, 3, offsets);
    const bool in_parts = VARIANT & ROWS_IN_PARTS;
    const scalar *row = (const scalar *)a->data + offsets[LEFT] + (in_parts ? 0 : i * a->row_stride);
    const scalar *vector = (const scalar *)b->data + offsets[RIGHT];
    const index64 start = in_parts ? i * PART_OF_ROW : 0,
                  end = in_parts ? LESSER(start + PART_OF_ROW, a->cols) : a->cols;

    scalar sum[IN_FLIGHT];
    EACH(t, IN_FLIGHT) sum[t] = constant(0);
    for (index64 first = start + thread_index() % COLS; first < end; first += IN_FLIGHT * COLS)
        EACH(t, IN_FLIGHT) {
            const index64 k = first + t * COLS;
            const scalar x = k < end ? row[k * a->col_stride] : constant(0),
                         y = k < end && !(VARIANT & ROWS_BY_ONES) ? vector[k * b->row_stride] : constant(0);
            sum[t] = VARIANT & ROWS_BY_ONES
                         ? add(sum[t], x)
                         : add_product(sum[t], VARIANT & ROWS_CONJUGATE ? conjugate(x) : x, y);
        }
    scalar total = sum_of_row(add(add(sum[0], sum[1]), add(sum[2], sum[3])), memory);
    if (item <= last && thread_index() % COLS == 0)
        store_product(weights_of(r), total, (scalar *)c->data + offsets[PRODUCT] + i * c->row_stride);
}
