/* The layout for products of square matrices. Each thread has a patch: four columns of a few rows, or its
 * share of a strip. */
#pragma once
#include "math/crew/crew.h"
#include "math/team/strip.h"
#include "math/team/tile.h"

enum { PATCH_COLS = 4, MOST_PATCH_SIDE = 8 };
typedef scalar patch[MOST_PATCH_SIDE][MOST_PATCH_SIDE];

/* With two threads a row. A longer strip would not leave room in the registers for four. */
#define SUITS_STRIPS(order)                                                                                  \
    (HAS_STRIPS && NUMBER_BYTES == 8 && !IS_COMPLEX && (order) >= STRIP_ROWS && (order) <= 32)

/* Its rows, and its runs of columns, alternate with those of its neighbours, which so read different banks.
 */
typedef struct patch_place {
    bool is_strip;
    int order, rows, cols, across, down; /* the last two count threads */
    int top, left;
} patch_place;

FN patch_place find_patch(int order, int threads) {
    const int across = order / PATCH_COLS, down = threads / across, rank = rank_among(threads);
    if (SUITS_STRIPS(order) && threads == 2 * order) {
        const int g = warp_lane() / 4, top = rank / WARP * STRIP_ROWS + g % 2 * 4 + g / 2;
        const patch_place strip = {true, order, 2, order / 4, 4, STRIP_ROWS / 2, top, rank % 4 * RUN};
        return strip;
    }
    const int top = rank / across, left = rank % across * RUN;
    const patch_place plain = {false, order, order / down, PATCH_COLS, across, down, top, left};
    return plain;
}

FN int patch_row(patch_place p, int i) { return p.top + i * p.down; }
FN int patch_col(patch_place p, int j) { return p.left + j / RUN * p.across * RUN + j % RUN; }

FN scalar *patch_cell(patch_place p, tile a, int i, int j) {
    return ((run *)cell(a, patch_row(p, i), patch_col(p, j - j % RUN)))->at + j % RUN;
}

#define EACH_IN_PATCH(p, i, j)                                                                               \
    EACH(i, (p).rows)                                                                                        \
        EACH(j, (p).cols)

/* Between two barriers, so that the old tile has been read and the new one can be. */
FN void put_patch(crew c, patch_place p, bool is_wanted, patch from, tile to) {
    meet(c);
    if (is_wanted) EACH_IN_PATCH(p, i, j) * patch_cell(p, to, i, j) = from[i][j];
    meet(c);
}

/* A strip holds whole rows, and so needs no other's. */
FN void put_left_factor(crew c, patch_place p, patch from, tile to) {
    if (!p.is_strip) put_patch(c, p, true, from, to);
}

FN void add_product_of_strip(patch_place p, patch a, tile b, patch sum) {
    EACH(k, p.order / STRIP_COLS)
        EACH(column, p.order / STRIP_COLS) {
            double left[2][2], right[2], part[2][2];
            EACH(j, 2) {
                right[j] = re(*cell(b, patch_col(p, 2 * k) + j, column * STRIP_COLS + warp_lane() / 4));
                EACH(i, 2) left[i][j] = re(a[i][2 * k + j]), part[i][j] = re(sum[i][2 * column + j]);
            }
            add_strip_product(left, right, part);
            EACH(j, 2)
                EACH(i, 2) sum[i][2 * column + j] = from_real((real)part[i][j]);
        }
}

FN void add_product_of_tiles(patch_place p, tile a, tile b, patch sum) {
    UNROLL_BY(2) for (int first = 0; first < p.order; first += RUN) {
        run left[MOST_PATCH_SIDE];
        EACH(i, p.rows) left[i] = *(const run *)cell(a, patch_row(p, i), first);
        EACH(k, RUN) {
            run right[PATCH_COLS / RUN];
            EACH(j, PATCH_COLS / RUN) right[j] = *(const run *)cell(b, first + k, patch_col(p, j * RUN));
            EACH_IN_PATCH(p, i, j)
            sum[i][j] = add_product(sum[i][j], left[i].at[k], right[j / RUN].at[j % RUN]);
        }
    }
}

/* sum += a b, where `own` is the thread's patch of a. */
FN void add_patch_product(patch_place p, patch own, tile a, tile b, patch sum) {
    if (p.is_strip)
        add_product_of_strip(p, own, b, sum);
    else
        add_product_of_tiles(p, a, b, sum);
}
