/* A panel of LU with LAPACK's pivots, on a row-major matrix. It then swaps the rest of the rows, and within
 * its group of panels finishes those of U, which leaves only a product to do there. */
#pragma once
#include "kernels/blocked/panel.h"
#include "math/scalar/transposition.h"
#include "math/warp/candidate.h"

enum { A, PIVOTS };
enum { PITCH = COLS + 1 };

typedef struct ALIGNED(16) block_memory {
    scalar pivot_row[COLS], panel[BLOCK * DEPTH][PITCH];
    candidate best[WARPS];
    int pivots[COLS];
    int to_top[COLS], to_pivot[COLS]; /* the rows that all the swaps bring there */
} block_memory;

/* `places` are where the rows would be by now, had they been swapped. Gives the pivot's. */
FN int find_pivot(int k, int rows, const scalar *column, const int *places, block_memory *m) {
    const candidate best = warp_best_in_column(DEPTH, column, places, k, rows);
    if (warp_lane() == 0) m->best[thread_index() / WARP] = best;
    block_sync();
    return (int)~warp_best(m->best[warp_lane() % WARPS]).rank;
}

FN void eliminate(int k, int rows, scalar held[COLS][DEPTH], int *places, block_memory *m) {
    const int place = find_pivot(k, rows, held[0], places, m);
    EACH(c, DEPTH) {
        if (places[c] == place)
            EACH(i, COLS) m->pivot_row[i] = held[i][c];
        places[c] = AFTER_SWAP(places[c], place, k);
    }
    if (thread_index() == 0) m->pivots[k] = place;
    block_sync();
    const divisor pivot = make_divisor(m->pivot_row[0]);
    scalar multipliers[DEPTH];
    EACH(c, DEPTH) {
        multipliers[c] = choose(places[c] > k, divided(held[0][c], pivot), constant(0));
        m->panel[row_of(c)][k] = choose(places[c] > k, multipliers[c], held[0][c]);
    }
    EACH(i, COLS - 1)
        EACH(c, DEPTH) held[i][c] = sub_product(held[i + 1][c], multipliers[c], m->pivot_row[i + 1]);
}

FN void factor_panel(int rows, int width, block_memory *m) {
    scalar held[COLS][DEPTH];
    int places[DEPTH];
    EACH(c, DEPTH) {
        places[c] = row_of(c);
        EACH(i, COLS) held[i][c] = row_of(c) < rows ? m->panel[row_of(c)][i] : constant(0);
    }
    ROLLED for (int k = 0; k < width; k++) eliminate(k, rows, held, places, m);
    EACH(c, DEPTH)
        EACH(i, COLS) held[i][c] = m->panel[row_of(c)][i];
    block_sync();
    EACH(c, DEPTH)
        if (places[c] != row_of(c))
            EACH(i, COLS) m->panel[places[c]][i] = held[i][c];
}

FN int swapped_to(int row, int width, const int *pivots) {
    for (int k = width - 1; k >= 0; k--) row = AFTER_SWAP(row, k, pivots[k]);
    return row;
}

/* Swaps one column outside the panel, and with `solves` divides its top by L. What leaves the top lands only
 * in the pivots' rows, so those are written first. */
FN void finish_column(scalar *column, index64 stride, int width, bool solves, const block_memory *m) {
    enum { AT_ONCE = 8 };
    scalar top[COLS];
    EACH(k, COLS) top[k] = k < width ? column[m->to_top[k] * stride] : constant(0);
    ROLLED for (int first = 0; first < width; first += AT_ONCE) {
        scalar moved[AT_ONCE];
        EACH(k, AT_ONCE) moved[k] = first + k < width ? column[m->to_pivot[first + k] * stride] : constant(0);
        EACH(k, AT_ONCE)
            if (first + k < width && m->pivots[first + k] >= width)
                column[m->pivots[first + k] * stride] = moved[k];
    }
    EACH(k, COLS) {
        if (k >= width) continue;
        if (solves)
            EACH(j, k) top[k] = sub_product(top[k], m->panel[k][j], top[j]);
        column[k * stride] = top[k];
    }
}

/* A warp takes whole rows. */
FN void move_panel(strided a, int width, bool loads, block_memory *m) {
    enum { APART = BLOCK / COLS, AT_ONCE = 16 };
    const int j = thread_index() % COLS;
    ROLLED for (int first = thread_index() / COLS; first < a.rows; first += AT_ONCE * APART) {
        scalar held[AT_ONCE], *own = element(a, first, 0) + j;
        const int count = ((int)a.rows - first + APART - 1) / APART;
        EACH(t, AT_ONCE)
            held[t] = t >= count || j >= width ? constant(0)
                      : loads                  ? own[t * APART * a.row_stride]
                                               : m->panel[first + t * APART][j];
        EACH(t, AT_ONCE) {
            if (loads && t < count) m->panel[first + t * APART][j] = held[t];
            if (!loads && t < count && j < width) own[t * APART * a.row_stride] = held[t];
        }
    }
}

/* For the first warp. A zero pivot counts unless the matrix has failed before. */
FN void report_pivots(const record *r, index64 member, int width, const block_memory *m) {
    const stack *pivots = &r->operand[PIVOTS];
    const int k = warp_lane(), first = (int)panel_start(r);
    int *info = info_of(r, member);
    if (k < width && pivots->data)
        ((int *)pivots->data)[member_offset(r, pivots, member) + (first + k) * pivots->row_stride] =
            *info >= 0 ? first + m->pivots[k] : -1;
    const unsigned zeros = warp_ballot(k < width && rough_size(m->panel[k][k]) == 0);
    if (k == 0 && zeros && *info == INFO_FINE) *info = first + lowest_bit(zeros) + 1;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided a = from_corner(r, A, block);
    const int width = panel_width(r), own = thread_index();
    move_panel(a, width, true, m);
    block_sync();
    factor_panel((int)a.rows, width, m);
    if (own < width) {
        m->to_top[own] = swapped_to(own, width, m->pivots);
        m->to_pivot[own] = swapped_to(m->pivots[own], width, m->pivots);
    }
    block_sync();
    if (own < WARP) report_pivots(r, block, width, m);
    move_panel(a, width, false, m);
    ROLLED for (index64 j = own - panel_start(r); j < a.cols - width; j += BLOCK) finish_column(
        a.data + (j < 0 ? j : j + width), a.row_stride, width, j >= 0 && j < r->launch.panel.after, m);
}
