/* Which entries of a matrix a plan reads. */
#pragma once
#include "math/scalar/portable.h"

FN bool plan_reads(int plan, index64 i, index64 j) {
    bool lower = plan & PLAN_LOWER, upper = plan & PLAN_UPPER && !(plan & PLAN_MIRROR);
    return i > j   ? lower
           : i < j ? upper
                   : (lower && !(plan & PLAN_LOWER_UNIT)) || (upper && !(plan & PLAN_UPPER_UNIT));
}
