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

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
