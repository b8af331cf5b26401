/* Nonlinear least squares. The conventions are those of reams.h. */
#ifndef REAMS_FIT_H
#define REAMS_FIT_H

#include <reams.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A squared residual s adds c^2 rho(s / c^2) / 2 to the cost, where c is the loss's scale: the size of a
 * residual from which on it counts as an outlier. These are SciPy's losses. */
typedef int32_t reams_loss;
enum {
    REAMS_LOSS_LINEAR = 0,  /* rho(z) = z */
    REAMS_LOSS_HUBER = 1,   /* z up to 1, and then 2 sqrt(z) - 1 */
    REAMS_LOSS_SOFT_L1 = 2, /* 2 (sqrt(1 + z) - 1) */
    REAMS_LOSS_CAUCHY = 3,  /* log(1 + z) */
    REAMS_LOSS_ARCTAN = 4   /* atan(z) */
};

/* ---- Batched fits; see docs/fits.md ---- */

/* A least-squares problem for each member of a batch, in float32 or float64. All values have that one type.
 */
typedef struct reams_fit {
    uint32_t size;              /* sizeof(reams_fit) */
    reams_value *parameters;    /* (..., n): a new one from reams_graph_input, which the fit uses up */
    reams_value *residuals;     /* (..., m): worked out from those of the same member, and from any data */
    reams_value *start;         /* it broadcasts to the parameters, */
    reams_value *lower, *upper; /* and so do these, which may be infinite or NULL */
    reams_value *observations;  /* broadcasts to (...): how many residuals count for the variance, if not m */
    int32_t absolute_sigma; /* the residuals have variance 1, which is otherwise estimated from the cost */
    reams_loss loss;
    double loss_scale; /* by default 1 */

    /* A fit has converged when the Gauss-Newton step would lower the cost by at most ftol of it, or would
     * change each parameter by at most xtol of it, or when no column of the Jacobian has a cosine of more
     * than gtol with the residuals. By default only the first counts, with 1e-13; in float32, with min(1e-6,
     * 1e-4 / m). */
    double ftol, xtol, gtol;
    int64_t max_evaluations; /* by default 200 (n + 1) */
} reams_fit;

/* Why a fit has ended. As in SciPy, it has converged if this is positive. */
enum {
    REAMS_FIT_GTOL = 1,
    REAMS_FIT_FTOL = 2,
    REAMS_FIT_XTOL = 3, /* or what is left to gain is lost in rounding */
    REAMS_FIT_LIMIT = 0,
    REAMS_FIT_NOT_FINITE = -1,  /* the residuals or the Jacobian at the start */
    REAMS_FIT_OUTSIDE = -3,     /* the start is not within the bounds, or those leave no room */
    REAMS_FIT_STALLED = -4,     /* no step lowers the cost, though the Jacobian says that one should */
    REAMS_FIT_UNDETERMINED = -5 /* the gradient is zero, but the Jacobian lacks rank */
};

/* A program works out only those that it reads. The last three are int32. */
typedef struct reams_fit_result {
    reams_value *x;          /* (..., n): the best point found; NaN if the fit could not start */
    reams_value *covariance; /* (..., n, n): NaN unless it has converged; infinite if there is no estimate */
    reams_value *cost;       /* (...): half the sum of the losses */
    reams_value *residuals;  /* (..., m) */
    reams_value *jacobian;   /* (..., m, n); with a robust loss, its rows are weighted as SciPy's are */
    reams_value *gradient;   /* (..., n): of the cost */
    reams_value
        *active; /* (..., n): -1 where the lower bound holds a parameter, and 1 where the upper does */
    reams_value *evaluations, *reason; /* (...) */
} reams_fit_result;

/* Records the fits in the graph. `info` is 0 for each that has converged, and otherwise -1 (not finite), 1
 * (the limit), 2 (outside), 3 (stalled) or 4 (undetermined). Without it, a run fails unless they all
 * converge. */
reams_status reams_graph_fit(reams_graph *graph, const reams_fit *fit, reams_fit_result *result,
                             reams_value **info);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
