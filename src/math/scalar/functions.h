/* Functions of one element, with NumPy's meaning for every argument. Unlike those of real.h they assume no
 * scaling, and take no vectors. Integers have only those that keep them whole. */
#pragma once
#include "math/scalar/order.h"
#if IS_COMPLEX
#include "math/scalar/complex_functions.h"
#endif

#if NUMBER_BYTES == 4
#define IN_PRECISION(name) name##f
#else
#define IN_PRECISION(name) name
#endif

#if IS_INTEGER
FN real absolute(real x) { return (signed_number)x < 0 ? -x : x; }
#else
FN real absolute(real x) { return IN_PRECISION(fabs)(x); }
#endif

/* ---- Products and quotients ---- */

/* Smith's method, in which nothing overflows that the result does not. */
FN scalar quotient(scalar a, scalar b) {
    if (!IS_COMPLEX || im(b) == 0) return make_scalar(re(a) / re(b), IS_COMPLEX ? im(a) / re(b) : 0);
    if (absolute(re(b)) < absolute(im(b))) a = make_scalar(im(a), -re(a)), b = make_scalar(im(b), -re(b));
    const real ratio = im(b) / re(b);
    if (0 * (absolute(re(a)) + absolute(im(a)) + 2 * absolute(re(b))) != 0) /* the sums below may overflow */
        a = scaled(a, (number)0.5), b = scaled(b, (number)0.5);
    const real size = re(b) + im(b) * ratio;
    return make_scalar((re(a) + im(a) * ratio) / size, (im(a) - re(a) * ratio) / size);
}

/* Clears what is not finite, unless it is in reach. A derivative does so where the loss does not depend on
 * it. */
FN scalar confined(scalar reach, scalar z) {
    const bool is_unreached = is_zero(reach), is_wild = !is_all_finite(z);
    return choose(is_unreached && is_wild, constant(0), z);
}

/* By repeated squaring. */
FN scalar whole_power(scalar z, unsigned long long exponent) {
    scalar product = constant(1);
    for (; exponent; exponent /= 2, z = mul(z, z))
        if (exponent % 2) product = mul(product, z);
    return product;
}

/* ---- What each kind of number does in its own way ---- */

#if IS_INTEGER
FN real abs_of(scalar z) { return absolute(z); }
FN scalar sign_of(scalar z) { return (number)(((signed_number)z > 0) - ((signed_number)z < 0)); }

/* A negative power is truncated towards zero, and that of zero is zero. */
FN scalar power_of(scalar a, scalar b) {
    if ((signed_number)b >= 0) return whole_power(a, b);
    return abs_of(a) == 1 ? whole_power(a, b % 2) : 0;
}

#elif IS_COMPLEX
FN point as_point(scalar z) { return make_point(re(z), im(z)); }
FN scalar from_point(point z) { return make_scalar((number)z.x, (number)z.y); }

#define ELEMENTARY(name)                                                                                     \
    FN scalar name##_of(scalar z) { return from_point(complex_##name(as_point(z))); }

FN real abs_of(scalar z) { return (real)radius_of(re(z), im(z)); }

/* z / |z|. One infinite part gives the direction, and two give none. */
FN scalar sign_of(scalar z) {
    const point p = as_point(z);
    if (is_zero(z)) return constant(0);
    if (!isinf(p.x) != !isinf(p.y))
        return from_point(isinf(p.x) ? make_point(copysign(1.0, p.x), 0) : make_point(0, copysign(1.0, p.y)));
    const double factor = range_factor(p), x = factor * p.x, y = factor * p.y, size = radius_of(x, y);
    return from_point(make_point(x / size, y / size));
}

/* Small whole powers are products, and so exact where they can be. */
FN scalar power_of(scalar a, scalar b) {
    const double n = re(b);
    if (is_zero(b)) return constant(1);
    if (is_zero(a)) return n > 0 ? constant(0) : quotient(a, a);
    if (im(b) == 0 && fabs(n) < 100 && n == floor(n)) {
        const scalar product = whole_power(a, (unsigned long long)fabs(n));
        const scalar result = n < 0 ? quotient(constant(1), product) : product;
        if (is_all_finite(product) && is_all_finite(result)) return result;
    }
    return from_point(complex_pow(as_point(a), as_point(b)));
}

#else
#define ELEMENTARY(name)                                                                                     \
    FN scalar name##_of(scalar z) { return IN_PRECISION(name)(z); }

FN real abs_of(scalar z) { return absolute(z); }
FN scalar sign_of(scalar z) { return choose(has_nan(z), z, choose(z > 0, 1, 0) - choose(z < 0, 1, 0)); }
FN scalar power_of(scalar a, scalar b) { return IN_PRECISION(pow)(a, b); }
FN scalar atan2_of(scalar y, scalar x) { return IN_PRECISION(atan2)(y, x); }
ELEMENTARY(erf)
ELEMENTARY(floor)
ELEMENTARY(ceil)
#endif

/* ---- sqrt_of, exp_of and so on ---- */

#if !IS_INTEGER
ELEMENTARY(sqrt)
ELEMENTARY(exp)
ELEMENTARY(expm1)
ELEMENTARY(log)
ELEMENTARY(log1p)
ELEMENTARY(sin)
ELEMENTARY(cos)
ELEMENTARY(tan)
ELEMENTARY(asin)
ELEMENTARY(acos)
ELEMENTARY(atan)
ELEMENTARY(sinh)
ELEMENTARY(cosh)
ELEMENTARY(tanh)
ELEMENTARY(asinh)
ELEMENTARY(acosh)
ELEMENTARY(atanh)
#endif
