/* A pass of elementwise jobs, worked out for one element. */
#pragma once
#include "cuda/fused/team/tiles.h"
#include "routine/element_cells.h"

/* A load's `detail` is its job's number in the pass times JOB_OPERANDS, plus the operand; and its `whole` is
 * the term of a sum. A store's `detail` is the job's number. */
typedef struct pass {
    const team_plan *plan;
    const job *jobs;
    int count, outer; /* of jobs, and of axes before the rows */
    element results[LONGEST_PASS];
    cells cells;
    tiling tiling;
} pass;

static inline bool is_stored(const pass *s, int n) {
    return !s->plan->buffers[s->jobs[n].operand->buffer].is_passing;
}

/* For so many threads. Release its cells, even if it fails. */
reams_status work_out_pass(const team_plan *p, const job *first, int threads, pass *s);
