/* A batch that is worked on in scratch may come with a real number for each member, its size. A member whose
 * size is infinite has no results, so kernels pass it over. */
#pragma once
#include "core/record.h"

enum { SIZES_OPERAND = RECORD_OPERANDS - 1 };

#ifdef DTYPE
#include "kernels/addressing.h"
#include "math/scalar/real.h"

FN bool is_passed_over(const record *r, index64 member) {
    const stack *sizes = &r->operand[SIZES_OPERAND];
    return sizes->data && is_infinite(((const real *)sizes->data)[member_offset(r, sizes, member)]);
}
#endif
