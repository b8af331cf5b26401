/* When a descent stops, and whether it has then found a minimum. */
#pragma once
#include "optimize/problem/descent.h"

static inline void stop_descent(descent *d, reams_stop reason, bool converged) {
    d->summary->reason = reason, d->summary->converged = converged;
}

/* Whether the variables and the cost have gone to zero together, as far as can be resolved. */
bool is_at_zero(const descent *d, const trial *t);

/* Stops after a step that is small for a good reason. `quality` is the gain over the prediction. */
void judge_step(descent *d, const trial *t, double gain, double quality);

/* May take the last stop back, or find that it was no minimum. */
reams_status doubt_stop(descent *d);

/* With no slope there is no step. */
reams_status stop_on_level(descent *d);
