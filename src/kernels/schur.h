/* The Schur form A = Z T Z^H, T upper triangular, by a crew: reduction to Hessenberg form, then Francis's
 * double-shift QR (Golub and Van Loan, Matrix Computations, 7.4 and 7.5), for data scaled to about 1.
 *
 * The arithmetic is complex. A real matrix takes conjugate shifts and so stays exactly real until a 2 x 2
 * block has split off: its eigenvalues are exactly real or exact conjugates. The including file defines
 * ORDER, WITH_VECTORS and REAL_MATRIX. */
#pragma once
#include "kernels/crew.h"
#include "kernels/modulus.h"
#include "kernels/reflector.h"

enum { PITCH = ORDER + 1 };  /* odd, so that rows and columns both spread over the banks */
enum { SCHUR_SWEEPS = 300 }; /* for one eigenvalue; it takes about two */
enum { EXCEPTIONAL_EVERY = 10 };

typedef struct schur {
    scalar t[ORDER][PITCH];                    /* by rows */
    scalar z[WITH_VECTORS ? ORDER : 1][PITCH]; /* by columns */
} schur;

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
FN void reflect_similar(int n, schur *m, int at, int length, scalar *x, int end, bool is_column) {
    if (is_column)
        for (int i = 0; i < length; i++) x[i] = m->t[at + i][at - 1];
    reflector h = reflector_of(length, x);
    crew_sync();
    if (is_column)
        SHARE(int, i, 0, length) m->t[at + i][at - 1] = from_real(i == 0 ? h.beta : 0);
    SHARE(int, j, at, n) reflect_line(length, x, h.tau, true, &m->t[at][j], PITCH);
    crew_sync();
    SHARE(int, i, 0, end) reflect_line(length, x, h.tau, false, &m->t[i][at], 1);
    if (WITH_VECTORS)
        SHARE(int, i, 0, n) reflect_line(length, x, h.tau, false, &m->z[at][i], PITCH);
    crew_sync();
}

/* Of [a b; c d]. `far` is d + reach, with the eigenvector (reach, c); `near` is the one nearer to d. */
typedef struct eigenvalue_pair {
    scalar far, near, reach;
} eigenvalue_pair;

FN eigenvalue_pair solve_two_by_two(scalar a, scalar bc, scalar d) {
    scalar half_gap = scaled(sub(a, d), HALF), radical = complex_root(add_product(bc, half_gap, half_gap));
    eigenvalue_pair pair;
    pair.reach = add(half_gap, re(mul(conjugate(half_gap), radical)) < 0 ? negated(radical) : radical);
    pair.far = add(d, pair.reach);
    pair.near = REAL_MATRIX && im(pair.far) != 0     ? conjugate(pair.far)
                : rough_size(pair.reach) > EPS * EPS ? sub(d, mul(bc, inverse(pair.reach)))
                                                     : sub(a, pair.reach);
    return pair;
}

FN eigenvalue_pair solve_block(const schur *m, int top) {
    return solve_two_by_two(m->t[top][top], mul(m->t[top][top + 1], m->t[top + 1][top]),
                            m->t[top + 1][top + 1]);
}

FN void triangularize_block(int n, schur *m, int top) {
    eigenvalue_pair pair = solve_block(m, top);
    scalar x[2] = {pair.reach, m->t[top + 1][top]};
    reflect_similar(n, m, top, 2, x, top + 2, false);
    if (crew_rank() == 0)
        m->t[top][top] = pair.far, m->t[top + 1][top + 1] = pair.near, m->t[top + 1][top] = constant(0);
}

/* Wilkinson's shift. Some matrices, such as cyclic permutations, do not move under it; so now and then the
 * shift is an arbitrary one of the right size, from either end of the block in turn. */
FN scalar choose_shift(const schur *m, int top, int bottom, int sweep) {
    if (sweep % EXCEPTIONAL_EVERY) return solve_block(m, bottom - 1).near;
    int at = sweep / EXCEPTIONAL_EVERY % 2 ? top + 2 : bottom;
    real size = rough_size(m->t[at][at - 1]) + rough_size(m->t[at - 1][at - 2]);
    return add(m->t[at][at], make_scalar((real)0.75 * size, (real)0.625 * size));
}

