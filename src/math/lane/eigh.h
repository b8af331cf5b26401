/* eigh, a matrix a lane: A = Q T Q^H by Householder reflections, then QL on the tridiagonal T.
 * Throughout, a + j n is column j: first of A's lower triangle, then of Q, then an eigenvector.
 * QL does about half of Jacobi's arithmetic at n = 8. */
#pragma once
#include "math/lane/sort.h"
#include "math/lane/tridiagonal_ql.h"
#include "math/scalar/phase.h"
#include "math/scalar/reflector.h"
#include "math/scalar/scaling.h"

/* Turns a row-major matrix, of which one triangle counts, into the columns of its lower triangle. */
FN survey read_hermitian(int n, bool upper, scalar *a) {
    survey seen = survey_begin();
    EACH(j, n)
        SPAN(i, j, n) {
            scalar *entry = &a[j * n + i];
            *entry = i == j ? from_real(re(*entry)) : upper ? conjugate(*entry) : a[i * n + j];
            survey_add(&seen, *entry);
        }
    return seen;
}

/* A <- H^H A H on the rows and columns from `at` on: with p = tau A v and w = p - (tau p^H v / 2) v, that is
 * A - v w^H - w v^H. */
FN void reflect_both_sides(int n, int at, scalar *a, const scalar *v, scalar tau, scalar *w) {
    SPAN(i, at, n) w[i] = scaled(v[i], re(a[i * n + i]));
    SPAN(j, at, n) {
        scalar sum = w[j], vj = v[j];
        SPAN(i, j + 1, n) {
            w[i] = add_product(w[i], a[j * n + i], vj);
            sum = add_product(sum, conjugate(a[j * n + i]), v[i]);
        }
        w[j] = sum;
    }
    real form = splat(0); /* v^H A v */
    SPAN(i, at, n) form += re(mul(conjugate(v[i]), w[i]));
    real excess = HALF * abs2(tau) * form;
    SPAN(i, at, n) w[i] = sub(mul(tau, w[i]), scaled(v[i], excess));
    SPAN(j, at, n) {
        scalar vj = conjugate(v[j]), wj = conjugate(w[j]);
        SPAN(i, j, n) a[j * n + i] = sub_product(sub_product(a[j * n + i], v[i], wj), w[i], vj);
    }
}

/* Leaves reflector k below the diagonal of column k. */
FN void tridiagonalize(int n, scalar *a, real *d, real *e, scalar *tau, scalar *spare) {
    EACH(k, n - 1) {
        scalar *v = a + k * n;
        d[k] = re(v[k]);
        if (k == n - 2 && !IS_COMPLEX) {
            e[k] = re(v[k + 1]), tau[k] = constant(0);
            continue;
        }
        real tail = splat(0);
        SPAN(i, k + 2, n) tail += abs2(v[i]);
        reflector h = make_reflector(v[k + 1], tail);
        e[k] = h.beta, tau[k] = h.tau, v[k + 1] = constant(1);
        SPAN(i, k + 2, n) v[i] = mul(v[i], h.gain);
        reflect_both_sides(n, k + 1, a, v, h.tau, spare);
    }
    d[n - 1] = re(a[n * n - 1]);
}

/* Q = H_0 ... H_(n-2) in place, from the last: H_k makes column k + 1, whose own reflector is done with. */
FN void form_tridiagonal_q(int n, scalar *a, const scalar *tau) {
    DOWN(k, n - 2, 0) {
        const scalar *v = a + k * n;
        SPAN(j, k + 2, n) {
            scalar *q = a + j * n, along = constant(0);
            SPAN(i, k + 2, n) along = add_product(along, conjugate(v[i]), q[i]);
            along = mul(along, tau[k]);
            q[k + 1] = negated(along);
            SPAN(i, k + 2, n) q[i] = sub_product(q[i], along, v[i]);
        }
        a[(k + 1) * n + k + 1] = sub(constant(1), tau[k]);
        SPAN(i, k + 2, n) a[(k + 1) * n + i] = negated(mul(tau[k], v[i]));
    }
    a[0] = constant(1);
    SPAN(i, 1, n) a[i] = a[i * n] = constant(0);
}

FN void transpose_in_place(int n, scalar *a) {
    EACH(i, n)
        EACH(j, i) {
            scalar kept = a[i * n + j];
            a[i * n + j] = a[j * n + i], a[j * n + i] = kept;
        }
}

#define LANE_EIGH_WORK(n) (3 * (n))

/* In no order, with the eigenvectors as rows, and the eigenvalues still to be scaled back. */
FN integer find_eigenpairs(int n, bool upper, bool with_vectors, scalar *a, real *d, scaling *scale,
                           scalar *work) {
    scalar *tau = work, *spare = tau + n;
    real *e = (real *)(spare + n);

    survey seen = read_hermitian(n, upper, a);
    *scale = unit_scaling(seen.largest);
    scale->factor += seen.poison; /* a matrix that is all NaN takes no sweeps */
    EACH(j, n)
        SPAN(i, j, n) a[j * n + i] = scale_down(*scale, a[j * n + i]);

    tridiagonalize(n, a, d, e, tau, spare);
    if (with_vectors) form_tridiagonal_q(n, a, tau);
    integer info = tridiagonal_ql(n, d, e, with_vectors ? n : 0, a);
    info = choose_integer(is_nan(seen.poison), splat_integer(INFO_NOT_FINITE), info);
    if (with_vectors) /* after the sort, this would spill a GPU's registers for float64 at n = 8 */
        EACH(j, n) fix_phase(n, a + j * n, info != 0);
    return info;
}

/* Reads one triangle of `a`, which is overwritten: `with_vectors`, by an eigenvector in each column. The
 * eigenvalues ascend in d. */
FN integer lane_eigh(int n, bool upper, bool with_vectors, scalar *a, real *d, scalar *work) {
    scaling scale;
    const integer info = find_eigenpairs(n, upper, with_vectors, a, d, &scale, work);
    sort_with_vectors(n, d, with_vectors ? n : 0, a);
    EACH(i, n) d[i] = choose_real(info != 0, not_a_number(), scale_back(scale, d[i]) + 0);
    if (with_vectors) transpose_in_place(n, a);
    return info;
}
