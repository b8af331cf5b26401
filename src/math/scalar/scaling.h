/* Screening for Inf and NaN, and the exact scaling that lets every threshold be absolute. */
#pragma once
#include "math/scalar/real.h"

/* What a pass over a matrix has seen. Maxima drop NaN, so `poison` sums 0 x, which is NaN unless x is finite.
 */
typedef struct survey {
    real largest, poison;
} survey;

FN survey survey_begin(void) {
    survey s = {splat(0), splat(0)};
    return s;
}

FN real poisoned(real poison, scalar z) {
    return IS_COMPLEX ? poison + 0 * re(z) + 0 * im(z) : poison + 0 * re(z);
}

FN void survey_add(survey *s, scalar z) {
    s->largest = greater(rough_size(z), s->largest);
    s->poison = poisoned(s->poison, z);
}

/* The largest entry, or infinity if any was not finite. */
FN real survey_result(survey s) { return choose_real(is_nan(s.poison), infinity(), s.largest); }

/* Elimination leaves its data unscaled, since small rows beside large ones would underflow. Data that is
 * within this factor of overflow is divided by it, which leaves room for the growth on the way. */
#define HEADROOM ((number)(NUMBER_BYTES == 4 ? 0x1p32 : 0x1p64))

/* Powers of two whose product brings the largest entry into [1, 4). One alone would overflow for subnormals.
 */
typedef struct scaling {
    real lift, factor, size; /* size = 1 / factor */
} scaling;

/* The power of two at or below x, kept where both it and its inverse are normal. */
FN real power_below(real x) {
    return lesser(greater(from_bits(to_bits(x) & EXPONENT_BITS), splat(LEAST_NORMAL)),
                  splat(1 / LEAST_NORMAL));
}

FN real inverse_power(real power) {
    return from_bits(to_bits(splat(1)) - (to_bits(power) - to_bits(splat(1))));
}

FN scaling unit_scaling(real largest) {
    scaling s;
    s.lift = choose_real(largest < LEAST_NORMAL, splat(1 / EPS), splat(1));
    s.size = power_below(largest * s.lift), s.factor = inverse_power(s.size);
    return s;
}

FN scalar scale_down(scaling s, scalar z) { return scaled(scaled(z, s.lift), s.factor); }
FN real scale_back(scaling s, real x) { return x * s.size * choose_real(s.lift > 1, splat(EPS), splat(1)); }

FN scalar scale_scalar_back(scaling s, scalar z) {
    return make_scalar(scale_back(s, re(z)), scale_back(s, im(z)));
}
