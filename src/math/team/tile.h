/* A matrix in shared memory, row by row. */
#pragma once
#include "math/scalar/scaling.h"
#include "math/scalar/triangles.h"
#include "math/team/team.h"

typedef struct tile {
    run *data;
    int row_runs; /* each row is whole runs, so the compiler knows that it may load four numbers at once */
} tile;

FN scalar *cell(tile a, int i, int j) { return (scalar *)(a.data + i * a.row_runs) + j; }
FN tile rows_from(tile a, int i) { return a.data += i * a.row_runs, a; }
FN int pitch_of(tile a) { return a.row_runs * RUN; }

#define TILE_BYTES(rows, cols) ((rows)*ROOM(scalar, cols))

FN tile take_tile(char **work, int rows, int cols) {
    tile a = {(run *)take_bytes(work, TILE_BYTES(rows, cols)), (cols + RUN - 1) / RUN};
    return a;
}

/* A full tile has the team's order, whatever the matrix's. Its padding lets each thread read its own row
 * without bank conflicts. */
#define FULL_TILE_BYTES(order) TILE_BYTES(order, (order) + RUN)

FN tile take_full_tile(team t, char **work) { return take_tile(work, t.order, t.order + RUN); }

/* Shares out the cells of a matrix among the team, neighbouring columns to neighbouring threads. */
#define TEAM_CELLS(i, j, t, rows, cols)                                                                      \
    ROLLED for (int j = team_rank(t); j < (cols); j += (t).threads)                                          \
        UNROLL_BY_4 for (int i = 0; i < (rows); i++)

/* Leaves in a full tile what a plan reads of its n x n matrix, and zeros. */
FN void trim_tile(team t, int n, int plan, tile a) {
    team_sync(t);
    TEAM_CELLS(i, j, t, t.order, t.order) {
        scalar *z = cell(a, i, j);
        if (i >= n || j >= n || !plan_reads(plan, i, j)) *z = constant(0);
        if (i == j && plan & PLAN_REAL_DIAGONAL) *z = from_real(re(*z));
    }
}

/* Also a team_sync(), before and after. */
FN bool is_finite_tile(team t, int rows, int cols, tile a, unsigned *slots) {
    real poison = 0;
    team_sync(t);
    TEAM_CELLS(i, j, t, rows, cols) poison = poisoned(poison, *cell(a, i, j));
    return !team_greatest(t, is_nan(poison), slots);
}

/* Hands a result over to the whole team, as NaN if it has failed. */
FN void finish_tile(team t, bool failed, int rows, int cols, tile a) {
    team_sync(t);
    TEAM_CELLS(i, j, t, failed ? rows : 0, cols) *cell(a, i, j) = not_a_scalar();
    team_sync(t);
}
