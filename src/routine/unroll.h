#pragma once
#include "routine/cells.h"

/* Fills new cells, with their uses found. The caller releases them, whatever the status. It is
 * REAMS_ERROR_UNAVAILABLE if they would have more than so many operands. */
reams_status unroll_routine(const routine *r, int most_operands, cells *out);
