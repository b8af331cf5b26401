/* The last step of c = alpha a b + beta c, for every kernel that works out single elements. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/convert.h"

enum { LEFT, RIGHT, PRODUCT };

typedef struct weights {
    scalar alpha, beta;
    bool accumulates;
} weights;

FN weights weights_of(const record *r) {
    weights w;
    const product_factor alpha = r->parameter.product.alpha, beta = r->parameter.product.beta;
    w.alpha = make_scalar(from_double(alpha.re), from_double(alpha.im));
    w.beta = make_scalar(from_double(beta.re), from_double(beta.im));
    w.accumulates = beta.re != 0 || beta.im != 0;
    return w;
}

FN void store_product(weights w, scalar sum, scalar *to) {
    sum = weighted(sum, w.alpha);
    *to = w.accumulates ? add(sum, weighted(*to, w.beta)) : sum;
}
