/* The cost of a batch of fits near a point, as a quadratic in the step.
 *
 * Squares would leave the range where the units are awkward, so each column of the Jacobian, and the
 * residuals, are first multiplied by a power of two of their own: the `scales`, (..., n + 1). That changes no
 * digit. All here is in those terms, where a step z moves parameter j by z_j scale_j / scale_n.
 *
 * A number of each fit has the shape (..., 1). */
#pragma once
#include "ops/derivatives/rules.h"
#include "optimize/fit_model.h"

#include <float.h>
#include <reams/fit.h>

typedef struct fit_problem {
    fit_model model;
    reams_loss loss;
    value *loss_scale;
    value *lower, *upper;      /* both or neither */
    value *ftol, *xtol, *gtol; /* the last two may be NULL */
} fit_problem;

/* After a step of -z the cost is about cost - 2 gradient' z + z' hessian z. It is twice the user's. */
typedef struct quadratic {
    value *cost, *gradient;
    value *hessian; /* only its lower triangle counts */
    value *pull;    /* the sum of (rho' r)^2, which is the cost without what outliers add to it */
} quadratic;

typedef struct linearisation {
    quadratic quadratic;
    evaluation evaluation;
    value *weights; /* of each residual in the Hessian; NULL for ones */
    value *sizes;   /* (..., n + 1): the sum of the moduli in what each scale is for */
} linearisation;

/* A robust loss weighs a residual by its curvature, but by at least `caution` times its slope. With 1 the
 * quadratic lies above the loss, and so is safe but slow. */
linearisation linearise_fits(graph *g, const fit_problem *p, value *x, value *scales, value *caution);

/* What each scale must be multiplied by to bring its size nearer to the safe range; 1 if it is there. */
value *change_of_scales(graph *g, value *scales, value *sizes);

/* Whether the Jacobian is much the same at two points, as far as its sizes there show. */
value *has_same_slopes(graph *g, value *sizes, value *other_sizes);

/* How far each column of the Jacobian differs between them, from 0 to 1; or NaN. */
value *change_of_slopes(graph *g, value *sizes, value *other_sizes);

/* The move of the parameters for a step, and the reverse. */
value *move_for_step(graph *g, value *scales, value *step);
value *step_for_move(graph *g, value *scales, value *move);

/* The curvature |gradient| / distance that keeps a parameter from the bound it is heading for, after Coleman
 * and Li. With it Newton's method seeks distance * gradient = 0, which is the condition for a minimum in a
 * box. */
value *curvature_of_bounds(graph *g, const fit_problem *p, value *x, value *scales, const quadratic *q);

/* Along the last axis, which stays. */
static inline value *total_of(graph *g, value *a) { return sum_over(g, a, axis_bit(a, -1), true); }
static inline value *any_of(graph *g, value *mask) { return max_over(g, mask, axis_bit(mask, -1), true); }
static inline value *all_of(graph *g, value *mask) { return min_over(g, mask, axis_bit(mask, -1), true); }

static inline value *square_of(graph *g, value *a) { return multiply(g, a, a); }
static inline value *but_last(graph *g, value *a) { return slice(g, a, -1, 0, cols_of(a) - 1); }
static inline value *last_of(graph *g, value *a) { return slice(g, a, -1, cols_of(a) - 1, 1); }
