/* The steps of elimination with partial pivoting, for lu.h and inverse.h. Rows stay in their threads; only
 * their `place` in LAPACK's order of swaps changes. The owner of a window finds its four pivots and their
 * multipliers, and then every warp makes those four steps on its other columns. Step k passes its pivot's row
 * through row k of the tile, where it stays as U's. To pass the four rows on together measures slower. */
#pragma once
#include "math/team/pivot.h"

/* How much is wanted. With U alone, a right-hand side can be eliminated along with the rows. */
typedef enum lu_goal { U_ALONE, U_AND_SWAPS, BOTH_FACTORS, LAPACKS_FACTORS, GAUSS_JORDAN } lu_goal;

enum { OPEN_WINDOWS = 3 }; /* those whose multipliers are in use at once, if there are several warps */

typedef struct lu_memory {
    tile factors;
    run *multipliers; /* from each open window's owner to all: [OPEN_WINDOWS][WINDOW / RUN][order] */
    int *places;      /* likewise: [OPEN_WINDOWS][order] */
    int *pivots;
    unsigned *slots;
} lu_memory;

#define OPEN_ROWS(order, parts) ((parts) > 1 ? OPEN_WINDOWS * (order) : 0)
#define LU_WORK_BYTES(order, parts)                                                                          \
    (ROOM(row_window, OPEN_ROWS(order, parts)) + ROOM(int, OPEN_ROWS(order, parts)) + ROOM(int, order) +     \
     ROOM(unsigned, parts))

FN lu_memory take_lu_memory(team t, tile factors, char **work) {
    lu_memory m;
    m.factors = factors;
    m.multipliers = (run *)TAKE(work, row_window, OPEN_ROWS(t.order, t.parts));
    m.places = TAKE(work, int, OPEN_ROWS(t.order, t.parts));
    m.pivots = TAKE(work, int, t.order);
    m.slots = TAKE(work, unsigned, t.parts);
    return m;
}

/* The tile's padding holds the eliminated right-hand side, or for Gauss-Jordan in several warps the pivots.
 */
FN scalar *beside_row(team t, int k, const lu_memory *m) { return cell(m->factors, k, t.order); }

/* What a thread knows of its rows besides their entries. */
typedef struct row_state {
    int place[MOST_LINES];
    row_window f[MOST_LINES];
    scalar pivot[MOST_LINES]; /* in the warp that found it */
} row_state;

/* Where the swaps do not matter, the rows that are not yet pivots wait past the last place, and never move.
 */
FN bool follows_swaps(lu_goal goal) { return goal != U_ALONE && goal != GAUSS_JORDAN; }

/* Takes the tile into registers. Rows past the last have no place, and so never compete. */
FN row_state begin_elimination(team t, share a, int rows, lu_goal goal, const lu_memory *m) {
    row_state own = {{0}};
    take_share(t, m->factors, a);
    EACH(u, t.lines)
        own.place[u] = row_of(t, u) < rows ? row_of(t, u) + (follows_swaps(goal) ? 0 : t.order) : -1;
    team_sync(t);
    return own;
}

/* The last window may reach past the matrix. U_ALONE is for square ones, where those steps find no pivot and
 * change nothing that is kept: it is faster to make them than to have a way round each step. Complex steps
 * would then take too long to compile. */
FN bool skips_step(lu_goal goal, int k, int steps) { return (goal != U_ALONE || IS_COMPLEX) && k >= steps; }

FN void factor_window(team t, share a, int base, int steps, lu_goal goal, row_state *own,
                      const lu_memory *m) {
    EACH(s, WINDOW) {
        const int k = base + s;
        if (skips_step(goal, k, steps)) continue;
        int pivot = find_pivot_place(t, a, s, k, own->place, goal == LAPACKS_FACTORS);
        row_window *published = window_at(m->factors, k, base);
        EACH(u, t.lines) {
            if (own->place[u] == pivot) {
                EACH(c, WINDOW) published->at[c] = a[u][c];
                if (follows_swaps(goal)) m->pivots[k] = pivot;
                if (goal == GAUSS_JORDAN && t.parts > 1) *beside_row(t, k, m) = a[u][s];
                own->pivot[u] = a[u][s];
            }
            own->place[u] = own->place[u] == pivot                      ? k
                            : follows_swaps(goal) && own->place[u] == k ? pivot
                                                                        : own->place[u];
        }
        warp_sync();

        const row_window chosen = *published;
        const divisor d = make_divisor(chosen.at[s]);
        EACH(u, t.lines) {
            bool stays = goal == GAUSS_JORDAN && own->place[u] == k;
            scalar f = own->f[u].at[s] = stays ? constant(0) : divided(a[u][s], d);
            SPAN(c, goal == GAUSS_JORDAN ? 0 : s + 1, WINDOW) a[u][c] = sub_product(a[u][c], f, chosen.at[c]);
            a[u][s] = goal != GAUSS_JORDAN ? f : stays ? constant(1) : negated(f);
        }
    }
}

