/* The layout for elimination: a matrix of at most ORDER rows and columns in the registers of one team.
 *
 * Rows are dealt out among DEPTH lanes, LINES to each. Columns are dealt out in windows of four among PARTS
 * warps. So one warp factors a window by itself, and the team needs only one barrier for it.
 *
 * Registers need constant indices, and code for every step would not fit the instruction cache. So a finished
 * window slides out of its owner's registers, which puts the next one first; and the loop over windows is
 * compiled once for each of a few phases, with fewer columns in each. */
#pragma once
#include "kernels/scaling.h"
#include "kernels/simt.h"

/* Measured: one warp is best while it can hold the matrix, and then 256 bytes a thread. The smallest vector
 * solves are mostly pivoting, which two rows a thread share. */
enum { ORDER = ROWS, ROW_BYTES = ORDER * (int)sizeof(scalar) };
enum {
    LINES = GREATER(ORDER / WARP, VARIANT == OP_SOLVE && SIDES == 1 && ROW_BYTES <= 64 ? 2 : 1),
    DEPTH = ORDER / LINES
};
enum { PARTS = LINES * ROW_BYTES <= 512 ? 1 : LESSER(LINES * ROW_BYTES / 256, 8), TEAM = DEPTH * PARTS };
enum { MOST_PHASES = IS_COMPLEX && ORDER == 128 && VARIANT != OP_CHOLESKY ? 2 : 4 }; /* for compile time */
enum {
    WINDOW = 4,
    OWN = ORDER * ROW_BYTES < 256 << 10 ? ORDER / PARTS : WINDOW, /* or see paged_lu.h */
    PHASES = LESSER(MOST_PHASES, OWN / WINDOW),
    PHASE_ORDER = ORDER / PHASES,
    PHASE_OWN = OWN / PHASES
};

#include "kernels/team_threads.h"

enum { SPARE_REGISTERS = VARIANT == OP_INVERSE && sizeof(scalar) == 16 ? 64 : 44 };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINES * ROW_BYTES / PARTS / 4 + SPARE_REGISTERS)) };

typedef scalar share[LINES][OWN];

FN int own_part(void) { return (int)((unsigned)team_rank() / DEPTH); }
FN int own_depth(void) { return (int)((unsigned)thread_index() % DEPTH); }
FN int row_of(int line) { return line * DEPTH + own_depth(); }

/* How far a thread's entry t is from its first. */
FN int offset_of(int t) { return t / WINDOW * WINDOW * PARTS + t % WINDOW; }

/* Loops over the windows of a phase that start before column `end`. */
#define WINDOWS(base, phase, end)                                                                            \
    ROLLED for (int base = (phase)*PHASE_ORDER; base < ((phase) + 1) * PHASE_ORDER;                          \
                base += WINDOW) if (base < (end))

FN bool owns_window(int base) {
    return PARTS == 1 || (unsigned)base / WINDOW % PARTS == (unsigned)own_part();
}

/* The column of a thread's first entry, once the window at `base` has slid out. */
FN int first_column_after(int base) {
    return base + WINDOW + (int)((unsigned)(own_part() * WINDOW - base - WINDOW) % (WINDOW * PARTS));
}

/* What the lane that holds a row passes. */
FN scalar from_holder(scalar z, int row) {
    int lane = warp_lane() - own_depth() + (int)((unsigned)row % DEPTH);
    return make_scalar(shuffle(re(z), lane), IS_COMPLEX ? shuffle(im(z), lane) : 0);
}
