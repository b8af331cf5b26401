/* For matmul_slices.h: a warp's lanes are a grid, and each has a patch of the warp's part of the tile. */
#pragma once
#include "kernels/products/panels.h"

enum { WARP_COLS = COLS / WARPS_ACROSS, LANES_DOWN = 8, LANES_ACROSS = 4 };
enum { PATCH_ROWS = WARP_ROWS / LANES_DOWN, PATCH_COLS = WARP_COLS / LANES_ACROSS };

FN number part_of(scalar z, int part) { return part ? im(z) : re(z); }

#if BY_TENSOR_CORES
typedef struct patch {
    double sums[COMPONENTS][PATCH_ROWS / 2][PATCH_COLS / 2][2][2];
} patch;

FN int own_row(int i) { return i * LANES_DOWN + warp_lane() / LANES_ACROSS; }
FN int own_col(int j) { return j / 2 * STRIP_COLS + warp_lane() % LANES_ACROSS * 2 + j % 2; }
FN number part_of_sum(const patch *own, int i, int j, int p) {
    return (number)own->sums[p][i / 2][j / 2][i % 2][j % 2];
}

/* Part p of the left factor times part q of the right, where i^2 = -1. */
FN void add_strip(const scalar *left, const scalar *right, int p, int q, double sums[2][2]) {
    double a[2][2], b[2];
    EACH(k, 2) {
        EACH(i, 2) a[i][k] = part_of(left[place_in(LEFT, i * LANES_DOWN, k * LANES_ACROSS)], p);
        b[k] = part_of(right[place_in(RIGHT, 0, k * LANES_ACROSS)], q), b[k] = p && q ? -b[k] : b[k];
    }
    add_strip_product(a, b, sums);
}

FN void add_slice(const scalar *left, const scalar *right, patch *own) {
    const int term = warp_lane() % LANES_ACROSS, line = warp_lane() / LANES_ACROSS;
    left += place_in(LEFT, line, term), right += place_in(RIGHT, line, term);
    EACH(p, COMPONENTS)
        EACH(q, COMPONENTS)
            EACH(i, PATCH_ROWS / 2)
                EACH(j, PATCH_COLS / 2)
                    add_strip(left + place_in(LEFT, i * STRIP_ROWS, 0),
                              right + place_in(RIGHT, j * STRIP_COLS, 0), p, q, own->sums[p ^ q][i][j]);
}
#else
typedef struct patch {
    scalar sums[PATCH_ROWS][PATCH_COLS];
} patch;

FN number part_of_sum(const patch *own, int i, int j, int p) { return part_of(own->sums[i][j], p); }

/* Lanes take lines in turn, by runs where those lie along the panel. */
FN int line_of_lane(int factor, int lane, int k) {
    const int run = FOLLOWS_TERMS(factor) ? 1 : LESSER(factor == LEFT ? PATCH_ROWS : PATCH_COLS, (int)RUN);
    return (k / run * (factor == LEFT ? LANES_DOWN : LANES_ACROSS) + lane) * run + k % run;
}

/* The grid is in squares of 2 x 2 lanes, so that pairs of them share each read. */
FN int own_row(int i) { return line_of_lane(LEFT, warp_lane() / 2 % 2 + warp_lane() / 8 * 2, i); }
FN int own_col(int j) { return line_of_lane(RIGHT, warp_lane() % 2 + warp_lane() / 4 % 2 * 2, j); }

FN void add_slice(const scalar *left, const scalar *right, patch *own) {
    left += place_in(LEFT, own_row(0), 0), right += place_in(RIGHT, own_col(0), 0);
    EACH(k, SLICE)
        EACH(i, PATCH_ROWS)
            EACH(j, PATCH_COLS)
                own->sums[i][j] =
                    add_product(own->sums[i][j], left[place_in(LEFT, line_of_lane(LEFT, 0, i), k)],
                                right[place_in(RIGHT, line_of_lane(RIGHT, 0, j), k)]);
}
#endif
