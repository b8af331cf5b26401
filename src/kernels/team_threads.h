/* The threads of a team, which works on one member of the batch. The including file defines TEAM, a power of
 * two. */
#pragma once
#include "kernels/simt.h"

enum { BLOCK = GREATER(TEAM, 64), BLOCK_ITEMS = BLOCK / TEAM, TEAM_WARPS = (TEAM + WARP - 1) / WARP };

FN int team_rank(void) { return (int)((unsigned)thread_index() % TEAM); }
FN int team_number(void) { return (int)((unsigned)thread_index() / TEAM); }

/* The team's member of the batch. A team past the end repeats the last one, and must not store. */
FN index64 team_member(const record *r, index64 block, bool *is_spare) {
    index64 member = block * BLOCK_ITEMS + team_number();
    *is_spare = member >= r->count;
    return *is_spare ? r->count - 1 : member;
}

FN void team_sync(void) {
    if (TEAM <= WARP)
        warp_sync();
    else
        block_sync();
}

/* The size of a team's shared memory, rounded up so that the teams of one warp use different banks. */
#define TEAM_BYTES(type) ((sizeof(type) + 127) / 128 * 128 + GREATER(16, TEAM * sizeof(scalar)) % 128)

/* The greatest of the team's keys. Also a team_sync(); the slots' next use must wait for another. */
FN unsigned team_greatest(unsigned key, unsigned *slots) {
    key = group_max(key, LESSER(TEAM, WARP));
    if (TEAM > WARP && warp_lane() == 0) slots[team_rank() / WARP] = key;
    team_sync();
    if (TEAM > WARP)
        EACH(warp, TEAM_WARPS) key = GREATER(key, slots[warp]);
    return key;
}
