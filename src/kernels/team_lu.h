/* LU with partial pivoting, a row a line. Rows stay in their threads; only their `place` in LAPACK's order of
 * swaps changes. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/team_tile.h"

typedef struct ALIGNED(16) pivot_row {
    divisor pivot;
    scalar side; /* its entry of a right-hand side that is carried along */
} pivot_row;

typedef struct ALIGNED(16) lu_memory {
    tile factors;
    pivot_row rows[ORDER];
    int pivots[ORDER];
    unsigned ALIGNED(16) keys[3][GREATER(TEAM_WARPS, 4)];
} lu_memory;

/* The greatest of the team's keys. The next use of the slots must wait for a team_sync(). */
FN unsigned team_max_key(unsigned key, unsigned *slots) {
    key = group_max(key, LESSER(TEAM, WARP));
    if (TEAM <= WARP) return key;
    if (warp_lane() == 0) slots[team_rank() / WARP] = key;
    team_sync();
    EACH(warp, TEAM_WARPS) key = GREATER(key, slots[warp]);
    return key;
}

/* The place of the largest of the lines that compete, and the first of equals. The bits of sizes order as the
 * sizes do. Where the pivots are not shown, their leading 12 bits or more decide, and one key holds all. */
FN int find_pivot(scalar z, bool competes, int place, bool exactly, lu_memory *m) {
    unsigned long long bits = (unsigned long long)to_bits(pivot_size(z)) << (65 - 8 * NUMBER_BYTES);
    unsigned high = (unsigned)(bits >> 32), rank = ORDER - place;
    if (!exactly)
        return ORDER -
               (int)(team_max_key(competes ? (high & ~0xFFU) | (bits != 0) << 8 | rank : 0, m->keys[0]) &
                     0xFF);
    competes &= team_max_key(competes ? high : 0, m->keys[0]) == high;
    if (NUMBER_BYTES == 8)
        competes &= team_max_key(competes ? (unsigned)bits : 0, m->keys[1]) == (unsigned)bits;
    return ORDER - (int)team_max_key(competes ? rank : 0, m->keys[2]);
}

/* Counted from 1, or 0 for none. */
FN int first_zero_pivot(int steps, lu_memory *m) {
    int k = own_line();
    unsigned from_end =
        team_max_key(k < steps && rough_size(m->rows[k].pivot.value) == 0 ? ORDER - k : 0, m->keys[0]);
    return from_end ? ORDER - (int)from_end + 1 : INFO_FINE;
}

FN int place_after_swap(int place, int k, int pivot) {
    return place == pivot ? k : place == k ? pivot : place;
}

/* How much of the factorisation is wanted. With U alone, a right-hand side is eliminated along with the rows.
 */
typedef enum lu_goal { U_ALONE, BOTH_FACTORS, LAPACKS_FACTORS } lu_goal;

/* Factors the tile in place. Returns the first step with a zero pivot, or 0. */
FN int team_lu(int rows, int cols, lu_goal goal, scalar side, lu_memory *m) {
    const int steps = LESSER(rows, cols), rank = team_rank();
    int place = own_line();
    scalar line[OWN];
    take_row(&m->factors, line);
    team_sync();
    WINDOWS(base, steps) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= steps) continue;
            scalar x = window_entry(line, s), *row = m->factors.at[k];
            pivot_row own = {make_divisor(x), side}; /* worked out by all, while the search is under way */
            int pivot = find_pivot(x, place >= k && place < rows, place, goal == LAPACKS_FACTORS, m);
            place = place_after_swap(place, k, pivot);
            if (place == k) {
                AHEAD(t, base, cols) row[base + position(t)] = line[t];
                if (own_part() == 0) m->rows[k] = own, m->pivots[k] = pivot;
            }
            if (goal != U_ALONE && rank < base) swap_if(true, &row[rank], &m->factors.at[pivot][rank]);
            team_sync();

            pivot_row chosen = m->rows[k];
            scalar f = divided(x, chosen.pivot);
            side = sub_product(side, f, chosen.side);
            AHEAD(t, base, cols)
                if (t >= SLIDE || position(t) > s) line[t] = sub_product(line[t], f, row[base + position(t)]);
            if (goal != U_ALONE) set_window_entry(line, s, f);
        }
        if (goal != U_ALONE) { /* the multipliers go to their rows, to be swapped with them from now on */
            if (place >= LESSER(base + WINDOW, steps))
                EACH(t, SLIDE) m->factors.at[place][base + position(t)] = line[t];
            team_sync();
        }
        slide(line, base, cols);
    }
    return first_zero_pivot(steps, m);
}
