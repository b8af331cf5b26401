/* A call runs the CPU's own code for a record. Lane kernels and real functions work on the pack's rows. The
 * rest get copies, with the pack as their last axis. */
#pragma once
#include "cpu/fused/instruction.h"
#include "kernels/lane/operand_rows.h"

typedef struct packed_call {
    record record; /* for copies, its addresses are 1 more than the bytes from the start of its room */
    operand_rows rows;
    job_planner *plan;
    job job;
    unsigned reads;
    int pack_width;
    int64_t scratch_at, bytes; /* in its room, which starts at the instruction's `to` */
} packed_call;

/* Completes an instruction that has its room, and as `rows` those of the operands and then of the results. */
void pack_call(const reams_context *ctx, const cell *x, int pack_width, int *rows, instruction *i,
               packed_call *out);
