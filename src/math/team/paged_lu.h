/* Elimination for a matrix that fits neither a multiprocessor's registers nor its shared memory, but both
 * together: complex128 above order 64. A page has a window for each warp. The last page rests in registers
 * and the others in shared memory. Rows never move: the row that is the pivot of step k takes the place k. */
#pragma once
#include "math/team/pivot.h"

FN int page_width(team t) { return t.parts * WINDOW; }
FN int last_page(team t) { return t.order - page_width(t); }

typedef struct paged_memory {
    tile columns;     /* a row for each column before the last page */
    tile multipliers; /* from a window's owner to all: a row for each step, of two windows in turn */
    int *places;      /* likewise: [2][order] */
    tile passed;      /* for each warp, the four pivots' rows in its windows, the last window first */
    divisor *pivots;
    int *sources; /* the row in each place */
    unsigned *slots;
} paged_memory;

#define PAGED_WORK_BYTES(order, parts)                                                                       \
    (TILE_BYTES((order) - (parts)*WINDOW, order) + TILE_BYTES(2 * WINDOW, order) + ROOM(int, 2 * (order)) +  \
     TILE_BYTES((parts)*WINDOW, (order) / (parts)) + ROOM(divisor, order) + ROOM(int, order) +               \
     ROOM(unsigned, parts))

FN paged_memory take_paged_memory(team t, char **work) {
    paged_memory m;
    m.columns = take_tile(work, last_page(t), t.order);
    m.multipliers = take_tile(work, 2 * WINDOW, t.order);
    m.places = TAKE(work, int, 2 * t.order);
    m.passed = take_tile(work, t.parts * WINDOW, t.own);
    m.pivots = TAKE(work, divisor, t.order);
    m.sources = TAKE(work, int, t.order);
    m.slots = TAKE(work, unsigned, t.parts);
    return m;
}

/* What a thread holds. */
typedef struct paged_rows {
    int n, turn;           /* turn: which of the two windows' multipliers were taken last */
    int place[MOST_LINES]; /* `order` more than a row that waits for one, and -1 past the last */
    share last;
} paged_rows;

FN void begin_paged_rows(team t, int n, paged_rows *p) {
    p->n = n, p->turn = 0;
    EACH(u, t.lines) p->place[u] = row_of(t, u) < n ? row_of(t, u) + t.order : -1;
}

FN scalar *paged_multiplier(int turn, int s, int row, const paged_memory *m) {
    return cell(m->multipliers, turn * WINDOW + s, row);
}

FN scalar *passed_row(team t, int s, const paged_memory *m) {
    return cell(m->passed, own_warp(t) * WINDOW + s, 0);
}

FN void read_window(team t, int base, const paged_memory *m, share a) {
    EACH(c, WINDOW)
        EACH(u, t.lines) a[u][c] = *cell(m->columns, base + c, row_of(t, u));
}

FN void write_window(team t, int base, const paged_memory *m, share a) {
    EACH(c, WINDOW)
        EACH(u, t.lines) *cell(m->columns, base + c, row_of(t, u)) = a[u][c];
}

FN void fetch_window(team t, int base, const paged_rows *p, const paged_memory *m, share a) {
    if (base < last_page(t))
        read_window(t, base, m, a);
    else
        EACH(u, t.lines)
            EACH(c, WINDOW) a[u][c] = p->last[u][c];
}

FN void keep_window(team t, int base, paged_rows *p, const paged_memory *m, share a) {
    if (base < last_page(t))
        write_window(t, base, m, a);
    else
        EACH(u, t.lines)
            EACH(c, WINDOW) p->last[u][c] = a[u][c];
}

/* Passes the rows in `count` places from `first` on to the whole warp. */
FN void pass_rows(team t, int first, int count, int width, const paged_rows *p, const paged_memory *m,
                  share a) {
    EACH(u, t.lines)
        if ((unsigned)(p->place[u] - first) < (unsigned)count)
            EACH(c, width) passed_row(t, (int)((unsigned)p->place[u] % WINDOW), m)[c] = a[u][c];
    warp_sync();
}

/* Leaves the window's columns of L and U in place, or with `inverts` those of Gauss-Jordan. */
FN void factor_paged_window(team t, int base, bool inverts, paged_rows *p, const paged_memory *m) {
    share a;
    fetch_window(t, base, p, m, a);
    EACH(s, WINDOW) {
        const int k = base + s;
        if (k >= p->n) {
            EACH(u, t.lines) *paged_multiplier(!p->turn, s, row_of(t, u), m) = constant(0);
            continue;
        }
        const int row = find_pivot_place(t, a, s, k, p->place, false) - t.order;
        EACH(u, t.lines) p->place[u] = row_of(t, u) == row ? k : p->place[u];
        pass_rows(t, k, 1, WINDOW, p, m, a);
        scalar chosen[WINDOW];
        EACH(c, WINDOW) chosen[c] = passed_row(t, s, m)[c];
        const divisor d = make_divisor(chosen[s]);
        if (warp_lane() == 0) m->sources[k] = row, m->pivots[k] = d;
        EACH(u, t.lines) {
            const bool changes = inverts ? p->place[u] != k : p->place[u] > k;
            const scalar f = choose(changes, divided(a[u][s], d), constant(0));
            *paged_multiplier(!p->turn, s, row_of(t, u), m) = f;
            SPAN(c, inverts ? 0 : s + 1, WINDOW) a[u][c] = sub_product(a[u][c], f, chosen[c]);
            a[u][s] = inverts ? choose(changes, negated(f), constant(1)) : choose(changes, f, a[u][s]);
        }
    }
    EACH(u, t.lines) m->places[!p->turn * t.order + row_of(t, u)] = p->place[u];
    keep_window(t, base, p, m, a);
}

