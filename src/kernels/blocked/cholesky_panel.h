/* A panel of Cholesky on a column-major matrix, from which the columns before it have been taken. One warp
 * factors the top square; then each thread divides rows by it. Complex panels are mirrored above the
 * diagonal, so that the products need no conjugate. */
#pragma once
#include "kernels/blocked/panel.h"

enum { RESIDENT_BLOCKS = 512 / BLOCK };

typedef struct ALIGNED(16) block_memory {
    scalar top[COLS][COLS + 16 / sizeof(scalar)];
    real over[COLS];
} block_memory;

FN void factor_top(const record *r, index64 member, strided a, int width, block_memory *m) {
    const int i = warp_lane();
    scalar *row = m->top[i % COLS], held[COLS];
    real own_pivot = 1;
    EACH(k, COLS) held[k] = k <= i && i < width ? a.data[i + k * a.col_stride] : constant(0);
    EACH(k, COLS)
        if (i < COLS) row[k] = held[k];
    ROLLED for (int k = 0; k < width; k++) {
        warp_sync();
        scalar z = i < width ? row[k] : constant(0);
        UNROLL_BY_4 for (int j = 0; j < (i < width ? k : 0); j++) z =
            sub_product(z, row[j], conjugate(m->top[k][j]));
        real pivot = shuffle(re(z), k), over = any_inverse_root(pivot);
        if (i == k) own_pivot = pivot, m->over[k] = over;
        if (i > k && i < width) a.data[i + k * a.col_stride] = row[k] = scaled(z, over);
    }
    if (i < width) *element(a, i, i) = from_real(root(own_pivot));
    unsigned failed = warp_ballot(!(own_pivot > 0));
    if (i == 0 && failed) report_step(r, member, lowest_bit(failed));
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided a = from_corner(r, 0, block);
    if (thread_index() < WARP) factor_top(r, block, a, panel_width(r), m);
    block_sync();
    /* Only a panel of full width has rows below it. */
    ROLLED for (index64 i = COLS + thread_index(); i - warp_lane() < a.rows; i += BLOCK) {
        warp_sync(); /* or the compiler lifts the whole square out of the loop, into more registers than there
                        are */
        if (i >= a.rows) continue;
        scalar row[COLS];
        EACH(k, COLS) row[k] = a.data[i + k * a.col_stride];
        EACH(k, COLS) {
            EACH(j, k) row[k] = sub_product(row[k], row[j], conjugate(m->top[k][j]));
            a.data[i + k * a.col_stride] = row[k] = scaled(row[k], m->over[k]);
            if (IS_COMPLEX) a.data[k + i * a.col_stride] = conjugate(row[k]);
        }
    }
}
