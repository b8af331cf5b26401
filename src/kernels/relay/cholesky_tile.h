/* A block's tile in cholesky_relay.h. While the products of earlier tiles are summed, each thread has a patch
 * of them. Then each has a row of the tile, from which the finished first entry drops out at every step. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/scalar/scaling.h"
#include "math/warp/run.h"
#include "math/warp/simt.h"

enum { TILE = COLS, BLOCK = ROWS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = SIDES };
enum { PITCH = TILE + RUN };
enum { PATCH_ROWS = 8, THREADS_DOWN = TILE / PATCH_ROWS, THREADS_ACROSS = BLOCK / THREADS_DOWN };
enum { PATCH_COLS = TILE / THREADS_ACROSS };

typedef scalar tile[TILE][PITCH]; /* by columns */
typedef scalar patch[PATCH_ROWS][PATCH_COLS];

/* ---- To and from memory ---- */

FN void copy_columns(const scalar *from, int from_pitch, scalar *to, int to_pitch) {
    enum { APART = BLOCK * RUN / TILE };
    const int column = thread_index() * RUN / TILE, row = thread_index() * RUN % TILE;
    run held[TILE / APART];
    EACH(k, TILE / APART) held[k] = *(const run *)(from + (column + k * APART) * from_pitch + row);
    EACH(k, TILE / APART) *(run *)(to + (column + k * APART) * to_pitch + row) = held[k];
}

/* A warp takes 4 rows by 8 columns at a time, which suits either order of memory, and the banks. */
#define EACH_OWN_ENTRY(i, j)                                                                                 \
    UNROLL for (int i = thread_index() / 8, turn = 0; turn < TILE * 8 / BLOCK; i += BLOCK / 8, turn++)       \
        UNROLL for (int j = thread_index() % 8, step = 0; step < TILE / 8; j += 8, step++)

/* The part of `a` from that corner on, as far as a tile reaches. */
typedef struct window {
    scalar *data;
    index64 row_stride, col_stride;
    int rows, cols;
} window;

FN window window_at(strided a, int top, int left) {
    window w = {element(a, top, left), a.row_stride, a.col_stride, (int)a.rows - top, (int)a.cols - left};
    return w;
}

/* The matrix goes on as the identity. False if the thread read something that is not finite. */
FN bool read_tile(window w, bool is_diagonal, tile to) {
    real poison = 0;
    EACH_OWN_ENTRY(i, j) {
        const bool is_pivot = is_diagonal && i == j;
        scalar z = i < w.rows && (!is_diagonal || i >= j) ? w.data[i * w.row_stride + j * w.col_stride]
                                                          : constant(is_pivot ? 1 : 0);
        z = is_pivot ? from_real(re(z)) : z;
        to[j][i] = z, poison = poisoned(poison, z);
    }
    return !is_nan(poison);
}

/* Zeros if there is no tile. */
FN void write_tile(window w, bool is_diagonal, tile from) {
    EACH_OWN_ENTRY(i, j)
    if (i < w.rows && j < w.cols)
        w.data[i * w.row_stride + j * w.col_stride] =
            from && (!is_diagonal || i >= j) ? from[j][i] : constant(0);
}

/* ---- Patches ---- */

FN int patch_row(int i) { return (i / RUN * THREADS_DOWN + thread_index() % THREADS_DOWN) * RUN + i % RUN; }
FN int patch_column(int j) {
    return (j / RUN * THREADS_ACROSS + thread_index() / THREADS_DOWN) * RUN + j % RUN;
}

FN void subtract_patch(tile whole, patch own) {
    EACH(j, PATCH_COLS)
        EACH(i, PATCH_ROWS / RUN) {
            run *there = (run *)&whole[patch_column(j)][patch_row(i * RUN)], held = *there;
            EACH(k, RUN) held.at[k] = sub(held.at[k], own[i * RUN + k][j]);
            *there = held;
        }
}

/* own <- own + left right^H */
FN void add_products(patch own, tile left, tile right) {
    UNROLL_BY(8) for (int k = 0; k < TILE; k++) {
        run a[PATCH_ROWS / RUN], b[PATCH_COLS / RUN];
        EACH(i, PATCH_ROWS / RUN) a[i] = *(const run *)&left[k][patch_row(i * RUN)];
        EACH(j, PATCH_COLS / RUN) b[j] = *(const run *)&right[k][patch_column(j * RUN)];
        EACH(i, PATCH_ROWS)
            EACH(j, PATCH_COLS)
                own[i][j] = add_product(own[i][j], a[i / RUN].at[i % RUN], conjugate(b[j / RUN].at[j % RUN]));
    }
}

/* ---- Rows. They divide by `steps`: the factor's columns from the diagonal down, with that inverted ---- */

/* A row is shorter in each phase. */
enum { PHASE = 16 };

FN void eliminate(int length, scalar *row, scalar first, const scalar *step) {
    EACH(j, TILE / RUN) {
        if (j * RUN >= length) continue;
        const run held = ((const run *)step)[j];
        EACH(k, RUN)
            if (j + k) row[j * RUN + k - 1] = sub_product(row[j * RUN + k], first, conjugate(held.at[k]));
    }
}

FN void divide_rows(tile own, tile steps) {
    const int i = thread_index();
    if (i >= TILE) return;
    scalar row[TILE];
    EACH(j, TILE) row[j] = own[j][i];
    EACH(phase, TILE / PHASE) UNROLL_BY(2) for (int k = phase * PHASE; k < (phase + 1) * PHASE; k++) {
            const scalar entry = scaled(row[0], re(steps[k][0]));
            own[k][i] = entry, eliminate(TILE - phase * PHASE, row, entry, steps[k]);
        }
}

/* The same, but the rows make the steps. The next row finds its pivot ahead, so a step has one barrier. Gives
 * the row's own pivot. */
FN real factor_rows(tile own, tile steps) {
    const int i = thread_index();
    scalar row[TILE];
    EACH(j, TILE) row[j] = own[j][i % TILE];
    real pivot = re(row[0]);
    if (i == 0) steps[0][0] = from_real(any_inverse_root(pivot));
    block_sync();
    EACH(phase, TILE / PHASE) ROLLED for (int k = phase * PHASE; k < (phase + 1) * PHASE; k++) {
            const scalar entry = scaled(row[0], re(steps[k][0]));
            const real next = re(sub_product(row[1], entry, conjugate(entry))), over = any_inverse_root(next);
            if (i > k && i < TILE) own[k][i] = steps[k][i - k] = entry;
            if (i == k + 1 && i < TILE) pivot = next, steps[i][0] = from_real(over);
            block_sync();
            if (i > k && i < TILE) eliminate(TILE - phase * PHASE, row, entry, steps[k]);
        }
    if (i < TILE) own[i][i] = from_real(root(pivot));
    return i < TILE ? pivot : 1;
}
