/* What OP_SUM makes of each run of rows. All but the first are p-norms, whose record has the real type. */
#pragma once

typedef enum reduction {
    REDUCE_SUM,
    REDUCE_NONZEROS, /* p = 0 */
    REDUCE_MODULI,   /* p = 1 */
    REDUCE_SQUARES,  /* p = 2 */
    REDUCE_POWERS,
    REDUCE_LARGEST, /* p = infinity */
    REDUCE_LEAST
} reduction;
