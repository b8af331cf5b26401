/* Functions of a number's bits, for fused routines, which may hold every type whatever DTYPE is. */
#pragma once
#include "math/scalar/portable.h"

FN float single_from_bits(unsigned bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

FN double double_from_bits(index64 bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

FN float single_power_below(float x) {
    unsigned bits;
    memcpy(&bits, &x, sizeof bits);
    return single_from_bits(LESSER(GREATER(bits >> 23 & 255, 1), 253) << 23);
}

FN double double_power_below(double x) {
    index64 bits;
    memcpy(&bits, &x, sizeof bits);
    return double_from_bits(LESSER(GREATER(bits >> 52 & 2047, 1), 2045) << 52);
}

FN index64 saturated(double x, index64 most) {
    return x != x ? 0 : x >= (double)most ? most : x <= -(double)most - 1 ? -most - 1 : (index64)x;
}
