/* What OP_SUM makes of each run of rows. The record of a p-norm has the real type. */
#pragma once

typedef enum reduction {
    REDUCE_SUM,
    REDUCE_NONZEROS, /* p = 0 */
    REDUCE_MODULI,   /* p = 1 */
    REDUCE_SQUARES,  /* p = 2 */
    REDUCE_POWERS,
    REDUCE_LARGEST, /* p = infinity */
    REDUCE_LEAST,   /* p = -infinity */
    REDUCE_MAXIMUM,
    REDUCE_MINIMUM
} reduction;

/* The norm of the norms of parts is that of the whole, and counts add up. */
#define reduction_of_parts(kind) ((kind) <= REDUCE_MODULI ? REDUCE_SUM : (kind))
