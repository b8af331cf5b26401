/* The Schur form A = Z T Z^H, T upper triangular, by a thread or a warp: reduction to Hessenberg form, then
 * Francis's double-shift QR (Golub and Van Loan, Matrix Computations, 7.4 and 7.5), for data scaled to
 * about 1.
 *
 * The arithmetic is complex. A real matrix takes conjugate shifts and so stays exactly real until a 2 x 2
 * block has split off: its eigenvalues are exactly real or exact conjugates. */
#pragma once
#include "math/scalar/modulus.h"
#include "math/scalar/reflector.h"
#include "math/warp/among.h"

enum { SCHUR_SWEEPS = 300 }; /* for one eigenvalue; it takes about two */
enum { EXCEPTIONAL_EVERY = 10 };

/* In memory that the threads share. All but the pointers and n should be constants. */
typedef struct schur {
    int threads, n;
    int pitch; /* from one line to the next; odd, so that rows and columns both spread over the banks */
    bool is_real, with_vectors;
    scalar *t; /* by rows */
    scalar *z; /* by columns; only `with_vectors` */
} schur;

FN scalar *schur_row(schur m, int i) { return m.t + i * m.pitch; }
FN scalar *schur_vector(schur m, int j) { return m.z + j * m.pitch; }
FN real size_at(schur m, int i, int j) { return rough_size(schur_row(m, i)[j]); }

/* Turns x, of any size, into its reflector's v. */
FN reflector reflector_of(int length, scalar *x) {
    real top = 0, tail = 0;
    for (int i = 0; i < length; i++) top = greater(rough_size(x[i]), top);
    scaling scale = unit_scaling(top);
    for (int i = 1; i < length; i++) x[i] = scale_down(scale, x[i]), tail += abs2(x[i]);
    reflector h = make_reflector(scale_down(scale, x[0]), tail);
    for (int i = 1; i < length; i++) x[i] = mul(x[i], h.gain);
    x[0] = constant(1), h.beta = scale_back(scale, h.beta);
    return h;
}

/* The row x, whose entries lie `step` apart, becomes x H; or with `adjoint` the column x becomes H^H x. */
FN void reflect_line(int length, const scalar *v, scalar tau, bool adjoint, scalar *x, int step) {
    scalar along = x[0];
    for (int i = 1; i < length; i++)
        along = add_product(along, x[i * step], adjoint ? conjugate(v[i]) : v[i]);
    along = mul(along, adjoint ? conjugate(tau) : tau);
    x[0] = sub(x[0], along);
    for (int i = 1; i < length; i++)
        x[i * step] = sub_product(x[i * step], along, adjoint ? v[i] : conjugate(v[i]));
}

/* T <- H^H T H and Z <- Z H, for the reflector of x, which acts from line `at` on. T is zero there from row
 * `end` down. If x is T's column before `at`, that is cleared. */
FN void reflect_similar(schur m, int at, int length, scalar *x, int end, bool is_column) {
    if (is_column)
        for (int i = 0; i < length; i++) x[i] = schur_row(m, at + i)[at - 1];
    reflector h = reflector_of(length, x);
    sync_among(m.threads);
    if (is_column)
        AMONG(m.threads, i, 0, length) schur_row(m, at + i)[at - 1] = from_real(i == 0 ? h.beta : 0);
    AMONG(m.threads, j, at, m.n) reflect_line(length, x, h.tau, true, &schur_row(m, at)[j], m.pitch);
    sync_among(m.threads);
    AMONG(m.threads, i, 0, end) reflect_line(length, x, h.tau, false, &schur_row(m, i)[at], 1);
    if (m.with_vectors)
        AMONG(m.threads, i, 0, m.n) reflect_line(length, x, h.tau, false, &schur_vector(m, at)[i], m.pitch);
    sync_among(m.threads);
}

/* Of [a b; c d]. `far` is d + reach, with the eigenvector (reach, c); `near` is the one nearer to d. */
typedef struct eigenvalue_pair {
    scalar far, near, reach;
} eigenvalue_pair;

FN eigenvalue_pair solve_two_by_two(bool is_real, scalar a, scalar bc, scalar d) {
    scalar half_gap = scaled(sub(a, d), HALF), radical = complex_root(add_product(bc, half_gap, half_gap));
    eigenvalue_pair pair;
    pair.reach = add(half_gap, re(mul(conjugate(half_gap), radical)) < 0 ? negated(radical) : radical);
    pair.far = add(d, pair.reach);
    pair.near = is_real && im(pair.far) != 0         ? conjugate(pair.far)
                : rough_size(pair.reach) > EPS * EPS ? sub(d, mul(bc, inverse(pair.reach)))
                                                     : sub(a, pair.reach);
    return pair;
}

FN eigenvalue_pair solve_block(schur m, int top) {
    const scalar *upper = schur_row(m, top) + top, *lower = upper + m.pitch;
    return solve_two_by_two(m.is_real, upper[0], mul(upper[1], lower[0]), lower[1]);
}

FN void triangularize_block(schur m, int top) {
    eigenvalue_pair pair = solve_block(m, top);
    scalar *upper = schur_row(m, top) + top, *lower = upper + m.pitch, x[2] = {pair.reach, lower[0]};
    reflect_similar(m, top, 2, x, top + 2, false);
    if (rank_among(m.threads) == 0) upper[0] = pair.far, lower[1] = pair.near, lower[0] = constant(0);
}

