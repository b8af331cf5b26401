/* The complex Schur form A = Z T Z^H of a matrix in each lane, by rotations, for entries of about 1. A lane
 * that waits for its neighbours turns by the identity, which changes only the signs of its zeros. */
#pragma once
#include "kernels/lane/transpose.h"

typedef struct schur_lanes {
    int n;
    scalar *t; /* with rows of n + 1, lest a column crowd into a few sets of the cache */
    scalar *z; /* its columns follow each other; NULL if only T's diagonal is wanted */
} schur_lanes;

FN scalar *t_row(schur_lanes m, int i) { return m.t + i * (m.n + 1); }
FN scalar *z_column(schur_lanes m, int j) { return m.z + j * m.n; }

/* (x, y) <- (c x + s y, c y - conj(s) x) */
typedef struct turn {
    real c;
    scalar s;
} turn;

/* The one that clears y. What is too small to square is too small to matter. */
FN turn turn_onto(scalar x, scalar y, mask idle) {
    const number least = LEAST_NORMAL / EPS;
    const mask is_null = abs2(x) < least;
    const real over = inverse_root(abs2(x) + abs2(y)), over_x = inverse_root(abs2(x));
    const scalar phase = choose(is_null, constant(1), scaled(x, over_x));
    idle |= abs2(y) < least;
    return (turn){choose_real(idle, splat(1), choose_real(is_null, splat(0), abs2(x) * over_x * over)),
                  choose(idle, constant(0), scaled(mul(phase, conjugate(y)), over))};
}

FN void turn_lines(real c, scalar s, int count, int step, scalar *restrict x, scalar *restrict y) {
    for (; count > 0; count--, x += step, y += step) {
        const scalar kept = *x;
        *x = add_product(scaled(kept, c), s, *y), *y = sub_product(scaled(*y, c), conjugate(s), kept);
    }
}

/* Turns rows k and k + 1 from column `left` up to `right`, and then those columns in the rows above `bottom`.
 */
FN void turn_both_sides(schur_lanes m, turn g, int k, int left, int right, int bottom) {
    turn_lines(g.c, g.s, right - left, 1, t_row(m, k) + left, t_row(m, k + 1) + left);
    turn_lines(g.c, conjugate(g.s), bottom, -(m.n + 1), t_row(m, bottom - 1) + k,
               t_row(m, bottom - 1) + k + 1);
    if (m.z) turn_lines(g.c, conjugate(g.s), m.n, 1, z_column(m, k), z_column(m, k + 1));
}

static void reduce_to_hessenberg(schur_lanes m) {
    for (int j = 0; m.z && j < m.n; j++)
        EACH(i, m.n) z_column(m, j)[i] = constant(i == j ? 1 : 0);
    EACH(j, m.n - 2)
        DOWN(k, m.n - 2, j + 1) {
            const turn g = turn_onto(t_row(m, k)[j], t_row(m, k + 1)[j], everywhere(false));
            turn_both_sides(m, g, k, j, m.n, m.n);
            t_row(m, k + 1)[j] = constant(0);
        }
}

/* The last block that has not split, and its last 2 x 2. `high` is 0 once there is none. */
typedef struct window {
    integer low, high;
    scalar a, b, c, d;
    int end; /* past the greatest `high` */
} window;

FN window no_window(void) {
    return (window){splat_integer(0), splat_integer(0), constant(0), constant(0), constant(0), constant(0)};
}

FN void move_window(window *w, mask moves, integer low, int high, const scalar *corner) {
    w->low = choose_integer(moves, low, w->low),
    w->high = choose_integer(moves, splat_integer(high), w->high);
    w->a = choose(moves, corner[0], w->a), w->b = choose(moves, corner[1], w->b);
    w->c = choose(moves, corner[2], w->c), w->d = choose(moves, corner[3], w->d);
    w->end = any(moves) ? high + 1 : w->end;
}

/* Whether an entry below the diagonal counts, beside its two neighbours on it. */
FN mask is_coupling(scalar below, scalar before, scalar after) {
    return rough_size(below) > EPS * (rough_size(before) + rough_size(after) + EPS);
}

/* Clears those that do not. */
FN window deflate(schur_lanes m, int end) {
    window w = no_window();
    integer start = splat_integer(0);
    SPAN(k, 1, end) {
        scalar *above = t_row(m, k - 1) + k - 1, *below = t_row(m, k) + k - 1;
        const mask holds = is_coupling(below[0], above[0], below[1]);
        below[0] = choose(holds, below[0], constant(0));
        start = choose_integer(holds, start, splat_integer(k));
        move_window(&w, holds, start, k, (scalar[]){above[0], above[1], below[0], below[1]});
    }
    return w;
}

