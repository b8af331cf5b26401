/* Elements of other types, and scalars that come as parameters. */
#pragma once
#include "math/scalar/scalar.h"

/* Rounds towards zero and saturates; C leaves both NaN and overflow undefined. */
FN number from_double(double x) {
    if (!IS_INTEGER) return (number)x;
    const double limit = NUMBER_BYTES == 4 ? 0x1p31 : 0x1p63;
    const index64 most = NUMBER_BYTES == 4 ? 0x7fffffff : 0x7fffffffffffffffLL;
    return (number)(x != x ? 0 : x >= limit ? most : x <= -limit ? -most - 1 : (index64)x);
}

FN int bytes_of_type(int dtype) { return dtype == 3 ? 16 : dtype == 0 || dtype == 4 ? 4 : 8; }

/* Element `at` of an array of another type, as a scalar. */
FN scalar converted(int dtype, const void *data, index64 at) {
    if (dtype == DTYPE) return ((const scalar *)data)[at];
    const float *singles = (const float *)data;
    const double *doubles = (const double *)data;
    switch (dtype) {
    case 0: return from_real(from_double(singles[at]));
    case 1: return from_real(from_double(doubles[at]));
    case 2: return make_scalar(from_double(singles[2 * at]), from_double(singles[2 * at + 1]));
    case 3: return make_scalar(from_double(doubles[2 * at]), from_double(doubles[2 * at + 1]));
    case 4: return from_real((number)((const int *)data)[at]);
    default: return from_real((number)((const index64 *)data)[at]);
    }
}

FN bool is_set(int dtype, const void *data, index64 at) {
    const float *singles = (const float *)data;
    const double *doubles = (const double *)data;
    switch (dtype) {
    case 0: return singles[at] != 0;
    case 1: return doubles[at] != 0;
    case 2: return singles[2 * at] != 0 || singles[2 * at + 1] != 0;
    case 3: return doubles[2 * at] != 0 || doubles[2 * at + 1] != 0;
    case 4: return ((const int *)data)[at] != 0;
    default: return ((const index64 *)data)[at] != 0;
    }
}

/* z times a factor. A real one leaves the parts apart, so that an infinite part does not spoil the other. */
FN scalar weighted(scalar z, scalar factor) {
    return im(factor) == 0 ? scaled(z, re(factor)) : mul(z, factor);
}
