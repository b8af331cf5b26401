/* What the quick kernels share: each gives a mask of the lanes in which it was sound, and leaves the others
 * to more careful code. So a member's own entries decide whose bits it has. */
#pragma once
#include "math/scalar/real.h"

/* Sizes whose inverses are far from the ends of the range. NaN is not one. */
FN mask is_moderate(real size) { return (size > EPS * EPS * EPS) & (size < 1 / (EPS * EPS * EPS)); }

/* The name of another file's planner for this type, such as avx2_0. */
#define JOINED(prefix, dtype, suffix) prefix##_##dtype##suffix
#define PLANNER_OF(prefix, dtype, suffix) JOINED(prefix, dtype, suffix)
