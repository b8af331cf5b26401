/* For the kernels of blocked factorisations: a block factors a few columns of one packed matrix, from the
 * diagonal down. The panel starts at column `whole` and is parameter 0 wide, COLS at most. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/simt.h"

enum { WARPS = SIDES, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };

FN int panel_width(const record *r) { return (int)r->parameter[0]; }

/* A member of an operand, from the panel's corner on. */
FN strided from_corner(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    strided a = {entry_of(r, operand, member, r->whole, r->whole), s->rows - r->whole, s->cols - r->whole,
                 s->row_stride, s->col_stride};
    return a;
}

/* Step k of the panel failed, which counts unless the matrix has failed before. */
FN void report_step(const record *r, index64 member, int k) {
    int *info = info_of(r, member);
    if (*info == INFO_FINE) *info = (int)r->whole + k + 1;
}
