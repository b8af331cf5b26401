/* What the quick kernels share: each gives a mask of the lanes in which it was sound, and leaves the others
 * to more careful code. So a member's own entries decide whose bits it has. */
#pragma once
#include "cpu/planners.h"
#include "math/scalar/real.h"

/* Sizes whose inverses are far from the ends of the range. NaN is not one. */
FN mask is_moderate(real size) { return (size > EPS * EPS * EPS) & (size < 1 / (EPS * EPS * EPS)); }
