/* Dividing many numbers by one, at any scale, and products of pivots that cannot overflow on the way. */
#pragma once
#include "math/scalar/scaling.h"

typedef struct divisor {
    real boost;         /* a power of two that brings it near 1 */
    scalar value, over; /* so boosted, and the inverse of that */
} divisor;

/* For a zero, every quotient is zero. */
FN divisor make_divisor(scalar z) {
    divisor d;
    real size = rough_size(z);
    d.boost = inverse_power(power_below(size));
    d.value = scaled(z, d.boost);
    d.over = choose(size == 0, constant(0), inverse(d.value));
    return d;
}

/* The correction makes exact real quotients exact, so that a repeated row cancels to a pivot of zero. */
FN scalar divided(scalar z, divisor d) {
    scalar boosted = scaled(z, d.boost), quotient = mul(boosted, d.over);
    return add_product(quotient, sub_product(boosted, quotient, d.value), d.over);
}

/* What LAPACK pivots on. */
FN real pivot_size(scalar z) { return IS_COMPLEX ? magnitude(re(z)) + magnitude(im(z)) : magnitude(re(z)); }

/* fraction 2^exponent */
typedef struct determinant {
    scalar fraction;
    real_bits exponent;
} determinant;

enum { FRACTION_BITS = NUMBER_BYTES == 4 ? 23 : 52, EXPONENT_BIAS = NUMBER_BYTES == 4 ? 127 : 1023 };

FN determinant unit_determinant(void) {
    determinant d = {constant(1), to_bits(splat(0))};
    return d;
}

FN scalar take_exponent(scalar z, real_bits *exponent) {
    real power = power_below(rough_size(z));
    *exponent += (to_bits(power) >> FRACTION_BITS) - EXPONENT_BIAS;
    return scaled(z, inverse_power(power));
}

FN void include_pivot(determinant *d, scalar pivot, mask swapped) {
    scalar product = mul(d->fraction, take_exponent(pivot, &d->exponent));
    d->fraction = take_exponent(choose(swapped, negated(product), product), &d->exponent);
}

/* Of the matrix that was multiplied by `shrink`, a power of two, before its n pivots were found. */
FN void undo_shrink(determinant *d, int n, real shrink) {
    d->exponent -= n * ((to_bits(shrink) >> FRACTION_BITS) - EXPONENT_BIAS);
}

FN mask has_overflowed(determinant d) { return is_nan(poisoned(splat(0), d.fraction)); }

FN scalar determinant_value(determinant d) {
    const number most = 2 * (EXPONENT_BIAS - 1); /* past this it overflows or underflows all the same */
    real_bits exponent = to_whole(lesser(greater(from_whole(d.exponent), splat(-most)), splat(most))),
              half = exponent >> 1;
    real first = from_bits((half + EXPONENT_BIAS) << FRACTION_BITS),
         second = from_bits((exponent - half + EXPONENT_BIAS) << FRACTION_BITS);
    return plain_zero(scaled(scaled(d.fraction, first), second));
}

FN real fraction_size(determinant d) {
    return IS_COMPLEX ? root(abs2(d.fraction)) : magnitude(re(d.fraction));
}

FN scalar determinant_sign(determinant d) {
    real size = fraction_size(d);
    return choose(size == 0, constant(0), make_scalar(re(d.fraction) / size, im(d.fraction) / size));
}

FN real determinant_log(determinant d) {
    return logarithm(fraction_size(d)) + from_whole(d.exponent) * (number)0.6931471805599453;
}
