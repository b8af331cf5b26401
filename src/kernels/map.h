/* Functions of one element of each operand. Operand 0 is the result. */
#pragma once
#include "kernels/scalar.h"

enum { MAP_OPERANDS = 4 };

/* Rounds towards zero and saturates; C leaves both NaN and overflow undefined. */
FN number from_double(double x) {
    if (!IS_INTEGER) return (number)x;
    const double limit = NUMBER_BYTES == 4 ? 0x1p31 : 0x1p63;
    const index64 most = NUMBER_BYTES == 4 ? 0x7fffffff : 0x7fffffffffffffffLL;
    return (number)(x != x ? 0 : x >= limit ? most : x <= -limit ? -most - 1 : (index64)x);
}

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

/* The scalar that a record carries, in parameters `first` and `first + 1` or, for integers, in `whole`. */
FN scalar record_scalar(const record *r, int first) {
    if (IS_INTEGER) return from_real((number)r->whole);
    return make_scalar((number)r->parameter[first], (number)r->parameter[first + 1]);
}

/* `source` is operand 1's type, and at[k] the element of operand k. */
FN scalar map_element(map_function function, int source, const record *r, const index64 *at) {
    switch (function) {
    case MAP_COPY: return converted(source, r->operand[1].data, at[1]);
    default: return record_scalar(r, 1);
    }
}
