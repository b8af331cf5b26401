/* OP_SUBSTITUTE, a team a matrix. */
#pragma once
#include "kernels/team_substitute.h"

typedef struct ALIGNED(16) team_memory {
    tile triangles;
    int pivots[ORDER];
    unsigned slots[TEAM_WARPS];
} team_memory;

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(team_memory)];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, B, PIVOTS, X };
    team_memory *m = (team_memory *)memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const stack *swaps = &r->operand[PIVOTS];
    const int n = (int)r->operand[A].rows, plan = (int)r->whole;
    const strided b = strided_member(r, B, member);

    real poison = poison_in(b) + load_tile(r, A, member, plan, &m->triangles);
    for (int i = team_rank(); swaps->data && i < n; i += TEAM) {
        int pivot = ((const int *)swaps->data)[member_offset(r, swaps, member) + i * swaps->row_stride];
        if (pivot < 0 || pivot >= n) pivot = i, poison = not_a_number();
        m->pivots[i] = pivot;
    }
    bool bad = team_greatest(is_nan(poison), m->slots);
    int singular = first_zero_on_diagonal(&m->triangles, plan_reads(plan, 0, 0) ? n : 0),
        info = bad ? INFO_NOT_FINITE : singular;
    if (!is_spare && team_rank() == 0) store_info(r, member, info);
    if (plan & PLAN_MIRROR) {
        for (int j = team_rank(); j < n; j += TEAM)
            for (int i = 0; i < j; i++) m->triangles.at[i][j] = conjugate(m->triangles.at[j][i]);
        team_sync();
    }
    substitute_all(b, strided_member(r, X, member), plan, swaps->data ? m->pivots : (const int *)0, !is_spare,
                   info != 0, &m->triangles);
}
