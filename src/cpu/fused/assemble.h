/* From cells to instructions, and a place in the frame for each. */
#pragma once
#include "cpu/fused/calls.h"

typedef struct assembly {
    int pack_width;
    int64_t frame_bytes;
    int count, uniform_count; /* so many come first, and serve every pack */
    instruction *instructions;
    int *rows;
    packed_call *calls;
    double cost;      /* for a member, roughly in nanoseconds: outside loops, */
    double turn_cost; /* and in a turn of each */
} assembly;

/* `sets` has those for 4 bytes and for 8. The caller releases the assembly, whatever the status. */
reams_status assemble(const reams_context *ctx, const routine *r, const cells *c,
                      const instruction_set *const *sets, assembly *out);
void release_assembly(assembly *a);
