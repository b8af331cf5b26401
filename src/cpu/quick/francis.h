/* A head start for schur.h on a real matrix, at a quarter of the arithmetic: Francis's double shifts, until
 * no block is larger than 2 x 2. A lane that stalls is simply left as it is. */
#pragma once
#include "cpu/quick/schur.h"

/* As schur_lanes, with one more row and column of zeros for the last reflector to reach into. */
typedef struct real_schur {
    int n;
    real *t, *z;
} real_schur;

FN real *real_row(real_schur m, int i) { return m.t + i * (m.n + 1); }

/* I - tau v v^T, for v = (1, second, third). */
typedef struct short_reflector {
    real tau, second, third;
} short_reflector;

/* The one that clears y and z. */
FN short_reflector reflect_onto(real x, real y, real z, mask idle) {
    const real tail = y * y + z * z, size = signed_like(root(x * x + tail), x), over = 1 / (x + size);
    idle |= tail < LEAST_NORMAL / EPS;
    return (short_reflector){choose_real(idle, splat(0), (x + size) / size),
                             choose_real(idle, splat(0), y * over), choose_real(idle, splat(0), z * over)};
}

/* Three lines that are `apart`, of which the first starts at x. */
FN void reflect_lines(short_reflector h, int count, index64 step, index64 apart, real *x) {
    const real tau_second = h.tau * h.second, tau_third = h.tau * h.third;
    for (; count > 0; count--, x += step) {
        const real first = x[0], second = x[apart], third = x[2 * apart];
        const real along = first + h.second * second + h.third * third;
        x[0] = first - along * h.tau, x[apart] = second - along * tau_second,
        x[2 * apart] = third - along * tau_third;
    }
}

/* As turn_both_sides(), for three lines. A column to their left is the one that is cleared. */
FN void reflect_both_sides(real_schur m, short_reflector h, int k, int left, int right, int bottom) {
    reflect_lines(h, right - left, 1, m.n + 1, real_row(m, k) + left);
    reflect_lines(h, bottom, -(m.n + 1), 1, real_row(m, bottom - 1) + k);
    if (m.z) reflect_lines(h, m.n, 1, m.n, m.z + k * m.n);
    if (left < k) real_row(m, k + 1)[left] = real_row(m, k + 2)[left] = splat(0);
}

FN void reduce_real_to_hessenberg(real_schur m) {
    EACH(j, m.n - 2)
        for (int k = m.n - 2 - (m.n - j + 1) % 2; k > j; k -= 2) {
            const short_reflector h = reflect_onto(real_row(m, k)[j], real_row(m, k + 1)[j],
                                                   real_row(m, k + 2)[j], everywhere(false));
            reflect_both_sides(m, h, k, j, m.n, m.n);
        }
}

/* As deflate(), for the last block that is larger than 2 x 2. */
FN window deflate_real(real_schur m, int end) {
    window w = no_window();
    integer start = splat_integer(0);
    SPAN(k, 1, end) {
        real *above = real_row(m, k - 1) + k - 1, *below = real_row(m, k) + k - 1;
        const mask holds = is_coupling(from_real(below[0]), from_real(above[0]), from_real(below[1]));
        below[0] = choose_real(holds, below[0], splat(0));
        start = choose_integer(holds, start, splat_integer(k));
        const scalar corner[] = {from_real(above[0]), from_real(above[1]), from_real(below[0]),
                                 from_real(below[1])};
        move_window(&w, start < k - 1, start, k, corner);
    }
    return w;
}

/* It starts from the first column of (T - s I)(T - s' I), for the eigenvalues of the last 2 x 2. */
FN void chase_double_bulge(real_schur m, const window *w, mask idle) {
    EACH(k, w->end - 1) {
        const mask starts = w->low == k, rests = idle | (w->low > k) | (w->high <= k);
        if (!any(is_not(rests))) continue;
        const real *top = real_row(m, k), *middle = real_row(m, k + 1), *bottom = real_row(m, k + 2);
        const real past_a = top[k] - re(w->a), past_d = top[k] - re(w->d);
        const int left = GREATER(k - 1, 0);
        const short_reflector h = reflect_onto(
            choose_real(starts, past_a * past_d - re(w->b) * re(w->c) + top[k + 1] * middle[k], top[left]),
            choose_real(starts, middle[k] * (past_a + (middle[k + 1] - re(w->d))), middle[left]),
            choose_real(starts, middle[k] * bottom[k + 1], bottom[left]), rests);
        reflect_both_sides(m, h, k, left, m.z ? m.n : w->end, LESSER(k + 4, w->end));
    }
}

/* Takes the place of reduce_to_hessenberg(). The room is for (n + 1)^2 scalars. */
static void reduce_to_real_schur(schur_lanes form, mask is_active, real *room) {
    enum { MOST_STEPS = 12 };
    const int n = form.n;
    const real_schur m = {n, room, form.z ? room + (n + 1) * (n + 1) : NULL};
    EACH(i, n + 1)
        EACH(j, n + 1) real_row(m, i)[j] = i < n && j < n ? re(t_row(form, i)[j]) : splat(0);
    for (int j = 0; m.z && j <= n; j++)
        EACH(i, n) m.z[j * n + i] = splat(i == j ? 1 : 0);
    reduce_real_to_hessenberg(m);
    integer steps = splat_integer(0), last_high = steps;
    for (int end = n;;) {
        const window w = deflate_real(m, end);
        steps = choose_integer(w.high == last_high, steps + 1, splat_integer(0)), last_high = w.high;
        is_active &= (w.high > 0) & (steps <= MOST_STEPS);
        if (!any(is_active)) break;
        chase_double_bulge(m, &w, is_not(is_active));
        end = w.end;
    }
    EACH(i, n)
        EACH(j, n) t_row(form, i)[j] = from_real(real_row(m, i)[j]);
    for (int x = 0; m.z && x < n * n; x++) form.z[x] = from_real(m.z[x]);
}
