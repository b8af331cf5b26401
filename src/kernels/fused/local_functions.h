/* The functions of one element, for a routine's complex cells. */
#pragma once
#include "kernels/elements/function_table.h"
#include "kernels/fused/cell_functions.h"

#define AS_FUNCTION(name, formula)                                                                           \
    OUT_OF_LINE scalar of_##name(scalar a, scalar b) { return (void)b, formula; }
EACH_FUNCTION(AS_FUNCTION)

#define AS_CASE(name, formula)                                                                               \
    case name: return of_##name(a, b);

FN scalar function_of(map_function function, scalar a, scalar b) {
    switch (function) {
        EACH_FUNCTION(AS_CASE)
    default: return a;
    }
}
