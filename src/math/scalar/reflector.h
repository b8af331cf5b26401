/* Householder reflectors, in LAPACK's convention: H = I - tau v v^H with v[0] = 1 and H^H x = (beta, 0, ...),
 * beta real. */
#pragma once
#include "math/scalar/real.h"

typedef struct reflector {
    scalar tau;
    scalar gain; /* v[i] = gain x[i] for i > 0 */
    real beta;
} reflector;

/* |z|^2, but never zero unless z is. LAPACK's signs turn on whether the rest of a column is exactly zero. */
FN real tail_term(scalar z) {
    return abs2(z) + choose_real(rough_size(z) == 0, splat(0), splat(LEAST_NORMAL));
}

/* From x[0] and the sum of squares of the rest, for data scaled to about 1. Below eps^4, |x|^2 may be made of
 * subnormal squares, which would give a v of the wrong length; x is then too small to matter, and H = I. */
FN reflector make_reflector(scalar head, real tail) {
    real rest = IS_COMPLEX ? tail + tail_term(from_real(im(head))) : tail,
         square = re(head) * re(head) + rest;
    mask idle = (rest == 0) | (square < EPS * EPS * EPS * EPS);
    real over_size = inverse_root(square); /* as in LAPACK, -0 counts as negative */
    real over_beta = choose_real(to_bits(re(head)) < 0, over_size, -over_size), beta = square * over_beta;
    scalar pivot = sub(head, from_real(beta));
    reflector h;
    h.tau = choose(idle, constant(0), scaled(pivot, -over_beta));
    h.gain = choose(idle, constant(0), inverse(pivot));
    h.beta = choose_real(idle, re(head), beta);
    return h;
}
