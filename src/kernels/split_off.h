#pragma once
#include "math/scalar/portable.h"

/* Gives the remainder, and leaves the quotient. Most extents are 1 or the whole, and a division costs as much
 * as a short sum. */
FN index64 split_off(index64 *number, index64 extent) {
    const index64 whole = *number;
    *number = extent == 1 ? whole : whole < extent ? 0 : whole / extent;
    return whole - *number * extent;
}
