/* A panel of Householder QR on a scaled, column-major matrix, in which it leaves R. It gives Q^H as I - W V^H
 * (Bischof and Van Loan, 1987), where each reflector is applied to W as to the matrix, and adds conj(tau) v
 * to it. So W takes the places that the finished columns leave. V is stored conjugated, so that no product
 * needs to be. */
#pragma once
#include "kernels/blocked/panel.h"
#include "math/scalar/reflector.h"
#include "math/warp/block_sums.h"

enum { A, W, V };

typedef struct ALIGNED(16) block_memory {
    scalar sums[2][WARPS * COLS], heads[2][COLS]; /* for even and odd steps, and */
    scalar along[WARPS][COLS];                    /* a copy for each warp; so a step has one barrier */
} block_memory;

/* The reflector of the first column from row k on, and conj(tau) v^H times each of the others. */
FN reflector find_reflector(int k, scalar held[COLS][DEPTH], scalar *along, block_memory *m) {
    scalar sums[COLS];
    EACH(i, COLS) sums[i] = constant(0);
    EACH(c, DEPTH) {
        const scalar x = choose(c > 0 || thread_index() > k, held[0][c], constant(0));
        sums[0] = add(sums[0], from_real(tail_term(x)));
        SPAN(i, 1, COLS) sums[i] = add_product(sums[i], conjugate(x), held[i][c]);
    }
    if (thread_index() == k)
        EACH(i, COLS) m->heads[k & 1][i] = held[i][0];
    begin_sums(COLS, sums, m->sums[k & 1]);
    block_sync();
    const int i = warp_lane() % COLS;
    const scalar sum = end_sum(COLS, WARPS, m->sums[k & 1], i);
    const reflector h = make_reflector(m->heads[k & 1][0], shuffle(re(sum), 0));
    if (warp_lane() < COLS)
        along[i] = mul(conjugate(h.tau), add_product(m->heads[k & 1][i], conjugate(h.gain), sum));
    warp_sync();
    return h;
}

/* The panel is applied together with those before it in its group, and so needs zeros beside their tops. */
FN void clear_above(strided a, int rows, int width) {
    for (int i = thread_index(); i < rows; i += BLOCK)
        for (int k = 0; k < width; k++) a.data[k * a.col_stride + i - rows] = constant(0);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided a = from_corner(r, A, block), w = from_corner(r, W, block), v = from_corner(r, V, block);
    const int rows = (int)a.rows, width = panel_width(r), pitch = (int)a.col_stride;
    scalar held[COLS][DEPTH], *along = m->along[thread_index() / WARP];
    EACH(i, COLS)
        EACH(c, DEPTH)
            held[i][c] = i < width && row_of(c) < rows ? a.data[i * pitch + row_of(c)] : constant(0);
    clear_above(w, r->launch.panel.before, width), clear_above(v, r->launch.panel.before, width);

    ROLLED for (int k = 0; k < width; k++) {
        const reflector h = find_reflector(k, held, along, m);
        if (thread_index() <= k)
            a.data[k * pitch + thread_index()] = choose(thread_index() == k, from_real(h.beta), held[0][0]);
        scalar vector[DEPTH];
        EACH(c, DEPTH) {
            vector[c] =
                c > 0 || thread_index() > k ? mul(held[0][c], h.gain) : constant(thread_index() == k ? 1 : 0);
            if (row_of(c) < rows) v.data[k * pitch + row_of(c)] = conjugate(vector[c]);
        }
        EACH(i, COLS - 1)
            EACH(c, DEPTH) held[i][c] = sub_product(held[i + 1][c], vector[c], along[i + 1]);
        EACH(c, DEPTH) held[COLS - 1][c] = mul(conjugate(h.tau), vector[c]);
    }
    EACH(i, COLS)
        EACH(c, DEPTH)
            if (i >= COLS - width && row_of(c) < rows)
                w.data[(i - COLS + width) * pitch + row_of(c)] = held[i][c];
}
