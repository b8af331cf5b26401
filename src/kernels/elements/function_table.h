/* The maps that are functions of their operands' values alone. */
#pragma once
#include "core/record.h"
#include "math/scalar/functions.h"

FN scalar as_mask(bool truth) { return constant(truth ? 1 : 0); }
FN int count_true(scalar a, scalar b) { return (int)!is_zero(a) + (int)!is_zero(b); }

/* ROW(function, its value from a and b), for each that this type has. */
#define EACH_FUNCTION(ROW) FOR_ALL_TYPES(ROW) FOR_FLOATING_TYPES(ROW) FOR_THIS_KIND(ROW)

#define FOR_ALL_TYPES(ROW)                                                                                   \
    ROW(MAP_COPY, a)                                                                                         \
    ROW(MAP_ADD, add(a, b))                                                                                  \
    ROW(MAP_SUBTRACT, sub(a, b))                                                                             \
    ROW(MAP_MULTIPLY, mul(a, b))                                                                             \
    ROW(MAP_NEGATIVE, negated(a))                                                                            \
    ROW(MAP_SIGN, sign_of(a))                                                                                \
    ROW(MAP_POWER, power_of(a, b))                                                                           \
    ROW(MAP_MINIMUM, minimum_of(a, b))                                                                       \
    ROW(MAP_MAXIMUM, maximum_of(a, b))                                                                       \
    ROW(MAP_ABS, from_real(abs_of(a)))                                                                       \
    ROW(MAP_REAL, a)                                                                                         \
    ROW(MAP_IMAG, from_real(im(a)))                                                                          \
    ROW(MAP_EQUAL, as_mask(is_equal(a, b)))                                                                  \
    ROW(MAP_NOT_EQUAL, as_mask(!is_equal(a, b)))                                                             \
    ROW(MAP_LESS, as_mask(is_less(a, b)))                                                                    \
    ROW(MAP_LESS_EQUAL, as_mask(is_at_most(a, b)))                                                           \
    ROW(MAP_GREATER, as_mask(is_less(b, a)))                                                                 \
    ROW(MAP_GREATER_EQUAL, as_mask(is_at_most(b, a)))                                                        \
    ROW(MAP_LOGICAL_AND, as_mask(count_true(a, b) == 2))                                                     \
    ROW(MAP_LOGICAL_OR, as_mask(count_true(a, b) > 0))                                                       \
    ROW(MAP_LOGICAL_XOR, as_mask(count_true(a, b) == 1))                                                     \
    ROW(MAP_LOGICAL_NOT, as_mask(is_zero(a)))                                                                \
    ROW(MAP_ISNAN, as_mask(has_nan(a)))                                                                      \
    ROW(MAP_ISINF, as_mask(has_infinity(a)))                                                                 \
    ROW(MAP_ISFINITE, as_mask(is_all_finite(a)))

#if IS_INTEGER
#define FOR_FLOATING_TYPES(ROW)
#else
#define FOR_FLOATING_TYPES(ROW)                                                                              \
    ROW(MAP_DIVIDE, quotient(a, b))                                                                          \
    ROW(MAP_CONFINE, confined(a, b))                                                                         \
    ROW(MAP_SQRT, sqrt_of(a))                                                                                \
    ROW(MAP_EXP, exp_of(a))                                                                                  \
    ROW(MAP_EXPM1, expm1_of(a))                                                                              \
    ROW(MAP_LOG, log_of(a))                                                                                  \
    ROW(MAP_LOG1P, log1p_of(a))                                                                              \
    ROW(MAP_SIN, sin_of(a))                                                                                  \
    ROW(MAP_COS, cos_of(a))                                                                                  \
    ROW(MAP_TAN, tan_of(a))                                                                                  \
    ROW(MAP_ASIN, asin_of(a))                                                                                \
    ROW(MAP_ACOS, acos_of(a))                                                                                \
    ROW(MAP_ATAN, atan_of(a))                                                                                \
    ROW(MAP_SINH, sinh_of(a))                                                                                \
    ROW(MAP_COSH, cosh_of(a))                                                                                \
    ROW(MAP_TANH, tanh_of(a))                                                                                \
    ROW(MAP_ASINH, asinh_of(a))                                                                              \
    ROW(MAP_ACOSH, acosh_of(a))                                                                              \
    ROW(MAP_ATANH, atanh_of(a))
#endif

#if IS_INTEGER
#define FOR_THIS_KIND(ROW)
#elif IS_COMPLEX
#define FOR_THIS_KIND(ROW) ROW(MAP_COMPLEX, make_scalar(re(a), re(b)))
#else
#define FOR_THIS_KIND(ROW)                                                                                   \
    ROW(MAP_ATAN2, atan2_of(a, b))                                                                           \
    ROW(MAP_ERF, erf_of(a)) ROW(MAP_FLOOR, floor_of(a)) ROW(MAP_CEIL, ceil_of(a))
#endif

/* Stores what the table gave in the type of the function's result. */
FN void store_result(map_function function, void *data, index64 at, scalar z) {
    if (function >= MAP_EQUAL)
        ((int *)data)[at] = (int)re(z);
    else if (function >= MAP_ABS)
        ((real *)data)[at] = re(z);
    else
        ((scalar *)data)[at] = z;
}
