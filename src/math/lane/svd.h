/* svd of an m x n matrix with m >= n, a matrix a lane: A = Q B P^H by Householder reflections from both
 * sides, then QR on the bidiagonal B. The left vectors hold first A's columns, then Q's, then U's; the right
 * ones P's, then V's. */
#pragma once
#include "math/lane/bidiagonal_qr.h"
#include "math/lane/reflect.h"
#include "math/lane/sort.h"
#include "math/scalar/phase.h"
#include "math/scalar/scaling.h"

/* A real vector of one entry needs no reflector. */
FN int reflector_count(int length, int columns) { return IS_COMPLEX ? columns : LESSER(columns, length - 1); }

/* Leaves Q's reflector k in left vector k, and P's in right vector k + 1, each from the diagonal on. */
FN void bidiagonalize(vector_pairs z, real *d, real *e, scalar *left_tau, scalar *right_tau, scalar *spare) {
    const int m = z.left, n = z.right;
    EACH(k, n) {
        scalar *u = left_vector(z, k) + k, *v = right_vector(z, k + 1);
        d[k] = re(u[0]);
        if (k < reflector_count(m, n)) {
            d[k] = reflect_onto_head(m - k, u, &left_tau[k]);
            SPAN(j, k + 1, n) reflect_vector(m - k, u, conjugate(left_tau[k]), left_vector(z, j) + k);
        }
        if (k + 1 < n) e[k] = re(left_vector(z, k + 1)[k]);
        if (k >= reflector_count(n - 1, n - 1)) continue;

        /* A <- A - (tau A v) v^H */
        SPAN(j, k + 1, n) v[j] = conjugate(left_vector(z, j)[k]);
        e[k] = reflect_onto_head(n - k - 1, v + k + 1, &right_tau[k]);
        SPAN(i, k + 1, m) {
            scalar along = left_vector(z, k + 1)[i];
            SPAN(j, k + 2, n) along = add_product(along, left_vector(z, j)[i], v[j]);
            spare[i] = mul(along, right_tau[k]);
            left_vector(z, k + 1)[i] = sub(left_vector(z, k + 1)[i], spare[i]);
        }
        SPAN(j, k + 2, n)
            SPAN(i, k + 1, m)
                left_vector(z, j)[i] = sub_product(left_vector(z, j)[i], spare[i], conjugate(v[j]));
    }
}

/* The first `width` columns of H_0 ... H_(count-1), in place of the reflectors, which lie `pitch` apart. */
FN void multiply_reflectors(int length, int width, int count, int pitch, scalar *q, const scalar *tau) {
    SPAN(j, count, width)
        EACH(i, length) q[j * pitch + i] = constant(i == j ? 1 : 0);
    DOWN(k, count - 1, 0) {
        scalar *v = q + k * pitch;
        SPAN(j, k + 1, width) reflect_vector(length - k, v + k, tau[k], q + j * pitch + k);
        EACH(i, k) v[i] = constant(0);
        v[k] = sub(constant(1), tau[k]);
        SPAN(i, k + 1, length) v[i] = negated(mul(tau[k], v[i]));
    }
}

/* In a cluster, the rounding errors in rotations' lengths all lean one way, and add up over long runs. */
FN void restore_length(int length, scalar *x) {
    real square = splat(0);
    EACH(i, length) square += abs2(x[i]);
    real over = inverse_root(square);
    EACH(i, length) x[i] = scaled(x[i], over);
}

/* A = U diag(d) V^H, scaled, with d >= 0 in no order. */
typedef struct unsorted_svd {
    vector_pairs z;
    real *d;
    scaling scale;
    integer info;
    real orientation; /* for real square A: det U det V */
} unsorted_svd;

#define LANE_SVD_WORK(m, n, width) (GREATER(width, n) * ((m) + (n)) + 3 * (n))

