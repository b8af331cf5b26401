/* Matrices times vectors: COLS neighbouring threads share a row, and load ROWS terms each at a time. The
 * items are results. Or several blocks take a row's stretches in turn, and the items are their parts. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/products/product.h"
#include "kernels/split_off.h"
#include "kernels/tally.h"
#include "kernels/variants.h"
#include "math/warp/group_sum.h"

#define USED_OPERANDS 3

enum { BLOCK = 256, BLOCK_ITEMS = BLOCK / COLS, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 3 : 4 };
enum { SUMS = 4, IN_FLIGHT = ROWS, STRETCH = IN_FLIGHT * COLS };

typedef struct block_memory {
    scalar sums[BLOCK / WARP];
    bool is_last;
} block_memory;

/* Gives whether this block has the whole row's total. */
FN bool join_parts(const record *r, index64 result, index64 block, scalar *total, block_memory *memory) {
    const int parts = (int)r->launch.parts;
    tally *t = (tally *)r->scratch;
    scalar *shares = (scalar *)t->shares, own = constant(0);
    if (thread_index() == 0) shares[block] = *total;
    if (!comes_last(&t->counters[result], parts, &memory->is_last)) return false;
    for (int k = thread_index(); k < parts; k += BLOCK) own = add(own, shares[result * parts + k]);
    *total = wide_group_sum(own, COLS, memory->sums);
    return true;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const int parts = VARIANT & ROWS_IN_PARTS ? (int)r->launch.parts : 1;
    const index64 result = VARIANT & ROWS_IN_PARTS ? (int)block / parts
                                                   : block * BLOCK_ITEMS + thread_index() / COLS,
                  last = r->count * c->rows - 1;
    index64 member = LESSER(result, last), offsets[3];
    const index64 i = split_off(&member, c->rows),
                  first = (int)block % parts * STRETCH + thread_index() % COLS;
    member_offsets(r, member, 3, offsets);
    const scalar *row = (const scalar *)a->data + offsets[LEFT] + i * a->row_stride + first * a->col_stride;
    const scalar *vector = (const scalar *)b->data + offsets[RIGHT] + first * b->row_stride;
    if (VARIANT & ROWS_PAIRED) vector += i * b->col_stride;

    scalar sum[SUMS], x[IN_FLIGHT], y[IN_FLIGHT];
    EACH(t, SUMS) sum[t] = constant(0);
    ROLLED for (index64 rest = a->cols - first; rest > 0; rest -= parts * STRETCH) {
        const int here = (int)LESSER(rest, STRETCH);
        EACH(t, IN_FLIGHT) {
            x[t] = t * COLS < here ? *row : constant(0), y[t] = t * COLS < here ? *vector : constant(0);
            row += COLS * a->col_stride, vector += COLS * b->row_stride;
        }
        EACH(t, IN_FLIGHT)
            sum[t % SUMS] =
                add_product(sum[t % SUMS], VARIANT & ROWS_CONJUGATE ? conjugate(x[t]) : x[t], y[t]);
        row += (parts - 1) * STRETCH * a->col_stride, vector += (parts - 1) * STRETCH * b->row_stride;
    }
    scalar total = wide_group_sum(add(add(sum[0], sum[1]), add(sum[2], sum[3])), COLS, memory->sums);
    if (VARIANT & ROWS_IN_PARTS && !join_parts(r, result, block, &total, memory)) return;
    if (result <= last && thread_index() % COLS == 0)
        store_product(weights_of(r), total, (scalar *)c->data + offsets[PRODUCT] + i * c->row_stride);
}
