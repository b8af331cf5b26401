/* Levenberg-Marquardt for a batch of fits, as one scan that stops for each member when it is done. */
#pragma once
#include "optimize/fit_quadratic.h"

/* What a fit has ended with. The last two are int32. */
typedef struct fit_end {
    value *x, *scales, *sizes;
    quadratic quadratic;
    value *is_exact; /* the residuals are lost in rounding */
    value *evaluations, *reason;
} fit_end;

/* `start` has the parameters' whole shape. No fit is yet found to be undetermined. */
fit_end minimise_fits(graph *g, const fit_problem *p, value *start, int64_t most_evaluations);
