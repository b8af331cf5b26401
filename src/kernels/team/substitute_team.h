/* OP_SUBSTITUTE, a team a matrix. */
#pragma once
#include "kernels/team/row_sides.h"
#include "kernels/team/row_tile.h"
#include "kernels/team/team_mend.h"

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(FULL_TILE_BYTES(ORDER) + ROOM(int, ORDER) + ROOM(unsigned, PARTS))];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, B, PIVOTS, X };
    const team t = own_team();
    char *work = memory->team[team_number()];
    const tile a = take_full_tile(t, &work);
    int *pivots = TAKE(&work, int, ORDER);
    unsigned *slots = TAKE(&work, unsigned, PARTS);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const stack *swaps = &r->operand[PIVOTS];
    const int n = (int)r->operand[A].rows, plan = r->parameter.plan;

    real poison = load_tile(r, A, member, plan, a);
    for (int i = team_rank(t); swaps->data && i < n; i += TEAM) {
        int pivot = ((const int *)swaps->data)[member_offset(r, swaps, member) + i * swaps->row_stride];
        if (pivot < 0 || pivot >= n) pivot = i, poison = not_a_number();
        pivots[i] = pivot;
    }
    bool bad = team_greatest(t, is_nan(poison), slots);
    int singular = first_zero_on_diagonal(t, a, plan_reads(plan, 0, 0) ? n : 0),
        info = bad ? INFO_NOT_FINITE : singular;
    if (plan & PLAN_MIRROR) {
        for (int j = team_rank(t); j < n; j += TEAM)
            for (int i = 0; i < j; i++) *cell(a, i, j) = conjugate(*cell(a, j, i));
        team_sync(t);
    }
    poison = substitute_all(strided_member(r, B, member), strided_member(r, X, member), plan,
                            swaps->data ? pivots : (const int *)0, !is_spare, info != 0, a);
    const linear_system s = system_in(r, member);
    const bool is_suspect = team_vote(t, is_nan(poison) || s.owed != 1, slots) && !info && !is_spare;
    if (warp_ballot(is_suspect)) info += team_mend(&s, is_suspect, slots);
    if (!is_spare && team_rank(t) == 0) store_info(r, member, bad ? status_of_lost(s.triangles) : info);
}
