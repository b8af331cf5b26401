/* All of OP_SUBSTITUTE for one column of at most ROWS unknowns, a block of COLS warps a member. For each WARP
 * unknowns in turn, all threads sum the terms of the earlier ones, and then the first warp solves with the
 * corner on the diagonal. */
#pragma once
#define CREW 1
#include "kernels/blocked/mend_column.h"
#include "kernels/blocked/pivot_order.h"
#include "math/warp/group_sum.h"

enum { PARTS = COLS, BLOCK = PARTS * WARP, BLOCK_ITEMS = 1 };
enum { RESIDENT_BLOCKS = (sizeof(scalar) > 8 ? 16 : 32) / PARTS };

typedef struct block_memory {
    scalar x[ROWS], sums[PARTS][WARP + 1], corner[WARP][WARP + 1];
    int pivots[ROWS], order[ROWS];
    unsigned zero_from_end;   /* how far from the end the first zero on the diagonal is, or 0 */
    bool is_lost, is_suspect; /* the triangles are not finite, and the solution */
} block_memory;

FN scalar entry_at(const triangle *t, int i, int j, real *poison) {
    const scalar z = *element(t->a, i, j);
    *poison = poisoned(*poison, z);
    return IS_COMPLEX && t->conjugates ? conjugate(z) : z;
}

/* Neighbouring threads read along the matrix's memory. */
FN void read_rows(const triangle *t, strided x, int top, block_memory *m) {
    const bool down = runs_down(t->a);
    const int own = down ? warp_lane() : thread_index() / PARTS, i = top + own,
              part = down ? thread_index() / WARP : thread_index() % PARTS;
    scalar sum = constant(0), corner[WARP / PARTS];
    real poison = 0;
    EACH(c, WARP / PARTS) {
        const int j = top + part + c * PARTS;
        corner[c] =
            i < t->a.rows && j < i + !t->is_unit ? entry_at(t, i, j, &poison) : constant(i == j ? 1 : 0);
    }
    UNROLL_BY(8)
    for (int j = part; j < (i < t->a.rows ? top : 0); j += PARTS)
        sum = add_product(sum, entry_at(t, i, j, &poison), *element(x, j, 0));
    EACH(c, WARP / PARTS) m->corner[own][part + c * PARTS] = corner[c];
    m->sums[part][own] = sum;
    if (is_nan(poison)) m->is_lost = true;
}

/* For the other warps, while the first solves: one entry from each sector of what read_rows() reads next. */
FN void prefetch_rows(const triangle *t, int top) {
    enum { SECTOR = 32 / (int)sizeof(scalar), SECTORS_DOWN = WARP / SECTOR };
    const bool down = runs_down(t->a);
    const int end = top < t->a.rows ? (top + WARP) * SECTORS_DOWN : 0;
    ROLLED for (int k = thread_index() - WARP; k < end; k += BLOCK - WARP) {
        const int i = top + (down ? k % SECTORS_DOWN * SECTOR : k / SECTORS_DOWN % WARP),
                  j = down ? k / SECTORS_DOWN : k / (WARP * SECTORS_DOWN) * WARP + k % SECTORS_DOWN * SECTOR;
        if (i < t->a.rows && j < t->a.rows) prefetch(element(t->a, i, j));
    }
}

FN void solve_corner(const triangle *t, strided x, int top, block_memory *m) {
    const int n = (int)t->a.rows, own = warp_lane(), i = top + own;
    const divisor diagonal = make_divisor(m->corner[own][own]);
    scalar z = i < n ? *element(x, i, 0) : constant(0);
    EACH(part, PARTS) z = sub(z, m->sums[part][own]);
    UNROLL_BY_4 for (int k = 0; k < LESSER(WARP, n - top) - 1; k++) {
        const scalar unknown = scalar_from(divided(z, diagonal), k);
        if (k < own) z = sub_product(z, m->corner[own][k], unknown);
    }
    if (i < n) *element(x, i, 0) = divided(z, diagonal);
    const unsigned from_end = group_max(rough_size(m->corner[own][own]) != 0 ? 0
                                        : t->is_upper                        ? i + 1
                                                                             : n - i,
                                        WARP);
    if (own == 0) m->zero_from_end = GREATER(m->zero_from_end, from_end);
}

FN void run_block(const record *r, index64 member, block_memory *m) {
    const linear_system s = system_in(r, member);
    const int n = (int)s.x.rows;
    const bool swaps_last = s.plan & PLAN_SWAPS_LAST;
    if (thread_index() == 0) m->zero_from_end = 0, m->is_lost = false, m->is_suspect = s.owed != 1;
    block_sync();
    if (!find_order(BLOCK, s.triangles, m->pivots, m->order)) m->is_lost = true;
    AMONG(BLOCK, i, 0, n) m->x[i] = *element(s.b, swaps_last ? i : m->order[i], 0);
    block_sync();
    ROLLED for (int is_upper = 0; is_upper < 2; is_upper++) {
        const triangle t = triangle_in(s.triangles.matrix, s.plan, is_upper);
        const strided unknowns = {m->x, n, 1, 1, 0}, x = in_steps_of(&t, unknowns);
        ROLLED for (int top = 0; top < n && s.plan & (is_upper ? PLAN_UPPER : PLAN_LOWER); top += WARP) {
            read_rows(&t, x, top, m);
            block_sync();
            if (thread_index() < WARP)
                solve_corner(&t, x, top, m);
            else
                prefetch_rows(&t, top + WARP);
            block_sync();
        }
    }
    const int info = m->is_lost ? status_of_lost(s.triangles) : step_from_end(n, m->zero_from_end);
    AMONG(BLOCK, i, 0, n) {
        if (!is_finite_scalar(m->x[i])) m->is_suspect = true;
        *element(s.x, swaps_last ? m->order[i] : i, 0) = info ? not_a_scalar() : m->x[i];
    }
    block_sync();
    if (thread_index() == 0) store_info(r, member, !info && m->is_suspect ? mend_columns(&s, 0, 1) : info);
}
