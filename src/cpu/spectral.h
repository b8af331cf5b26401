/* spectral_tasks.h on a CPU, a member at a time. */
#pragma once
#define CREW 1
#include "cpu/runtime/job.h"
#include "kernels/steps/spectral_tasks.h"

static void spectral_members(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    index64 rows = task_rows(r), cols = task_cols(r);
    for (int64_t member = first; member < end; member++)
        for (index64 i = 0; i < rows; i++)
            for (index64 j = 0; j < cols; j++) run_task(r, step_in(r), member, i, j);
}

static job plan_spectral(const record *r) {
    return (job){r->count, 1, 5.0 * (double)(r->operand[0].rows * r->operand[0].cols), 0, spectral_members};
}
