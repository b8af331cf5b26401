#pragma once
#include "math/scalar/scalar.h"

/* One of a norm's input, whose parts have the type of its result. A GPU loads both at once. */
typedef struct ALIGNED(2 * NUMBER_BYTES) element {
    real parts[2];
} element;
