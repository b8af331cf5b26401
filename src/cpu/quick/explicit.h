/* The inverse from Cholesky's factor, and Q from reflectors, for real matrices in lanes. Each works in place,
 * and gives the lanes in which it was sound. */
#pragma once
#include "cpu/quick/panels.h"

/* The sum of the slice's rows from `first` up to `end`, with weights that are `step` apart. */
FN void combine_rows(lane_matrix slice, const real *weights, index64 step, int first, int end, real *sum) {
    EACH(c, slice.cols) sum[c] = splat(0);
    for (int i = first; i < end; i++)
        EACH(c, slice.cols) sum[c] += weights[i * step] * *entry(slice, i, c);
}

/* Row i of X = L^-1 needs the rows of X above it, */
FN void invert_in_slice(lane_matrix a, int i, real over, lane_matrix slice, int left) {
    real sum[DEPTH];
    combine_rows(slice, entry(a, i, 0), 1, left, i, sum);
    EACH(c, slice.cols) *entry(slice, i, c) = -sum[c] * over;
}

/* and row i of X^T X those from i on. */
FN void square_in_slice(lane_matrix a, int i, lane_matrix slice, int left) {
    real sum[DEPTH];
    combine_rows(slice, entry(a, 0, i), a.pitch, i, a.rows, sum);
    EACH(c, slice.cols) *entry(slice, i, c) = *entry(a, left + c, i) = sum[c];
}

/* Whatever is not finite in L or X reaches the result's diagonal, which bounds the rest. */
FN mask quick_cholesky_inverse(lane_matrix a, traffic *memory) {
    real poison = splat(0);
    clear_above_diagonal(a);
    for (int i = 0; i < a.rows; i++) {
        const real over = 1 / *entry(a, i, i);
        FOR_PARTS(slice, left, DEPTH, a, 0, i, invert_in_slice(a, i, over, slice, left));
        poison += 0 * *entry(a, i, i), *entry(a, i, i) = over;
    }
    for (int i = 0; i < a.rows; i++) {
        keep_fetching(memory);
        FOR_PARTS(slice, left, DEPTH, a, 0, i + 1, square_in_slice(a, i, slice, left));
        poison += 0 * (2 * *entry(a, i, i));
    }
    return poison == 0;
}

/* Row k of the slice is zero beforehand. */
FN void reflect_below(lane_matrix slice, lane_matrix vector, int k, real tau) {
    tile along;
    combine_rows(slice, vector.data, vector.pitch, k + 1, slice.rows, along[0]);
    EACH(c, slice.cols) along[0][c] *= tau, *entry(slice, k, c) = 0 - along[0][c];
    subtract_panel(slice, vector, along, k + 1, slice.rows, false);
}

/* From the last reflector back, each acts only on the columns after its own. */
FN mask quick_reflectors(lane_matrix a, int count, const real *tau, traffic *memory) {
    real poison[DEPTH] = {0};
    for (int i = count; i < a.rows; i++)
        for (int j = count; j < a.cols; j++) *entry(a, i, j) = splat(i == j ? 1 : 0);
    for (int k = count - 1; k >= 0; k--) {
        keep_fetching(memory);
        FOR_PARTS(slice, left, DEPTH, a, k + 1, a.cols, reflect_below(slice, columns(a, k, 1), k, tau[k]));
        *entry(a, k, k) = 1 - tau[k];
        for (int i = k + 1; i < a.rows; i++) *entry(a, i, k) *= -tau[k];
    }
    for (int i = 0; i < a.rows; i++)
        FOR_PARTS(slice, left, DEPTH, a, 0, a.cols, EACH(c, slice.cols) poison[c] += 0 * *entry(slice, i, c));
    EACH(c, DEPTH - 1) poison[DEPTH - 1] += poison[c];
    return poison[DEPTH - 1] == 0;
}
