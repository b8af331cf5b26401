/* The numbers that the mathematics and its callers agree on. */
#pragma once

typedef long long index64;

/* The status of one matrix, when it is not the step that failed. */
enum { INFO_FINE = 0, INFO_NOT_FINITE = -1, INFO_OVERFLOW = -2 };

/* A plan of substitution solves with the lower triangle of a matrix, and then with the upper. */
enum {
    PLAN_LOWER = 1,
    PLAN_UPPER = 2,
    PLAN_LOWER_UNIT = 4, /* its diagonal is taken as ones */
    PLAN_UPPER_UNIT = 8,
    PLAN_MIRROR = 16,         /* the upper triangle is the adjoint of the lower */
    PLAN_CONJUGATE = 32,      /* of the whole matrix */
    PLAN_SWAPS_LAST = 64,     /* the pivots' swaps are undone on x, not made on b */
    PLAN_REAL_DIAGONAL = 128, /* for reading a Hermitian matrix */
    PLAN_LU = PLAN_LOWER | PLAN_LOWER_UNIT | PLAN_UPPER
};

/* The terms of the exponential's series, in threes, by the bytes of a real number. */
#define TAYLOR_BLOCKS_FOR(bytes) ((bytes) == 4 ? 3 : 5)

/* A plan for unpacking LDL factors. With the second, an entry of D's diagonal that is not real becomes NaN.
 */
enum { UNPACK_UNDOES = 1, UNPACK_HERMITIAN = 2 };
