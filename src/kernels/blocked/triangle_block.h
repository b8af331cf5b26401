/* All of OP_SUBSTITUTE for one column of at most ROWS unknowns, a block a member. For each WARP unknowns in
 * turn, all threads sum the terms of the earlier ones, and then the first warp solves with the corner on the
 * diagonal. An upper triangle is read backwards, which makes it a lower one. */
#pragma once
#define CREW 1
#include "kernels/blocked/mend_column.h"
#include "math/warp/among.h"

enum { PARTS = 16, BLOCK = PARTS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 1 : 2 };

typedef struct block_memory {
    scalar x[ROWS], sums[PARTS][WARP + 1], corner[WARP][WARP + 1];
    int pivots[ROWS], order[ROWS];
    unsigned zero_from_end;   /* how far from the end the first zero on the diagonal is, or 0 */
    bool is_lost, is_suspect; /* the triangles are not finite, and the solution */
} block_memory;

typedef struct triangle {
    strided a, x;
    bool is_unit, conjugates;
} triangle;

FN triangle triangle_of(const linear_system *s, bool is_upper, block_memory *m) {
    const bool is_mirrored = is_upper && s->plan & PLAN_MIRROR;
    triangle t = {is_mirrored ? flipped(s->triangles.matrix) : s->triangles.matrix,
                  {m->x, s->x.rows, 1, 1, 0},
                  (s->plan & (is_upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT)) != 0,
                  is_mirrored != ((s->plan & PLAN_CONJUGATE) != 0)};
    if (is_upper) t.a = from_last_column(from_last_row(t.a)), t.x = from_last_row(t.x);
    return t;
}

FN scalar entry_at(const triangle *t, int i, int j, real *poison) {
    const scalar z = *element(t->a, i, j);
    *poison = poisoned(*poison, z);
    return IS_COMPLEX && t->conjugates ? conjugate(z) : z;
}

/* Neighbouring threads read along the matrix's memory. */
FN void read_rows(const triangle *t, int top, block_memory *m) {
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
        sum = add_product(sum, entry_at(t, i, j, &poison), *element(t->x, j, 0));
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

FN void solve_corner(const triangle *t, int top, bool is_upper, block_memory *m) {
    const int n = (int)t->a.rows, own = warp_lane(), i = top + own;
    const divisor diagonal = make_divisor(m->corner[own][own]);
    scalar z = i < n ? *element(t->x, i, 0) : constant(0);
    EACH(part, PARTS) z = sub(z, m->sums[part][own]);
    UNROLL_BY_4 for (int k = 0; k < LESSER(WARP, n - top) - 1; k++) {
        const scalar found = divided(z, diagonal);
        const scalar unknown = make_scalar(shuffle(re(found), k), IS_COMPLEX ? shuffle(im(found), k) : 0);
        if (k < own) z = sub_product(z, m->corner[own][k], unknown);
    }
    if (i < n) *element(t->x, i, 0) = divided(z, diagonal);
    const unsigned from_end = group_max(rough_size(m->corner[own][own]) != 0 ? 0
                                        : is_upper                           ? i + 1
                                                                             : n - i,
                                        WARP);
    if (own == 0) m->zero_from_end = GREATER(m->zero_from_end, from_end);
}

/* The row that the pivots bring to each place. */
FN void find_order(const linear_system *s, block_memory *m) {
    const int n = (int)s->x.rows, swaps = s->triangles.pivots ? n : 0;
    AMONG(BLOCK, k, 0, swaps) {
        const int pivot = *pivot_at(s->triangles, k);
        if (pivot < 0 || pivot >= n) m->is_lost = true;
        m->pivots[k] = pivot < 0 || pivot >= n ? k : pivot;
    }
    block_sync();
    AMONG(BLOCK, i, 0, n) {
        int row = i;
        UNROLL_BY(8)
        for (int k = swaps - 1; k >= 0; k--) row = row == k ? m->pivots[k] : row == m->pivots[k] ? k : row;
        m->order[i] = row;
    }
}

FN void run_block(const record *r, index64 member, block_memory *m) {
    const linear_system s = system_in(r, member);
    const int n = (int)s.x.rows;
    const bool swaps_last = s.plan & PLAN_SWAPS_LAST;
    if (thread_index() == 0) m->zero_from_end = 0, m->is_lost = false, m->is_suspect = s.owed != 1;
    block_sync();
    find_order(&s, m);
    AMONG(BLOCK, i, 0, n) m->x[i] = *element(s.b, swaps_last ? i : m->order[i], 0);
    block_sync();
    ROLLED for (int is_upper = 0; is_upper < 2; is_upper++) {
        const triangle t = triangle_of(&s, is_upper, m);
        ROLLED for (int top = 0; top < n && s.plan & (is_upper ? PLAN_UPPER : PLAN_LOWER); top += WARP) {
            read_rows(&t, top, m);
            block_sync();
            if (thread_index() < WARP)
                solve_corner(&t, top, is_upper, m);
            else
                prefetch_rows(&t, top + WARP);
            block_sync();
        }
    }
    const int info = m->is_lost         ? status_of_lost(s.triangles)
                     : m->zero_from_end ? n + 1 - (int)m->zero_from_end
                                        : 0;
    AMONG(BLOCK, i, 0, n) {
        if (!is_finite_scalar(m->x[i])) m->is_suspect = true;
        *element(s.x, swaps_last ? m->order[i] : i, 0) = info ? not_a_scalar() : m->x[i];
    }
    block_sync();
    if (thread_index() == 0) store_info(r, member, !info && m->is_suspect ? mend_columns(&s, 0, 1) : info);
}
