/* A v = w B v as the standard problem C y = w y, where B = L L^H, C = L^-1 A L^-H and v = L^-H y. A thread
 * has a whole line, and the order is at most 32. */
#pragma once
#include "math/team/tile.h"
#include "math/team/unrolled.h"

typedef struct pencil_factor {
    tile lower;
    held_divisor *diagonal;
} pencil_factor;

#define PENCIL_FACTOR_BYTES(order) (FULL_TILE_BYTES(order) + ROOM(held_divisor, order))
#define PENCIL_WORK_BYTES(order) FULL_TILE_BYTES(order)

FN pencil_factor take_pencil_factor(team t, char **work) {
    pencil_factor f;
    f.lower = take_full_tile(t, work);
    f.diagonal = TAKE(work, held_divisor, t.order);
    return f;
}

/* Takes the thread's row of B. Returns the first step whose pivot is not positive, from 1; or 0. */
FN int factor_pencil(team t, scalar *row, pencil_factor f, char *work) {
    real pivot = 0;
    const int info = factor_definite_rows(t, t.order, row, &pivot, work);
    EACH(j, t.order) *cell(f.lower, team_rank(t), j) = row[j];
    f.diagonal[team_rank(t)] = hold_divisor(from_real(root(pivot)));
    team_sync(t);
    return info;
}

/* The thread's row of A becomes that of C, whose lower triangle decides. */
FN void reduce_pencil(team t, scalar *line, pencil_factor f, char *work) {
    const triangle_view lower = {cell(f.lower, 0, 0), pitch_of(f.lower), 1, false};
    const tile rows = take_full_tile(t, &work);
    const int i = team_rank(t);
    EACH(j, t.order) line[j] = conjugate(line[j]);
    ROLLED for (int turn = 0; turn < 2; turn++) { /* a column of L^-1 A, and then of L^-1 (L^-1 A)^H */
        sweep_column(t.order, lower, false, false, f.diagonal, line);
        EACH(j, t.order) *cell(rows, i, j) = conjugate(line[j]);
        team_sync(t);
        EACH(j, t.order) line[j] = *cell(rows, j, i);
        if (turn == 0) team_sync(t);
    }
    EACH(j, t.order) {
        const scalar own = *cell(rows, i, j);
        line[j] = j > i ? conjugate(line[j]) : j < i ? own : from_real(re(own));
    }
    team_sync(t);
}

/* y becomes v. */
FN void restore_pencil_vector(team t, scalar *line, pencil_factor f) {
    const triangle_view adjoint = {cell(f.lower, 0, 0), 1, pitch_of(f.lower), true};
    sweep_column(t.order, adjoint, true, false, f.diagonal, line);
}
