/* OP_INVERSE, a team a matrix. */
#pragma once
#include "kernels/team/row_tile.h"
#include "kernels/team/team_mend.h"
#include "math/team/inverse.h"

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(FULL_TILE_BYTES(ORDER) + LU_WORK_BYTES(ORDER, PARTS))];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, X };
    const team t = own_team();
    char *work = memory->team[team_number()];
    const tile a = take_full_tile(t, &work);
    const lu_memory m = take_lu_memory(t, a, &work);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int n = (int)r->operand[A].rows;

    bool bad = team_greatest(t, is_nan(load_tile(r, A, member, PLAN_LU, a)), m.slots);
    real poison = 0;
    int singular = invert_tile(t, n, &m, &poison), info = bad ? INFO_NOT_FINITE : singular;
    const bool is_suspect = team_greatest(t, is_nan(poison), m.slots) && !info && !is_spare;
    if (!is_spare) store_tile(r, X, member, info != 0, a);
    if (warp_ballot(is_suspect))
        info += team_refactor_and_mend(r, member, factors_in_tile(n, a, m.pivots), is_suspect, m.slots);
    if (!is_spare && team_rank(t) == 0) store_info(r, member, info);
}
