/* Elimination with partial pivoting. Rows stay in their threads; only their `place` in LAPACK's order of
 * swaps changes. The owner of a window finds its four pivots and their multipliers, and then every warp makes
 * those four steps on its other columns. Step k passes its pivot's row through row k of the tile, where it
 * stays as U's. */
#pragma once
#include "kernels/row_tile.h"
#include "kernels/team_pivot.h"

/* How much is wanted. With U alone, a right-hand side can be eliminated along with the rows. */
typedef enum lu_goal { U_ALONE, U_AND_SWAPS, BOTH_FACTORS, LAPACKS_FACTORS, GAUSS_JORDAN } lu_goal;

enum { TURNS = PARTS > 1 ? 3 : 1 }; /* windows whose multipliers are in use at once */

typedef struct ALIGNED(16) lu_memory {
    tile factors;
    run multipliers[TURNS][WINDOW / RUN][PARTS > 1 ? ORDER : 1]; /* from the owner to all, in turn */
    int places[TURNS][PARTS > 1 ? ORDER : 4];
    scalar side[ORDER]; /* for Gauss-Jordan in several warps, the pivots' values */
    int pivots[ORDER];
} lu_memory;

/* What a thread knows of its rows besides their entries. */
typedef struct row_state {
    int place[LINES];
    window f[LINES];
    scalar pivot[LINES]; /* in the warp that found it */
} row_state;

/* Where the swaps do not matter, the rows that are not yet pivots wait past the last place, and never move.
 */
FN bool follows_swaps(lu_goal goal) { return goal != U_ALONE && goal != GAUSS_JORDAN; }

/* Takes the tile into registers. Rows past the last have no place, and so never compete. */
FN row_state begin_elimination(share a, int rows, lu_goal goal, const lu_memory *m) {
    row_state own = {{0}};
    take_share(&m->factors, a);
    EACH(u, LINES) own.place[u] = row_of(u) < rows ? row_of(u) + (follows_swaps(goal) ? 0 : ORDER) : -1;
    team_sync();
    return own;
}

FN void factor_window(share a, int base, int steps, lu_goal goal, row_state *own, lu_memory *m) {
    EACH(s, WINDOW) {
        const int k = base + s;
        if (k >= steps) continue;
        int pivot = find_pivot(a, s, k, own->place, goal == LAPACKS_FACTORS);
        window *published = window_at(&m->factors, k, base);
        EACH(u, LINES) {
            if (own->place[u] == pivot) {
                EACH(c, WINDOW) published->at[c] = a[u][c];
                if (follows_swaps(goal)) m->pivots[k] = pivot;
                if (goal == GAUSS_JORDAN && PARTS > 1) m->side[k] = a[u][s];
                own->pivot[u] = a[u][s];
            }
            own->place[u] = own->place[u] == pivot                      ? k
                            : follows_swaps(goal) && own->place[u] == k ? pivot
                                                                        : own->place[u];
        }
        warp_sync();

        const window chosen = *published;
        const divisor d = make_divisor(chosen.at[s]);
        EACH(u, LINES) {
            bool stays = goal == GAUSS_JORDAN && own->place[u] == k;
            scalar f = own->f[u].at[s] = stays ? constant(0) : divided(a[u][s], d);
            SPAN(c, goal == GAUSS_JORDAN ? 0 : s + 1, WINDOW) a[u][c] = sub_product(a[u][c], f, chosen.at[c]);
            a[u][s] = goal != GAUSS_JORDAN ? f : stays ? constant(1) : negated(f);
        }
    }
}

/* Makes the window's swaps in the columns before it, and adds its own multipliers there. */
FN void extend_lower_factor(share a, int base, int steps, const row_state *own, lu_memory *m) {
    const int end = LESSER(base + WINDOW, steps);
    ROLLED for (int j = own_depth(); j < base; j += DEPTH) ROLLED for (int k = base; k < end; k++)
        swap_if(true, &m->factors.at[k][j], &m->factors.at[m->pivots[k]][j]);
    EACH(u, LINES)
        if (own->place[u] >= end)
            EACH(c, WINDOW) window_at(&m->factors, own->place[u], base)->at[c] = a[u][c];
}

FN unsigned turn_of(int base) { return (unsigned)base / WINDOW % TURNS; }

/* From the window's owner to all. */
FN void share_multipliers(int base, const row_state *own, lu_memory *m) {
    if (PARTS == 1) return;
    if (owns_window(base))
        EACH(u, LINES) {
            EACH(s, WINDOW) m->multipliers[turn_of(base)][s / RUN][row_of(u)].at[s % RUN] = own->f[u].at[s];
            m->places[turn_of(base)][row_of(u)] = own->place[u];
        }
    block_sync();
}

FN void take_multipliers(int base, row_state *own, const lu_memory *m) {
    if (PARTS == 1) return;
    EACH(u, LINES) {
        own->place[u] = m->places[turn_of(base)][row_of(u)];
        EACH(s, WINDOW) own->f[u].at[s] = m->multipliers[turn_of(base)][s / RUN][row_of(u)].at[s % RUN];
    }
}

