/* A step of blocked substitution: solves for one column, in place, with one triangle of at most ORDER rows.
 */
#pragma once
#include "kernels/team/row_sides.h"
#include "kernels/team/row_tile.h"

typedef struct ALIGNED(16) block_memory {
    char team[FULL_TILE_BYTES(ORDER)];
} block_memory;

FN void run_block(const record *r, index64 member, block_memory *memory) {
    enum { A, X };
    const team t = own_team();
    char *work = memory->team;
    const tile triangle = take_full_tile(t, &work);
    const int plan = r->parameter.plan;
    const strided x = strided_member(r, X, member);
    load_tile(r, A, member, plan, triangle);
    team_sync(t);

    int zero = first_zero_on_diagonal(t, triangle, plan_reads(plan, 0, 0) ? (int)x.rows : 0);
    int *info = info_of(r, member), step = (int)r->launch.first_row + zero;
    if (zero && team_rank(t) == 0 && (*info == INFO_FINE || *info > step)) *info = step;
    substitute_all(x, x, plan, (const int *)0, true, false, triangle);
}
