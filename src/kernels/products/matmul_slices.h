/* Products with too few results to fill the card by tiles alone. A block has one tile of 32 x SIDES, and its
 * ROWS warps take slices of the sums in turn. Several blocks may share a tile likewise. The items are blocks.
 */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/products/product.h"
#include "kernels/split_off.h"
#include "kernels/tally.h"
#include "kernels/variants.h"
#include "math/team/strip.h"

#define USED_OPERANDS 3

enum { WARPS = ROWS, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };
enum { RUN = 16 / (int)sizeof(scalar) };
enum { RESIDENT_BLOCKS = SLICED_RESIDENT_WARPS(sizeof(scalar), SIDES) / WARPS };

/* A warp's lanes are a grid, and each has a patch of the tile. */
enum {
    LANES_DOWN = 8,
    LANES_ACROSS = 4,
    PATCH_ROWS = SLICED_ROWS / LANES_DOWN,
    PATCH_COLS = SIDES / LANES_ACROSS
};

/* One row of every lane's patch is a band, whose sums the block joins at once. */
enum { BAND = LANES_DOWN * SIDES, OWN_OF_BAND = (BAND + BLOCK - 1) / BLOCK };

/* A run between the terms keeps the writes off each other's banks. */
enum { LEFT_PITCH = SLICED_ROWS + RUN, RIGHT_PITCH = SIDES + RUN };

typedef struct ALIGNED(16) block_memory {
    scalar slices[WARPS][GREATER(SLICE * (LEFT_PITCH + RIGHT_PITCH), BAND)]; /* and at the end the bands */
    bool is_last;
} block_memory;

/* Lanes take turns by runs, which they read at once. In double precision the tensor cores set those. */
enum {
    ROW_RUN = NUMBER_BYTES == 8 ? 1 : RUN,
    COL_RUN = NUMBER_BYTES == 8 ? 2 : LESSER((int)PATCH_COLS, (int)RUN)
};

FN int row_of(int lane_row, int i) { return (i / ROW_RUN * LANES_DOWN + lane_row) * ROW_RUN + i % ROW_RUN; }
FN int own_row(int i) { return row_of(warp_lane() / LANES_ACROSS, i); }
FN int own_col(int j) {
    return (j / COL_RUN * LANES_ACROSS + warp_lane() % LANES_ACROSS) * COL_RUN + j % COL_RUN;
}

/* The tile's rows of the left factor, or its columns of the right. Neighbouring lanes follow the terms, or
 * else the lines. Past the last line they read that again, for results that are not stored. */
typedef struct factor {
    const scalar *data;
    int line_stride, term_stride, lines, last_line;
    bool follows_terms;
} factor;

FN factor factor_from(const stack *s, index64 offset, bool is_left, index64 first, int lines) {
    const index64 line_stride = is_left ? s->row_stride : s->col_stride;
    const factor f = {(const scalar *)s->data + offset + first * line_stride,
                      (int)line_stride,
                      (int)(is_left ? s->col_stride : s->row_stride),
                      lines,
                      (int)((is_left ? s->rows : s->cols) - 1 - first),
                      is_left ? !(VARIANT & TILES_LEFT_DOWN) : (VARIANT & TILES_RIGHT_DOWN) != 0};
    return f;
}

/* Of the entry k of a slice that this lane moves. */
FN int line_of(factor f, int k) {
    return f.follows_terms ? k * (WARP / SLICE) + warp_lane() / SLICE : warp_lane() % f.lines;
}
FN int term_of(factor f, int k) {
    return f.follows_terms ? warp_lane() % SLICE : k * (WARP / f.lines) + warp_lane() / f.lines;
}

/* The slice from `first` on, which is whole or else has so many terms. */
FN void fetch(factor f, int first, bool is_whole, int terms, scalar *held) {
    const scalar *slice = f.data + first * f.term_stride;
    EACH(k, f.lines * SLICE / WARP)
        held[k] =
            is_whole || term_of(f, k) < terms
                ? slice[LESSER(line_of(f, k), f.last_line) * f.line_stride + term_of(f, k) * f.term_stride]
                : constant(0);
}

FN void stage(factor f, const scalar *held, scalar *slice) {
    EACH(k, f.lines * SLICE / WARP) slice[term_of(f, k) * (f.lines + RUN) + line_of(f, k)] = held[k];
}

#if NUMBER_BYTES == 8 && !IS_INTEGER && HAS_STRIPS
FN double part_of(scalar z, int part) { return part ? im(z) : re(z); }

/* Part p of the left factor times part q of the right, for two rows of the patch and two columns. It goes to
 * part p + q of the sums, where i^2 = -1. */
FN void add_strip(const scalar *left, const scalar *right, int p, int q, scalar *upper, scalar *lower) {
    double a[2][2], b[2], c[2][2];
    EACH(k, 2) {
        EACH(i, 2) a[i][k] = part_of(left[k * LEFT_PITCH + i * LANES_DOWN], p);
        b[k] = (p && q ? -1 : 1) * part_of(right[k * RIGHT_PITCH], q);
        c[0][k] = part_of(upper[k], p ^ q), c[1][k] = part_of(lower[k], p ^ q);
    }
    add_strip_product(a, b, c);
    EACH(k, 2) {
        upper[k] = p ^ q ? make_scalar(re(upper[k]), c[0][k]) : make_scalar(c[0][k], im(upper[k]));
        lower[k] = p ^ q ? make_scalar(re(lower[k]), c[1][k]) : make_scalar(c[1][k], im(lower[k]));
    }
}

