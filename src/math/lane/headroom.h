/* Elimination and substitution do not scale a whole matrix, which would flush its small rows; each division
 * is scaled instead. Near overflow they make room beforehand, in a branch that ordinary data skips. */
#pragma once
#include "math/scalar/scaling.h"

FN real squares_of(int count, const scalar *z, real sum) {
    EACH(i, count) sum += abs2(z[i]);
    return sum;
}

/* Whether any lane has entries that are not finite or are near overflow, at no more cost than their poison.
 */
FN bool any_is_extreme(real squares) { return any(is_not(squares < infinity())); }

/* Of the entries that are not zero. */
typedef struct size_range {
    real least, largest;
} size_range;

FN size_range no_sizes(void) {
    size_range none = {infinity(), splat(0)};
    return none;
}

FN size_range sizes_of(int count, const scalar *z, size_range seen) {
    EACH(i, count) {
        real size = rough_size(z[i]);
        seen.largest = greater(size, seen.largest);
        seen.least = choose_real(size > 0, lesser(size, seen.least), seen.least);
    }
    return seen;
}

/* The factor that gives large entries their HEADROOM, or as much as leaves the small ones every digit. */
FN real headroom_factor(size_range sizes) {
    real allowed = lesser(LEAST_NORMAL / EPS * inverse_power(power_below(sizes.least)), splat(1));
    return choose_real(sizes.largest * HEADROOM > 1 / LEAST_NORMAL, greater(allowed, splat(1 / HEADROOM)),
                       splat(1));
}

FN void scale_entries(int count, scalar *z, real factor) {
    EACH(i, count) z[i] = scaled(z[i], factor);
}

/* Returns the factor. */
FN real make_headroom(int count, scalar *z) {
    real shrink = headroom_factor(sizes_of(count, z, no_sizes()));
    scale_entries(count, z, shrink);
    return shrink;
}
