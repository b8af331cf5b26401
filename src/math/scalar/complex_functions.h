/* Elementary functions of a complex number, in double precision, which a GPU's library lacks. Branch cuts,
 * infinities and signed zeros are those of C's Annex G, and nothing overflows that the result does not. The
 * inverse functions and tanh use the formulas of Kahan, "Branch cuts for complex elementary functions", 1987.
 */
#pragma once
#include "math/scalar/radius.h"

typedef struct point {
    double x, y;
} point;

FN point make_point(double x, double y) {
    point z = {x, y};
    return z;
}

/* i conj(z), which turns an odd hyperbolic function into its circular one, and back. */
FN point mirrored(point z) { return make_point(z.y, z.x); }

#define LOG_OF_2 0.6931471805599453
#define RIGHT_ANGLE 1.5707963267948966

/* Infinite, or so large that 1 is nothing beside it and its square might overflow. */
FN bool is_far(point z) { return fabs(z.x) > 0x1p500 || fabs(z.y) > 0x1p500; }

/* A power of 4 that keeps the modulus normal and finite. */
FN double range_factor(point z) {
    return is_far(z) ? 0.25 : fabs(z.x) < 0x1p-500 && fabs(z.y) < 0x1p-500 ? 0x1p100 : 1;
}

/* ---- Roots and logarithms ---- */

FN point complex_sqrt(point z) {
    if (isinf(z.y) || (z.x == 0 && z.y == 0)) return make_point(fabs(z.y), z.y);
    const double factor = range_factor(z), x = factor * z.x;
    const double major = sqrt(0.5 * (fabs(x) + radius_of(x, factor * z.y))) / sqrt(factor);
    const double minor = fabs(z.y) / (2 * major);
    return z.x < 0 ? make_point(minor, copysign(major, z.y)) : make_point(major, copysign(minor, z.y));
}

FN double log_modulus(point z) {
    const double factor = range_factor(z), size = radius_of(factor * z.x, factor * z.y);
    if (factor != 1) return log(size) - log(factor);
    if (!(size > 0.5 && size < 2)) return log(size);
    const double major = fmax(fabs(z.x), fabs(z.y)), minor = fmin(fabs(z.x), fabs(z.y));
    return 0.5 * log1p((major - 1) * (major + 1) + minor * minor);
}

FN point complex_log(point z) { return make_point(log_modulus(z), atan2(z.y, z.x)); }

FN point complex_log1p(point z) {
    if (!(fabs(z.x) < 0.5 && fabs(z.y) < 0.5)) return complex_log(make_point(1 + z.x, z.y));
    return make_point(0.5 * log1p(z.x * (2 + z.x) + z.y * z.y), atan2(z.y, 1 + z.x));
}

/* ---- Exponentials ---- */

/* share e^x factor, where e^x alone may overflow. */
FN double grown(double share, double x, double factor) {
    const double step = exp(0.25 * x);
    return factor * step * share * step * step * step;
}

/* In these an exact zero stays one, whatever the other factor is. */
FN double exp_times(double x, double factor) {
    return factor == 0 ? factor : x > 700 ? grown(1, x, factor) : exp(x) * factor;
}

FN double cosh_times(double x, double factor) {
    return factor == 0 ? factor : fabs(x) > 700 ? grown(0.5, fabs(x), factor) : cosh(x) * factor;
}

FN double sinh_times(double x, double factor) {
    if (factor == 0 || x == 0) return copysign(0.0, x) * copysign(1.0, factor);
    return fabs(x) > 700 ? grown(copysign(0.5, x), fabs(x), factor) : sinh(x) * factor;
}

FN bool has_no_direction(point z) { return isinf(z.x) && !isfinite(z.y); }

FN point complex_exp(point z) {
    if (has_no_direction(z)) return z.x < 0 ? make_point(0, copysign(0.0, z.y)) : make_point(z.x, z.y - z.y);
    return make_point(exp_times(z.x, cos(z.y)), exp_times(z.x, sin(z.y)));
}

FN point complex_expm1(point z) {
    const point w = complex_exp(z);
    const double half_chord = sin(0.5 * z.y);
    return make_point(fabs(z.x) < 1 ? expm1(z.x) * cos(z.y) - 2 * half_chord * half_chord : w.x - 1, w.y);
}

