/* Elimination for a matrix that fits neither a multiprocessor's registers nor its shared memory, but both
 * together. Each warp's last window rests in its registers and the others in shared memory. Rows never move:
 * the row that is the pivot of step k takes the place k. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/team_pivot.h"

/* A page has a window for each warp, and the columns before PAGED are in shared memory. */
enum { PAGE = PARTS * WINDOW, PAGED = ORDER - PAGE, OWN_COLUMNS = ORDER / PARTS };

/* From a window's owner to all. */
typedef struct offer {
    scalar multipliers[WINDOW][ORDER];
    int places[ORDER];
} offer;

typedef struct ALIGNED(16) paged_memory {
    scalar columns[PAGED][ORDER];
    offer offers[2];                           /* in turn */
    scalar passed[PARTS][WINDOW][OWN_COLUMNS]; /* the pivots' rows in a warp's windows, the last first */
    divisor pivots[ORDER];
    int sources[ORDER]; /* the row in each place */
} paged_memory;

typedef struct paged_matrix {
    paged_memory *memory;
    int n, turn;
    int place[LINES]; /* ORDER more than a row that waits for one, and -1 past the last */
    share last;
} paged_matrix;

FN void read_window(const paged_memory *m, int base, share a) {
    EACH(c, WINDOW)
        EACH(u, LINES) a[u][c] = m->columns[base + c][row_of(u)];
}

FN void write_window(paged_memory *m, int base, share a) {
    EACH(c, WINDOW)
        EACH(u, LINES) m->columns[base + c][row_of(u)] = a[u][c];
}

FN void fetch_window(const paged_matrix *p, int base, share a) {
    if (base < PAGED)
        read_window(p->memory, base, a);
    else
        EACH(u, LINES)
            EACH(c, WINDOW) a[u][c] = p->last[u][c];
}

FN void keep_window(paged_matrix *p, int base, share a) {
    if (base < PAGED)
        write_window(p->memory, base, a);
    else
        EACH(u, LINES)
            EACH(c, WINDOW) p->last[u][c] = a[u][c];
}

/* With zeros past the edges. Returns NaN if any of it is not finite. */
FN real load_window(strided from, int base, int width, share a) {
    real poison = 0;
    EACH(u, LINES)
        EACH(c, width) {
            bool is_inside = row_of(u) < from.rows && base + c < from.cols;
            a[u][c] = is_inside ? *element(from, row_of(u), base + c) : constant(0);
            poison = poisoned(poison, a[u][c]);
        }
    return poison;
}

FN real load_pages(strided from, paged_matrix *p) {
    real poison = 0;
    EACH(u, LINES) p->place[u] = row_of(u) < p->n ? row_of(u) + ORDER : -1;
    EACH(page, ORDER / PAGE) {
        share a;
        poison += load_window(from, page * PAGE + own_part() * WINDOW, WINDOW, a);
        keep_window(p, page * PAGE + own_part() * WINDOW, a);
    }
    return poison;
}

FN offer *next_offer(const paged_matrix *p) { return &p->memory->offers[!p->turn]; }

/* Passes the rows in `count` places from `first` on to the whole warp. */
FN void pass_rows(const paged_matrix *p, int first, int count, int width, share a) {
    EACH(u, LINES)
        if ((unsigned)(p->place[u] - first) < (unsigned)count)
            EACH(c, width) p->memory->passed[own_part()][(unsigned)p->place[u] % WINDOW][c] = a[u][c];
    warp_sync();
}

/* Leaves the window's columns of L and U in place, or with `inverts` those of Gauss-Jordan. */
FN void factor_window(paged_matrix *p, int base, bool inverts) {
    share a;
    fetch_window(p, base, a);
    EACH(s, WINDOW) {
        const int k = base + s;
        if (k >= p->n) {
            EACH(u, LINES) next_offer(p)->multipliers[s][row_of(u)] = constant(0);
            continue;
        }
        const int row = find_pivot(a, s, k, p->place, false) - ORDER;
        EACH(u, LINES) p->place[u] = row_of(u) == row ? k : p->place[u];
        pass_rows(p, k, 1, WINDOW, a);
        scalar chosen[WINDOW];
        EACH(c, WINDOW) chosen[c] = p->memory->passed[own_part()][s][c];
        const divisor d = make_divisor(chosen[s]);
        if (warp_lane() == 0) p->memory->sources[k] = row, p->memory->pivots[k] = d;
        EACH(u, LINES) {
            const bool changes = inverts ? p->place[u] != k : p->place[u] > k;
            const scalar f = choose(changes, divided(a[u][s], d), constant(0));
            next_offer(p)->multipliers[s][row_of(u)] = f;
            SPAN(c, inverts ? 0 : s + 1, WINDOW) a[u][c] = sub_product(a[u][c], f, chosen[c]);
            a[u][s] = inverts ? choose(changes, negated(f), constant(1)) : choose(changes, f, a[u][s]);
        }
    }
    EACH(u, LINES) next_offer(p)->places[row_of(u)] = p->place[u];
    keep_window(p, base, a);
}

