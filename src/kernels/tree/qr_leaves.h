/* One level of a tree of QRs (see tree.h). The items are leaves, each for a grid of ROWS x COLS threads with
 * SIDES lines of WANTED entries. Where there are several to a member, each has a whole block. */
#pragma once
#include "kernels/elements/convert.h"
#include "kernels/member_matrix.h"
#include "kernels/tree/tree.h"
#include "math/scalar/scaling.h"
#include "math/warp/leaf_qr.h"

enum { GROUP = ROWS, GROUPS = COLS, LINES = SIDES, DEPTH = WANTED, GRID = GROUP * GROUPS };
enum { BLOCK = GREATER(GRID, 2 * WARP), BLOCK_ITEMS = GRID > WARP ? 1 : BLOCK / GRID };
enum { REGISTERS = (LINES + 1) * DEPTH * (int)sizeof(scalar) / 4 + 32 + 4 * (int)sizeof(scalar) };
enum { RESIDENT_BLOCKS = GREATER(65536 / BLOCK / GREATER(REGISTERS, 64), 1) };

/* Only so many of a thread's entries can be in the rows that a leaf passes on. */
enum { TOP_DEPTH = LESSER(LINES * GROUPS / GROUP + 1, DEPTH) };

typedef struct grid_memory {
    scalar vectors[GROUPS > 1 ? 2 * GROUP *DEPTH : 1], tau[LINES * GROUPS];
    scalar slots[GROUP > WARP ? GRID / WARP *LEAF_SLOTS : 1];
    bool has_failed;
} grid_memory;

typedef struct block_memory {
    grid_memory grid[BLOCK_ITEMS];
} block_memory;

typedef struct leaf_place {
    index64 member, top;
    int number, rows;
    int n, width; /* A's columns, and those with the right-hand sides */
    int height;   /* of what it passes on */
    bool is_head;
} leaf_place;

FN leaf_place place_of(const record *r, index64 item) {
    leaf_place p;
    p.member = item / r->launch.tree.leaves, p.number = (int)(item - p.member * r->launch.tree.leaves);
    p.top = top_of_leaf(r, p.number), p.rows = (int)(top_of_leaf(r, p.number + 1) - p.top);
    p.n = (int)r->operand[LEAF_MATRIX].cols, p.width = p.n + (int)r->operand[LEAF_SIDES].cols;
    p.height = p.n + (VARIANT & LEAVES_FIT ? 1 : 0);
    p.is_head = !(VARIANT & LEAVES_FIT) && p.number == 0 && r->launch.tree.head_rows;
    return p;
}

/* ---- Loading ---- */

FN void load_leaf(leaf g, const record *r, const leaf_place *p, leaf_share a) {
    index64 offsets[2];
    member_offsets(r, p->member, 2, offsets);
    EACH(l, LINES) {
        const int j = leaf_column(g, l);
        const bool is_side = VARIANT & LEAVES_FIT && j >= p->n;
        const stack *s = &r->operand[is_side ? LEAF_SIDES : LEAF_MATRIX];
        const index64 start = (is_side ? offsets[1] : offsets[0]) +
                              (p->top + leaf_row(g, 0)) * s->row_stride +
                              (is_side ? j - p->n : j) * s->col_stride;
        const int rows = j < p->width ? p->rows : 0;
        EACH(c, DEPTH)
            a[l][c] = leaf_row(g, c) < rows ? converted(VARIANT & LEAVES_WIDEN ? DTYPE - 1 : DTYPE, s->data,
                                                        start + c * GROUP * s->row_stride)
                                            : constant(0);
    }
}

FN void scale_by_largest(leaf g, leaf_share a, scalar *powers) {
    EACH(l, LINES) {
        survey seen = survey_begin();
        EACH(c, DEPTH) survey_add(&seen, a[l][c]);
        powers[l] = from_real(survey_result(seen));
    }
    join_in_group(g, true, 0, LINES, powers, EVEN_SLOTS + 1);
    EACH(l, LINES) {
        const real power = power_below(re(powers[l]));
        EACH(c, DEPTH) a[l][c] = scaled(a[l][c], inverse_power(power));
        if (!is_infinite(re(powers[l]))) powers[l] = from_real(power);
    }
}

/* Brings the rows from all the leaves below to the greatest of their powers. */
FN void scale_by_children(leaf g, const record *r, const leaf_place *p, leaf_share a, scalar *powers) {
    const strided given = strided_member(r, LEAF_GIVEN_POWERS, p->member);
    const unsigned top = (unsigned)p->top, height = (unsigned)p->height;
    const int first = (int)(top / height), last = (int)((top + p->rows - 1) / height);
    const scalar *columns[LINES];
    EACH(l, LINES)
        columns[l] = element(given, 0, LESSER(leaf_column(g, l), p->width - 1)), powers[l] = constant(0);
    UNROLL_BY_4 AMONG(GROUP, child, first, last + 1) EACH(l, LINES) powers[l] =
        joined(true, powers[l], columns[l][child]);
    join_in_group(g, true, 0, LINES, powers, EVEN_SLOTS + 1);
    EACH(c, DEPTH) {
        const int child = LESSER((int)((top + leaf_row(g, c)) / height), last);
        EACH(l, LINES)
            a[l][c] = scaled(a[l][c], re(columns[l][child]) * inverse_power(power_below(re(powers[l]))));
    }
}

