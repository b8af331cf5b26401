/* |z| and the square root of z, without squaring anything that might leave the range. */
#pragma once
#include "math/scalar/scaling.h"

FN real modulus(scalar z) {
    if (!IS_COMPLEX) return magnitude(re(z));
    scaling scale = unit_scaling(rough_size(z));
    return scale_back(scale, root(abs2(scale_down(scale, z))));
}

/* Either of the two. That of a real number is exactly real or exactly imaginary. */
FN scalar complex_root(scalar z) {
    real larger_part = root(HALF * (modulus(z) + magnitude(re(z))));
    real other_part = larger_part > 0 ? HALF * im(z) / larger_part : 0;
    return re(z) < 0 ? make_scalar(other_part, larger_part) : make_scalar(larger_part, other_part);
}
