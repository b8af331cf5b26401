/* LU with partial pivoting, a row a line. Rows stay in their threads; only their `place` in LAPACK's order of
 * swaps changes. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/team_tile.h"

typedef struct ALIGNED(16) pivot_candidate {
    unsigned high, low, rank;
} pivot_candidate;

typedef struct ALIGNED(16) lu_memory {
    tile factors;
    int pivots[ORDER];
    pivot_candidate candidates[TEAM_WARPS];
} lu_memory;

/* The place of the largest of the lines that compete, and the first of equals. The bits of sizes order as the
 * sizes do, NaN above all. Its next use must wait for a team_sync(). */
FN int find_pivot(scalar z, bool competes, int place, lu_memory *m) {
    const int width = LESSER(TEAM, WARP);
    unsigned long long bits =
        competes ? (unsigned long long)to_bits(pivot_size(z)) << (64 - 8 * NUMBER_BYTES) : 0;
    pivot_candidate best = {group_max((unsigned)(bits >> 32), width), 0, 0};
    competes &= best.high == bits >> 32;
    if (NUMBER_BYTES == 8)
        best.low = group_max(competes ? (unsigned)bits : 0, width), competes &= best.low == (unsigned)bits;
    best.rank = group_max(competes ? ORDER - place : 0, width);
    if (TEAM <= WARP) return ORDER - (int)best.rank;

    if (warp_lane() == 0) m->candidates[team_rank() / WARP] = best;
    team_sync();
    EACH(warp, TEAM_WARPS) {
        pivot_candidate c = m->candidates[warp];
        if (c.high != best.high ? c.high > best.high
            : c.low != best.low ? c.low > best.low
                                : c.rank > best.rank)
            best = c;
    }
    return ORDER - (int)best.rank;
}

FN int place_after_swap(int place, int k, int pivot) {
    return place == pivot ? k : place == k ? pivot : place;
}

/* Factors the tile in place, as LAPACK would. Returns the first step with a zero pivot, or 0. */
FN int team_lu(int rows, int cols, lu_memory *m) {
    const int steps = LESSER(rows, cols), rank = team_rank();
    int place = own_line(), info = INFO_FINE;
    scalar line[OWN];
    take_row(&m->factors, line);
    team_sync();
    WINDOWS(base, steps) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= steps) continue;
            scalar x = window_entry(line, s), *row = m->factors.at[k];
            int pivot = find_pivot(x, place >= k && place < rows, place, m);
            place = place_after_swap(place, k, pivot);
            if (place == k)
                AHEAD(t, base, cols) row[base + position(t)] = line[t];
            if (rank == 0) m->pivots[k] = pivot;
            if (rank < base)
                swap_if(true, &row[rank], &m->factors.at[pivot][rank]); /* the multipliers so far */
            team_sync();

            if (info == INFO_FINE && rough_size(row[k]) == 0) info = k + 1;
            scalar f = divided(x, make_divisor(row[k]));
            AHEAD(t, base, cols)
                if (t >= SLIDE || position(t) > s) line[t] = sub_product(line[t], f, row[base + position(t)]);
            set_window_entry(line, s, f);
        }
        if (place >= LESSER(base + WINDOW, steps))
            EACH(t, SLIDE) m->factors.at[place][base + position(t)] = line[t];
        team_sync();
        slide(line, base, cols);
    }
    return info;
}
