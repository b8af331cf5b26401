/* Real elementary functions from glibc's vector library, which promises 4 units in the last place. */
#pragma once
#include "core/record.h"
#include "math/scalar/scalar.h"

#if NUMBER_BYTES == 4
#define map_by_library map_singles_by_library
#else
#define map_by_library map_doubles_by_library
#endif

/* For an x86-64 CPU with AVX2. Returns whether the library has the function. */
bool map_by_library(map_function function, int count, const number *a, const number *b, number *to);
