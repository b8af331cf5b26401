/* The matrix exponential of math/scalar/exponential.h, by a team. It is all products, so each thread has a
 * patch of every matrix, and the factors pass through two tiles. */
#pragma once
#include "math/crew/exponential.h"
#include "math/team/patch.h"

#define EXPM_WORK_BYTES(order) (2 * FULL_TILE_BYTES(order) + ROOM(real, order) + ROOM(real, WARP))

/* `f` holds A, with zeros round it, and becomes exp(step A) - I. A block's term in B^3 joins the factor that
 * B^3 multiplies, and so needs no registers. */
FN void sum_taylor_patches(crew c, patch_place p, real step, tile f, tile spare) {
    patch first, second, sum;
    EACH_IN_PATCH(p, i, j) {
        first[i][j] = scaled(*patch_cell(p, f, i, j), step);
        second[i][j] = sum[i][j] = constant(0);
    }
    put_patch(c, p, true, first, f), add_patch_product(p, first, f, f, second);
    put_left_factor(c, p, second, spare), add_patch_product(p, second, spare, f, sum);
    put_patch(c, p, true, sum, f);
    const taylor_weights last = weights_in_block(TAYLOR_BLOCKS - 1, 1);
    EACH_IN_PATCH(p, i, j) sum[i][j] = taylor_block(last, first[i][j], second[i][j], sum[i][j]);
    ROLLED for (int block = TAYLOR_BLOCKS - 2; block >= 0; block--) {
        const taylor_weights w = weights_in_block(block, 1);
        patch left;
        EACH_IN_PATCH(p, i, j) {
            left[i][j] = patch_row(p, i) == patch_col(p, j) ? add(sum[i][j], from_real(w.of[2])) : sum[i][j];
            sum[i][j] = add(scaled(first[i][j], w.of[0]), scaled(second[i][j], w.of[1]));
        }
        put_left_factor(c, p, left, spare), add_patch_product(p, left, spare, f, sum);
    }
    put_patch(c, p, true, sum, f);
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
    const int turns = order * order / threads;
    EACH(turn, turns) {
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
        patch own, square;
        EACH_IN_PATCH(p, i, j) {
            own[i][j] = *patch_cell(p, f, i, j);
            square[i][j] = scaled(own[i][j], d[patch_row(p, i)] + d[patch_col(p, j)]);
        }
        add_patch_product(p, own, f, f, square);
        put_patch(c, p, s.step < 1, square, f);
    }
    scalar entry[MOST_OWN];
    real poison = 0;
    EACH(turn, turns) {
        const int row = top + turn * (threads / order);
        entry[turn] = row == col ? add(*cell(f, row, col), from_real(d[col])) : *cell(f, row, col);
        poison = poisoned(poison, entry[turn]);
    }
    const bool overflows = any_in(c, is_nan(poison));
    const int info = !s.is_finite ? INFO_NOT_FINITE : overflows ? INFO_OVERFLOW : INFO_FINE;
    EACH(turn, turns) {
        const int row = top + turn * (threads / order);
        if (stores && row < n && col < n) *element(x, row, col) = info ? not_a_scalar() : entry[turn];
    }
    return info;
}
