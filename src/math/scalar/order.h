/* Comparing one element with another, as NumPy does. Complex numbers are in the order of their real parts and
 * then of their imaginary ones, and nothing is in order with NaN. */
#pragma once
#include "math/scalar/scalar.h"

/* A `number` that knows its sign. */
#if IS_INTEGER
typedef number_bits signed_number;
#else
typedef number signed_number;
#endif

FN bool is_zero(scalar z) { return re(z) == 0 && im(z) == 0; }
FN bool is_equal(scalar a, scalar b) { return re(a) == re(b) && im(a) == im(b); }
FN bool has_nan(scalar z) { return !is_equal(z, z); }

/* 0 x is NaN unless x is finite. */
FN bool is_all_finite(scalar z) { return is_zero(scaled(z, 0)); }

FN bool is_unbounded(real x) {
    const bool is_finite = is_all_finite(from_real(x)), is_number = !has_nan(from_real(x));
    return is_number && !is_finite;
}

FN bool has_infinity(scalar z) { return is_unbounded(re(z)) || is_unbounded(im(z)); }

FN bool is_less(scalar a, scalar b) {
    const bool leads = (signed_number)re(a) < (signed_number)re(b);
    return IS_COMPLEX ? (leads && !has_nan(a) && !has_nan(b)) || (re(a) == re(b) && im(a) < im(b)) : leads;
}

FN bool is_at_most(scalar a, scalar b) {
    return IS_COMPLEX ? is_less(a, b) || is_equal(a, b) : (signed_number)re(a) <= (signed_number)re(b);
}

#if IS_COMPLEX || IS_INTEGER
/* NaN wins. */
FN scalar minimum_of(scalar a, scalar b) { return has_nan(a) || is_at_most(a, b) ? a : b; }
FN scalar maximum_of(scalar a, scalar b) { return has_nan(a) || is_at_most(b, a) ? a : b; }
#else
/* NaN wins, and -0 counts as below 0, as in IEEE 754, so the order of a reduction is of no account. The two
 * choices differ only where neither number is less, and then their bits together are those of NaN or of -0.
 */
FN scalar minimum_of(scalar a, scalar b) {
    real one = a < b ? a : b, other = b < a ? b : a;
    number_bits bits = 0, other_bits = 0;
    memcpy(&bits, &one, sizeof bits), memcpy(&other_bits, &other, sizeof bits);
    bits |= other_bits;
    memcpy(&one, &bits, sizeof bits);
    return one;
}

FN scalar maximum_of(scalar a, scalar b) { return -minimum_of(-a, -b); }
#endif
