#include "optimize/loss.h"

#include "ops/derivatives/rules.h"

#include <math.h>

reams_status check_loss(reams_loss loss, double scale) {
    if (loss < REAMS_LOSS_LINEAR || loss > REAMS_LOSS_ARCTAN) return refuse("there is no loss %d", loss);
    if (scale > 0 && isfinite(scale)) return REAMS_OK;
    return refuse("the scale of the loss must be positive and finite, got %g", scale);
}

static value *one_over(graph *g, value *a) { return divide(g, number_like(g, a, 1), a); }

/* ---- rho(z), and its derivatives by z ---- */

static loss_terms huber(graph *g, value *z) {
    value *one = number_like(g, z, 1), *is_outlier = greater(g, z, one), *far = maximum(g, z, one);
    value *root = sqrt_of(g, far), *slope = one_over(g, root);
    return (loss_terms){where(g, is_outlier, plus_number(g, scale(g, root, 2), -1), z), slope,
                        only_where(g, is_outlier, scale(g, divide(g, slope, far), -0.5))};
}

/* sqrt(1 + z) - 1 would cancel for small z. */
static loss_terms soft_l1(graph *g, value *z) {
    value *t = plus_number(g, z, 1), *root = sqrt_of(g, t), *slope = one_over(g, root);
    return (loss_terms){scale(g, divide(g, z, plus_number(g, root, 1)), 2), slope,
                        scale(g, divide(g, slope, t), -0.5)};
}

static loss_terms cauchy(graph *g, value *z) {
    value *slope = one_over(g, plus_number(g, z, 1));
    return (loss_terms){log1p_of(g, z), slope, negative(g, multiply(g, slope, slope))};
}

static loss_terms arctan(graph *g, value *z) {
    value *slope = one_over(g, plus_number(g, multiply(g, z, z), 1));
    return (loss_terms){atan_of(g, z), slope, scale(g, multiply(g, multiply(g, z, slope), slope), -2)};
}

loss_terms apply_loss(graph *g, reams_loss loss, value *s, value *c) {
    static loss_terms (*const of_unit_scale[])(graph *, value *) = {[REAMS_LOSS_HUBER] = huber,
                                                                    [REAMS_LOSS_SOFT_L1] = soft_l1,
                                                                    [REAMS_LOSS_CAUCHY] = cauchy,
                                                                    [REAMS_LOSS_ARCTAN] = arctan};
    if (loss == REAMS_LOSS_LINEAR) return (loss_terms){s, full(g, form_of(s), 1), full(g, form_of(s), 0)};
    value *square = multiply(g, c, c);
    const loss_terms unit = of_unit_scale[loss](g, divide(g, s, square));
    return (loss_terms){multiply(g, unit.rho, square), unit.slope, divide(g, unit.curvature, square)};
}
