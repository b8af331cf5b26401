/* triangle_columns.h where the columns are enough to fill the card. A thread solves for one by itself, a few
 * rows at a time, and so needs no shuffles. */
#pragma once
#include "kernels/blocked/diagonal_zero.h"
#include "math/warp/run.h"

enum { A, X };
enum { ORDER = ROWS, BLOCK = COLS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 2 };
enum { HEIGHT = sizeof(scalar) <= 8 ? 16 : 8 }; /* of a chunk */

typedef struct ALIGNED(16) block_memory {
    scalar columns[ORDER][ORDER + RUN]; /* below the diagonal */
    divisor diagonal[ORDER];
} block_memory;

/* Rows past the last are those of the identity. */
FN void load_triangle(const triangle *t, block_memory *m) {
    enum { IN_FLIGHT = 16, APART = BLOCK / ORDER };
    const bool down = runs_down(t->a);
    const int n = (int)t->a.rows, along = (int)((unsigned)thread_index() % ORDER);
    ROLLED for (int first = (int)((unsigned)thread_index() / ORDER); first < ORDER;
                first += IN_FLIGHT * APART) {
        scalar held[IN_FLIGHT];
        EACH(k, IN_FLIGHT) {
            const int across = first + k * APART, i = down ? along : across, j = down ? across : along;
            held[k] = j < i && i < n ? *element(t->a, i, j) : constant(0);
        }
        EACH(k, IN_FLIGHT) {
            const int across = first + k * APART;
            m->columns[down ? across : along][down ? along : across] = held[k];
        }
    }
    if (thread_index() < ORDER)
        m->diagonal[along] =
            make_divisor(t->is_unit || along >= n ? constant(1) : *element(t->a, along, along));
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
    const index64 blocks = (r->operand[X].cols + COLS - 1) / COLS, member = block / blocks;
    const index64 left = (block - member * blocks) * COLS, own = left + thread_index();
    const int plan = r->parameter.plan;
    const triangle t = triangle_in(required_member(r, A, member), plan, plan & PLAN_UPPER);
    const strided x = in_steps_of(&t, required_member(r, X, member));
    load_triangle(&t, m);
    block_sync();
    if (left == 0) report_zero(r, member, &t, m->diagonal);
    if (own < x.cols) solve_column(element(x, 0, own), x.row_stride, (int)x.rows, t.is_unit, m);
}
