/* What a routine's cells need beyond C's operators. A kernel may have cells of every type, whatever DTYPE is.
 */
#pragma once
#include "math/scalar/bits.h"

/* Keeps the compiler from holding in registers what it has read from shared memory so far. */
FN void forget_reads(void) { asm volatile("" ::: "memory"); }

/* to[i] = from[j], for arrays of a type that is not complex, by its reams_dtype. */
FN void move_cell(int type, void *to, index64 i, const void *from, index64 j) {
    if (type == 0) ((float *)to)[i] = ((const float *)from)[j];
    if (type == 1) ((double *)to)[i] = ((const double *)from)[j];
    if (type == 4) ((int *)to)[i] = ((const int *)from)[j];
    if (type == 5) ((index64 *)to)[i] = ((const index64 *)from)[j];
}

/* The same with +=. */
FN void add_cell(int type, void *to, index64 i, const void *from, index64 j) {
    if (type == 0) ((float *)to)[i] += ((const float *)from)[j];
    if (type == 1) ((double *)to)[i] += ((const double *)from)[j];
    if (type == 4) ((unsigned *)to)[i] += ((const unsigned *)from)[j];
    if (type == 5) ((unsigned long long *)to)[i] += ((const unsigned long long *)from)[j];
}
