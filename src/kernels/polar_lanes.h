/* The polar decomposition of a square matrix, a matrix a lane: A = U S V^H = (U V^H) (V S V^H). */
#pragma once
#include "kernels/svd_lanes.h"

/* Where U V^H is a reflection, the nearest rotation reverses the direction that A stretches least. */
FN void undo_reflection(int n, const lane_svd *f) {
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

FN void polar_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, UNITARY, STRETCH };
    const int n = shape.rows;
    lane_svd f = factor_lanes(g, n, n, n, work);
    scalar start = choose(f.info != 0, not_a_scalar(), constant(0));
    if (!IS_COMPLEX && g->r->parameter[0] != 0) undo_reflection(n, &f);
    if (is_wanted(shape, UNITARY)) {
        EACH(i, n)
            EACH(j, n) {
                scalar sum = start;
                EACH(k, n) sum = add_product(sum, left_vector(f.z, k)[i], conjugate(right_vector(f.z, k)[j]));
                f.spare[i * n + j] = sum;
            }
        store_matrix(g, UNITARY, n, n, f.spare);
    }
    if (is_wanted(shape, STRETCH)) {
        EACH(i, n)
            EACH(j, i + 1) {
                scalar sum = start;
                EACH(k, n)
                    sum = add_product(sum, scaled(right_vector(f.z, k)[i], f.d[k]),
                                      conjugate(right_vector(f.z, k)[j]));
                sum = make_scalar(scale_back(f.scale, re(sum)),
                                  i == j ? im(start) : scale_back(f.scale, im(sum)));
                f.spare[j * n + i] = conjugate(sum), f.spare[i * n + j] = sum;
            }
        store_matrix(g, STRETCH, n, n, f.spare);
    }
    store_lane_info(g, f.info);
}
