/* Products whose rows would fill half a vector or less. The rows of a lie along memory, and b and c are
 * dense. */
#pragma once
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/products/choices.h"
#include "cpu/quick/products/product.h"

/* In a vector of so many dense rows. */
FN integer row_of_lane(int rows, int cols) {
    integer row = splat_integer(0);
    for (int i = 1; i < rows; i++) row -= lane_numbers() >= i * cols;
    return row;
}

/* ---- Several terms of each sum side by side ---- */

enum { GROUPED_ROWS = 8 }; /* of a tile */

/* A complex product is a real one of twice the depth, in which each row of b is followed by i times itself.
 */
typedef struct grouping {
    integer spread;  /* from a group's rows of b to their columns, one after another */
    real_bits flips; /* of those */
    integer gather;  /* and from such columns to rows of c */
    mask is_new;     /* in the last group, which moves back and leaves out the terms that it repeats */
    int last;        /* its first term */
    int b_step;      /* from group to group */
} grouping;

FN grouping grouping_of(const product *p, int group) {
    const int depth = p->depth * p->parts, shift = p->parts - 1;
    const integer lane = lane_numbers(), term = lane & (group - 1), col = lane / group,
                  is_turned = term & shift;
    const integer row = row_of_lane(group, p->cols);
    return (grouping){.spread = (term >> shift) * p->cols + (col ^ is_turned),
                      .flips = (is_turned > (col & 1)) & ~MAGNITUDE_BITS,
                      .gather = (lane - row * p->cols) * group + row,
                      .is_new = term >= (-depth & (group - 1)),
                      .last = depth - group,
                      .b_step = (group >> shift) * p->cols};
}

/* That many numbers, over and over. */
FN real repeated(const number *from, int group) {
    double pair;
    memcpy(&pair, from, sizeof pair);
#if LANE_BYTES == 64
    if (group * NUMBER_BYTES == 8) return (real)_mm512_set1_pd(pair);
    if (group * NUMBER_BYTES == 16) return (real)_mm512_broadcast_f32x4(_mm_loadu_ps((const float *)from));
    return (real)_mm512_broadcast_f32x8(_mm256_loadu_ps((const float *)from));
#else
    return group * NUMBER_BYTES == 8 ? (real)_mm256_set1_pd(pair)
                                     : (real)_mm256_broadcast_ps((const void *)from);
#endif
}

FN real terms_at(const grouping *g, const number *b, int numbers_left) {
    return from_bits(to_bits(permuted(load_part(b, numbers_left), g->spread)) ^ g->flips);
}

FN void multiply_grouped_tile(const product *p, const grouping *g, int group, batch_line l, real last_terms,
                              int top) {
    const int rows = p->rows - top;
    const number *row[GROUPED_ROWS], *b = l.at[B];
    real sum[GROUPED_ROWS];
    EACH(i, GROUPED_ROWS) {
        row[i] = i == 0 ? l.at[A] + top * p->a_row : i < rows ? row[i - 1] + p->a_row : row[0];
        sum[i] = 0 + from_bits(to_bits(repeated(row[i] + g->last, group)) & g->is_new) * last_terms;
    }
    int left = p->depth * p->cols;
    for (index64 k = 0; k < g->last; k += group, b += g->b_step, left -= g->b_step) {
        const real terms = terms_at(g, b, left);
        EACH(i, GROUPED_ROWS) sum[i] += repeated(row[i] + k, group) * terms;
    }
    EACH(level, __builtin_ctz(group))
        EACH(i, (GROUPED_ROWS / 2) >> level) sum[i] = paired_lanes(sum[2 * i], sum[2 * i + 1], 1 << level);
    EACH(i, GROUPED_ROWS / group) /* a whole vector runs on into rows that are yet to come */
        if (i * group < rows)
            store_part(l.at[C] + (top + i * group) * p->c_row, (rows - i * group) * p->cols,
                       permuted(sum[i], g->gather));
}

