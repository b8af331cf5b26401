/* The rare work after a factorisation or substitution in global memory, a crew a member. VARIANT is
 * OP_REFACTOR, or OP_SUBSTITUTE for solutions whose status is INFO_OVERFLOW if any of them is not finite. */
#pragma once
#define CREW ROWS
#include "kernels/blocked/mend_column.h"
#include "kernels/blocked/refactor.h"
#include "kernels/no_block_memory.h"

enum { BLOCK = GREATER(CREW, 128), BLOCK_ITEMS = BLOCK / CREW, RESIDENT_BLOCKS = 1 };

FN void mend_member(const record *r, index64 member) {
    const linear_system s = system_in(r, member);
    int *status = info_of(r, member);
    const int before = *status;
    const bool is_suspect = before == INFO_OVERFLOW || (before == INFO_FINE && s.owed != 1);
    if (!is_suspect && !s.triangles.is_shrunk) return;
    crew_sync();
    if (crew_rank() == 0)
        *status = is_suspect ? INFO_FINE : before == INFO_NOT_FINITE ? status_of_lost(s.triangles) : before;
    const int own = is_suspect ? mend_columns(&s, crew_rank(), CREW) : INFO_FINE;
    SPAN(verdict, INFO_OVERFLOW, INFO_FINE) {
        crew_sync();
        if (own == verdict) *status = own;
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    if (VARIANT == OP_SUBSTITUTE) {
        mend_member(r, member);
    } else if (warp_ballot(needs_refactoring(r, member, warp_lane(), WARP))) {
        crew_sync(); /* every warp has looked */
        refactor_member(r, member);
    }
}
