/* OP_LDL of a few large matrices, by several blocks each, which all run at once. The first is the crew that
 * takes several steps, and then all share their update. */
#pragma once
#include "kernels/crew/crew_operations.h"
#include "kernels/crew/pending_steps.h"
#include "kernels/member_matrix.h"

/* It works in a copy by columns, since that is how a step runs. */
enum { GIVEN, FACTORS, PIVOTS, BOARD, BY_COLUMNS };
enum { BLOCK = 1024, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    real slots[WARP];
} block_memory;

/* Zeros at first. */
typedef struct board {
    int arrivals, pending; /* columns of L */
    int is_lost, overflows;
} board;

/* A member's blocks. */
typedef struct company {
    int blocks, rank, meetings;
    volatile board *board;
} company;

FN void meet_blocks(company *all) {
    const int due = ++all->meetings * all->blocks;
    block_sync();
    if (thread_index() == 0) device_fence(), count_in((int *)&all->board->arrivals);
    if (thread_index() < WARP) {
        ROLLED for (int round = 0; warp_ballot(all->board->arrivals < due); round++)
            await_other_blocks(round);
        device_fence();
    }
    block_sync();
}

/* The warps take turns, with neighbouring turns in different blocks. */
#define AMONG_WARPS(all, turn, end)                                                                          \
    for (int turn = thread_index() / WARP * (all)->blocks + (all)->rank; turn < (end);                       \
         turn += BLOCK / WARP * (all)->blocks)

/* From row and column `first` on. */
FN void update_by_blocks(const company *all, symmetric a, const pending_steps *due, int first) {
    const int patches = ((int)a.lower.rows - first + WARP - 1) / WARP;
    AMONG_WARPS(all, turn, patches * patches) {
        const int down = turn % patches, across = turn / patches;
        if (across <= down) update_patch(a, due, first + down * WARP, first + across * WARP);
    }
}

/* Gives the same to all blocks. */
FN bool is_finite_by_blocks(company *all, strided ld, volatile int *flag) {
    real poison = 0;
    AMONG_WARPS(all, j, (int)ld.rows)
    UNROLL_BY_4 AMONG(WARP, i, j, (int)ld.rows) poison = poisoned(poison, *element(ld, i, j));
    if (is_nan(poison)) *flag = true;
    meet_blocks(all);
    return !*flag;
}

FN void deliver_by_blocks(const company *all, strided ld, bool is_finite, strided out) {
    AMONG_WARPS(all, i, (int)ld.rows) {
        UNROLL_BY_4 AMONG(WARP, j, 0, (int)ld.rows) {
            const scalar z = j <= i ? *element(ld, i, j) : constant(0);
            *element(out, i, j) = is_finite ? z : not_a_scalar();
        }
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const int blocks = (int)r->launch.parts, member = (int)block / blocks;
    int *words = (int *)r->operand[BOARD].data + member_offset(r, &r->operand[BOARD], member);
    company all = {blocks, (int)block % blocks, 0, (board *)words};
    const crew c = {BLOCK, m->slots};
    const strided given = required_member(r, GIVEN, member), ld = required_member(r, BY_COLUMNS, member);
    const symmetric a = {ld, r->parameter.crew.choice != 0};
    const index_list pivots = as_indices(crew_operand(r, PIVOTS, member));
    const pending_steps none = {entry_of(r, CREW_WORK_OPERAND, member, 0, 0),
                                entry_of(r, CREW_WORK_OPERAND, member, 0, 1), 0};
    const int n = (int)ld.rows;
    AMONG_WARPS(&all, j, n) {
        UNROLL_BY_4 AMONG(WARP, i, j, n) { *element(ld, i, j) = starting_entry(a, given, i, j); }
    }
    const bool is_finite = is_finite_by_blocks(&all, ld, &all.board->is_lost);
    int info = is_finite ? INFO_FINE : INFO_NOT_FINITE;
    ROLLED for (int k = is_finite ? 0 : n; k < n;) {
        if (all.rank == 0) {
            const int count = take_steps(c, a, k, pivots, none, &info);
            if (is_first(c)) all.board->pending = count;
        }
        meet_blocks(&all);
        const pending_steps due = {none.multipliers, none.kept, all.board->pending};
        k += due.count;
        update_by_blocks(&all, a, &due, k);
        meet_blocks(&all);
    }
    if (!is_finite_by_blocks(&all, ld, &all.board->overflows) && !info) info = INFO_OVERFLOW;
    deliver_by_blocks(&all, ld, is_finite, required_member(r, FACTORS, member));
    if (all.rank > 0) return;
    if (!is_finite) spoil_indices(c, pivots);
    if (is_first(c)) store_info(r, member, info);
}
