/* The polar decomposition of a square matrix, a matrix a lane: A = U S V^H = (U V^H) (V S V^H). */
#pragma once
#include "math/lane/screen.h"
#include "math/lane/svd.h"

/* Where U V^H is a reflection, the nearest rotation reverses the direction that A stretches least. */
FN void undo_reflection(int n, const unsorted_svd *f) {
    real least = f->d[0];
    mask pending = f->orientation < 0;
    SPAN(j, 1, n) least = lesser(least, f->d[j]);
    DOWN(j, n - 1, 0) {
        mask reverses = pending & (f->d[j] == least);
        scalar *u = left_vector(f->z, j);
        EACH(i, n) u[i] = choose(reverses, negated(u[i]), u[i]);
        pending = pending & is_not(reverses);
    }
}

/* V S V^H, exactly Hermitian. Each sum begins at `start`. */
FN void form_stretch(int n, const unsorted_svd *f, scalar start, scalar *p) {
    EACH(i, n)
        EACH(j, i + 1) {
            scalar sum = start;
            EACH(k, n)
                sum = add_product(sum, scaled(right_vector(f->z, k)[i], f->d[k]),
                                  conjugate(right_vector(f->z, k)[j]));
            sum = make_scalar(scale_back(f->scale, re(sum)),
                              i == j ? im(start) : scale_back(f->scale, im(sum)));
            p[j * n + i] = conjugate(sum), p[i * n + j] = sum;
        }
}

#define LANE_POLAR_WORK(n) (LANE_SVD_WORK(n, n, n) + (n))

/* `a` becomes the unitary factor; or, if it is real and `is_rotation`, the nearest rotation, for which p must
 * be NULL. */
FN integer lane_polar(int n, bool is_rotation, scalar *a, scalar *p, scalar *work) {
    unsorted_svd f = find_triplets(n, n, n, a, (real *)work, work + n);
    scalar start = choose(f.info != 0, not_a_scalar(), constant(0));
    if (!IS_COMPLEX && is_rotation) undo_reflection(n, &f);
    EACH(i, n)
        EACH(j, n) {
            scalar sum = start;
            EACH(k, n) sum = add_product(sum, left_vector(f.z, k)[i], conjugate(right_vector(f.z, k)[j]));
            a[i * n + j] = sum;
        }
    if (!p) return f.info;

    form_stretch(n, &f, start, p);
    mask is_lost = is_nan(poison_of(n * n, p, splat(0)));
    if (any(is_lost))
        EACH(x, n * n)
            a[x] = choose(is_lost, not_a_scalar(), a[x]), p[x] = choose(is_lost, not_a_scalar(), p[x]);
    return first_failure(f.info, is_lost, INFO_OVERFLOW);
}
