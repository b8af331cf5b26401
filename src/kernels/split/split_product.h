/* A product of float32 matrices, which are split on their way through the registers; see split.h. A slab has
 * two planes in shared memory, each laid out as its input is. The product is packed by rows. */
#pragma once
#include "kernels/split/split_tile.h"

enum { RESIDENT_BLOCKS = 3 };
enum { PADDING = 8 }; /* with that, the rows of a square lie in different banks */

/* For even and odd slabs, so that each takes one barrier. */
typedef struct ALIGNED(16) block_memory {
    half left[2][PLANES * ROWS * (SLAB_DEPTH + PADDING)], right[2][PLANES * COLS * (SLAB_DEPTH + PADDING)];
} block_memory;

/* ---- Slabs. A run is what lies together in memory: a line, or else one term of all lines ---- */

FN int runs_of(int input) { return is_across(input) ? SLAB_DEPTH : lines_of(input); }
FN int run_length(int input) { return is_across(input) ? lines_of(input) : SLAB_DEPTH; }

FN int place_in_slab(int input, int plane, int run, int entry) {
    return (plane * runs_of(input) + run) * (run_length(input) + PADDING) + entry;
}

FN int row_in_slab(int input, int plane, int first_line, int first_term, int row) {
    return is_across(input) ? place_in_slab(input, plane, first_term + row, first_line)
                            : place_in_slab(input, plane, first_line + row, first_term);
}

typedef struct ALIGNED(16) quad {
    float x[4];
} quad;

typedef struct ALIGNED(8) half_quad {
    unsigned pairs[2];
} half_quad;

/* A thread's quads are one below the other, so many runs apart. */
FN int runs_apart(int input) { return BLOCK * 4 / run_length(input); }
FN int own_run(int input) { return (int)((unsigned)thread_index() * 4 / run_length(input)); }
FN int own_start(int input) { return (int)((unsigned)thread_index() * 4 % run_length(input)); }

typedef struct slab_source {
    const float *own;
    int pitch, lines; /* the second counts from the tile's first to the input's last */
    bool is_plain;    /* the tile has all its lines, and quads are aligned */
} slab_source;

FN slab_source source_of(int input, strided a, int first_line) {
    const float *corner = element(a, first_line, 0);
    const int pitch = (int)(is_across(input) ? a.col_stride : a.row_stride), lines = (int)a.rows - first_line;
    slab_source from = {corner + (index64)own_run(input) * pitch + own_start(input), pitch, lines,
                        lines >= lines_of(input) && (index64)corner % 16 == 0 && pitch % 4 == 0};
    return from;
}

/* Takes the next slab, with zeros past the input's lines and its remaining terms. */
FN void fetch_slab(int input, slab_source *from, int terms, quad *held) {
    const int quads = runs_of(input) / runs_apart(input);
    const index64 apart = (index64)runs_apart(input) * from->pitch;
    if (from->is_plain && terms >= SLAB_DEPTH) {
        EACH(q, quads) held[q] = *(const quad *)(from->own + q * apart);
    } else {
        const int runs = (is_across(input) ? terms : from->lines) - own_run(input);
        const int length = (is_across(input) ? from->lines : terms) - own_start(input);
        EACH(q, quads)
            EACH(k, 4)
                held[q].x[k] = q * runs_apart(input) < runs && k < length ? from->own[q * apart + k] : 0;
    }
    from->own += is_across(input) ? (index64)SLAB_DEPTH * from->pitch : SLAB_DEPTH;
}

FN void split_slab(int input, const quad *held, float scale, half *slab) {
    EACH(q, runs_of(input) / runs_apart(input)) {
        const float *x = held[q].x;
        const split_pair first = split(x[0] * scale, x[1] * scale),
                         second = split(x[2] * scale, x[3] * scale);
        EACH(plane, PLANES) {
            const half_quad four = {{first.planes[plane], second.planes[plane]}};
            *(half_quad *)(slab + place_in_slab(input, plane, own_run(input) + q * runs_apart(input),
                                                own_start(input))) = four;
        }
    }
}

/* ---- The sums ---- */

FN void move_sums(strided c, tile_place at, fragments sums, bool loads) {
    const int top = at.top + warp_top() + own_row(), left = at.left + warp_left() + own_column(0);
    const int rows = (int)c.rows - top, cols = (int)c.cols - left;
    float *corner = element(c, top, left);
    if (at.top + ROWS <= c.rows && at.left + COLS <= c.cols && (index64)c.data % 8 == 0 &&
        c.row_stride % 2 == 0) {
        EACH(i, 2 * FRAGMENTS_DOWN)
            EACH(j, FRAGMENTS_ACROSS) {
                float *own = sums[i / 2][j] + i % 2 * 2;
                pair *there = (pair *)(corner + (i * c.row_stride + j) * SQUARE), both = {{own[0], own[1]}};
                if (loads) both = *there, own[0] = both.x[0], own[1] = both.x[1];
                if (!loads) *there = both;
            }
        return;
    }
    EACH(i, 2 * FRAGMENTS_DOWN)
        EACH(j, FRAGMENTS_ACROSS)
            EACH(k, 2) {
                float *own = sums[i / 2][j] + i % 2 * 2 + k,
                      *there = corner + (i * c.row_stride + j) * SQUARE + k;
                if (i * SQUARE < rows && j * SQUARE + k < cols)
                    *(loads ? own : there) = *(loads ? there : own);
            }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const split_parameters *p = &r->launch.split;
    const tile_place at = place_of(r, block);
    if (is_passed_over(r, at.member)) return;
    slab_source a = source_of(SPLIT_LEFT, input_of(r, SPLIT_LEFT, at.member), at.top);
    slab_source b = source_of(SPLIT_RIGHT, input_of(r, SPLIT_RIGHT, at.member), at.left);
    quad held_a[ROWS * SLAB_DEPTH / 4 / BLOCK], held_b[COLS * SLAB_DEPTH / 4 / BLOCK];
    int terms = (int)r->operand[SPLIT_LEFT].cols;
    fetch_slab(SPLIT_LEFT, &a, terms, held_a), fetch_slab(SPLIT_RIGHT, &b, terms, held_b);
    fragments sums = {{{0}}};
    if (r->operand[SPLIT_ADDEND].data) move_sums(strided_member(r, SPLIT_ADDEND, at.member), at, sums, true);

    ROLLED for (int turn = 0; terms > 0; turn ^= 1) {
        split_slab(SPLIT_LEFT, held_a, p->left_scale, m->left[turn]);
        split_slab(SPLIT_RIGHT, held_b, p->right_scale, m->right[turn]);
        terms -= SLAB_DEPTH;
        if (terms > 0) fetch_slab(SPLIT_LEFT, &a, terms, held_a), fetch_slab(SPLIT_RIGHT, &b, terms, held_b);
        block_sync();
        multiply_slabs(m->left[turn], m->right[turn], p->factor, sums);
    }
    move_sums(strided_member(r, SPLIT_PRODUCT, at.member), at, sums, false);
}
