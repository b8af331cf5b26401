/* A vector is fixed up to a factor of modulus 1. Every device picks the same one: the first entry within 1%
 * of the largest becomes real and positive. */
#pragma once
#include "math/scalar/real.h"

/* An entry leads when its squared modulus is at least this share of the largest. */
#define LEADING_SHARE ((number)(0.99 * 0.99))

/* The factor that makes `leader` real and positive. */
FN scalar phase_fix(scalar leader) {
    if (!IS_COMPLEX) return from_real(signed_like(splat(1), re(leader)));
    return scaled(conjugate(leader), inverse_root(abs2(leader)));
}

/* Applies it to one entry. The leader's imaginary part becomes exactly zero, not a rounding error. */
FN scalar with_phase(scalar entry, scalar factor, mask is_leader) {
    scalar z = mul(entry, factor);
    return plain_zero(make_scalar(re(z), choose_real(is_leader & is_not(is_nan(re(z))), splat(0), im(z))));
}

/* Fixes a unit vector in place, or makes it NaN where `failed`. Returns the factor. */
FN scalar fix_phase(int n, scalar *x, mask failed) {
    real top = splat(0);
    scalar leader = x[0];
    integer at = splat_integer(0);
    EACH(i, n) top = greater(abs2(x[i]), top);
    DOWN(i, n - 1, 0) {
        mask leads = abs2(x[i]) >= top * LEADING_SHARE;
        leader = choose(leads, x[i], leader);
        at = choose_integer(leads, splat_integer(i), at);
    }
    scalar factor = choose(failed, from_real(not_a_number()), phase_fix(leader));
    EACH(i, n) x[i] = with_phase(x[i], factor, at == i);
    return factor;
}
