/* QR of a tall matrix of a few columns, a warp a matrix. A team would pad it to a square. */
#pragma once
#include "kernels/crew_qr.h"

enum { A, Q, R };
enum { RESIDENT_BLOCKS = 32 / (int)sizeof(scalar) };

typedef struct block_memory {
    crew_qr crew[BLOCK_ITEMS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    crew_qr *t = &memory->crew[thread_index() / CREW];
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    strided a = strided_member(r, A, member), q = strided_member(r, Q, member),
            out = strided_member(r, R, member);
    const int m = (int)a.rows, n = (int)a.cols;
    bool failed = is_infinite(load_columns(a, n, t));
    if (crew_rank() == 0) store_info(r, member, failed ? INFO_NOT_FINITE : INFO_FINE);
    triangularize_columns(m, n, t);

    /* Neighbouring threads store along a row. */
    const int j = crew_rank() % COLS, top = crew_rank() / COLS;
    for (int i = top; out.data && j < n && i < out.rows; i += CREW / COLS)
        *element(out, i, j) = failed  ? not_a_scalar()
                              : i > j ? constant(0)
                                      : scale_scalar_back(unit_scaling(t->largest[j]), t->r[i][j]);
    if (!q.data) return;
    store_later_columns(q, n, t, false, failed);
    form_columns(m, n, t);
    for (int i = top; j < n && i < m; i += CREW / COLS)
        *element(q, i, j) = failed ? not_a_scalar() : t->q[j][i];
}
