/* Where a team is in the batch, and how its threads share out their work. */
#pragma once
#include "kernels/fused/cell_functions.h"
#include "kernels/fused/words.h"
#include "math/warp/simt.h"

typedef struct team_place {
    index64 first, member; /* the warp's, and the team's own */
    int teams, count;      /* in a warp; those past the count repeat the last member */
    int team;              /* its number in the warp */
    unsigned rank;
    bool is_member;
} team_place;

FN team_place find_team_place(const index64 *words, index64 first_of_block, int threads) {
    team_place me;
    me.teams = WARP / threads, me.team = (int)((unsigned)warp_lane() / threads);
    me.first = first_of_block + thread_index() / WARP * me.teams;
    me.count = (int)LESSER(words[COUNT_WORD] - me.first, me.teams);
    me.is_member = me.team < me.count, me.member = me.first + LESSER(me.team, me.count - 1);
    me.rank = (unsigned)thread_index() % threads;
    return me;
}

/* Which of its warp's frames a team has. Neighbouring frames start in neighbouring banks, and neighbouring
 * teams are served together, so the bits are reversed. */
FN int frame_in_warp(int team, int teams) {
    int frame = 0;
    UNROLL for (int bit = 1; bit < teams; bit *= 2) frame = 2 * frame + (team & bit ? 1 : 0);
    return frame;
}

FN int frame_in_block(team_place me) {
    return (int)((unsigned)thread_index() / WARP) * me.teams + frame_in_warp(me.team, me.teams);
}

/* Each x below the count goes to one of the threads. The number of turns is a constant. */
#define SHARE_OUT(x, count, rank, threads)                                                                   \
    for (unsigned x##_first = 0, x = (rank); x##_first < (count); x##_first += (threads), x += (threads))    \
        if ((count) % (threads) == 0 || x < (count))

/* ---- Tiles ---- */

/* The threads are in groups, each of which has `own` indices on the axis. They come in runs, which are dealt
 * out in turn. The run divides both `own` and the extent. */
typedef struct tile_side {
    int extent, own, run, groups;
    unsigned group;
} tile_side;

FN bool is_own(tile_side side, int k) {
    const int earlier = k / side.run * side.groups, runs = side.extent / side.run;
    return earlier + side.groups <= runs || earlier + (int)side.group < runs;
}

/* Gives the first index, and how far each is from it. Past the extent, the first run is repeated. Where the
 * steps are constants, one register can point to a whole tile. */
FN int deal_out(tile_side side, int *steps) {
    EACH(k, side.own) steps[k] = (is_own(side, k) ? k / side.run * side.groups * side.run : 0) + k % side.run;
    return (int)side.group * side.run;
}

#define IN_TILE(u, v)                                                                                        \
    EACH(u, rows.own)                                                                                        \
        EACH(v, cols.own)

/* The terms k + dk of a sum, so many of which are written out at a time. */
#define TERMS(k, dk, count, at_once)                                                                         \
    ROLLED for (int k = 0; k < (count); k += (at_once))                                                      \
        EACH(dk, LESSER(count, at_once)) if (dk < ((count)-1) % (at_once) + 1 || k + (at_once) <= (count))

/* ---- Ports ---- */

typedef struct ALIGNED(16) bundle {
    unsigned words[4];
} bundle;

/* In cells. With no gap, a row is 1. */
typedef struct padding {
    unsigned row, gap;
} padding;

FN unsigned padded(padding rows, unsigned x) { return x + x / rows.row * rows.gap; }

FN padding in_pieces(padding rows, int cells) {
    const padding coarser = {rows.gap ? rows.row / cells : 1, rows.gap / cells};
    return coarser;
}

/* Where the piece is that a thread has in one turn of SHARE_OUT. If it can, that keeps the turn's share of
 * the address apart, as a constant. */
#define PIECE_IN_TURN(start, rows, x, rank, threads)                                                         \
    ((threads) % (rows).row && (rows).row % (threads)                                                        \
         ? (start) + padded(rows, x)                                                                         \
         : (start) + padded(rows, rank) + padded(rows, x##_first))

/* Lets the compiler move what reads it past what writes shared memory. */
FN void *in_global_memory(void *address) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(address));
#endif
    return address;
}

/* Each warp is one part of the batch. `own` is the team's term, and the next frame's is `apart` bytes on. */
FN void put_warp_total(team_place me, int type, int size, int parts, padding rows, const void *own, int apart,
                       index64 members, void *sums) {
    const char *first = (const char *)own - frame_in_warp(me.team, me.teams) * apart;
    ROLLED for (int x = warp_lane(); x < size; x += WARP) {
        const index64 to = place_in_total(x, parts, members, me.teams, me.first);
        move_cell(type, sums, to, first, padded(rows, x));
        SPAN(team, 1, me.teams)
            if (team < me.count)
                add_cell(type, sums, to, first + frame_in_warp(team, me.teams) * apart, padded(rows, x));
    }
}
