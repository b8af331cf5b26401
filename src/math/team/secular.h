/* The secular equation f(x) = 1 + sum_i w_i / (d_i - x) = 0, w_i > 0, whose roots are the eigenvalues of
 * diag(d) + z z^T with w = z^2. There is one root above each pole, and each thread finds one.
 *
 * Vectors built from the roots are orthogonal only if every d_i - x is known to high relative accuracy, so a
 * root is kept as an offset from the nearer of its two poles, its origin.
 *
 * LAPACK removes close poles by a chain of rotations, which is serial. Here they are pulled apart instead:
 * poles are rounded to multiples of POLE_GRID, and pole i stands for d_i + i step, kept as two terms.
 * That moves it by less than eps / 4 and leaves no two equal, which is all that the method needs.
 *
 * For singular values the equation is squared. The poles are then (d_i + i step)^2, and offsets are
 * differences of squares.
 *
 * The parts of a team's line share the sums over the poles. */
#pragma once
#include "math/team/lines.h"

#define POLE_GRID (EPS / 8)
#define FAR_AWAY ((number)(NUMBER_BYTES == 4 ? 0x1p50 : 0x1p100)) /* where a pole of no weight is put */

/* The kind of equation, which must be a constant. Powers of the gaps between squares, or between very many
 * poles, would leave float32's range, so there an iteration works `in_units` of the distance from the origin.
 */
typedef struct secular {
    bool is_squared, in_units;
    real step;
} secular;

/* most_poles is a power of two. */
FN secular make_secular(bool is_squared, int most_poles) {
    secular kind = {is_squared, is_squared || most_poles > 128, POLE_GRID / (real)most_poles};
    return kind;
}

typedef struct ALIGNED(2 * NUMBER_BYTES) pole {
    real d, weight;
} pole;

/* d + step + offset */
typedef struct secular_root {
    real d, step, offset;
} secular_root;

typedef struct ALIGNED(16) found_root {
    real pole_d;
    secular_root x;
} found_root;

FN real on_pole_grid(real d) {
    const real coarse = POLE_GRID / EPS; /* from here up, every number is on the grid */
    return magnitude(d) < coarse ? signed_like(magnitude(d) + coarse - coarse, d) : d;
}

/* The distance between two poles, from that between their d + step. It is measured from the root's origin. */
FN real pole_gap(secular kind, real apart, secular_root x) {
    return kind.is_squared ? apart * (apart + 2 * (x.d + x.step)) : apart;
}

/* How far the pole d + step lies above the root's origin, measured from there. */
FN real above_origin(secular kind, secular_root x, real d, real step) {
    return pole_gap(kind, (d - x.d) + (step - x.step), x);
}

FN real unit_for(secular kind, real distance) { return kind.in_units ? distance : 1; }

/* Over all poles but the origin, with t = 1 / (d_i - x): the sums of w t, w t^2 unit and w t^3 unit^2.
 */
typedef struct pole_sums {
    real first, second, third;
} pole_sums;

FN void add_pole(pole_sums *sums, real weight, real t, real unit) {
    real once = weight * t, ratio = t * unit, twice = once * ratio;
    sums->first += once, sums->second += twice, sums->third += twice * ratio;
}

FN pole_sums sum_poles(team t, secular kind, const pole *poles, int count, secular_root x) {
    pole_sums sums = {0, 0, 0};
    real step = (real)own_part(t) * kind.step - x.step;
    UNROLL_BY_4 for (int i = own_part(t); i < count; i += t.parts, step += (real)t.parts * kind.step) {
        real gap = (poles[i].d - x.d) + step, over = reciprocal(pole_gap(kind, gap, x) - x.offset);
        add_pole(&sums, poles[i].weight, gap == 0 ? 0 : over, unit_for(kind, magnitude(x.offset)));
    }
    sums.first = line_sum_real(t, sums.first);
    sums.second = line_sum_real(t, sums.second), sums.third = line_sum_real(t, sums.third);
    return sums;
}

/* The next distance y > 0 from the origin, after the distance x. The origin's term -weight / y is kept exact,
 * and the others become g + slope (y - x) / (1 - bend (y - x)), which matches two derivatives. Clearing the
 * fractions leaves a y^2 + b y - c = 0. Convergence is cubic, however small the weight. */
FN real secular_step(real x, real weight, real g, real slope, real bend) {
    real k = greater(1 + bend * x, EPS);
    real a = slope - g * bend, b = g * k + weight * bend - slope * x, c = weight * k;
    real square = greater(b * b + 4 * a * c, LEAST_NORMAL), radical = square * inverse_root(square);
    return (b > 0 ? 2 * c : radical - b) * reciprocal(b > 0 ? b + radical : 2 * a);
}

/* The pole above the root's origin and how far it is; for the highest, -1 and the sum of the weights. Poles
 * are compared with each other: from afar, the distances to two close ones would round to the same. */