FN void multiply_grouped_members(batch_line l, product p, int group, const fetches *f) {
    const grouping g = grouping_of(&p, group);
    for (; l.count; step_along(&l)) {
        const real last_terms = terms_at(&g, l.at[B] + p.depth * p.b_row - g.b_step, g.b_step);
        for (int top = 0; top < p.rows; top += GROUPED_ROWS) {
            if (f) fetch_any_shares(f, l.at[A], l.at[B], l.at[C], top / GROUPED_ROWS);
            multiply_grouped_tile(&p, &g, group, l, from_bits(to_bits(last_terms) & g.is_new), top);
        }
    }
}

static void multiply_in_groups(batch_line l, product p, int group, int fetched) {
    fetches room;
    const fetches *f =
        fetched ? plan_fetches(&p, &l, fetched, (int)divide_up(p.rows, GROUPED_ROWS), 1, &room) : NULL;
    if (group == 2) multiply_grouped_members(l, p, 2, f);
    if (group == 4 && LANES >= 8) multiply_grouped_members(l, p, 4, f);
    if (group == 8 && LANES >= 16) multiply_grouped_members(l, p, 8, f);
}

/* ---- Several rows side by side, where a is real, narrow and dense too ---- */

/* A vector of c runs on into rows that are yet to come. */
FN void multiply_flat_members(batch_line l, index64 rows, int depth, int cols) {
    const int held = LANES / GREATER(depth, cols);
    const integer row = row_of_lane(held, cols), col = lane_numbers() - row * cols, first = row * depth;
    const index64 open_rows = rows - divide_up(LANES, LESSER(depth, cols));
    for (; l.count; step_along(&l)) {
        real terms[LANES / 2];
        EACH(k, depth) terms[k] = permuted(load_part(l.at[B] + (index64)k * cols, cols), col);
        for (index64 i = 0; i < rows; i += held) {
            const bool is_open = __builtin_expect(i <= open_rows, true);
            const number *a = l.at[A] + i * depth;
            number *c = l.at[C] + i * cols;
            const real x = is_open ? load_part(a, LANES) : load_part(a, (int)(rows - i) * depth);
            real sum = splat(0);
            EACH(k, depth) sum += permuted(x, first + k) * terms[k];
            is_open ? store_part(c, LANES, sum) : store_part(c, (int)(rows - i) * cols, sum);
        }
    }
}

/* For one column, each row is padded to a group of lanes, and a vector of rows shares the adding of those.
 * The last vector moves back. */
FN void multiply_flat_by_column(batch_line l, index64 rows, int depth, int group) {
    const int held = LANES / group;
    const integer term = lane_numbers() & (group - 1), spread = lane_numbers() / group * depth + term;
    const mask is_term = term < depth;
    for (; l.count; step_along(&l)) {
        const real terms = permuted(load_part(l.at[B], depth), term);
        for (index64 next = 0; next < rows; next += LANES) {
            const index64 top = LESSER(next, rows - LANES);
            real sum[SHORT_ROW];
            EACH(i, group) {
                const real x =
                    permuted(load_first(l.at[A] + (top + (index64)i * held) * depth, held * depth), spread);
                sum[i] = 0 + from_bits(to_bits(x) & is_term) * terms;
            }
            UNROLL for (int count = group / 2; count > 0; count /= 2) {
                EACH(i, count)
                    sum[i] = __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(0)) +
                             __builtin_shufflevector(sum[2 * i], sum[2 * i + 1], EVERY_OTHER(1));
            }
            store_part(l.at[C] + top, LANES, sum[0]);
        }
    }
}

static void multiply_flat(batch_line l, product p) {
    if (LANE_BYTES == 64 && p.cols == 1) {
        if (p.depth <= 2)
            multiply_flat_by_column(l, p.rows, p.depth, 2);
        else if (p.depth <= 4)
            multiply_flat_by_column(l, p.rows, p.depth, 4);
        else if (LANES == 16)
            multiply_flat_by_column(l, p.rows, p.depth, 8);
        return;
    }
    SPAN(depth, 1, LANES / 2 + 1)
        if (p.depth == depth) multiply_flat_members(l, p.rows, depth, p.cols);
}