FN void add_slice(const scalar *left, const scalar *right, scalar sum[PATCH_ROWS][PATCH_COLS]) {
    const int term = 2 * (warp_lane() % LANES_ACROSS), line = warp_lane() / LANES_ACROSS;
    left += term * LEFT_PITCH + line, right += term * RIGHT_PITCH + line;
    EACH(i, PATCH_ROWS / 2)
        EACH(j, PATCH_COLS / 2)
            EACH(p, COMPONENTS)
                EACH(q, COMPONENTS)
                    add_strip(left + i * STRIP_ROWS, right + j * STRIP_COLS, p, q, &sum[2 * i][2 * j],
                              &sum[2 * i + 1][2 * j]);
}
#else
FN void add_slice(const scalar *left, const scalar *right, scalar sum[PATCH_ROWS][PATCH_COLS]) {
    EACH(k, SLICE)
        EACH(i, PATCH_ROWS)
            EACH(j, PATCH_COLS)
                sum[i][j] = add_product(sum[i][j], left[k * LEFT_PITCH + own_row(i)],
                                        right[k * RIGHT_PITCH + own_col(j)]);
}
#endif

/* From the end backwards, so that only the first slice can be short. It skips so many, and then takes one in
 * every so many. */
FN void add_slices(factor a, factor b, int depth, int skipped, int every, scalar sum[PATCH_ROWS][PATCH_COLS],
                   scalar *left) {
    scalar from_a[SLICE], from_b[SLICE], *right = left + SLICE * LEFT_PITCH;
    int first = ((depth - 1) / SLICE - skipped) * SLICE;
    if (first < 0) return;
    fetch(a, first, false, depth - first, from_a), fetch(b, first, false, depth - first, from_b);
    ROLLED while (first >= 0) {
        stage(a, from_a, left), stage(b, from_b, right);
        warp_sync();
        first -= every * SLICE;
        if (first >= 0) fetch(a, first, true, SLICE, from_a), fetch(b, first, true, SLICE, from_b);
        add_slice(left, right, sum);
        warp_sync();
    }
}

/* Each thread gets its entries of each band. */
FN void join_warps(scalar sum[PATCH_ROWS][PATCH_COLS], scalar total[PATCH_ROWS][OWN_OF_BAND],
                   block_memory *m) {
    scalar *row = m->slices[thread_index() / WARP] + warp_lane() / LANES_ACROSS * SIDES;
    EACH(i, PATCH_ROWS) {
        if (i > 0) block_sync();
        EACH(j, PATCH_COLS) row[own_col(j)] = sum[i][j];
        block_sync();
        EACH(k, OWN_OF_BAND) {
            const int entry = (k * BLOCK + thread_index()) % BAND;
            total[i][k] = m->slices[0][entry];
            SPAN(warp, 1, WARPS) total[i][k] = add(total[i][k], m->slices[warp][entry]);
        }
    }
}

/* Gives whether this block has the whole tile's totals. It has a thread for each entry of a band. */
FN bool join_parts(const record *r, int block, scalar total[PATCH_ROWS][OWN_OF_BAND], block_memory *m) {
    const int parts = (int)r->launch.parts, tile = block / parts;
    tally *t = (tally *)r->scratch;
    scalar *shares = (scalar *)t->shares + thread_index() % BAND;
    if (thread_index() < BAND)
        EACH(i, PATCH_ROWS) shares[(block * PATCH_ROWS + i) * BAND] = total[i][0];
    if (!comes_last(&t->counters[tile], parts, &m->is_last)) return false;
    EACH(i, PATCH_ROWS) total[i][0] = constant(0);
    UNROLL_BY_4 for (int other = tile * parts; other < (tile + 1) * parts; other++) {
        EACH(i, PATCH_ROWS) total[i][0] = add(total[i][0], shares[(other * PATCH_ROWS + i) * BAND]);
    }
    return true;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    const int parts = VARIANT & TILES_IN_PARTS ? (int)r->launch.parts : 1, warp = thread_index() / WARP;
    index64 member = block, offsets[3];
    const int part = (int)split_off(&member, parts);
    const index64 left = SIDES * split_off(&member, (c->cols - 1) / SIDES + 1),
                  top = SLICED_ROWS * split_off(&member, (c->rows - 1) / SLICED_ROWS + 1);
    member_offsets(r, member, 3, offsets);
    scalar sum[PATCH_ROWS][PATCH_COLS], total[PATCH_ROWS][OWN_OF_BAND];
    EACH(i, PATCH_ROWS)
        EACH(j, PATCH_COLS) sum[i][j] = constant(0);
    add_slices(factor_from(a, offsets[LEFT], true, top, SLICED_ROWS),
               factor_from(b, offsets[RIGHT], false, left, SIDES), (int)a->cols, part * WARPS + warp,
               parts * WARPS, sum, m->slices[warp]);
    join_warps(sum, total, m);
    if (VARIANT & TILES_IN_PARTS && !join_parts(r, (int)block, total, m)) return;

    const weights w = weights_of(r);
    EACH(i, PATCH_ROWS)
        EACH(k, OWN_OF_BAND) {
            const int entry = k * BLOCK + thread_index();
            const index64 row = top + row_of(entry / SIDES, i), col = left + entry % SIDES;
            if (entry < BAND && row < c->rows && col < c->cols)
                store_product(w, total[i][k],
                              (scalar *)c->data + offsets[PRODUCT] + row * c->row_stride +
                                  col * c->col_stride);
        }
}
