/* OP_CHOLESKY, a team a matrix. */
#pragma once
#include "kernels/team/row_tile.h"
#include "math/team/cholesky.h"

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(FULL_TILE_BYTES(ORDER) + CHOLESKY_WORK_BYTES(PARTS))];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, L };
    const team t = own_team();
    char *work = memory->team[team_number()];
    const tile a = take_full_tile(t, &work);
    unsigned *slots = TAKE(&work, unsigned, PARTS);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);

    bool bad = team_greatest(t, is_nan(load_tile(r, A, member, PLAN_LOWER | PLAN_REAL_DIAGONAL, a)), slots);
    int indefinite = factor_definite_tile(t, (int)r->operand[A].rows, a, slots),
        info = bad ? INFO_NOT_FINITE : indefinite;
    if (is_spare) return;
    store_tile(r, L, member, info != 0, a);
    if (team_rank(t) == 0) store_info(r, member, info);
}
