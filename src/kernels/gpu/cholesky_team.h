/* A = L L^H from A's lower triangle, a row a line. Step k publishes column k as it stands and takes
 * a_ik conj(a_jk) / a_kk from the rest; dividing the columns by sqrt(a_kk) is left to the end. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/team_tile.h"

typedef struct ALIGNED(16) team_memory {
    tile columns;
    real diagonal[ORDER], over[ORDER];
    warp_slots slots;
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN void store_factor(const record *r, index64 member, bool failed, const team_memory *m) {
    const stack *s = &r->operand[1];
    tile_walk w = walk_of(r, s, member);
    scalar *to = (scalar *)s->data + w.offset;
    int n = (int)s->rows;
    OWNED(t) {
        int i = w.i + t * w.i_step, j = w.j + t * w.j_step;
        if (i >= n || j >= n) continue;
        scalar entry =
            j < i ? scaled(m->columns.at[j][i], m->over[j]) : from_real(j == i ? m->diagonal[j] : 0);
        to[t * w.step] = failed ? not_a_scalar() : entry;
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int n = (int)r->operand[0].rows, i = own_line();
    real poison = load_tile(r, 0, member, PLAN_LOWER | PLAN_REAL_DIAGONAL, &m->columns);
    int info = team_is_poisoned(poison, &m->slots) ? INFO_NOT_FINITE : INFO_FINE;

    scalar line[OWN];
    take_row(&m->columns, line);
    team_sync();
    /* A warp has no use for the columns past its last row. */
    int end = LESSER(n, (team_rank() / WARP + 1) * (WARP / PARTS));
    WINDOWS(base, n) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= n) continue;
            scalar x = window_entry(line, s), *column = m->columns.at[k];
            if (own_part() == 0) column[i] = x;
            team_sync();
            real pivot = re(column[k]), boost = inverse_power(power_below(pivot));
            if (info == INFO_FINE && !(pivot > 0)) info = k + 1;
            scalar f = scaled(scaled(x, boost), reciprocal(pivot * boost));
            AHEAD(t, base, end)
                if (t >= SLIDE || t / RUN >= entry_in_window(s) / RUN)
                    line[t] = sub_product(line[t], f, conjugate(column[base + position(t)]));
        }
        slide(line, base, end);
    }

    if (i < n && own_part() == 0)
        m->diagonal[i] = root(re(m->columns.at[i][i])), m->over[i] = reciprocal(m->diagonal[i]);
    team_sync();
    if (is_spare) return;
    store_factor(r, member, info != 0, m);
    if (team_rank() == 0) store_info(r, member, info);
}
