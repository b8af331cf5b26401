/* A panel of LU with LAPACK's pivots, in ROWS scalars of shared memory, on a row-major matrix. It then swaps
 * the rest of the rows and finishes those of U, which leaves only a product to do. Crout's order of
 * operations writes each entry once.
 *
 * The whole is right-looking, not recursive: that takes two launches a panel, and at these sizes launches
 * cost more than the thinner products do. */
#pragma once
#include "kernels/blocked/panel.h"
#include "math/warp/candidate.h"

enum { A, PIVOTS };
enum { RESIDENT_BLOCKS = 512 / BLOCK };

typedef struct block_memory {
    scalar panel[ROWS];
    candidate best[WARPS];
    int pivots[COLS], to_top[COLS],
        to_pivot[COLS]; /* the last two: the rows that all the swaps bring there */
} block_memory;

/* row[c] less the first k terms of L U. */
FN scalar reduced(const scalar *panel, int pitch, const scalar *row, int k, int c) {
    scalar z = row[c];
    UNROLL_BY_4 for (int j = 0; j < k; j++) z = sub_product(z, row[j], panel[j * pitch + c]);
    return z;
}

FN void factor_panel(int rows, int width, int pitch, block_memory *m) {
    const int own = thread_index();
    for (int k = 0; k < width; k++) {
        candidate best = {0, 0};
        for (int i = own < k ? own + BLOCK : own; i < rows; i += BLOCK) {
            scalar *row = m->panel + i * pitch, z = row[k] = reduced(m->panel, pitch, row, k, k);
            const candidate row_i = candidate_for(z, (unsigned)i);
            if (row_i.size > best.size || !best.rank) best = row_i;
        }
        best = warp_best(best);
        if (warp_lane() == 0) m->best[own / WARP] = best;
        block_sync();
        if (own < WARP) {
            int pivot = (int)~warp_best(m->best[own % WARPS]).rank;
            scalar *row = m->panel + k * pitch;
            if (own == 0) m->pivots[k] = pivot;
            if (own < width) swap_if(true, &row[own], &m->panel[pivot * pitch + own]);
            warp_sync();
            if (own > k && own < width) row[own] = reduced(m->panel, pitch, row, k, own);
        }
        block_sync();
        divisor d = make_divisor(m->panel[k * pitch + k]);
        for (int i = own <= k ? own + BLOCK : own; i < rows; i += BLOCK)
            m->panel[i * pitch + k] = divided(m->panel[i * pitch + k], d);
    }
}

FN int swapped_to(int row, int width, const int *pivots) {
    for (int k = width - 1; k >= 0; k--) row = row == k ? pivots[k] : row == pivots[k] ? k : row;
    return row;
}

/* Swaps one column outside the panel, and with `solves` divides its top by L. What leaves the top lands only
 * in the pivots' rows, so those are written first. */
FN void finish_column(scalar *column, index64 stride, int width, int pitch, bool solves,
                      const block_memory *m) {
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
            EACH(j, k) top[k] = sub_product(top[k], m->panel[k * pitch + j], top[j]);
        column[k * stride] = top[k];
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided a = from_corner(r, A, block);
    const int rows = (int)a.rows, width = panel_width(r), pitch = width | 1, own = thread_index(),
              lane = warp_lane();
    const bool is_finite = *info_of(r, block) >= 0;
    scalar *in_memory = a.data + LESSER(lane, width - 1);
    for (int first = own / WARP; first < rows; first += 8 * WARPS) {
        scalar held[8];
        EACH(t, 8) held[t] = in_memory[LESSER(first + t * WARPS, rows - 1) * a.row_stride];
        EACH(t, 8)
            if (lane < width && first + t * WARPS < rows)
                m->panel[(first + t * WARPS) * pitch + lane] = held[t];
    }
    block_sync();
    factor_panel(rows, width, pitch, m);

    const stack *pivots = &r->operand[PIVOTS];
    if (own < width) {
        m->to_top[own] = swapped_to(own, width, m->pivots),
        m->to_pivot[own] = swapped_to(m->pivots[own], width, m->pivots);
        if (pivots->data)
            ((int *)pivots
                 ->data)[member_offset(r, pivots, block) + (panel_start(r) + own) * pivots->row_stride] =
                is_finite ? (int)panel_start(r) + m->pivots[own] : -1;
    }
    block_sync();
    unsigned zeros = warp_ballot(lane < width && rough_size(m->panel[lane * pitch + lane]) == 0);
    if (own == 0 && zeros) report_step(r, block, lowest_bit(zeros));
    UNROLL_BY_4 for (int i = own / WARP; i < rows; i += WARPS) if (lane < width) in_memory[i * a.row_stride] =
        m->panel[i * pitch + lane];
    ROLLED for (index64 j = own - panel_start(r); j < a.cols - width; j += BLOCK)
        finish_column(a.data + (j < 0 ? j : j + width), a.row_stride, width, pitch, j >= 0, m);
}
