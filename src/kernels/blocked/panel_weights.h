/* The product of a panel of reflectors, the columns of Y, is I - Y W with W = T Y^H. The inverse of T is the
 * strict upper triangle of Y^H Y with 1 / tau on the diagonal, so W follows from Y^H by back substitution, in
 * place. The items are the columns of W. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "math/warp/simt.h"

enum { BLOCK = 128, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    char unused;
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *conjugates = &r->operand[PANEL_CONJUGATES], *notes = &r->operand[PANEL_NOTES];
    index64 item = block * BLOCK + thread_index(), length = conjugates->rows, panel = item / length;
    index64 panels = (r->launch.reflectors + PANEL - 1) / PANEL, first = panel % panels * PANEL,
            position = item % length;
    if (panel >= r->count * panels || position < first || is_passed_over(r, panel / panels)) return;

    const scalar *gram = (const scalar *)r->operand[PANEL_GRAM].data + panel * PANEL * PANEL;
    const scalar *tau = (const scalar *)notes->data + panel / panels * notes->batch_stride[0] +
                        NOTE_TAU * notes->col_stride + first;
    scalar *column = (scalar *)conjugates->data + panel * PANEL * length + position, w[PANEL];
    int width = (int)LESSER(r->launch.reflectors - first, PANEL);
    UNROLL_BY_4 for (int i = 0; i < width; i++) w[i] = column[i * length];
    ROLLED for (int i = width - 1; i >= 0; i--) {
        scalar rest = w[i];
        UNROLL_BY_4 for (int j = i + 1; j < width; j++) rest =
            sub_product(rest, conjugate(gram[i * PANEL + j]), w[j]);
        column[i * length] = w[i] = mul(tau[i], rest);
    }
}
