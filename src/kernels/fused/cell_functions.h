/* What a routine's cells need beyond C's operators. A kernel may have cells of every type, whatever DTYPE is.
 */
#pragma once
#include "math/scalar/portable.h"

/* The compiler's time grows faster than the branches of a kernel, so long functions that it calls often stay
 * calls. */
#ifdef __CUDACC__
#define OUT_OF_LINE static __device__ __noinline__
#else
#define OUT_OF_LINE FN
#endif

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

/* Keeps the compiler from holding in registers what it has read from shared memory so far. */
FN void forget_reads(void) { asm volatile("" ::: "memory"); }

/* to[i] = from[j], for arrays of a type that is not complex, by its reams_dtype. */
FN void move_cell(int type, void *to, index64 i, const void *from, index64 j) {
    if (type == 0) ((float *)to)[i] = ((const float *)from)[j];
    if (type == 1) ((double *)to)[i] = ((const double *)from)[j];
    if (type == 4) ((int *)to)[i] = ((const int *)from)[j];
    if (type == 5) ((index64 *)to)[i] = ((const index64 *)from)[j];
}

/* The same with +=. */
FN void add_cell(int type, void *to, index64 i, const void *from, index64 j) {
    if (type == 0) ((float *)to)[i] += ((const float *)from)[j];
    if (type == 1) ((double *)to)[i] += ((const double *)from)[j];
    if (type == 4) ((unsigned *)to)[i] += ((const unsigned *)from)[j];
    if (type == 5) ((unsigned long long *)to)[i] += ((const unsigned long long *)from)[j];
}