/* With `width` columns of U, or with no vectors if that is 0. They lie in `work`, and `a` is overwritten. */
FN unsorted_svd find_triplets(int m, int n, int width, scalar *a, real *d, scalar *work) {
    scalar *left_tau = work + GREATER(width, n) * (m + n), *right_tau = left_tau + n;
    real *e = (real *)(right_tau + n);
    unsorted_svd f = {{work, m, n}, d};
    survey seen = survey_begin();
    EACH(x, m * n) survey_add(&seen, a[x]);
    f.scale = unit_scaling(seen.largest);
    f.scale.factor += seen.poison; /* a matrix that is all NaN takes no sweeps */
    EACH(j, n)
        EACH(i, m) left_vector(f.z, j)[i] = scale_down(f.scale, a[i * n + j]);

    bidiagonalize(f.z, d, e, left_tau, right_tau, a);
    if (width) {
        multiply_reflectors(m, width, reflector_count(m, n), m + n, f.z.data, left_tau);
        multiply_reflectors(n - 1, n - 1, reflector_count(n - 1, n - 1), m + n, right_vector(f.z, 1) + 1,
                            right_tau);
        EACH(i, n) right_vector(f.z, 0)[i] = right_vector(f.z, i)[0] = constant(i == 0 ? 1 : 0);
    } else {
        f.z.left = f.z.right = 0;
    }
    f.info = choose_integer(is_nan(seen.poison), splat_integer(INFO_NOT_FINITE), bidiagonal_qr(n, d, e, f.z));

    f.orientation = splat(1);
    EACH(k, reflector_count(m, n)) f.orientation *= signed_like(splat(1), -re(left_tau[k]));
    EACH(k, reflector_count(n - 1, n - 1)) f.orientation *= signed_like(splat(1), -re(right_tau[k]));
    EACH(j, n) {
        real sign = signed_like(splat(1), d[j]);
        EACH(i, f.z.right) right_vector(f.z, j)[i] = scaled(right_vector(f.z, j)[i], sign);
        if (n > 8)
            restore_length(f.z.left, left_vector(f.z, j)), restore_length(f.z.right, right_vector(f.z, j));
        f.orientation *= sign, d[j] = magnitude(d[j]);
    }
    return f;
}

/* Also scales the values back. */
FN void sort_triplets(int n, unsorted_svd *f) {
    EACH(j, n) f->d[j] = -f->d[j];
    sort_with_vectors(n, f->d, f->z.left + f->z.right, f->z.data);
    EACH(j, n) f->d[j] = choose_real(f->info != 0, not_a_number(), scale_back(f->scale, -f->d[j]));
}

/* Fixes the phase of one vector, and turns its partner with it. */
FN void fix_pair_phase(int length, scalar *leader, int other_length, scalar *other, mask failed) {
    scalar factor = fix_phase(length, leader, failed);
    EACH(i, other_length) other[i] = plain_zero(mul(other[i], factor));
}

/* U has `width` columns, n or m; a width of 0 asks for the values alone. The phases are fixed by the columns
 * of U, or if `right_leads` by those of V. `a` is overwritten, and u may start where it does. */
FN integer lane_svd(int m, int n, int width, bool right_leads, scalar *a, scalar *u, real *s, scalar *vh,
                    scalar *work) {
    unsorted_svd f = find_triplets(m, n, width, a, s, work);
    mask failed = f.info != 0;
    sort_triplets(n, &f);
    if (!width) return f.info;

    if (right_leads) {
        EACH(j, n) fix_pair_phase(n, right_vector(f.z, j), m, left_vector(f.z, j), failed);
    } else {
        EACH(j, n) fix_pair_phase(m, left_vector(f.z, j), n, right_vector(f.z, j), failed);
    }
    SPAN(j, n, width) fix_phase(m, left_vector(f.z, j), failed);
    EACH(j, width)
        EACH(i, m) u[i * width + j] = left_vector(f.z, j)[i];
    EACH(j, n)
        EACH(i, n) vh[j * n + i] = conjugate(right_vector(f.z, j)[i]);
    return f.info;
}
