/* Reflectors on vectors that one lane holds. */
#pragma once
#include "math/scalar/reflector.h"

/* Turns x into its reflector's v, apart from the leading 1. Returns beta. */
FN real reflect_onto_head(int length, scalar *x, scalar *tau) {
    real tail = splat(0);
    SPAN(i, 1, length) tail += abs2(x[i]);
    reflector h = make_reflector(x[0], tail);
    SPAN(i, 1, length) x[i] = mul(x[i], h.gain);
    *tau = h.tau;
    return h.beta;
}

/* x <- (I - tau v v^H) x, for a v of that kind. */
FN void reflect_vector(int length, const scalar *v, scalar tau, scalar *x) {
    scalar along = x[0];
    SPAN(i, 1, length) along = add_product(along, conjugate(v[i]), x[i]);
    along = mul(along, tau);
    x[0] = sub(x[0], along);
    SPAN(i, 1, length) x[i] = sub_product(x[i], along, v[i]);
}
