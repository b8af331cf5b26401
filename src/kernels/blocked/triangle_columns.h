/* triangle_panel.h for many right-hand sides: a thread solves for one column, a few rows at a time, which
 * needs no shuffles. An upper triangle is read backwards, which makes it a lower one. */
#pragma once
#include "kernels/blocked/zero_pivot.h"
#include "math/scalar/divisor.h"
#include "math/scalar/triangles.h"
#include "math/warp/simt.h"

enum { A, X };
enum { ORDER = ROWS, BLOCK = COLS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 3 };
enum { HEIGHT = sizeof(scalar) <= 8 ? 16 : 8 }; /* 32 rows of float32 take three times as long to compile */

typedef struct ALIGNED(16) block_memory {
    scalar columns[ORDER][ORDER + 16 / sizeof(scalar)]; /* of the triangle, below its diagonal */
    divisor diagonal[ORDER];
} block_memory;

/* Rows past the last are those of the identity. */
FN void load_triangle(strided a, bool is_unit, block_memory *m) {
    enum { HELD = LESSER(16, ORDER * ORDER / BLOCK) };
    const bool down = runs_down(a);
    const int n = (int)a.rows, along = (int)((unsigned)thread_index() % ORDER);
    ROLLED for (int first = (int)((unsigned)thread_index() / ORDER); first < ORDER;
                first += HELD * BLOCK / ORDER) {
        scalar held[HELD];
        EACH(t, HELD) {
            const int across = first + t * BLOCK / ORDER, i = down ? along : across,
                      j = down ? across : along;
            held[t] = j < i && i < n ? *element(a, i, j) : constant(0);
        }
        EACH(t, HELD) {
            const int across = first + t * BLOCK / ORDER;
            m->columns[down ? across : along][down ? along : across] = held[t];
        }
    }
    if (thread_index() < ORDER)
        m->diagonal[along] = make_divisor(is_unit || along >= n ? constant(1) : *element(a, along, along));
}

/* Each warp finds the first zero in the matrix's own order. */
FN void report_zero(const record *r, index64 member, int n, bool is_reversed, const block_memory *m) {
    unsigned from_end = 0;
    for (int k = warp_lane(); k < n; k += WARP)
        if (rough_size(m->diagonal[k].value) == 0)
            from_end = GREATER(from_end, (unsigned)(is_reversed ? k + 1 : n - k));
    report_zero_pivot(r, member, n, from_end);
}

FN void solve_column(scalar *x, index64 stride, int n, bool is_unit, const block_memory *m) {
    ROLLED for (int chunk = 0; chunk * HEIGHT < n; chunk++) {
        const int top = chunk * HEIGHT;
        scalar z[HEIGHT];
        EACH(i, HEIGHT) z[i] = top + i < n ? x[(top + i) * stride] : constant(0);
        ROLLED for (int first = 0; first < top; first += HEIGHT) {
            scalar solved[HEIGHT];
            EACH(k, HEIGHT) solved[k] = x[(first + k) * stride];
            EACH(k, HEIGHT)
                EACH(i, HEIGHT) z[i] = sub_product(z[i], m->columns[first + k][top + i], solved[k]);
        }
        EACH(k, HEIGHT) {
            if (!is_unit) z[k] = divided(z[k], m->diagonal[top + k]);
            SPAN(i, k + 1, HEIGHT) z[i] = sub_product(z[i], m->columns[top + k][top + i], z[k]);
            if (top + k < n) x[(top + k) * stride] = z[k];
        }
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 blocks = (r->operand[X].cols + BLOCK - 1) / BLOCK, member = block / blocks;
    const index64 left = (block - member * blocks) * BLOCK;
    const bool is_upper = r->parameter.plan & PLAN_UPPER, is_unit = !plan_reads(r->parameter.plan, 0, 0);
    strided a = strided_member(r, A, member), x = strided_member(r, X, member);
    if (is_upper) a = from_last_column(from_last_row(a)), x = from_last_row(x);
    load_triangle(a, is_unit, m);
    block_sync();
    if (left == 0) report_zero(r, member, (int)a.rows, is_upper, m);
    if (left + thread_index() < x.cols)
        solve_column(element(x, 0, left + thread_index()), x.row_stride, (int)a.rows, is_unit, m);
}
