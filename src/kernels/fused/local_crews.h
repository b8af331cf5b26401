/* The crews' operations, on a local record. */
#pragma once
#include "kernels/crew/crew_operations.h"
#include "kernels/fused/local_record.h"

FN void run_local_crew(const record *r, op_code op, int threads, scalar *work) {
    const crew c = {threads, (real *)0};
    run_crew_on_member(op, c, r, 0, work);
}
