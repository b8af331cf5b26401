/* What the kernels for tall matrices share: a warp a matrix, whose extents are at most ROWS and COLS. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/warp/qr.h"

enum { BLOCK = 64, BLOCK_ITEMS = BLOCK / WARP, PITCH = ROWS + 1 };

typedef struct qr_memory {
    scalar q[COLS][PITCH], r[COLS][COLS], gram[COLS][COLS], tau[COLS];
    real largest[COLS];
} qr_memory;

FN tall_qr tall_qr_in(qr_memory *m, int rows, int cols) {
    tall_qr t = {rows,   cols,      PITCH, COLS, (scalar *)m->q, (scalar *)m->r, (scalar *)m->gram,
                 m->tau, m->largest};
    return t;
}

/* Returns what scale_columns() does. */
FN real load_columns(strided a, tall_qr t) {
    ROLLED AMONG(WARP, i, 0, t.rows) {
        scalar row[COLS];
        EACH(j, COLS) row[j] = *element(a, i, LESSER(j, t.cols - 1));
        EACH(j, COLS) tall_column(t, j)[i] = row[j];
    }
    return scale_columns(t);
}

/* Stores the columns of Q past A's, from the reflectors, a column a thread. */
FN void store_later_columns(strided q, tall_qr t, bool fixes_phase, bool failed) {
    if (!q.data || q.cols == t.cols) return;
    prepare_later_columns(t);
    ROLLED AMONG(WARP, j, t.cols, t.rows) {
        scalar w[COLS], factor = failed ? not_a_scalar() : constant(1);
        find_later_column(t, j, w);
        const int leader = fixes_phase ? later_leader(t, w, j) : j;
        if (fixes_phase) factor = mul(factor, phase_fix(later_entry(t, w, leader, j)));
        UNROLL_BY_4 for (int i = 0; i < t.rows; i++) * element(q, i, j) =
            with_phase(later_entry(t, w, i, j), factor, fixes_phase && i == leader);
    }
    warp_sync();
}
