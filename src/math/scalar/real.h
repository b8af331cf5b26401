/* Floating-point functions of a `real`, for each kind of processor. */
#pragma once
#include "math/scalar/scalar.h"

#if NUMBER_BYTES == 4
#define EPS 0x1p-23F
#define LEAST_NORMAL 0x1p-126F
#define EXPONENT_BITS 0x7f800000
#define MAGNITUDE_BITS 0x7fffffff
#else
#define EPS 0x1p-52
#define LEAST_NORMAL 0x1p-1022
#define EXPONENT_BITS 0x7ff0000000000000LL
#define MAGNITUDE_BITS 0x7fffffffffffffffLL
#endif
#define HALF ((number)0.5)

#if defined LANE_BYTES
#include "math/scalar/real_vector.h"
#elif defined __CUDA_ARCH__
#include "math/scalar/real_cuda.h"
#else
FN real_bits to_bits(real x) {
    real_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
FN real from_bits(real_bits bits) {
    real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
FN real magnitude(real x) { return from_bits(to_bits(x) & MAGNITUDE_BITS); }
FN real greater(real a, real b) { return a > b ? a : b; }
FN real lesser(real a, real b) { return a < b ? a : b; }
FN real root(real x) { return (real)sqrt((double)x); }
FN real reciprocal(real x) { return 1 / x; }
FN real inverse_root(real x) { return 1 / root(x); }
FN bool any(mask m) { return m; }
#endif

#ifndef LANE_BYTES
FN real from_whole(real_bits k) { return (real)k; }
FN real_bits to_whole(real x) { return (real_bits)x; }
FN real logarithm(real x) { return NUMBER_BYTES == 4 ? logf((float)x) : (real)log((double)x); }
#endif

FN real not_a_number(void) { return from_bits(to_bits(splat(0)) | MAGNITUDE_BITS); }
FN scalar not_a_scalar(void) { return make_scalar(not_a_number(), not_a_number()); }
FN mask is_nan(real x) { return x != x; }
FN real infinity(void) { return from_bits(to_bits(splat(0)) | EXPONENT_BITS); }
FN mask is_infinite(real x) { return magnitude(x) == infinity(); }

FN mask is_finite_scalar(scalar z) {
    const mask in_real = magnitude(re(z)) < infinity(), in_imaginary = magnitude(im(z)) < infinity();
    return in_real & in_imaginary;
}

/* |x| with the sign of `like`, where both zeros count as positive. */
FN real signed_like(real x, real like) { return choose_real(like < 0, -x, x); }

/* Within a factor of 2 of |z|, and never overflows. */
FN real rough_size(scalar z) {
    return IS_COMPLEX ? greater(magnitude(re(z)), magnitude(im(z))) : magnitude(re(z));
}

/* 1 / z, for |z| whose square neither overflows nor underflows. */
FN scalar inverse(scalar z) {
    return IS_COMPLEX ? scaled(conjugate(z), reciprocal(abs2(z))) : from_real(reciprocal(re(z)));
}

/* For subnormal numbers too. */
FN real any_inverse_root(real x) {
    real lift = choose_real(x < LEAST_NORMAL, splat(1 / EPS), splat(1));
    return inverse_root(x * lift * lift) * lift;
}

/* Turns -0 into 0. A lane that idles while its neighbours iterate may have the signs of its zeros changed. */
FN scalar plain_zero(scalar z) { return add(z, constant(0)); }

/* (x, y) <- (c x - s y, s x + c y) */
FN void rotate(scalar *x, scalar *y, real c, real s) {
    scalar kept = *x;
    *x = sub(scaled(kept, c), scaled(*y, s));
    *y = add(scaled(kept, s), scaled(*y, c));
}
