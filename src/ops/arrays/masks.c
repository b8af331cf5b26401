/* Comparisons and logic. There is no boolean type: a mask is int32 ones and zeros, and as an input anything
 * that is not zero is true. */
#include "ops/arrays/elementwise.h"

#define OF_ONE .signature = "a() -> mask:int32()", .takes_integers = true
#define OF_TWO .signature = "a(), b() -> mask:int32()", .takes_integers = true

BINARY(equal, equal, MAP_EQUAL, OF_TWO);
BINARY(not_equal, not_equal, MAP_NOT_EQUAL, OF_TWO);
BINARY(less, less, MAP_LESS, OF_TWO);
BINARY(less_equal, less_equal, MAP_LESS_EQUAL, OF_TWO);
BINARY(greater, greater, MAP_GREATER, OF_TWO);
BINARY(greater_equal, greater_equal, MAP_GREATER_EQUAL, OF_TWO);

BINARY(logical_and, logical_and, MAP_LOGICAL_AND, OF_TWO);
BINARY(logical_or, logical_or, MAP_LOGICAL_OR, OF_TWO);
BINARY(logical_xor, logical_xor, MAP_LOGICAL_XOR, OF_TWO);
UNARY(logical_not, logical_not, MAP_LOGICAL_NOT, OF_ONE);

UNARY(isnan, isnan_of, MAP_ISNAN, OF_ONE);
UNARY(isinf, isinf_of, MAP_ISINF, OF_ONE);
UNARY(isfinite, isfinite_of, MAP_ISFINITE, OF_ONE);
