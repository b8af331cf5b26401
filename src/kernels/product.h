/* The last step of c = alpha a b + beta c, for every kernel that works out single elements. */
#pragma once
#include "kernels/convert.h"

enum { LEFT, RIGHT, PRODUCT };

typedef struct weights {
    scalar alpha, beta;
    bool accumulates;
} weights;

FN weights weights_of(const record *r) {
    weights w;
    w.alpha = make_scalar(from_double(r->parameter[0]), from_double(r->parameter[2]));
    w.beta = make_scalar(from_double(r->parameter[1]), from_double(r->parameter[3]));
    w.accumulates = r->parameter[1] != 0 || r->parameter[3] != 0;
    return w;
}

FN void store_product(weights w, scalar sum, scalar *to) {
    sum = weighted(sum, w.alpha);
    *to = w.accumulates ? add(sum, weighted(*to, w.beta)) : sum;
}
