/* Matrices that lie down their columns, times vectors. Neighbouring threads have COLS neighbouring results,
 * and layers of such threads take the columns in turn, ROWS at a time. Or several blocks do, and the last
 * joins their parts. The items are blocks. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/products/product.h"
#include "kernels/split_off.h"
#include "kernels/tally.h"
#include "kernels/variants.h"

#define USED_OPERANDS 3

enum { BLOCK = 256, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 4, LAYERS = BLOCK / COLS, IN_FLIGHT = ROWS, SUMS = 4 };

typedef struct block_memory {
    scalar sums[LAYERS][COLS];
    bool is_last;
} block_memory;

FN int own_layer(void) { return thread_index() / COLS; }
FN int own_result(void) { return thread_index() % COLS; }

/* Only the first layer gets it. */
FN scalar sum_of_layers(scalar own, block_memory *m) {
    m->sums[own_layer()][own_result()] = own;
    block_sync();
    if (own_layer() == 0)
        SPAN(layer, 1, LAYERS) own = add(own, m->sums[layer][own_result()]);
    return own;
}

/* Of every `step`th of so many terms. */
FN scalar sum_of_terms(const record *r, const scalar *row, const scalar *vector, index64 terms, int step) {
    const index64 row_step = step * r->operand[LEFT].col_stride,
                  vector_step = step * r->operand[RIGHT].row_stride;
    scalar sum[SUMS], x[IN_FLIGHT], y[IN_FLIGHT];
    EACH(t, SUMS) sum[t] = constant(0);
    ROLLED for (; terms > 0; terms -= IN_FLIGHT * step) {
        const int here = (int)LESSER(terms, IN_FLIGHT * step);
        EACH(t, IN_FLIGHT) {
            x[t] = t * step < here ? *row : constant(0), y[t] = t * step < here ? *vector : constant(0);
            row += row_step, vector += vector_step;
        }
        EACH(t, IN_FLIGHT)
            sum[t % SUMS] =
                add_product(sum[t % SUMS], VARIANT & ROWS_CONJUGATE ? conjugate(x[t]) : x[t], y[t]);
    }
    return add(add(sum[0], sum[1]), add(sum[2], sum[3]));
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const int parts = (int)r->launch.parts;
    index64 member = block, offsets[3];
    const int part = (int)split_off(&member, parts);
    const index64 bundle = member, i = split_off(&member, (c->rows - 1) / COLS + 1) * COLS + own_result();
    member_offsets(r, member, 3, offsets);
    const int first = part * LAYERS + own_layer();
    const scalar *row = (const scalar *)a->data + offsets[LEFT] + i * a->row_stride + first * a->col_stride;
    const scalar *vector = (const scalar *)b->data + offsets[RIGHT] + first * b->row_stride;
    if (VARIANT & ROWS_PAIRED) vector += i * b->col_stride;
    scalar total =
        sum_of_layers(sum_of_terms(r, row, vector, i < c->rows ? a->cols - first : 0, parts * LAYERS), m);
    if (parts > 1) {
        tally *t = (tally *)r->scratch;
        scalar *shares = (scalar *)t->shares + bundle * parts * COLS + own_result();
        if (own_layer() == 0) shares[part * COLS] = total;
        if (!comes_last(&t->counters[bundle], parts, &m->is_last)) return;
        total = constant(0);
        UNROLL_BY(8) for (int k = own_layer(); k < parts; k += LAYERS) total = add(total, shares[k * COLS]);
        total = sum_of_layers(total, m);
    }
    if (own_layer() == 0 && i < c->rows)
        store_product(weights_of(r), total, (scalar *)c->data + offsets[PRODUCT] + i * c->row_stride);
}