/* Long complex steps would take too long to compile four times over. Their multipliers move up instead. */
enum { STEPS_UNROLLED = IS_COMPLEX && ORDER >= 64 ? 1 : WINDOW };
#define WINDOW_STEPS(s) UNROLL_BY(STEPS_UNROLLED) for (int s = 0; s < WINDOW; s++)

FN scalar multiplier(const row_state *own, int line, int s) {
    return own->f[line].at[STEPS_UNROLLED == 1 ? 0 : s];
}

FN void next_multipliers(row_state *own) {
    if (STEPS_UNROLLED == 1)
        EACH(u, LINES)
            EACH(s, WINDOW - 1) own->f[u].at[s] = own->f[u].at[s + 1];
}

/* The two halves of a step on a thread's entries from `from` to `to`, which pass through a row of the tile.
 */
FN void publish_entries(share a, int from, int to, int k, const row_state *own, scalar *row) {
    EACH(u, LINES)
        if (own->place[u] == k)
            SPAN(t, from, to) ((window *)(row + offset_of(t - t % WINDOW)))->at[t % WINDOW] = a[u][t];
}

FN void subtract_entries(share a, int from, int to, int s, const row_state *own, const scalar *row) {
    SPAN(t, from, to)
        EACH(u, LINES)
            a[u][t] = sub_product(a[u][t], multiplier(own, u, s),
                                  ((const window *)(row + offset_of(t - t % WINDOW)))->at[t % WINDOW]);
}

/* The team waits for each window's owner, which therefore makes the steps before its own on that window
 * alone. It makes them on its other columns later, while the next owner is at work. */
FN bool hurries(int base, int steps) {
    return PARTS > 1 && owns_window(base + WINDOW) && base + WINDOW < steps;
}

FN void update_first_window(share a, int base, int column, row_state *own, lu_memory *m) {
    take_multipliers(base, own, m);
    WINDOW_STEPS(s) {
        publish_entries(a, 0, WINDOW, base + s, own, &m->factors.at[base + s][column]);
        warp_sync();
        subtract_entries(a, 0, WINDOW, s, own, &m->factors.at[base + s][column]);
        next_multipliers(own);
    }
}

/* Loops over the windows up to `base` whose steps a warp has yet to make. */
#define OWED_WINDOWS(at, base)                                                                               \
    ROLLED for (int at = (base) - (PARTS > 1 && owns_window(base) && (base) > 0 ? WINDOW : 0); at <= (base); \
                at += WINDOW)

/* A window's steps on a thread's entries, the first of which is in column `first`. The first `sure` are in
 * the matrix, and the `unsure` windows after them may be. */
FN void update_later_columns(share a, int base, int steps, int first, int sure, int unsure, scalar *side,
                             row_state *own, lu_memory *m) {
    const bool has_side = side && own_part() == 0;
    take_multipliers(base, own, m);
    WINDOW_STEPS(s) {
        const int k = base + s;
        if (k >= steps) continue;
        scalar *row = &m->factors.at[k][first];
        publish_entries(a, 0, sure, k, own, row);
        EACH(w, unsure)
            if (first + offset_of(sure + w * WINDOW) < ORDER)
                publish_entries(a, sure + w * WINDOW, sure + (w + 1) * WINDOW, k, own, row);
        if (has_side)
            EACH(u, LINES)
                if (own->place[u] == k) m->side[k] = side[u];
        warp_sync();
        subtract_entries(a, 0, sure, s, own, row);
        EACH(w, unsure)
            if (first + offset_of(sure + w * WINDOW) < ORDER)
                subtract_entries(a, sure + w * WINDOW, sure + (w + 1) * WINDOW, s, own, row);
        if (has_side)
            EACH(u, LINES) side[u] = sub_product(side[u], multiplier(own, u, s), m->side[k]);
        next_multipliers(own);
    }
}

/* Factors the tile in place, and eliminates `side`, if given, into the team's memory. */
FN void team_lu(int rows, int cols, lu_goal goal, scalar *side, lu_memory *m) {
    const int steps = LESSER(rows, cols);
    share a;
    row_state own = begin_elimination(a, rows, goal, m);
    EACH(phase, PHASES)
        WINDOWS(base, phase, steps) {
            /* Entries before `sure` are in the matrix all through the phase, and those before `live` at its
             * start. */
            const int live = OWN - phase * PHASE_OWN, sure = live - PHASE_OWN,
                      first = first_column_after(base);
            const int unsure = (live - sure) / WINDOW - (PARTS == 1);
            if (owns_window(base)) {
                factor_window(a, base, steps, goal, &own, m);
                if (goal >= BOTH_FACTORS) extend_lower_factor(a, base, steps, &own, m);
                EACH(u, LINES)
                    EACH(t, live - WINDOW) a[u][t] = a[u][t + WINDOW];
            }
            share_multipliers(base, &own, m);
            if (hurries(base, steps))
                update_first_window(a, base, first, &own, m);
            else
                OWED_WINDOWS(at, base) update_later_columns(a, at, steps, first, sure, unsure, side, &own, m);
        }
    team_sync();
}
