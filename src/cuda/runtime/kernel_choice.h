/* Which kernel is meant. */
#pragma once
#include "core/memory.h"
#include "core/record.h"

/* A file of src/kernels that defines run_block, and the constants that it is compiled with (see
 * kernels/entry.h). */
typedef struct kernel_choice {
    const char *file;
    int dtype, rows, cols, sides, wanted, variant;
    bool blocks_run_together; /* they wait for each other, so a launch needs room for all */
    bool blocks_run_alone;    /* on their multiprocessors, by taking all the shared memory */
} kernel_choice;

/* A bit for each operand that is present. */
int wanted_operands(const record *r);

/* For most of those with a function in C, its name. */
const char *name_of_map(map_function function);

const char *short_name_of_type(int dtype); /* such as f32 */

/* What a profiler calls it, such as reams_eigh_team_f32_32. */
typedef struct kernel_name {
    char text[96];
} kernel_name;

kernel_name name_of_kernel(const kernel_choice *c);
