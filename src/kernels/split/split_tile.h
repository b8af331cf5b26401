/* A block's tile of a split product, and how its warps multiply a slab. The lines of an input are the rows of
 * the left one, or the columns of the right. */
#pragma once
#include "kernels/blocked/passing_over.h"
#include "kernels/member_matrix.h"
#include "kernels/split/split_numbers.h"

enum { WARPS_DOWN = 2, WARPS_ACROSS = 2, BLOCK = WARPS_DOWN * WARPS_ACROSS * WARP, BLOCK_ITEMS = 1 };

/* A warp has so many fragments of 16 x 8, and a slab so many steps of 16 terms. */
enum {
    FRAGMENTS_DOWN = ROWS / WARPS_DOWN / 16,
    FRAGMENTS_ACROSS = COLS / WARPS_ACROSS / 8,
    STEPS = SLAB_DEPTH / 16
};

typedef float fragments[FRAGMENTS_DOWN][FRAGMENTS_ACROSS][4];

typedef struct tile_place {
    index64 member;
    int top, left;
} tile_place;

FN tile_place place_of(const record *r, index64 block) {
    const stack *c = &r->operand[SPLIT_PRODUCT];
    const int down = ((int)c->rows + ROWS - 1) / ROWS, across = ((int)c->cols + COLS - 1) / COLS;
    const int tile = (int)(block % (down * across));
    tile_place p = {block / (down * across), tile / across * ROWS, tile % across * COLS};
    return p;
}

FN int warp_top(void) { return thread_index() / WARP / WARPS_ACROSS * FRAGMENTS_DOWN * 16; }
FN int warp_left(void) { return thread_index() / WARP % WARPS_ACROSS * FRAGMENTS_ACROSS * 8; }

FN bool is_across(int input) {
    return (VARIANT & (input == SPLIT_LEFT ? SPLIT_LEFT_ACROSS : SPLIT_RIGHT_ACROSS)) != 0;
}
FN int lines_of(int input) { return input == SPLIT_LEFT ? ROWS : COLS; }

/* Its rows are its lines. */
FN strided input_of(const record *r, int input, index64 member) {
    const strided a = required_member(r, input, member);
    return input == SPLIT_LEFT ? a : flipped(a);
}

/* Each kernel has its own layout of a slab in shared memory. This is where a row of a square lies there. */
FN int row_in_slab(int input, int plane, int first_line, int first_term, int row);

/* Sixteen lines, as squares: by columns for the left input, and by rows for the right. */
FN void load_lines(int input, const half *slab, int first_line, unsigned squares[STEPS][PLANES][4]) {
    const int inner = warp_lane() & SQUARE, outer = warp_lane() / 16 * SQUARE;
    const int line = first_line + (input == SPLIT_LEFT ? inner : outer),
              term = input == SPLIT_LEFT ? outer : inner;
    EACH(step, STEPS)
        EACH(plane, PLANES)
            load_squares(slab + row_in_slab(input, plane, line, term + 16 * step, warp_lane() % SQUARE),
                         is_across(input), squares[step][plane]);
}

/* Of the four products, low x low is below rounding. The tensor cores round their sums towards zero, which
 * would add up along a line; so they sum only one slab, with its large terms last. */
FN void multiply_slabs(const half *left, const half *right, float factor, fragments sums) {
    unsigned a[STEPS][PLANES][4], b[FRAGMENTS_ACROSS / 2][STEPS][PLANES][4];
    EACH(j, FRAGMENTS_ACROSS / 2) load_lines(SPLIT_RIGHT, right, warp_left() + 16 * j, b[j]);
    EACH(i, FRAGMENTS_DOWN) {
        load_lines(SPLIT_LEFT, left, warp_top() + 16 * i, a);
        EACH(j, FRAGMENTS_ACROSS) {
            float part[4] = {0, 0, 0, 0};
            EACH(step, STEPS) {
                multiply_squares(a[step][LOW], b[j / 2][step][HIGH] + j % 2 * 2, part);
                multiply_squares(a[step][HIGH], b[j / 2][step][LOW] + j % 2 * 2, part);
            }
            EACH(step, STEPS) multiply_squares(a[step][HIGH], b[j / 2][step][HIGH] + j % 2 * 2, part);
            EACH(k, 4) sums[i][j][k] += factor * part[k];
        }
    }
}
