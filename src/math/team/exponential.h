/* The matrix exponential of math/scalar/exponential.h, by a team. It is all products, so each thread has a
 * patch of four columns and a few rows of every matrix, and the factors pass through two tiles. */
#pragma once
#include "math/crew/exponential.h"
#include "math/team/tile.h"

#define EXPM_WORK_BYTES(order) (2 * FULL_TILE_BYTES(order) + ROOM(real, order) + ROOM(real, WARP))

enum { PATCH_COLS = 4, MOST_PATCH_ROWS = 8 };
typedef scalar patch[MOST_PATCH_ROWS][PATCH_COLS];

/* Its rows, and its runs of columns, alternate with those of its neighbours, which so read different banks.
 */
typedef struct patch_place {
    int order, rows, across, down; /* the last two count threads */
    int top, left;
} patch_place;

FN patch_place find_patch(int order, int threads) {
    const int across = order / PATCH_COLS, down = threads / across, rank = rank_among(threads);
    const patch_place p = {order, order / down, across, down, rank / across, rank % across * RUN};
    return p;
}

FN int patch_row(patch_place p, int i) { return p.top + i * p.down; }
FN int patch_col(patch_place p, int j) { return p.left + j / RUN * p.across * RUN + j % RUN; }
#define EACH_IN_PATCH(p, i, j)                                                                               \
    EACH(i, (p).rows)                                                                                        \
        EACH(j, PATCH_COLS)

/* Between two barriers, so that the old tile has been read and the new one can be. */
FN void put_patch(crew c, patch_place p, bool is_wanted, patch from, tile to) {
    meet(c);
    if (is_wanted) EACH_IN_PATCH(p, i, j) * cell(to, patch_row(p, i), patch_col(p, j)) = from[i][j];
    meet(c);
}

/* sum += a b */
FN void add_patch_product(patch_place p, tile a, tile b, patch sum) {
    UNROLL_BY(2) for (int first = 0; first < p.order; first += RUN) {
        run left[MOST_PATCH_ROWS];
        EACH(i, p.rows) left[i] = *(const run *)cell(a, patch_row(p, i), first);
        EACH(k, RUN) {
            run right[PATCH_COLS / RUN];
            EACH(j, PATCH_COLS / RUN) right[j] = *(const run *)cell(b, first + k, patch_col(p, j * RUN));
            EACH_IN_PATCH(p, i, j)
            sum[i][j] = add_product(sum[i][j], left[i].at[k], right[j / RUN].at[j % RUN]);
        }
    }
}

/* `f` holds A, with zeros round it, and becomes exp(step A) - I. */
FN void sum_taylor_patches(crew c, patch_place p, real step, tile f, tile spare) {
    patch first, second, third, sum;
    EACH_IN_PATCH(p, i, j) {
        first[i][j] = scaled(*cell(f, patch_row(p, i), patch_col(p, j)), step);
        second[i][j] = third[i][j] = constant(0);
    }
    put_patch(c, p, true, first, spare), add_patch_product(p, spare, spare, second);
    put_patch(c, p, true, second, f), add_patch_product(p, f, spare, third);
    put_patch(c, p, true, third, spare);
    ROLLED for (int block = TAYLOR_BLOCKS - 1; block >= 0; block--) {
        const taylor_weights w = weights_in_block(block, 1);
        EACH_IN_PATCH(p, i, j) sum[i][j] = taylor_block(w, first[i][j], second[i][j], third[i][j]);
        if (block < TAYLOR_BLOCKS - 1) add_patch_product(p, f, spare, sum);
        put_patch(c, p, true, sum, f);
    }
}

/* x = exp(a), for any order up to the team's. It has from `order` threads to a quarter of order^2. Each
 * stores its share of x if `stores` says so. */
FN int team_expm(int order, int threads, strided a, strided x, bool stores, char *work) {
    const tile f = take_tile(&work, order, order + RUN), spare = take_tile(&work, order, order + RUN);
    real *d = TAKE(&work, real, order);
    const crew c = {threads, TAKE(&work, real, WARP)};
    const patch_place p = find_patch(order, threads);
    const strided whole = {cell(f, 0, 0), a.rows, a.cols, pitch_of(f), 1};
    const int n = (int)a.rows, top = rank_among(threads) / order, col = rank_among(threads) % order;
    EACH(turn, order * order / threads) {
        const int row = top + turn * (threads / order);
        *cell(f, row, col) = row < n && col < n ? *element(a, row, col) : constant(0);
    }
    if (top == 0) d[col] = 1;
    meet(c);
    exponential_state s = start_exponential(c, whole);
    sum_taylor_patches(c, p, s.step, f, spare);
    ROLLED for (;; s.step *= 2) {
        split_diagonals(c, s, a, d, whole);
        if (!any_nearby(c, s.step < 1)) break;
        patch square;
        EACH_IN_PATCH(p, i, j)
        square[i][j] =
            scaled(*cell(f, patch_row(p, i), patch_col(p, j)), d[patch_row(p, i)] + d[patch_col(p, j)]);
        add_patch_product(p, f, f, square);
        put_patch(c, p, s.step < 1, square, f);
    }
    const int info = finish_exponential(c, s, d, whole);
    meet(c);
    UNROLL_BY_4 for (int row = top; stores && row < n && col < n; row += threads / order) *
        element(x, row, col) = *cell(f, row, col);
    return info;
}