FN point complex_sinh(point z) {
    if (has_no_direction(z)) return make_point(z.x, z.y - z.y);
    return make_point(sinh_times(z.x, cos(z.y)), cosh_times(z.x, sin(z.y)));
}

FN point complex_cosh(point z) {
    if (has_no_direction(z)) return make_point(fabs(z.x), z.y - z.y);
    return make_point(cosh_times(z.x, cos(z.y)), sinh_times(z.x, sin(z.y)));
}

FN point complex_tanh(point z) {
    if (z.y == 0) return make_point(tanh(z.x), z.y);
    if (z.x == 0) return make_point(z.x, tan(z.y));
    if (has_no_direction(z)) return make_point(copysign(1.0, z.x), copysign(0.0, z.y));
    if (fabs(z.x) > 22 && isfinite(z.y))
        return make_point(copysign(1.0, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
    const double t = tan(z.y), s = sinh(z.x), secant2 = 1 + t * t, below = 1 + secant2 * s * s;
    return make_point(secant2 * sqrt(1 + s * s) * s / below, t / below);
}

FN point complex_sin(point z) { return mirrored(complex_sinh(mirrored(z))); }
FN point complex_cos(point z) { return complex_cosh(make_point(-z.y, z.x)); }
FN point complex_tan(point z) { return mirrored(complex_tanh(mirrored(z))); }

/* ---- Their inverses ---- */

FN point complex_asin(point z) {
    if (z.x == 0) return make_point(z.x, asinh(z.y));
    if (is_far(z)) return make_point(atan2(z.x, fabs(z.y)), copysign(log_modulus(z) + LOG_OF_2, z.y));
    const point a = complex_sqrt(make_point(1 - z.x, -z.y)), b = complex_sqrt(make_point(1 + z.x, z.y));
    return make_point(atan2(z.x, a.x * b.x - a.y * b.y), asinh(a.x * b.y - a.y * b.x));
}

FN point complex_acos(point z) {
    if (z.x == 0) return make_point(RIGHT_ANGLE, -asinh(z.y));
    if (is_far(z)) return make_point(atan2(fabs(z.y), z.x), -copysign(log_modulus(z) + LOG_OF_2, z.y));
    const point a = complex_sqrt(make_point(1 - z.x, -z.y)), b = complex_sqrt(make_point(1 + z.x, z.y));
    return make_point(2 * atan2(a.x, b.x), -asinh(a.x * b.y - a.y * b.x));
}

FN point complex_atanh(point z) {
    if (z.x == 0) return make_point(z.x, atan(z.y));
    if (is_far(z)) { /* 1 / z, a quarter turn up or down */
        const double half = radius_of(0.5 * z.x, 0.5 * z.y);
        return make_point(isinf(half) ? copysign(0.0, z.x) : z.x / half / half / 4,
                          isnan(z.y) || (isnan(z.x) && !isinf(z.y)) ? z.x + z.y : copysign(RIGHT_ANGLE, z.y));
    }
    const double x = fabs(z.x), gap = 1 - x;
    const double size = gap == 0 && fabs(z.y) < 0x1p-500 ? 0.5 * (LOG_OF_2 - log(fabs(z.y)))
                                                         : 0.25 * log1p(4 * x / (gap * gap + z.y * z.y));
    return make_point(copysign(size, z.x), 0.5 * atan2(2 * z.y, gap * (1 + x) - z.y * z.y));
}

FN point complex_asinh(point z) { return mirrored(complex_asin(mirrored(z))); }
FN point complex_atan(point z) { return mirrored(complex_atanh(mirrored(z))); }

FN point complex_acosh(point z) {
    const point w = complex_acos(z);
    return make_point(fabs(w.y), copysign(w.x, z.y));
}

/* For a base that is not zero. A real exponent leaves the parts of the logarithm apart. */
FN point complex_pow(point base, point exponent) {
    const point l = complex_log(base);
    if (exponent.y == 0) return complex_exp(make_point(exponent.x * l.x, exponent.x * l.y));
    return complex_exp(make_point(exponent.x * l.x - exponent.y * l.y, exponent.x * l.y + exponent.y * l.x));
}
