/* How the CPU's interpreter gives its own rows to a lane kernel. The record's `scratch` points to this, which
 * says for each number of each operand where its row starts, in bytes from the job's scratch. */
#pragma once
#include "core/record.h"

typedef struct operand_rows {
    const int *of[RECORD_OPERANDS];
} operand_rows;
