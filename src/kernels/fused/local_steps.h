/* The spectral steps, on a local record. */
#pragma once
#define CREW 1
#include "kernels/fused/local_record.h"
#include "kernels/steps/spectral_tasks.h"

FN void run_local_step(const record *r, spectral_step step, int rows, int cols) {
    EACH(i, rows)
        EACH(j, cols) run_task(r, step, 0, i, j);
}
