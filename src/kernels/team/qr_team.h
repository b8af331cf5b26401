/* OP_QR, a team a matrix, which passes straight through its registers. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/team/qr.h"

enum { ORDER = ROWS, LINES = 2, PARTS = LESSER(GREATER(ORDER * (int)sizeof(scalar) / 128, 1), 8) };

#include "kernels/team/team_block.h"

enum { A, Q, R };
enum { OWN = ORDER / PARTS, SPARE_REGISTERS = 32 };
enum {
    RESIDENT_BLOCKS =
        GREATER(1, 65536 / BLOCK / ((LINES + 1) * OWN * (int)sizeof(scalar) / 4 + SPARE_REGISTERS))
};

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(QR_WORK_BYTES(ORDER, PARTS))];
} block_memory;

FN void load_columns(team t, strided in, share a) {
    EACH(l, LINES) {
        const scalar *column = element(in, position(t, 0), column_of(t, l));
        const int count = column_of(t, l) < in.cols ? (int)in.rows - position(t, 0) : 0;
        EACH(e, OWN)
            a[l][e] = run_offset(t, e) < count ? column[run_offset(t, e) * in.row_stride] : constant(0);
    }
}

FN void store_columns(team t, strided out, share a, bool failed) {
    EACH(l, LINES) {
        scalar *column = element(out, position(t, 0), column_of(t, l));
        const int count = column_of(t, l) < out.cols ? (int)out.rows - position(t, 0) : 0;
        EACH(e, OWN)
            if (run_offset(t, e) < count)
                column[run_offset(t, e) * out.row_stride] = failed ? not_a_scalar() : a[l][e];
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const qr_memory m = take_qr_memory(t, &work);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int steps = (int)LESSER(r->operand[A].rows, r->operand[A].cols);

    share a;
    real largest[LINES];
    load_columns(t, strided_member(r, A, member), a);
    const int info = scale_share(t, a, largest, &m);
    if (!is_spare && team_rank(t) == 0) store_info(r, member, info);
    reflect_to_triangle(t, a, steps, &m);
    if (WANTED >> R & 1 && !is_spare) {
        form_r(t, a, steps, largest, &m);
        store_columns(t, strided_member(r, R, member), a, info != 0);
    }
    if (!(WANTED >> Q & 1)) return;
    form_q(t, a, steps, &m);
    if (!is_spare) store_columns(t, strided_member(r, Q, member), a, info != 0);
}
