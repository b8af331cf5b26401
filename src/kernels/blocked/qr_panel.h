/* A panel of Householder QR in ROWS scalars of shared memory, a warp a column, on a scaled, column-major
 * matrix. It leaves R there, and gives the product of its reflectors as I - Y V^H (Bischof and Van Loan,
 * 1987): y_k = tau_k (v_k - sum over j < k of y_j v_j^H v_k). Y is stored conjugated, so that no product
 * needs to be. */
#pragma once
#include "kernels/blocked/panel.h"
#include "math/scalar/reflector.h"
#include "math/warp/group_sum.h"

enum { A, V, Y };
enum { RESIDENT_BLOCKS = 1024 / BLOCK, WARP_COLUMNS = (COLS + WARPS - 1) / WARPS };

typedef struct ALIGNED(16) block_memory {
    scalar overlap[COLS][COLS]; /* [k][j] = v_j^H v_k */
    reflector h[COLS];
    scalar panel[ROWS]; /* a finished column keeps its x, where v = gain x */
} block_memory;

/* Every warp works out the same reflector, so that one barrier a step serves. */
FN void reflect_panel(int rows, int width, int k, block_memory *m) {
    const int first = thread_index() / WARP * WARP_COLUMNS, start = k + 1 + warp_lane();
    const scalar *x = m->panel + k * rows;
    scalar *column[WARP_COLUMNS], sum[WARP_COLUMNS], head[WARP_COLUMNS], pull[WARP_COLUMNS];
    real tail = 0;
    if (first >= width) return;
    EACH(t, WARP_COLUMNS)
        column[t] = m->panel + LESSER(first + t, width - 1) * rows, sum[t] = constant(0),
        head[t] = column[t][k];
    UNROLL_BY_4 for (int i = start; i < rows; i += WARP) {
        tail += tail_term(x[i]);
        EACH(t, WARP_COLUMNS) sum[t] = add_product(sum[t], conjugate(x[i]), column[t][i]);
    }
    reflector h = make_reflector(x[k], re(group_sum(from_real(tail), WARP)));
    EACH(t, WARP_COLUMNS) sum[t] = group_sum(sum[t], WARP);
    warp_sync();
    EACH(t, WARP_COLUMNS) {
        int j = first + t;
        scalar product = add_product(head[t], conjugate(h.gain), sum[t]),
               along = mul(conjugate(h.tau), product);
        pull[t] = mul(along, h.gain);
        if (warp_lane() != 0 || j >= width) continue;
        if (j < k) m->overlap[k][j] = conjugate(mul(product, m->h[j].gain));
        if (j == k) m->h[k] = h;
        if (j > k) column[t][k] = sub(head[t], along);
    }
    if (first + WARP_COLUMNS <= k + 1) return;
    for (int i = start; i < rows;
         i += 2 * WARP) { /* all are read before any is written, so that the reads overlap */
        scalar fresh[2][WARP_COLUMNS];
        EACH(u, 2)
            EACH(t, WARP_COLUMNS) {
                int at = i + u * WARP < rows ? i + u * WARP : i;
                fresh[u][t] = sub_product(column[t][at], pull[t], x[at]);
            }
        EACH(u, 2)
            EACH(t, WARP_COLUMNS)
                if (i + u * WARP < rows && first + t > k && first + t < width)
                    column[t][i + u * WARP] = fresh[u][t];
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided a = from_corner(r, A, block), v = from_corner(r, V, block), y = from_corner(r, Y, block);
    const int rows = (int)a.rows, width = panel_width(r);
    for (int i = thread_index(); i < rows; i += BLOCK)
        for (int first = 0; first < width; first += 8) {
            scalar held[8];
            EACH(t, 8) held[t] = a.data[i + LESSER(first + t, width - 1) * a.col_stride];
            EACH(t, 8)
                if (first + t < width) m->panel[(first + t) * rows + i] = held[t];
        }
    for (int k = 0; k < width; k++) block_sync(), reflect_panel(rows, width, k, m);
    block_sync();

    for (int i = thread_index(); i < rows; i += BLOCK)
        for (int k = 0; k < width; k++) {
            scalar *own = m->panel + i, z = own[k * rows];
            if (i <= k) a.data[i + k * a.col_stride] = i == k ? from_real(m->h[k].beta) : z;
            v.data[i + k * v.col_stride] = z = i > k ? mul(z, m->h[k].gain) : constant(i == k ? 1 : 0);
            UNROLL_BY_4 for (int j = 0; j < k; j++) z = sub_product(z, own[j * rows], m->overlap[k][j]);
            own[k * rows] = z = mul(z, m->h[k].tau);
            y.data[i + k * y.col_stride] = conjugate(z);
        }
}
