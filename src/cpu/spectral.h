/* spectral_tasks.h on a CPU, a member at a time. */
#pragma once
#define CREW 1
#include "cpu/runtime/job.h"
#include "kernels/steps/spectral_tasks.h"

FN void run_tasks(const record *r, spectral_step step, int64_t first, int64_t end) {
    const index64 rows = task_rows(r), cols = task_cols(r);
    for (int64_t member = first; member < end; member++)
        for (index64 i = 0; i < rows; i++)
            for (index64 j = 0; j < cols; j++) run_task(r, step, member, i, j);
}

/* The steps that least squares takes on each element are compiled apart, for one batch axis, so that their
 * addressing leaves the loops. */
static void spectral_members(const record *restrict r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const spectral_step step = step_in(r);
    if (r->batch_dims == 1 && step == STEP_DIVIDE)
        run_tasks(r, STEP_DIVIDE, first, end);
    else if (r->batch_dims == 1 && step == STEP_SCREEN)
        run_tasks(r, STEP_SCREEN, first, end);
    else if (r->batch_dims == 1 && step == STEP_PICK)
        run_tasks(r, STEP_PICK, first, end);
    else
        run_tasks(r, step, first, end);
}

static job plan_spectral(const record *r) {
    return (job){r->count, 1, 5.0 * (double)(r->operand[0].rows * r->operand[0].cols), 0, spectral_members};
}
