/* A team of GPU threads works on one matrix, which it keeps in registers. Each thread has a share: of a few
 * lines (rows or columns), one part each. rows.h and lines.h are the two ways to deal the shares out.
 *
 * A team's sizes are arguments, and must be constants once inlined, as must every index into a share. Two
 * things hide a constant from the compiler, which then moves the array to memory (`--ptxas-options=-v` shows
 * a stack frame): to compare a run-time value for equality with an unrolled loop's index, and to keep a size
 * in one struct with an array.
 *
 * The functions named for an operation, such as team_solve(), take whole matrices in tiles. Any of them can
 * follow any other, on the same threads and workspace: to order 32, all suit make_team(order, 1, 1). The
 * teams of one warp must make the same calls, with the same sizes. */
#pragma once
#include "math/warp/run.h"
#include "math/warp/simt.h"

typedef struct team {
    int order;        /* the most rows and columns: a power of two, from 8 to 128 */
    int lines, parts; /* lines in one thread, and threads on one line */
    int own, depth;   /* a thread's entries in each of its lines, and how far apart those lines are */
    int threads, warps;
} team;

#define WARPS_OF(threads) (((threads) + WARP - 1) / WARP)

FN team make_team(int order, int lines, int parts) {
    const int depth = order / lines;
    team t = {order, lines, parts, order / parts, depth, depth * parts, WARPS_OF(depth * parts)};
    return t;
}

/* Only the entries that are used take registers. */
enum { MOST_ORDER = 128, MOST_LINES = 4, MOST_OWN = 64 };
typedef scalar share[MOST_LINES][MOST_OWN];

FN int team_rank(team t) { return (int)((unsigned)thread_index() % t.threads); }

FN void team_sync(team t) {
    if (t.threads <= WARP)
        warp_sync();
    else
        block_sync();
}

/* The greatest of the team's keys, through a slot for each warp. Also a team_sync(); the slots' next use must
 * wait for another. */
FN unsigned team_greatest(team t, unsigned key, unsigned *slots) {
    key = group_max(key, LESSER(t.threads, WARP));
    if (t.threads > WARP && warp_lane() == 0) slots[team_rank(t) / WARP] = key;
    team_sync(t);
    if (t.threads > WARP)
        EACH(warp, t.warps) key = GREATER(key, slots[warp]);
    return key;
}

/* The same for slots that may still be in use. */
FN unsigned team_vote(team t, unsigned key, unsigned *slots) {
    team_sync(t);
    return team_greatest(t, key, slots);
}

/* Code for every step of a factorisation would overflow the instruction cache, and branching round finished
 * entries would expose the latency of each load. So the loop over steps is compiled once for each of a few
 * phases, with fewer entries in each. */
typedef struct team_phase {
    int first, end;    /* its steps */
    int done, entries; /* a thread's entries that are finished before it, and during it */
    int line;          /* the first of a thread's lines that is not finished before it */
} team_phase;

FN team_phase nth_phase(team t, int n, int phases) {
    const int steps = t.order / phases, entries = t.own / phases;
    team_phase p = {n * steps, (n + 1) * steps, n * entries, entries, n * t.lines / phases};
    return p;
}

/* A workspace is shared memory, aligned to 16 bytes. Each algorithm has a macro for the size of its own, and
 * beside that a function that takes its arrays one after another, moving `*work` on. */
#define ROOM(type, count) (((count) * (int)sizeof(type) + 15) / 16 * 16)
#define TAKE(work, type, count) ((type *)take_bytes(work, ROOM(type, count)))

FN char *take_bytes(char **work, int bytes) {
    char *taken = *work;
    *work += bytes;
    return taken;
}
