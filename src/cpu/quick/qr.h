/* Householder QR, with a panel's reflectors applied together. */
#pragma once
#include "cpu/quick/panels.h"
#include "math/scalar/reflector.h"

/* For reflector t of a panel: v_s^T v_t at each s < t, and then its tau. */
typedef real couplings[DEPTH];

/* One pass finds the column's products with all those of the panel, from which its reflector's follow. */
FN mask reflect_in_panel(lane_matrix panel, int k, int t, real *coupling) {
    real *top = entry(panel, k, 0), along[DEPTH];
    real_bits spread = to_bits(splat(0));
    EACH(c, panel.cols) along[c] = splat(0);
    for (int i = k + 1; i < panel.rows; i++) {
        const real *row = entry(panel, i, 0);
        spread |= to_bits(row[t]);
        EACH(c, panel.cols) along[c] += row[t] * row[c];
    }
    const mask is_bare = (spread & MAGNITUDE_BITS) == 0;
    const mask is_sound = is_bare | is_moderate(top[t] * top[t] + along[t]);
    const reflector h = make_reflector(top[t], choose(is_bare, splat(0), along[t] + LEAST_NORMAL));
    EACH(s, t) coupling[s] = top[s] + h.gain * along[s];
    coupling[t] = h.tau, top[t] = h.beta;
    SPAN(c, t + 1, panel.cols) along[c] = h.tau * (top[c] + h.gain * along[c]), top[c] -= along[c];
    for (int i = k + 1; i < panel.rows; i++) {
        real *row = entry(panel, i, 0);
        const real v = row[t] *= h.gain;
        SPAN(c, t + 1, panel.cols) row[c] -= v * along[c];
    }
    return is_sound;
}

/* Applies the panel's reflectors in their order, or backwards. */
FN void reflect_slice(lane_matrix slice, lane_matrix panel, int k, couplings *g, bool backwards) {
    const int depth = panel.cols;
    tile w;
    load_tile(slice, k, depth, w);
    EACH(t, depth)
        SPAN(s, t + 1, depth)
            EACH(c, slice.cols) w[t][c] += *entry(panel, k + s, t) * w[s][c];
    for (int i = k + depth; i < slice.rows; i++)
        EACH(t, depth)
            EACH(c, slice.cols) w[t][c] += *entry(panel, i, t) * *entry(slice, i, c);
    EACH(turn, depth)
        EACH(c, slice.cols) {
            const int t = backwards ? depth - 1 - turn : turn;
            EACH(s, depth)
                if (backwards ? s > t : s < t) w[t][c] -= g[GREATER(s, t)][LESSER(s, t)] * w[s][c];
            w[t][c] *= g[t][t];
        }
    EACH(t, depth)
        EACH(c, slice.cols) {
            real x = *entry(slice, k + t, c) - w[t][c];
            EACH(s, t) x -= *entry(panel, k + t, s) * w[s][c];
            *entry(slice, k + t, c) = x;
        }
    subtract_panel(slice, panel, w, k + depth, slice.rows, false);
}

FN mask qr_step(lane_matrix a, lane_matrix panel, int k, couplings *g, traffic *memory) {
    mask is_sound = everywhere(true);
    EACH(t, panel.cols) is_sound &= reflect_in_panel(panel, k + t, t, g[k + t]);
    FOR_SLICES(a, k + panel.cols, a.cols,
               (keep_fetching(memory), reflect_slice(slice, panel, k, g + k, false)));
    return is_sound;
}

/* Leaves R, with the reflectors below it. Nothing is scaled, so R's columns, which are as long as A's, must
 * be moderate. */
FN mask quick_qr(lane_matrix a, couplings *g, traffic *memory) {
    mask is_sound = everywhere(true);
    FOR_PANELS(a, LESSER(a.rows, a.cols), is_sound &= qr_step(a, panel, k, g, memory));
    for (int j = 0; j < a.cols; j++) {
        real square = splat(0);
        for (int i = 0; i <= j && i < a.rows; i++) {
            const real x = *entry(a, i, j) = plain_zero(*entry(a, i, j));
            square += x * x;
        }
        is_sound &= is_moderate(square);
    }
    return is_sound;
}

FN void form_q(lane_matrix a, couplings *g, lane_matrix q) {
    for (int i = 0; i < q.rows; i++)
        for (int j = 0; j < q.cols; j++) *entry(q, i, j) = splat(i == j ? 1 : 0);
    FOR_PANELS_BACKWARDS(a, LESSER(a.rows, a.cols),
                         FOR_SLICES(q, k, q.cols, reflect_slice(slice, panel, k, g + k, true)));
}
