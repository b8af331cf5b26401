/* A = L L^H from A's lower triangle, a row a line. Step k publishes column k as it stands, and each
 * line takes a_ik conj(a_jk) / a_kk from the rest of its row. */
#pragma once

enum { THREAD_BYTES = 256, SPARE_REGISTERS = 40, UNROLLED_BYTES = 256 };

#include "kernels/team_tile.h"

typedef struct ALIGNED(16) team_memory {
    tile factor;
    scalar columns[2][ORDER]; /* in turn, so that one barrier a step serves */
    warp_slots slots[2];
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int n = (int)r->operand[0].rows, i = own_line();
    bool bad =
        team_is_poisoned(load_tile(r, 0, member, PLAN_LOWER | PLAN_REAL_DIAGONAL, &m->factor), &m->slots[0]);

    scalar line[OWN];
    real own_pivot = 1;
    take_row(&m->factor, line);
    /* A warp has no use for the columns past its last row, where the tile has its zeros already. */
    int end = LESSER(n, (team_rank() / WARP + 1) * (WARP / PARTS));
    WINDOWS(base, n) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= n) continue;
            scalar x = window_entry(line, s), *column = m->columns[s % 2];
            if (own_part() == 0) column[i] = x;
            team_sync();
            if (TEAM > WARP && base >= end) continue;
            real over = any_inverse_root(re(column[k]));
            scalar entry = scaled(x, over), f = scaled(entry, over);
            AHEAD(t, base, end)
                if (t >= SLIDE || position(t) > s)
                    line[t] = sub_product(line[t], f, conjugate(column[base + position(t)]));
            set_window_entry(line, s, i > k ? entry : constant(0));
            if (i == k) own_pivot = re(x);
        }
        if (base < end)
            EACH(t, SLIDE) m->factor.at[i][base + position(t)] = line[t];
        slide(line, base, end);
    }

    warp_sync();
    if (own_part() == 0) m->factor.at[i][i] = from_real(root(own_pivot));
    int from_end = (int)team_max(own_pivot > 0 ? 0 : (real)(n - i), &m->slots[1]);
    int info = bad ? INFO_NOT_FINITE : from_end ? n - from_end + 1 : INFO_FINE;
    if (is_spare) return;
    store_tile(r, 1, member, info != 0, &m->factor);
    if (team_rank() == 0) store_info(r, member, info);
}