/* Starts from the first column of (T - shift) (T - other), and chases the bulge down the block. */
FN void francis_sweep(int n, schur *m, int top, int bottom, scalar shift) {
    scalar other = REAL_MATRIX ? conjugate(shift) : shift, below = m->t[top + 1][top];
    scalar first = sub(m->t[top][top], shift);
    scalar x[3] = {add_product(mul(first, sub(m->t[top][top], other)), m->t[top][top + 1], below),
                   mul(below, add(first, sub(m->t[top + 1][top + 1], other))),
                   mul(below, m->t[top + 2][top + 1])};
    if (REAL_MATRIX) x[0] = from_real(re(x[0]));
    for (int k = top; k < bottom - 1; k++) reflect_similar(n, m, k, 3, x, LESSER(k + 3, bottom) + 1, k > top);
    reflect_similar(n, m, bottom - 1, 2, x, bottom + 1, true);
}

/* Where the block that ends at `bottom` starts. An entry is judged by its neighbours, which keeps the small
 * eigenvalues of graded matrices; one that will not shrink that far is judged by the whole matrix. */
FN int find_split(schur *m, int bottom, int sweep) {
    real least = sweep <= 3 * EXCEPTIONAL_EVERY ? EPS * EPS : EPS;
    int top = bottom;
    while (top > 0 &&
           rough_size(m->t[top][top - 1]) >
               greater(EPS * (rough_size(m->t[top][top]) + rough_size(m->t[top - 1][top - 1])), least))
        top--;
    crew_sync();
    if (top > 0 && crew_rank() == 0) m->t[top][top - 1] = constant(0);
    return top;
}

/* From A in m->t. Returns 0, or the number of an eigenvalue that did not converge. */
FN int schur_form(int n, schur *m) {
    if (WITH_VECTORS)
        for (int j = 0; j < n; j++)
            SHARE(int, i, 0, n) m->z[j][i] = constant(i == j ? 1 : 0);
    for (int at = 1; at < n - 1; at++) {
        scalar x[ORDER];
        reflect_similar(n, m, at, n - at, x, n, true);
    }
    for (int bottom = n - 1, sweep = 1; bottom > 0;) {
        crew_sync();
        int top = find_split(m, bottom, sweep);
        if (top == bottom - 1) triangularize_block(n, m, top);
        if (top >= bottom - 1)
            bottom = top - 1, sweep = 1;
        else if (sweep <= SCHUR_SWEEPS)
            francis_sweep(n, m, top, bottom, choose_shift(m, top, bottom, sweep++));
        else
            return bottom + 1;
    }
    return INFO_FINE;
}

/* Solves (T - t_jj) x = 0 upwards from x_j, into row j left of the diagonal, which T does not use. Returns
 * x_j. A gap too small to trust is widened, and x is shrunk whenever it passes 1, so that it cannot overflow.
 */
FN real triangular_eigenvector(schur *m, int j) {
    scalar *x = m->t[j], value = m->t[j][j];
    real last = 1, least = greater(EPS * rough_size(value), EPS * EPS);
    for (int i = j - 1; i >= 0; i--) {
        scalar sum = scaled(m->t[i][j], last), gap = sub(value, m->t[i][i]);
        for (int k = i + 1; k < j; k++) sum = add_product(sum, m->t[i][k], x[k]);
        x[i] = mul(sum, inverse(rough_size(gap) < least ? from_real(least) : gap));
        if (!(rough_size(x[i]) > 1)) continue;
        real shrink = reciprocal(rough_size(x[i]));
        for (int k = i; k < j; k++) x[k] = scaled(x[k], shrink);
        last *= shrink;
    }
    return last;
}

/* Turns Z's columns into A's eigenvectors, of any length. `last` is room for n numbers. */
FN void schur_to_eigenvectors(int n, schur *m, real *last) {
    SHARE(int, j, 0, n) last[j] = triangular_eigenvector(m, j);
    crew_sync();
    SHARE(int, i, 0, n)
        for (int j = n - 1; j >= 0; j--) {
            scalar sum = scaled(m->z[j][i], last[j]);
            for (int k = 0; k < j; k++) sum = add_product(sum, m->z[k][i], m->t[j][k]);
            m->z[j][i] = sum;
        }
    crew_sync();
}
