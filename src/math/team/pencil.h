/* A v = w B v as the standard problem C y = w y, where B = L L^H, C = L^-1 A L^-H and v = L^-H y. A thread
 * has a whole line, and the order is at most 32. */
#pragma once
#include "math/team/tile.h"
#include "math/team/unrolled.h"

/* L is kept row by row, each in as few runs as reach the diagonal, where it has the reciprocal. That of a
 * root is always in range. */
#define PENCIL_FACTOR_BYTES(order) ROOM(scalar, (order) * ((order) + RUN) / 2)
#define PENCIL_WORK_BYTES(order) FULL_TILE_BYTES(order)

FN run *take_pencil_factor(team t, char **work) {
    return (run *)take_bytes(work, PENCIL_FACTOR_BYTES(t.order));
}

FN scalar *factor_row(run *factor, int i) {
    const int whole = (int)((unsigned)i / RUN);
    return factor[(whole + 1) * (2 * i - whole * RUN) / 2].at;
}

/* Takes the thread's row of B. Returns the first step whose pivot is not positive, from 1; or 0. */
FN int factor_pencil(team t, scalar *row, run *factor, char *work) {
    real pivot = 0;
    const int info = factor_definite_rows(t, t.order, row, &pivot, work), i = team_rank(t);
    EACH(j, t.order)
        if (j - j % RUN <= i) factor_row(factor, i)[j] = row[j];
    factor_row(factor, i)[i] = from_real(any_inverse_root(pivot));
    team_sync(t);
    return info;
}

/* x <- L^-1 x */
FN void solve_with_factor(team t, run *factor, scalar *x) {
    EACH(i, t.order) {
        const scalar *row = factor_row(factor, i);
        EACH(k, i) x[i] = sub_product(x[i], row[k], x[k]);
        x[i] = scaled(x[i], re(row[i]));
    }
}

/* The thread's row of A becomes that of C, whose lower triangle decides. */
FN void reduce_pencil(team t, scalar *line, run *factor, char *work) {
    const tile rows = take_full_tile(t, &work);
    const int i = team_rank(t);
    EACH(j, t.order) line[j] = conjugate(line[j]);
    ROLLED for (int turn = 0; turn < 2; turn++) { /* a column of L^-1 A, and then of L^-1 (L^-1 A)^H */
        solve_with_factor(t, factor, line);
        EACH(j, t.order) *cell(rows, i, j) = conjugate(line[j]);
        team_sync(t);
        EACH(j, t.order)
            if (turn == 0 || j > i) line[j] = *cell(rows, j, i);
        team_sync(t);
    }
    EACH(j, t.order) line[j] = j == i ? from_real(re(line[j])) : conjugate(line[j]);
}

/* y becomes v = L^-H y. */
FN void restore_pencil_vector(team t, scalar *line, run *factor) {
    DOWN(i, t.order - 1, 0) {
        const scalar *row = factor_row(factor, i);
        line[i] = scaled(line[i], re(row[i]));
        EACH(k, i) line[k] = sub_product(line[k], conjugate(row[k]), line[i]);
    }
}