/* Where the open window at `base` keeps a row's multiplier for its step s, and the row's place. */
FN scalar *open_multiplier(team t, int base, int s, int row, const lu_memory *m) {
    const index64 turn = (unsigned)base / WINDOW % OPEN_WINDOWS;
    return &(m->multipliers + turn * (WINDOW / RUN * t.order) + s / RUN * t.order)[row].at[s % RUN];
}

FN int *open_place(team t, int base, int row, const lu_memory *m) {
    const index64 turn = (unsigned)base / WINDOW % OPEN_WINDOWS;
    return m->places + turn * t.order + row;
}

/* From the window's owner to all. */
FN void share_multipliers(team t, int base, const row_state *own, const lu_memory *m) {
    if (t.parts == 1) return;
    if (owns_window(t, base))
        EACH(u, t.lines) {
            EACH(s, WINDOW) *open_multiplier(t, base, s, row_of(t, u), m) = own->f[u].at[s];
            *open_place(t, base, row_of(t, u), m) = own->place[u];
        }
    block_sync();
}

FN void take_multipliers(team t, int base, row_state *own, const lu_memory *m) {
    if (t.parts == 1) return;
    EACH(u, t.lines) {
        own->place[u] = *open_place(t, base, row_of(t, u), m);
        EACH(s, WINDOW) own->f[u].at[s] = *open_multiplier(t, base, s, row_of(t, u), m);
    }
}

/* Long complex steps would take too long to compile four times over. Their multipliers move up instead. */
FN int steps_unrolled(team t) { return IS_COMPLEX && t.order >= 64 ? 1 : WINDOW; }

#define WINDOW_STEPS(s, t)                                                                                   \
    ROLLED for (int s##_from = 0; s##_from < WINDOW; s##_from += steps_unrolled(t))                          \
        SPAN(s, s##_from, s##_from + steps_unrolled(t))

FN scalar multiplier(team t, const row_state *own, int line, int s) {
    return own->f[line].at[steps_unrolled(t) == 1 ? 0 : s];
}

FN void next_multipliers(team t, row_state *own) {
    if (steps_unrolled(t) == 1)
        EACH(u, t.lines)
            EACH(s, WINDOW - 1) own->f[u].at[s] = own->f[u].at[s + 1];
}

/* The window through which a thread's entry e passes, in a row of the tile that starts at its first. */
FN row_window *passing_window(team t, scalar *row, int e) {
    return (row_window *)(row + column_offset(t, e - e % WINDOW));
}

/* The two halves of a step on a thread's entries from `from` to `to`. */
FN void publish_entries(team t, share a, int from, int to, int k, const row_state *own, scalar *row) {
    EACH(u, t.lines)
        if (own->place[u] == k)
            SPAN(e, from, to) passing_window(t, row, e)->at[e % WINDOW] = a[u][e];
}

FN void subtract_entries(team t, share a, int from, int to, int s, const row_state *own, scalar *row) {
    SPAN(e, from, to)
        EACH(u, t.lines)
            a[u][e] =
                sub_product(a[u][e], multiplier(t, own, u, s), passing_window(t, row, e)->at[e % WINDOW]);
}

/* The team waits for each window's owner, which therefore makes the steps before its own on that window
 * alone. It makes them on its other columns later, while the next owner is at work. */
FN bool hurries(team t, int base, int steps) {
    return t.parts > 1 && owns_window(t, base + WINDOW) && base + WINDOW < steps;
}

FN void update_first_window(team t, share a, int base, int column, row_state *own, const lu_memory *m) {
    take_multipliers(t, base, own, m);
    WINDOW_STEPS(s, t) {
        publish_entries(t, a, 0, WINDOW, base + s, own, cell(m->factors, base + s, column));
        warp_sync();
        subtract_entries(t, a, 0, WINDOW, s, own, cell(m->factors, base + s, column));
        next_multipliers(t, own);
    }
}

/* The first of the windows up to `base` whose steps a warp has yet to make. */
FN int first_owed_window(team t, int base) {
    return base - (t.parts > 1 && owns_window(t, base) && base > 0 ? WINDOW : 0);
}