FN int next_pole(secular kind, const pole *poles, int count, secular_root x, real *distance) {
    real lowest = FAR_AWAY, total = 0, step = -x.step;
    int next = -1;
    UNROLL_BY_4 for (int i = 0; i < count; i++, step += kind.step) {
        if ((poles[i].d - x.d) + step > 0 && poles[i].d < lowest) lowest = poles[i].d, next = i;
        total += poles[i].weight;
    }
    *distance = next < 0 ? total : above_origin(kind, x, lowest, (real)next * kind.step);
    return next;
}

/* The number with as many others below it, down to `low`, as above it. */
FN real middle_number(real low, real high) {
    return from_bits(to_bits(low) + (to_bits(high) - to_bits(low)) / 2);
}

/* The root above poles[own]. Every thread of the warp must call it; those with no root to find pass
 * pending = false.
 *
 * The root's distance stays between `low` and `high`, and each trial becomes one of the two. The model's
 * steps take about four trials, but among clusters they can leap from one end to the other and gain next to
 * nothing. So after TRUSTED_STEPS every other trial halves the count of numbers between the ends, which
 * leaves none after twice as many more as a number has bits. */
FN secular_root solve_secular(team t, secular kind, const pole *poles, int count, int own, bool pending) {
    enum { TRUSTED_STEPS = 8 };
    /* A step this small leaves an error of its cube, below the rounding error in f. */
    const real last_step = NUMBER_BYTES == 4 ? (real)0x1p-8 : (real)0x1p-18;
    secular_root x = {poles[own].d, (real)own * kind.step, 0};
    real weight = poles[own].weight, side = 1, distance = 0, low = LEAST_NORMAL;
    int next = next_pole(kind, poles, count, x, &distance);
    if (next >= 0) distance *= HALF;
    real high = distance;

    ROLLED for (int step = 0; warp_ballot(pending); step++) {
        x.offset = side * distance;
        pole_sums sums = sum_poles(t, kind, poles, count, x);
        real over = reciprocal(distance), unit = unit_for(kind, distance),
             per_unit = kind.in_units ? over : 1;
        if (step == 0 && next >= 0 && 1 + sums.first < weight * over) { /* the root is in the upper half */
            add_pole(&sums, weight, -over, unit);
            weight = poles[next].weight, side = -1, x.d = poles[next].d, x.step = (real)next * kind.step;
            add_pole(&sums, -weight, over, unit);
        }
        /* Mirrored so that the root lies above the origin, f = g - weight / distance rises. */
        real g = side * (1 + sums.first), f = g - weight * over;
        real bend = side * sums.third * reciprocal(greater(sums.second, LEAST_NORMAL));
        /* The rounding error in f is about eps size, and more where the other terms cancel. */
        real size = 1 + magnitude(sums.first) + weight * over;
        real shrink = kind.in_units ? reciprocal(size + sums.second) : 1;
        real y = unit * secular_step(distance * per_unit, weight * per_unit * shrink, g * shrink,
                                     sums.second * shrink, greater(lesser(bend, over * unit), -over * unit));
        low = f < 0 ? distance : low, high = f < 0 ? high : distance;
        const bool is_close = magnitude(y - distance) <= last_step * distance;
        const bool is_stuck = (magnitude(f) < 2 * EPS * size) | !(high - low > 2 * EPS * low);
        const bool halves = step >= TRUSTED_STEPS && step % 2 == 0;
        if (!is_close & (halves | !((y > low) & (y < high))))
            y = greater(middle_number(low, high), halves ? 0 : high / 16);
        distance = pending & (is_close | !is_stuck) ? y : distance;
        pending &= !is_close & !is_stuck;
    }
    x.offset = side * distance;
    return x;
}

/* The z for which the computed roots are exact (Loewner's formula), so that the vectors come out orthogonal:
 * z_i^2 = prod_j (x_j - d_i) / prod_(j != i) (d_j - d_i). Both are measured from d_i, so that they round
 * alike: otherwise the errors of close values all lean one way. */
FN real exact_z(team t, secular kind, const found_root *roots, int count, int own) {
    secular_root own_pole = {roots[own].pole_d, (real)own * kind.step, 0};
    real d = own_pole.d, own_step = own_pole.step, product = 1,
         step = (real)own_part(t) * kind.step - own_step;
    UNROLL_BY_4 for (int j = own_part(t); j < count; j += t.parts, step += (real)t.parts * kind.step) {
        found_root found = roots[j];
        real gap = pole_gap(kind, (found.pole_d - d) + step, own_pole);
        real reach = found.x.offset + above_origin(kind, own_pole, found.x.d, found.x.step);
        product *= choose_real(j == own, 1, reach * reciprocal(gap));
    }
    secular_root x = roots[own].x;
    return root(line_product(t, product) * (x.offset - above_origin(kind, x, d, own_step)));
}

/* A pole of no weight gets no root. */
FN found_root find_root(team t, secular kind, const pole *poles, int count, int own) {
    bool live = poles[own].weight != 0;
    found_root found = {poles[own].d, solve_secular(t, kind, poles, count, own, live)};
    if (!live) found.x.offset = 0;
    return found;
}
