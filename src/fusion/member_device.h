/* A device whose memory is a routine's buffers, and whose records become its steps. Running an operation on
 * it, with one member's views, lowers that operation. */
#pragma once
#include "core/tensor.h"
#include "routine/routine.h"

typedef struct member_device {
    device base;
    routine *routine;
    int latest_type; /* that a record has needed */
} member_device;

/* Its routes refuse what no fused kernel has. */
reams_context open_member_device(member_device *d, routine *r);
