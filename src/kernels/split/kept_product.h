/* A product of matrices that are kept split, as its result is; see split.h. Their squares go to shared memory
 * as they are, a few slabs ahead. */
#pragma once
#include "kernels/split/split_tile.h"

enum { RESIDENT_BLOCKS = 2 };
enum { SQUARE_HALVES = PLANES * SQUARE * SQUARE, SQUARES_DEEP = SLAB_DEPTH / SQUARE };

typedef struct ALIGNED(16) block_memory {
    half left[SLABS_IN_FLIGHT][PLANES * ROWS * SLAB_DEPTH],
        right[SLABS_IN_FLIGHT][PLANES * COLS * SLAB_DEPTH];
} block_memory;

FN int row_in_slab(int input, int plane, int first_line, int first_term, int row) {
    (void)input;
    return (first_line / SQUARE * SQUARES_DEEP + first_term / SQUARE) * SQUARE_HALVES +
           (plane * SQUARE + row) * SQUARE;
}

/* Sixteen threads copy a square. A thread's are all as deep in the slab, and so many lines apart. */
enum { LINES_APART = BLOCK / 16 / SQUARES_DEEP * SQUARE };

typedef struct slab_source {
    const float *own;
    index64 line_step, term_step; /* for a line, and a term */
    int lines, terms;             /* that are left, from the thread's first */
} slab_source;

FN slab_source source_of(int input, strided a, int first_line) {
    const int square = thread_index() / 16, term = square % SQUARES_DEEP * SQUARE;
    const int line = first_line + square / SQUARES_DEEP * SQUARE;
    slab_source from = {a.data, is_across(input) ? SQUARE : a.row_stride,
                        is_across(input) ? a.col_stride : SQUARE, (int)a.rows - line, (int)a.cols - term};
    from.own += line * from.line_step + term * from.term_step + thread_index() % 16 * 4;
    return from;
}

FN void fetch_slab(int input, slab_source *from, half *slab) {
    EACH(k, lines_of(input) / LINES_APART)
        begin_copy(from->own + k * LINES_APART * from->line_step,
                   slab + (k * BLOCK + thread_index()) * SQUARE,
                   k * LINES_APART < from->lines && from->terms > 0);
    from->own += SLAB_DEPTH * from->term_step, from->terms -= SLAB_DEPTH;
}

/* The square's lower triangle, with the transpose's upper one. */
FN split_pair symmetric_square(split_pair own, split_pair mirror) {
    const unsigned lower =
        (own_row() >= own_column(0) ? 0xffffU : 0) | (own_row() >= own_column(1) ? 0xffff0000U : 0);
    EACH(plane, PLANES) own.planes[plane] = (own.planes[plane] & lower) | (mirror.planes[plane] & ~lower);
    return own;
}

FN void finish_square(const split_parameters *p, strided c, strided addend, int top, int left,
                      const float *sums) {
    if (top >= c.rows || left >= c.cols || (p->is_symmetric && left > top)) return;
    float x[2];
    EACH(k, 2)
        x[k] = sums[k] + (top + own_row() == left + own_column(k) && top + own_row() < c.rows ? p->shift : 0);
    if (addend.data)
        EACH(k, 2) x[k] += joined(load_square(square_at(addend, top, left)), k);
    split_pair own = split(x[0], x[1]);
    if (p->is_symmetric) {
        const split_pair mirror = transposed_square(own);
        if (top == left)
            own = symmetric_square(own, mirror);
        else
            store_square(square_at(c, left, top), mirror);
    }
    store_square(square_at(c, top, left), own);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const split_parameters *p = &r->launch.split;
    const tile_place at = place_of(r, block);
    if ((p->is_symmetric && at.left >= at.top + ROWS) || is_passed_over(r, at.member)) return;
    slab_source a = source_of(SPLIT_LEFT, input_of(r, SPLIT_LEFT, at.member), at.top);
    slab_source b = source_of(SPLIT_RIGHT, input_of(r, SPLIT_RIGHT, at.member), at.left);
    EACH(ahead, SLABS_IN_FLIGHT - 1)
        fetch_slab(SPLIT_LEFT, &a, m->left[ahead]), fetch_slab(SPLIT_RIGHT, &b, m->right[ahead]),
            end_copies();

    fragments sums = {{{0}}};
    int turn = 0, spare = SLABS_IN_FLIGHT - 1;
    ROLLED for (int terms = (int)r->operand[SPLIT_LEFT].cols; terms > 0; terms -= SLAB_DEPTH) {
        AWAIT_COPIES_BUT(SLABS_IN_FLIGHT - 2);
        block_sync();
        fetch_slab(SPLIT_LEFT, &a, m->left[spare]), fetch_slab(SPLIT_RIGHT, &b, m->right[spare]),
            end_copies();
        multiply_slabs(m->left[turn], m->right[turn], p->factor, sums);
        spare = turn, turn = turn == SLABS_IN_FLIGHT - 1 ? 0 : turn + 1;
    }
    AWAIT_COPIES_BUT(0);
    const strided c = strided_member(r, SPLIT_PRODUCT, at.member),
                  addend = strided_member(r, SPLIT_ADDEND, at.member);
    EACH(i, 2 * FRAGMENTS_DOWN)
        EACH(j, FRAGMENTS_ACROSS)
            finish_square(p, c, addend, at.top + warp_top() + i * SQUARE, at.left + warp_left() + j * SQUARE,
                          sums[i / 2][j] + i % 2 * 2);
}
