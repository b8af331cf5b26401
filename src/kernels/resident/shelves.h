/* Where a thread keeps its part of a block's lines. Up to RESIDENT_BYTES they are all in registers. Otherwise
 * a few are, as many as fit are on a shelf in shared memory, and the rest are on one in global memory, which
 * the L2 cache holds. So a step should go over the lines as seldom as it can. */
#pragma once
#include "kernels/resident/resident.h"
#include "math/warp/run.h"
#include "math/warp/simt.h"

enum { WARPS = ROWS, LINES = COLS, DEPTH = SIDES, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };
enum { RESIDENT_BLOCKS = RESIDENT_WARPS / WARPS };
enum { LINE_BYTES = DEPTH * sizeof(scalar), RUNS = DEPTH / RUN };
enum {
    HELD = LINES * LINE_BYTES <= RESIDENT_BYTES ? LINES : RESIDENT_BYTES / 2 / LINE_BYTES,
    BESIDE_SHELF = 6 << 10
};
enum { NEAR = LESSER(LINES - HELD, (SHARED_LIMIT - BESIDE_SHELF) / (BLOCK * LINE_BYTES)) };

typedef run near_shelf[NEAR ? NEAR * RUNS * BLOCK : 1];

typedef struct lines {
    scalar held[HELD][DEPTH];
    run *near, *far;
} lines;

/* An order in which the two shelves take turns, so that both memories are busy. */
#define EACH_LINE(i)                                                                                         \
    UNROLL for (int turn = 0, i = 0; turn < LINES; turn++, i = turn * (HELD < LINES ? 13 : 1) % LINES)

FN run *place_on_shelf(const lines *a, int i, int k) {
    return i < HELD + NEAR ? a->near + ((i - HELD) * RUNS + k) * BLOCK
                           : a->far + ((i - HELD - NEAR) * RUNS + k) * BLOCK;
}

FN void load_shelved(const lines *a, int i, scalar *line) {
    EACH(k, RUNS) {
        const run whole = *place_on_shelf(a, i, k);
        EACH(c, RUN) line[k * RUN + c] = whole.at[c];
    }
}

FN void store_shelved(const lines *a, int i, const scalar *line) {
    EACH(k, RUNS) {
        run whole;
        EACH(c, RUN) whole.at[c] = line[k * RUN + c];
        *place_on_shelf(a, i, k) = whole;
    }
}

/* For these two, i is a constant. */
FN void load_line(const lines *a, int i, scalar *line) {
    if (i >= HELD)
        load_shelved(a, i, line);
    else
        EACH(c, DEPTH) line[c] = a->held[i][c];
}

FN void store_line(lines *a, int i, const scalar *line) {
    if (i >= HELD)
        store_shelved(a, i, line);
    else
        EACH(c, DEPTH) a->held[i][c] = line[c];
}

FN void pick_line(const lines *a, int which, scalar *line) {
    EACH(i, HELD)
        EACH(c, DEPTH) line[c] = choose(i == 0 || which == i, a->held[i][c], line[c]);
    if (HELD < LINES && which >= HELD) load_shelved(a, which, line);
}
