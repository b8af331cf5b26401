/* OP_CHOLESKY, a team a matrix. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/team/row_tile.h"
#include "math/team/cholesky.h"

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(FULL_TILE_BYTES(ORDER) + CHOLESKY_WORK_BYTES(PARTS))];
} block_memory;

enum { A, L };

FN bool is_finite_triangle(team t, strided a, unsigned *slots) {
    real poison = 0;
    TEAM_CELLS(i, j, t, (int)a.rows, (int)a.cols)
        if (j <= i) poison = poisoned(poison, j < i ? *element(a, i, j) : from_real(re(*element(a, i, j))));
    return !team_vote(t, is_nan(poison), slots);
}

/* An entry that is not finite makes some step fail, so only then is it looked for. */
FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const tile a = take_full_tile(t, &work);
    unsigned *slots = TAKE(&work, unsigned, PARTS);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);

    if (RUN > 1 && has_whole_runs(r, &r->operand[A]))
        load_runs(&r->operand[A], member_offset(r, &r->operand[A], member), true, a);
    else
        load_tile(r, A, member, PLAN_LOWER | PLAN_REAL_DIAGONAL, a);
    team_sync(t);
    int info = factor_definite_tile(t, (int)r->operand[A].rows, a, slots);
    if (warp_ballot(info) && !is_finite_triangle(t, strided_member(r, A, member), slots))
        info = INFO_NOT_FINITE;
    if (is_spare) return;
    store_tile(r, L, member, info != 0, a);
    if (team_rank(t) == 0) store_info(r, member, info);
}
