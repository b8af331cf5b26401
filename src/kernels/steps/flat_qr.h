/* OP_QR of a matrix with ROWS rows and many more columns, once its leading square is factored: the rest of R
 * is Q^H times the rest of A. A thread takes one column. With VARIANT set, it makes ROWS x COLS entries NaN
 * where any has failed. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/no_block_memory.h"
#include "kernels/split_off.h"
#include "math/scalar/scaling.h"
#include "math/warp/simt.h"

enum { A, Q, R };
enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 2 };

FN void turn_column(const record *r, index64 member, index64 j) {
    const strided a = required_member(r, A, member), q = required_member(r, Q, member);
    scalar column[ROWS];
    survey seen = survey_begin();
    EACH(k, ROWS) column[k] = *element(a, k, j), survey_add(&seen, column[k]);
    if (is_nan(seen.poison)) store_info(r, member, INFO_NOT_FINITE);
    if (!r->operand[R].data) return;
    const scaling s = unit_scaling(seen.largest);
    const strided turned = required_member(r, R, member);
    EACH(k, ROWS) column[k] = scale_down(s, column[k]);
    ROLLED for (int i = 0; i < ROWS; i++) {
        scalar sum = constant(0);
        EACH(k, ROWS) sum = add_product(sum, conjugate(*element(q, k, i)), column[k]);
        *element(turned, i, j) = scale_scalar_back(s, sum);
    }
}

FN void spoil_columns(strided a, index64 first) {
    ROLLED for (index64 j = first; a.data && j < LESSER(first + COLS, a.cols); j++) {
        EACH(i, ROWS) {
            *element(a, i, j) = not_a_scalar();
        }
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 cols = r->operand[A].cols;
    index64 member = block * BLOCK + thread_index();
    const index64 j = split_off(&member, VARIANT ? (cols + COLS - 1) / COLS : cols - ROWS);
    if (member >= r->count) return;
    if (!VARIANT) turn_column(r, member, ROWS + j);
    if (VARIANT && *info_of(r, member))
        spoil_columns(strided_member(r, Q, member), j * COLS),
            spoil_columns(strided_member(r, R, member), j * COLS);
}
