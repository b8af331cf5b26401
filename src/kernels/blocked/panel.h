/* For the kernels of blocked factorisations: a block factors a few columns of one packed matrix, from the
 * diagonal down. The panel is at most COLS wide, and each thread holds DEPTH of its rows in registers. At
 * each step the finished column leaves the first place and the rest move up, so that no register is picked by
 * a variable. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/warp/simt.h"

enum { DEPTH = ROWS, WARPS = SIDES, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };

/* A thread has twice the registers that its rows take. */
enum { RESIDENT_BLOCKS = (128 << 10) / (BLOCK * DEPTH * COLS * sizeof(scalar)) };

FN index64 panel_start(const record *r) { return r->launch.panel.first; }
FN int panel_width(const record *r) { return r->launch.panel.width; }
FN int row_of(int c) { return c * BLOCK + thread_index(); }

/* A member of an operand, from the panel's corner on. */
FN strided from_corner(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    const index64 k = panel_start(r);
    strided a = {entry_of(r, operand, member, k, k), s->rows - k, s->cols - k, s->row_stride, s->col_stride};
    return a;
}
