/* real.h for a GPU. reciprocal() and inverse_root() are good to about one unit in the last place, for normal
 * arguments with normal results: they leave out the range checks of `/`, since kernels scale their data. */
#pragma once
#include "math/scalar/scalar.h"

#if NUMBER_BYTES == 4
FN real_bits to_bits(real x) { return __float_as_int(x); }
FN real from_bits(real_bits bits) { return __int_as_float(bits); }

FN real reciprocal(real x) {
    real r;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
    return r;
}

/* The Newton step keeps rotations from drifting off unit length. */
FN real inverse_root(real x) {
    real r;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
    return r + 0.5F * r * (1 - x * r * r);
}
#else
FN real_bits to_bits(real x) { return __double_as_longlong(x); }
FN real from_bits(real_bits bits) { return __longlong_as_double(bits); }

/* The hardware gives 20 bits, and one third-order step triples them. */
FN real reciprocal(real x) {
    real r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
    real e = 1 - x * r;
    return r + r * (e + e * e);
}

FN real inverse_root(real x) {
    real r;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
    real e = 1 - x * r * r;
    return r + r * e * (0.5 + 0.375 * e);
}
#endif

FN real magnitude(real x) { return fabs(x); }
FN real greater(real a, real b) { return NUMBER_BYTES == 4 ? fmax(a, b) : a > b ? a : b; }
FN real lesser(real a, real b) { return NUMBER_BYTES == 4 ? fmin(a, b) : a < b ? a : b; }
FN real root(real x) { return sqrt(x); }
FN bool any(mask m) { return m; }