/* ---- Storing ---- */

/* The squared length of each column of R, and of what is left of each right-hand side. */
FN void measure_columns(leaf g, const leaf_place *p, leaf_share a, scalar *squares) {
    EACH(l, LINES) {
        const int j = leaf_column(g, l), first = j < p->n ? 0 : p->n, end = j < p->n ? j + 1 : p->rows;
        real square = 0;
        EACH(c, DEPTH) square += leaf_row(g, c) >= first && leaf_row(g, c) < end ? abs2(a[l][c]) : 0;
        squares[l] = from_real(square);
    }
    join_in_group(g, false, 0, LINES, squares, OWN_SLOTS);
}

/* Of the first n rows and so many columns, each times its factor. */
FN void store_top(leaf g, const leaf_place *p, strided to, int cols, leaf_share a, const real *factors,
                  bool has_failed) {
    EACH(l, LINES)
        EACH(c, TOP_DEPTH) {
            const int i = leaf_row(g, c), j = leaf_column(g, l);
            if (i >= p->n || j >= cols) continue;
            *element(to, i, j) = has_failed             ? not_a_scalar()
                                 : i > j && !p->is_head ? constant(0)
                                                        : scaled(a[l][c], factors[l]);
        }
}

FN void pass_on(leaf g, const record *r, const leaf_place *p, leaf_share a, const scalar *powers,
                const scalar *squares) {
    strided system = strided_member(r, LEAF_SYSTEM, p->member);
    system.data = element(system, (index64)p->number * p->height, 0);
    real ones[LINES];
    EACH(l, LINES) ones[l] = 1;
    store_top(g, p, system, p->width, a, ones, false);
    EACH(l, LINES) {
        const int j = leaf_column(g, l);
        if (j >= p->width || rank_among(GROUP) != 0) continue;
        *entry_of(r, LEAF_POWERS, p->member, p->number, j) = powers[l];
        if (VARIANT & LEAVES_FIT) *element(system, p->n, j) = from_real(j < p->n ? 0 : root(re(squares[l])));
    }
}

FN void store_root(leaf g, const record *r, const leaf_place *p, leaf_share a, const scalar *powers,
                   const scalar *squares, bool has_failed) {
    real factors[LINES];
    if (rank_among(GRID) == 0) store_info(r, p->member, has_failed ? INFO_NOT_FINITE : INFO_FINE);
    EACH(l, LINES) factors[l] = re(powers[l]);
    if (r->operand[LEAF_R].data)
        store_top(g, p, strided_member(r, LEAF_R, p->member), p->n, a, factors, has_failed);
    if (!(VARIANT & LEAVES_FIT) || !r->operand[LEAF_UNIT].data) return;
    EACH(l, LINES) {
        const real factor = re(squares[l]) > 0 ? inverse_root(re(squares[l])) : 0;
        if (leaf_column(g, l) < p->n && rank_among(GROUP) == 0)
            *entry_of(r, LEAF_UNIT, p->member, 0, leaf_column(g, l)) = from_real(factor);
    }
}

FN void store_q(leaf g, const record *r, const leaf_place *p, leaf_share a, bool has_failed) {
    const strided q = strided_member(r, LEAF_Q, p->member);
    EACH(l, LINES) {
        const int j = leaf_column(g, l), rows = j < p->n ? p->rows : 0;
        scalar *own = element(q, p->top + leaf_row(g, 0), j);
        EACH(c, DEPTH)
            if (leaf_row(g, c) < rows) own[c * GROUP * q.row_stride] = has_failed ? not_a_scalar() : a[l][c];
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    grid_memory *m = &memory->grid[thread_index() / GRID];
    const leaf g = {GROUP, GROUPS, LINES, DEPTH, m->vectors, m->tau, m->slots};
    const index64 item = block * BLOCK_ITEMS + thread_index() / GRID,
                  last = r->count * r->launch.tree.leaves - 1;
    const leaf_place p = place_of(r, LESSER(item, last));
    const bool is_root = r->launch.tree.leaves == 1, stores = item <= last;
    leaf_share a;
    scalar powers[LINES], squares[LINES];
    if (rank_among(GRID) == 0) m->has_failed = false;
    load_leaf(g, r, &p, a);
    if (VARIANT & LEAVES_HAVE_CHILDREN)
        scale_by_children(g, r, &p, a, powers);
    else
        scale_by_largest(g, a, powers);
    leaf_sync(g);
    EACH(l, LINES)
        if (is_root && leaf_column(g, l) < p.n && is_infinite(re(powers[l]))) m->has_failed = true;

    triangularize_leaf(g, p.is_head ? 0 : p.n, a);
    if (VARIANT & LEAVES_FIT) measure_columns(g, &p, a, squares);
    if (stores && r->operand[LEAF_SYSTEM].data) pass_on(g, r, &p, a, powers, squares);
    if (stores && is_root) store_root(g, r, &p, a, powers, squares, m->has_failed);
    if (!(VARIANT & LEAVES_FORM_Q) || p.is_head) return;
    form_leaf_columns(g, p.n, a);
    if (stores) store_q(g, r, &p, a, m->has_failed);
}