/* Wilkinson's shift. Some matrices, such as cyclic permutations, do not move under it; so now and then the
 * shift is an arbitrary one of the right size, from either end of the block in turn. */
FN scalar choose_shift(schur m, int top, int bottom, int sweep) {
    if (sweep % EXCEPTIONAL_EVERY) return solve_block(m, bottom - 1).near;
    int at = sweep / EXCEPTIONAL_EVERY % 2 ? top + 2 : bottom;
    real size = size_at(m, at, at - 1) + size_at(m, at - 1, at - 2);
    return add(schur_row(m, at)[at], make_scalar((real)0.75 * size, (real)0.625 * size));
}

/* Starts from the first column of (T - shift) (T - other), and chases the bulge down the block. */
FN void francis_sweep(schur m, int top, int bottom, scalar shift) {
    const scalar *upper = schur_row(m, top) + top, *middle = upper + m.pitch, *lower = middle + m.pitch;
    scalar other = m.is_real ? conjugate(shift) : shift, below = middle[0], first = sub(upper[0], shift);
    scalar x[3] = {add_product(mul(first, sub(upper[0], other)), upper[1], below),
                   mul(below, add(first, sub(middle[1], other))), mul(below, lower[1])};
    if (m.is_real) x[0] = from_real(re(x[0]));
    for (int k = top; k < bottom - 1; k++) reflect_similar(m, k, 3, x, LESSER(k + 3, bottom) + 1, k > top);
    reflect_similar(m, bottom - 1, 2, x, bottom + 1, true);
}

/* Where the block that ends at `bottom` starts. An entry is judged by its neighbours, which keeps the small
 * eigenvalues of graded matrices; one that will not shrink that far is judged by the whole matrix. */
FN int find_split(schur m, int bottom, int sweep) {
    real least = sweep <= 3 * EXCEPTIONAL_EVERY ? EPS * EPS : EPS;
    int top = bottom;
    while (top > 0 && size_at(m, top, top - 1) >
                          greater(EPS * (size_at(m, top, top) + size_at(m, top - 1, top - 1)), least))
        top--;
    sync_among(m.threads);
    if (top > 0 && rank_among(m.threads) == 0) schur_row(m, top)[top - 1] = constant(0);
    return top;
}

/* From A in m.t. x is the thread's own room for n scalars. Returns 0, or the number of an eigenvalue that did
 * not converge. */
FN int schur_form(schur m, scalar *x) {
    if (m.with_vectors)
        for (int j = 0; j < m.n; j++)
            AMONG(m.threads, i, 0, m.n) schur_vector(m, j)[i] = constant(i == j ? 1 : 0);
    for (int at = 1; at < m.n - 1; at++) reflect_similar(m, at, m.n - at, x, m.n, true);
    for (int bottom = m.n - 1, sweep = 1; bottom > 0;) {
        sync_among(m.threads);
        int top = find_split(m, bottom, sweep);
        if (top == bottom - 1) triangularize_block(m, top);
        if (top >= bottom - 1)
            bottom = top - 1, sweep = 1;
        else if (sweep <= SCHUR_SWEEPS)
            francis_sweep(m, top, bottom, choose_shift(m, top, bottom, sweep++));
        else
            return bottom + 1;
    }
    return INFO_FINE;
}

/* Solves (T - t_jj) x = 0 upwards from x_j, into row j left of the diagonal, which T does not use. Returns
 * x_j. A gap too small to trust is widened, and x is shrunk whenever it passes 1, so that it cannot overflow.
 */
FN real triangular_eigenvector(schur m, int j) {
    scalar *x = schur_row(m, j), value = x[j];
    real last = 1, least = greater(EPS * rough_size(value), EPS * EPS);
    for (int i = j - 1; i >= 0; i--) {
        scalar sum = scaled(schur_row(m, i)[j], last), gap = sub(value, schur_row(m, i)[i]);
        for (int k = i + 1; k < j; k++) sum = add_product(sum, schur_row(m, i)[k], x[k]);
        x[i] = mul(sum, inverse(rough_size(gap) < least ? from_real(least) : gap));
        if (!(rough_size(x[i]) > 1)) continue;
        real shrink = reciprocal(rough_size(x[i]));
        for (int k = i; k < j; k++) x[k] = scaled(x[k], shrink);
        last *= shrink;
    }
    return last;
}

/* Turns Z's columns into A's eigenvectors, of any length. `last` is room for n numbers. */
FN void schur_to_eigenvectors(schur m, real *last) {
    AMONG(m.threads, j, 0, m.n) last[j] = triangular_eigenvector(m, j);
    sync_among(m.threads);
    AMONG(m.threads, i, 0, m.n)
        for (int j = m.n - 1; j >= 0; j--) {
            scalar sum = scaled(schur_vector(m, j)[i], last[j]);
            for (int k = 0; k < j; k++) sum = add_product(sum, schur_vector(m, k)[i], schur_row(m, j)[k]);
            schur_vector(m, j)[i] = sum;
        }
    sync_among(m.threads);
}
