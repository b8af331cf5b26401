/* A factorisation as stages, each of tasks that may run side by side. It depends on the shape alone, and each
 * entry of L gets its updates in one order, so it does not matter which thread takes a task. */
#pragma once
#include "sparse/cholesky/panels.h"

/* Work on a range of one panel's rows. To gather is to take A's entries less the updates, and with the first
 * row to factor the diagonal block. To divide by that block makes the rows under it L's. */
typedef struct step {
    int32_t panel, first, end;
    bool gathers, divides;
} step;

typedef struct stage {
    double flops;
    bool calls_blas;
} stage;

typedef struct schedule {
    int32_t stage_count;
    stage *stages;
    int64_t *task_starts; /* for each stage */
    int64_t *step_starts; /* for each task */
    step *steps;
} schedule;

reams_status make_schedule(const factor_shape *s, schedule *plan, array_pile *memory);

/* Below this, our own loops are as fast, and need no product that is then scattered. */
static inline bool is_for_blas(const panel *source, const update *u) {
    return source->width >= 48 && u->end - u->first >= 48;
}
