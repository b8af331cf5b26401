/* Sixteen bytes, the most that a GPU thread moves at once. */
#pragma once
#include "math/scalar/scalar.h"

enum { RUN = 16 / (int)sizeof(scalar) };

typedef struct ALIGNED(16) run {
    scalar at[RUN];
} run;
