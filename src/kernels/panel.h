/* For the kernels of blocked factorisations: a block factors a few columns of one packed matrix, from the
 * diagonal down. The panel starts at column `whole` and is parameter 0 wide, COLS at most. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/simt.h"

enum { BLOCK = SIDES, BLOCK_ITEMS = 1, WARPS = BLOCK / WARP };

FN int panel_width(const record *r) { return (int)r->parameter[0]; }

/* A member of an operand, from the panel's corner on. */
FN strided from_corner(const record *r, int operand, index64 member) {
    strided a = strided_member(r, operand, member);
    a.data = element(a, r->whole, r->whole), a.rows -= r->whole, a.cols -= r->whole;
    return a;
}

/* Step k of the panel failed, which counts unless the matrix has failed before. */
FN void report_step(const record *r, index64 member, int k) {
    int *info = info_of(r, member);
    if (*info == INFO_FINE) *info = (int)r->whole + k + 1;
}
