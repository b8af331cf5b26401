/* For the kernels of blocked factorisations: a block factors a few columns of one packed matrix, from the
 * diagonal down. The panel is at most COLS wide. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/warp/simt.h"

enum { WARPS = SIDES, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };

FN index64 panel_start(const record *r) { return r->launch.panel.first; }
FN int panel_width(const record *r) { return r->launch.panel.width; }

/* A member of an operand, from the panel's corner on. */
FN strided from_corner(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    const index64 k = panel_start(r);
    strided a = {entry_of(r, operand, member, k, k), s->rows - k, s->cols - k, s->row_stride, s->col_stride};
    return a;
}

/* Step k of the panel failed, which counts unless the matrix has failed before. */
FN void report_step(const record *r, index64 member, int k) {
    int *info = info_of(r, member);
    if (*info == INFO_FINE) *info = (int)panel_start(r) + k + 1;
}
