/* OP_SUBSTITUTE, a team a matrix. */
#pragma once

enum { THREAD_BYTES = 256, SPARE_REGISTERS = 40, UNROLLED_BYTES = 128 };

#include "kernels/team_substitute.h"

typedef struct ALIGNED(16) team_memory {
    tile triangles;
    substitution_memory substitution;
    int pivots[ORDER];
    warp_slots slots[2];
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, B, PIVOTS, X };
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const stack *swaps = &r->operand[PIVOTS];
    int n = (int)r->operand[A].rows, plan = (int)r->whole, i = own_line();

    real poison = poison_in(r, B, member) + load_tile(r, A, member, plan, &m->triangles);
    if (swaps->data && i < n && own_part() == 0) {
        int pivot = ((const int *)swaps->data)[member_offset(r, swaps, member) + i * swaps->row_stride];
        if (pivot < 0 || pivot >= n) pivot = i, poison = not_a_number();
        m->pivots[i] = pivot;
    }
    bool bad = team_is_poisoned(poison, &m->slots[0]);
    bool singular = i < n && plan_reads(plan, i, i) && rough_size(m->triangles.at[i][i]) == 0;
    int from_end = (int)team_max(singular ? (real)(n - i) : 0, &m->slots[1]);
    int info = bad ? INFO_NOT_FINITE : from_end ? n - from_end + 1 : INFO_FINE;
    if (!is_spare && team_rank() == 0) store_info(r, member, info);
    substitute_all(r, member, B, X, plan, swaps->data ? swapped_in(n, m->pivots) : i, !is_spare, info != 0,
                   &m->triangles, &m->substitution);
}