/* Waits for the owner of a window. */
FN void take_paged_multipliers(team t, paged_rows *p, const paged_memory *m, share f) {
    p->turn = !p->turn;
    block_sync();
    EACH(u, t.lines)
        EACH(s, WINDOW) f[u][s] = *paged_multiplier(p->turn, s, row_of(t, u), m);
}

FN int step_in_turn(int turn, bool upward) { return upward ? WINDOW - 1 - turn : turn; }

/* Brings the pivots' rows to what each is at its own step, in column c of `passed`: a small triangular solve.
 * The column is first taken from `paged`, if that is given. */
FN void solve_passed(team t, int base, bool upward, int c, const scalar *paged, const paged_rows *p,
                     const paged_memory *m) {
    scalar top[WINDOW];
    EACH(turn, WINDOW) {
        const int s = step_in_turn(turn, upward), k = LESSER(base + s, p->n - 1), row = m->sources[k];
        scalar z = *(paged ? &paged[row] : &passed_row(t, s, m)[c]);
        EACH(earlier, turn) {
            const int step = step_in_turn(earlier, upward);
            z = sub_product(z, *paged_multiplier(p->turn, step, row, m), top[step]);
        }
        top[s] = choose(base + s < p->n, upward ? divided(z, m->pivots[k]) : z, constant(0));
    }
    EACH(s, WINDOW) passed_row(t, s, m)[c] = top[s];
}

FN void subtract_passed(team t, share f, bool upward, int first, int width, const paged_memory *m, share a) {
    EACH(turn, WINDOW) {
        const int s = step_in_turn(turn, upward);
        EACH(c, width) {
            const scalar chosen = passed_row(t, s, m)[first + c];
            EACH(u, t.lines) a[u][c] = sub_product(a[u][c], f[u][s], chosen);
        }
    }
}

/* The steps of the window at `base`, in a warp's other windows from column `first` on. Too few warps run to
 * hide the small solve's latency, so it is made once for all the windows. */
FN void update_pages(team t, int base, share f, int first, paged_rows *p, const paged_memory *m) {
    const int page = page_width(t), lane = warp_lane();
    const int column = (lane / WINDOW - 1) * page + own_warp(t) * WINDOW + lane % WINDOW;
    pass_rows(t, base, WINDOW, WINDOW, p, m, p->last);
    if (lane < t.own)
        solve_passed(t, base, false, lane, lane < WINDOW ? (scalar *)0 : cell(m->columns, column, 0), p, m);
    warp_sync();
    ROLLED for (int own = first; own < LESSER(p->n, last_page(t)); own += page) {
        if (own == base) continue;
        share a;
        read_window(t, own, m, a);
        subtract_passed(t, f, false, (own / page + 1) * WINDOW, WINDOW, m, a);
        write_window(t, own, m, a);
    }
    const int last = last_page(t) + own_warp(t) * WINDOW;
    if (last >= first && last < p->n && last != base) subtract_passed(t, f, false, 0, WINDOW, m, p->last);
    warp_sync();
}

/* Returns the first step whose pivot is zero, counted from 1; or 0. */
FN int eliminate_pages(team t, bool inverts, paged_rows *p, const paged_memory *m) {
    ROLLED for (int base = 0; base < p->n; base += WINDOW) {
        share f;
        if (owns_window(t, base)) factor_paged_window(t, base, inverts, p, m);
        take_paged_multipliers(t, p, m, f);
        EACH(u, t.lines) p->place[u] = m->places[p->turn * t.order + row_of(t, u)];
        update_pages(t, base, f, inverts ? own_warp(t) * WINDOW : first_column_after(t, base), p, m);
    }
    unsigned mark = 0;
    DOWN(u, t.lines - 1, 0) {
        const int k = row_of(t, u);
        if (k < p->n && rough_size(m->pivots[k].value) == 0) mark = t.order - k;
    }
    return first_marked_step(t, mark);
}

/* Solves with L, or `upward` with U but for the rows' last division. Each warp has `sides` of its own in b,
 * unless it only helps. */
FN void sweep_pages(team t, bool upward, int sides, bool only_helps, paged_rows *p, const paged_memory *m,
                    share b) {
    const int last = (p->n - 1) / WINDOW * WINDOW;
    ROLLED for (int done = 0; done <= last; done += WINDOW) {
        const int base = upward ? last - done : done;
        share f;
        if (owns_window(t, base)) {
            fetch_window(t, base, p, m, f);
            EACH(u, t.lines)
                EACH(s, WINDOW) {
                    const bool changes = upward ? p->place[u] < base + s : p->place[u] > base + s;
                    *paged_multiplier(!p->turn, s, row_of(t, u), m) = choose(changes, f[u][s], constant(0));
                }
        }
        take_paged_multipliers(t, p, m, f);
        if (only_helps) continue;
        pass_rows(t, base, WINDOW, sides, p, m, b);
        if (warp_lane() < sides) solve_passed(t, base, upward, warp_lane(), (scalar *)0, p, m);
        warp_sync();
        subtract_passed(t, f, upward, 0, sides, m, b);
    }
}
