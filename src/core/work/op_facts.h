/* What back ends need to know of a kind of record, apart from its routes. */
#pragma once
#include "core/record.h"

#include <stdbool.h>

typedef struct op_facts {
    const char *name;   /* in the names of its kernels */
    bool has_sides;     /* the columns of its second operand are a size of their own */
    int spare_squares;  /* that a lane holds beside its first operand and those */
    int compile_weight; /* beside LU's, where it is more */
} op_facts;

extern const op_facts facts_of[OP_COUNT];
