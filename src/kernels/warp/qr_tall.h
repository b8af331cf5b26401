/* QR of a tall matrix of a few columns, a warp a matrix. A team would pad it to a square. */
#pragma once
#include "kernels/warp/tall.h"

enum { A, Q, R };
enum { RESIDENT_BLOCKS = 32 / (int)sizeof(scalar) };

typedef struct block_memory {
    qr_memory warp[BLOCK_ITEMS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    index64 member = block * BLOCK_ITEMS + thread_index() / WARP;
    if (member >= r->count) return;
    strided a = strided_member(r, A, member), q = strided_member(r, Q, member),
            out = strided_member(r, R, member);
    const int m = (int)a.rows, n = (int)a.cols;
    const tall_qr t = tall_qr_in(&memory->warp[thread_index() / WARP], m, n);
    bool failed = is_infinite(load_columns(a, t));
    if (warp_lane() == 0) store_info(r, member, failed ? INFO_NOT_FINITE : INFO_FINE);
    triangularize_columns(t);

    /* Neighbouring threads store along a row. */
    const int j = warp_lane() % COLS, top = warp_lane() / COLS;
    for (int i = top; out.data && j < n && i < out.rows; i += WARP / COLS)
        *element(out, i, j) = failed  ? not_a_scalar()
                              : i > j ? constant(0)
                                      : scale_scalar_back(unit_scaling(t.largest[j]), triangle_row(t, i)[j]);
    if (!q.data) return;
    store_later_columns(q, t, false, failed);
    form_columns(t);
    for (int i = top; j < n && i < m; i += WARP / COLS)
        *element(q, i, j) = failed ? not_a_scalar() : tall_column(t, j)[i];
}