/* Waits for the owner of a window. */
FN const offer *take_multipliers(paged_matrix *p, share f) {
    const offer *taken = next_offer(p);
    p->turn = !p->turn;
    block_sync();
    EACH(u, LINES)
        EACH(s, WINDOW) f[u][s] = taken->multipliers[s][row_of(u)];
    return taken;
}

FN int step_in_turn(int turn, bool upward) { return upward ? WINDOW - 1 - turn : turn; }

/* Brings the pivots' rows to what each is at its own step, in one column of `passed`: a small triangular
 * solve. The column is first taken from `paged`, if that is given. */
FN void solve_passed(const paged_matrix *p, int base, bool upward, int c, const scalar *paged) {
    paged_memory *m = p->memory;
    scalar top[WINDOW];
    EACH(turn, WINDOW) {
        const int s = step_in_turn(turn, upward), k = LESSER(base + s, p->n - 1), row = m->sources[k];
        scalar z = *(paged ? &paged[row] : &m->passed[own_part()][s][c]);
        EACH(earlier, turn) {
            const int t = step_in_turn(earlier, upward);
            z = sub_product(z, m->offers[p->turn].multipliers[t][row], top[t]);
        }
        top[s] = choose(base + s < p->n, upward ? divided(z, m->pivots[k]) : z, constant(0));
    }
    EACH(s, WINDOW) m->passed[own_part()][s][c] = top[s];
}

FN void subtract_passed(const paged_matrix *p, share f, bool upward, int first, int width, share a) {
    EACH(turn, WINDOW) {
        const int s = step_in_turn(turn, upward);
        EACH(c, width) {
            const scalar chosen = p->memory->passed[own_part()][s][first + c];
            EACH(u, LINES) a[u][c] = sub_product(a[u][c], f[u][s], chosen);
        }
    }
}

/* The steps of the window at `base`, in a warp's other windows from column `first` on. Too few warps run to
 * hide the small solve's latency, so it is made once for all the windows. */
FN void update_windows(paged_matrix *p, int base, share f, int first) {
    const int lane = warp_lane(), column = (lane / WINDOW - 1) * PAGE + own_part() * WINDOW + lane % WINDOW;
    pass_rows(p, base, WINDOW, WINDOW, p->last);
    if (lane < OWN_COLUMNS)
        solve_passed(p, base, false, lane, lane < WINDOW ? (scalar *)0 : p->memory->columns[column]);
    warp_sync();
    ROLLED for (int own = first; own < LESSER(p->n, PAGED); own += PAGE) {
        if (own == base) continue;
        share a;
        read_window(p->memory, own, a);
        subtract_passed(p, f, false, (own / PAGE + 1) * WINDOW, WINDOW, a);
        write_window(p->memory, own, a);
    }
    const int last = PAGED + own_part() * WINDOW;
    if (last >= first && last < p->n && last != base) subtract_passed(p, f, false, 0, WINDOW, p->last);
    warp_sync();
}

/* Returns the first step whose pivot is zero, counted from 1; or 0. */
FN int eliminate(paged_matrix *p, bool inverts) {
    ROLLED for (int base = 0; base < p->n; base += WINDOW) {
        share f;
        if (owns_window(base)) factor_window(p, base, inverts);
        const offer *taken = take_multipliers(p, f);
        EACH(u, LINES) p->place[u] = taken->places[row_of(u)];
        update_windows(p, base, f, inverts ? own_part() * WINDOW : first_column_after(base));
    }
    unsigned from_end = 0;
    DOWN(u, LINES - 1, 0)
        if (row_of(u) < p->n && rough_size(p->memory->pivots[row_of(u)].value) == 0)
            from_end = ORDER - row_of(u);
    from_end = group_max(from_end, DEPTH);
    return from_end ? ORDER - (int)from_end + 1 : INFO_FINE;
}
