/* A = L L^T, right-looking, in the lower triangle. */
#pragma once
#include "cpu/quick/panels.h"

FN mask factor_definite_panel(lane_matrix panel, int k) {
    real l[DEPTH][DEPTH], over[DEPTH];
    mask is_sound = everywhere(true);
    EACH(t, panel.cols) {
        real *row = entry(panel, k + t, 0), pivot = row[t];
        EACH(s, t) {
            real sum = row[s];
            EACH(p, s) sum -= l[t][p] * l[s][p];
            row[s] = l[t][s] = sum * over[s], pivot -= l[t][s] * l[t][s];
        }
        is_sound &= (pivot > 0) & (pivot < infinity());
        row[t] = root(pivot), over[t] = 1 / row[t];
    }
    for (int i = k + panel.cols; i < panel.rows; i++) {
        real *row = entry(panel, i, 0), done[DEPTH];
        EACH(s, panel.cols) {
            real sum = row[s];
            EACH(p, s) sum -= done[p] * l[s][p];
            row[s] = done[s] = sum * over[s];
        }
    }
    return is_sound;
}

/* This also works on the few entries of the slice that are just above the diagonal, to no effect. */
FN void subtract_square(lane_matrix slice, int left, lane_matrix panel, traffic *memory) {
    tile mirror;
    keep_fetching(memory);
    EACH(t, panel.cols)
        EACH(c, slice.cols) mirror[t][c] = *entry(panel, left + c, t);
    subtract_panel(slice, panel, mirror, left, slice.rows, false);
}

FN mask cholesky_step(lane_matrix a, lane_matrix panel, int k, traffic *memory) {
    const mask is_sound = factor_definite_panel(panel, k);
    FOR_SLICES(a, k + panel.cols, a.cols, subtract_square(slice, left, panel, memory));
    return is_sound;
}

/* An entry that is not finite spoils the pivot of its row. */
FN mask quick_cholesky(lane_matrix a, traffic *memory) {
    mask is_sound = everywhere(true);
    FOR_PANELS(a, a.cols, is_sound &= cholesky_step(a, panel, k, memory));
    return is_sound;
}
