/* The layout for elimination. Rows are dealt out among `depth` lanes, and columns in windows of four among
 * `parts` warps; with more than one part, the depth must be a whole warp. So one warp factors a window by
 * itself, and the team needs only one barrier for it. With one row a thread, broadcasts from shared memory
 * and barriers cost more than the arithmetic, so from order 64 a thread has several.
 *
 * Registers need constant indices, so a finished window slides out of its owner's registers, which puts the
 * next one first. A smaller matrix takes the first rows and columns, with zeros after them. */
#pragma once
#include "math/team/tile.h"
#include "math/warp/group_sum.h"

enum { WINDOW = 4 };

typedef struct ALIGNED(16) row_window {
    scalar at[WINDOW];
} row_window;

FN row_window *window_at(tile a, int row, int column) { return (row_window *)cell(a, row, column); }

FN int own_warp(team t) { return (int)((unsigned)team_rank(t) / t.depth); }
FN int own_depth(team t) { return (int)((unsigned)thread_index() % t.depth); }
FN int row_of(team t, int line) { return line * t.depth + own_depth(t); }

/* How many columns a thread's entry e is from its first. */
FN int column_offset(team t, int e) { return e / WINDOW * WINDOW * t.parts + e % WINDOW; }

/* Loops over the windows of a phase that start before column `stop`. */
#define WINDOWS(base, phase, stop)                                                                           \
    ROLLED for (int base = (phase).first; base < (phase).end; base += WINDOW) if (base < (stop))

FN bool owns_window(team t, int base) {
    return t.parts == 1 || (unsigned)base / WINDOW % t.parts == (unsigned)own_warp(t);
}

/* The column of a thread's first entry, once the window at `base` has slid out. */
FN int first_column_after(team t, int base) {
    return base + WINDOW + (int)((unsigned)(own_warp(t) * WINDOW - base - WINDOW) % (WINDOW * t.parts));
}

/* What the lane that holds a row passes. */
FN scalar from_holder(team t, scalar z, int row) {
    int lane = warp_lane() - own_depth(t) + (int)((unsigned)row % t.depth);
    return scalar_from(z, lane);
}

FN void take_share(team t, tile from, share a) {
    EACH(u, t.lines)
        EACH(e, t.own) a[u][e] = *cell(from, row_of(t, u), own_warp(t) * WINDOW + column_offset(t, e));
}

/* The first step that any row has marked, counted from 1; or 0. A row marks step k with `order - k`, and none
 * with 0. Each warp finds it. */
FN int first_marked_step(team t, unsigned mark) {
    mark = group_max(mark, t.depth);
    return mark ? t.order - (int)mark + 1 : INFO_FINE;
}

FN int first_zero_on_diagonal(team t, tile a, int end) {
    unsigned mark = 0;
    DOWN(u, t.lines - 1, 0) {
        const int i = row_of(t, u);
        if (i < end && rough_size(*cell(a, i, i)) == 0) mark = t.order - i;
    }
    return first_marked_step(t, mark);
}
