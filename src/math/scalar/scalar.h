/* The types that an algorithm is written in, and their arithmetic.
 *
 * DTYPE (a reams_dtype) picks `number`, one real component as it lies in memory. A `real` is one number, or
 * with LANE_BYTES a vector of them, each lane belonging to another matrix. A `scalar` is a real or a pair.
 * Comparing reals gives a `mask`, so lane code uses & | is_not() choose() any() where plain code branches. */
#pragma once
#include "math/scalar/portable.h"

#define IS_COMPLEX (DTYPE == 2 || DTYPE == 3)
#define IS_INTEGER (DTYPE >= 4)
#define NUMBER_BYTES (DTYPE % 2 ? 8 : 4)
enum { COMPONENTS = IS_COMPLEX ? 2 : 1 };

#if NUMBER_BYTES == 4
typedef int number_bits;
#else
typedef long long number_bits;
#endif

/* Integers are unsigned here, so that overflow wraps as it does in NumPy. */
#if DTYPE == 4
typedef unsigned number;
#elif DTYPE == 5
typedef unsigned long long number;
#elif NUMBER_BYTES == 4
typedef float number;
#else
typedef double number;
#endif

#ifdef LANE_BYTES
#define LANES (LANE_BYTES / NUMBER_BYTES)
typedef number real __attribute__((vector_size(LANE_BYTES)));
typedef number_bits real_bits __attribute__((vector_size(LANE_BYTES)));
typedef real_bits mask;
typedef real_bits integer;

FN real splat(number x) { return x - (real){0}; }
FN integer splat_integer(int x) { return x + (integer){0}; }
FN mask is_not(mask m) { return ~m; }
FN integer choose_integer(mask m, integer a, integer b) {
#if defined __SSE2__ && LANE_BYTES == 16
    __asm__("" : "+x"(m)); /* gcc 12 would make this a blend, which SSE2 lacks, and crash */
#endif
    return (m & a) | (~m & b);
}
FN real choose_real(mask m, real a, real b) { return (real)choose_integer(m, (real_bits)a, (real_bits)b); }
#else
typedef number real;
typedef number_bits real_bits;
typedef bool mask;
typedef int integer;

FN real splat(number x) { return x; }
FN integer splat_integer(int x) { return x; }
FN mask is_not(mask m) { return !m; }
FN integer choose_integer(mask m, integer a, integer b) { return m ? a : b; }
FN real choose_real(mask m, real a, real b) { return m ? a : b; }
#endif

FN mask everywhere(bool truth) { return splat_integer(truth) != 0; }

#if IS_COMPLEX
#ifdef __CUDACC__
typedef struct ALIGNED(2 * NUMBER_BYTES) scalar {
#else
typedef struct scalar {
#endif
    real re, im;
} scalar;

FN scalar make_scalar(real re, real im) {
    scalar z = {re, im};
    return z;
}
FN real re(scalar z) { return z.re; }
FN real im(scalar z) { return z.im; }
FN scalar add(scalar a, scalar b) { return make_scalar(a.re + b.re, a.im + b.im); }
FN scalar sub(scalar a, scalar b) { return make_scalar(a.re - b.re, a.im - b.im); }
FN scalar mul(scalar a, scalar b) {
    return make_scalar(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
FN scalar scaled(scalar a, real s) { return make_scalar(a.re * s, a.im * s); }
FN scalar negated(scalar a) { return make_scalar(-a.re, -a.im); }
FN scalar conjugate(scalar a) { return make_scalar(a.re, -a.im); }
FN real abs2(scalar a) { return a.re * a.re + a.im * a.im; }
FN scalar choose(mask m, scalar a, scalar b) {
    return make_scalar(choose_real(m, a.re, b.re), choose_real(m, a.im, b.im));
}
/* sum + a b, in the order that makes four fused multiply-adds. */
FN scalar add_product(scalar sum, scalar a, scalar b) {
    return make_scalar(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re);
}
#else
typedef real scalar;

FN scalar make_scalar(real re, real im) { return (void)im, re; }
FN real re(scalar z) { return z; }
FN real im(scalar z) { return (void)z, splat(0); }
FN scalar add(scalar a, scalar b) { return a + b; }
FN scalar sub(scalar a, scalar b) { return a - b; }
FN scalar mul(scalar a, scalar b) { return a * b; }
FN scalar scaled(scalar a, real s) { return a * s; }
FN scalar negated(scalar a) { return -a; }
FN scalar conjugate(scalar a) { return a; }
FN real abs2(scalar a) { return a * a; }
FN scalar choose(mask m, scalar a, scalar b) { return choose_real(m, a, b); }
FN scalar add_product(scalar sum, scalar a, scalar b) { return sum + a * b; }
#endif

FN scalar from_real(real x) { return make_scalar(x, splat(0)); }
FN scalar constant(number x) { return from_real(splat(x)); }
FN scalar sub_product(scalar sum, scalar a, scalar b) { return add_product(sum, negated(a), b); }

FN void swap_if(mask m, scalar *a, scalar *b) {
    scalar kept = *a;
    *a = choose(m, *b, kept), *b = choose(m, kept, *b);
}

FN void swap_real_if(mask m, real *a, real *b) {
    real kept = *a;
    *a = choose_real(m, *b, kept), *b = choose_real(m, kept, *b);
}
