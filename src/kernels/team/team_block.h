/* A block of teams, each of which takes one member of the batch. The including file chooses their ORDER,
 * LINES and PARTS. It may also ask for a larger block: its warps start together, and so share what they fetch
 * of a kernel that outgrows the instruction cache. */
#pragma once
#include "kernels/addressing.h"
#include "math/team/team.h"

#ifndef LEAST_BLOCK
#define LEAST_BLOCK 64
#endif

enum { TEAM = ORDER / LINES * PARTS, BLOCK = GREATER(TEAM, LEAST_BLOCK), BLOCK_ITEMS = BLOCK / TEAM };

FN team own_team(void) { return make_team(ORDER, LINES, PARTS); }
FN int team_number(void) { return (int)((unsigned)thread_index() / TEAM); }

/* The team's member of the batch. A team past the end repeats the last one, and must not store. */
FN index64 team_member(const record *r, index64 block, bool *is_spare) {
    index64 member = block * BLOCK_ITEMS + team_number();
    *is_spare = member >= r->count;
    return *is_spare ? r->count - 1 : member;
}

/* The size of a team's shared memory, rounded up so that the teams of one warp use different banks. */
#define TEAM_BYTES(bytes) (((bytes) + 127) / 128 * 128 + GREATER(16, TEAM * sizeof(scalar)) % 128)
