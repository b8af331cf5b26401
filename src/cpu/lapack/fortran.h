/* The LAPACK routines that we call, under one name for all four types. Matrices are column-major, and each
 * character argument has a hidden length at the end. Real routines lack the arguments in COMPLEX_ONLY. */
#pragma once
#include "math/scalar/scalar.h"

#include <stddef.h>

#if DTYPE == 0
#define ROUTINE(s, d, c, z) __asm__(BLAS_PREFIX #s "_")
#elif DTYPE == 1
#define ROUTINE(s, d, c, z) __asm__(BLAS_PREFIX #d "_")
#elif DTYPE == 2
#define ROUTINE(s, d, c, z) __asm__(BLAS_PREFIX #c "_")
#else
#define ROUTINE(s, d, c, z) __asm__(BLAS_PREFIX #z "_")
#endif

#define ADJOINT (IS_COMPLEX ? "C" : "T")

#if IS_COMPLEX
#define COMPLEX_ONLY(...) __VA_ARGS__,
#else
#define COMPLEX_ONLY(...)
#endif
