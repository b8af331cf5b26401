/* Products with no shared tiles. COLS neighbouring threads share the sums of a patch of ROWS x SIDES results,
 * so that each load serves several terms, and load VARIANT terms each at a time. The items are patches. */
#pragma once
#include "kernels/products/product.h"
#include "kernels/split_off.h"
#include "kernels/variants.h"
#include "math/warp/group_sum.h"

#define USED_OPERANDS 3

enum { BLOCK = PATCHES_BLOCK, BLOCK_ITEMS = BLOCK / COLS, RESIDENT_BLOCKS = 1, IN_FLIGHT = VARIANT };

typedef struct block_memory {
    scalar sums[ROWS * SIDES][BLOCK / WARP];
} block_memory;

/* A thread's entries of a few lines of a factor. Lines past the last repeat it. */
typedef struct factor_lines {
    const scalar *next;
    index64 along, across;
    int count;
} factor_lines;

FN void load_terms(factor_lines *lines, int count, bool has_more, scalar *terms) {
    EACH(i, count)
        terms[i] = has_more ? lines->next[LESSER(i, lines->count - 1) * lines->across] : constant(0);
    lines->next += COLS * lines->along;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const int rank = thread_index() % COLS, down = ((int)c->rows + ROWS - 1) / ROWS,
              across = ((int)c->cols + SIDES - 1) / SIDES;
    const index64 patch = block * BLOCK_ITEMS + thread_index() / COLS, last = r->count * down * across - 1;
    index64 member = LESSER(patch, last), offsets[3];
    const index64 left = SIDES * split_off(&member, across), top = ROWS * split_off(&member, down);
    member_offsets(r, member, 3, offsets);
    factor_lines rows = {(const scalar *)a->data + offsets[LEFT] + top * a->row_stride + rank * a->col_stride,
                         a->col_stride, a->row_stride, (int)(c->rows - top)};
    factor_lines cols = {(const scalar *)b->data + offsets[RIGHT] + left * b->col_stride +
                             rank * b->row_stride,
                         b->row_stride, b->col_stride, (int)(c->cols - left)};

    scalar sum[ROWS * SIDES], x[IN_FLIGHT][ROWS], y[IN_FLIGHT][SIDES];
    EACH(k, ROWS * SIDES) sum[k] = constant(0);
    ROLLED for (int rest = (int)a->cols - rank; rest > 0; rest -= IN_FLIGHT * COLS) {
        EACH(t, IN_FLIGHT)
            load_terms(&rows, ROWS, t * COLS < rest, x[t]), load_terms(&cols, SIDES, t * COLS < rest, y[t]);
        EACH(t, IN_FLIGHT)
            EACH(k, ROWS * SIDES) sum[k] = add_product(sum[k], x[t][k / SIDES], y[t][k % SIDES]);
    }

    scalar *corner = (scalar *)c->data + offsets[PRODUCT] + top * c->row_stride + left * c->col_stride;
    EACH(k, ROWS * SIDES) {
        const scalar total = wide_group_sum(sum[k], COLS, memory->sums[k]);
        const int i = k / SIDES, j = k % SIDES;
        if (patch <= last && rank == k % COLS && i < rows.count && j < cols.count)
            store_product(weights_of(r), total, corner + i * c->row_stride + j * c->col_stride);
    }
}
