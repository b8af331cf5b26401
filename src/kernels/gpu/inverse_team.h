/* The inverse by Gauss-Jordan elimination in place, with LU's pivots, a row a line. Each step turns one
 * column of A into the column of the inverse that belongs to the pivot's row. Rows are divided by their
 * pivots last. */
#pragma once

enum { THREAD_BYTES = 512, SPARE_REGISTERS = 40, UNROLLED_BYTES = 128 };

#include "kernels/team_lu.h"

typedef struct ALIGNED(16) team_memory {
    lu_memory lu;
    warp_slots slots;
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN void rotate_windows(scalar *line) {
    scalar first[SLIDE];
    EACH(t, SLIDE) first[t] = line[t];
    OWNED(t) line[t] = t + SLIDE < OWN ? line[(t + SLIDE) % OWN] : first[t % SLIDE];
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, X };
    team_memory *team = &memory->team[team_number()];
    lu_memory *m = &team->lu;
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int n = (int)r->operand[A].rows, place = own_line(), turned = 0;
    bool bad = team_is_poisoned(load_tile(r, A, member, PLAN_LU, &m->factors), &team->slots);

    scalar line[OWN];
    take_row(&m->factors, line);
    team_sync();
    WINDOWS(base, n) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= n) continue;
            scalar x = window_entry(line, s), *row = m->factors.at[k];
            divisor own = make_divisor(x);
            place = place_after_swap(place, k, find_pivot(x, place >= k && place < n, place, false, m));
            if (place == k) {
                OWNED(t) row[position(t)] = line[t];
                if (own_part() == 0) m->pivots[k] = own_line(), m->rows[k].pivot = own;
            }
            team_sync();
            scalar f = place == k ? constant(0) : divided(x, m->rows[k].pivot);
            OWNED(t) line[t] = sub_product(line[t], f, row[position(t)]);
            set_window_entry(line, s, place == k ? constant(1) : negated(f));
        }
        rotate_windows(line);
        turned = base + WINDOW;
    }

    team_sync();
    int singular = first_zero_pivot(n, m), info = bad ? INFO_NOT_FINITE : singular;
    divisor d = m->rows[place].pivot;
    OWNED(t) {
        int k = (position(t) + turned) % ORDER;
        if (k < n && place < n) m->factors.at[place][m->pivots[k]] = divided(line[t], d);
    }
    team_sync();
    if (is_spare) return;
    store_tile(r, X, member, info != 0, &m->factors);
    if (team_rank() == 0) store_info(r, member, info);
}