/* The eigenvalue of the 2 x 2 that is nearer its last entry. */
FN scalar wilkinson_shift(const window *w) {
    const scalar gap = scaled(sub(w->a, w->d), splat(HALF)), square = add_product(mul(gap, gap), w->b, w->c);
    const real major = root(HALF * (root(abs2(square)) + magnitude(re(square))));
    const real minor = choose_real(major > 0, HALF * im(square) / major, splat(0));
    const scalar reach = choose(re(square) < 0, make_scalar(minor, major), make_scalar(major, minor));
    return add(w->d, choose(re(mul(gap, conjugate(reach))) < 0, add(gap, reach), sub(gap, reach)));
}

/* One step of implicit QR in each lane's own window. */
FN void chase_bulge(schur_lanes m, const window *w, scalar shift, mask idle) {
    EACH(k, w->end - 1) {
        const mask starts = w->low == k, rests = idle | (w->low > k) | (w->high <= k);
        if (!any(is_not(rests))) continue;
        scalar *above = t_row(m, k), *below = t_row(m, k + 1);
        const int left = GREATER(k - 1, 0);
        const turn g = turn_onto(choose(starts, sub(above[k], shift), above[left]),
                                 choose(starts, below[k], below[left]), rests);
        turn_both_sides(m, g, k, left, m.z ? m.n : w->end, LESSER(k + 3, w->end));
        if (k > 0) below[left] = constant(0);
    }
}

/* Works in the lanes that are sound, and gives those of them that converge. */
static mask iterate_to_triangle(schur_lanes m, mask is_sound) {
    enum { ODD_SHIFT_AFTER = 10, MOST_STEPS = 30 };
    integer steps = splat_integer(0), last_high = steps;
    for (int end = m.n;;) {
        const window w = deflate(m, end);
        steps = choose_integer(w.high == last_high, steps + 1, splat_integer(0)), last_high = w.high;
        is_sound &= (w.high == 0) | (steps <= MOST_STEPS);
        if (!any(is_sound & (w.high > 0))) return is_sound;
        const scalar odd = add(w.d, make_scalar((number)0.75 * rough_size(w.c), HALF * rough_size(w.c)));
        chase_bulge(m, &w, choose(steps == ODD_SHIFT_AFTER, odd, wilkinson_shift(&w)), is_not(is_sound));
        end = w.end;
    }
}

/* y = A x, for entries of one part or two. The steps count entries. A few rows at a time, whose sums stay in
 * registers. */
FN void multiply_vector(int rows, int cols, const real *a, int parts, index64 down, index64 across,
                        const scalar *x, scalar *y) {
    enum { FEW = 4 };
    for (int top = 0; top < rows; top += FEW) {
        scalar sum[FEW];
        const real *row[FEW];
        IN_REGISTERS for (int i = 0; i < FEW; i++) sum[i] = constant(0),
                                                   row[i] = a + LESSER(top + i, rows - 1) * down * parts;
        EACH(k, cols) IN_REGISTERS for (int i = 0; i < FEW; i++) {
                const real *z = row[i] + k * across * parts;
                sum[i] = parts == 1 ? add(sum[i], scaled(x[k], z[0]))
                                    : add_product(sum[i], make_scalar(z[0], z[1]), x[k]);
            }
        IN_REGISTERS for (int i = 0; i < FEW; i++) y[LESSER(top + i, rows - 1)] = sum[i];
    }
}

static void multiply_complex_vector(int rows, int cols, const scalar *a, index64 down, index64 across,
                                    const scalar *x, scalar *y) {
    multiply_vector(rows, cols, (const real *)a, 2, down, across, x, y);
}

/* Column j of Z becomes the eigenvector of T's entry j, at any length. One that overflows is not finite. */
static void schur_to_vectors(schur_lanes m, scalar *x, scalar *room) {
    DOWN(j, m.n - 1, 1) {
        const scalar value = t_row(m, j)[j];
        const real least_gap = EPS * (rough_size(value) + EPS);
        DOWN(i, j - 1, 0) {
            const scalar *row = t_row(m, i), gap = sub(value, row[i]);
            scalar sum = row[j];
            DOWN(k, j - 1, i + 1) sum = add_product(sum, row[k], x[k]);
            x[i] = mul(sum, inverse(choose(rough_size(gap) < least_gap, from_real(least_gap), gap)));
        }
        multiply_complex_vector(m.n, j, m.z, 1, m.n, x, room);
        EACH(i, m.n) z_column(m, j)[i] = add(z_column(m, j)[i], room[i]);
    }
}
