/* Conjugate gradients on (A'A + D^2) x = A'b (Hestenes and Stiefel, 1952). It updates r and takes s from it;
 * updating s itself would save a sweep, and square the condition number in the error. A step is
 *
 *     p = z + beta p
 *     q = A p                              alpha = gamma / (|q|^2 + |D p|^2)
 *     x += alpha p,  r -= alpha q
 *     s = A' r - D^2 x,  z = M^-1 s        beta = s'z / gamma,  gamma = s'z
 */
#pragma once
#include "kernels/sparse/krylov.h"

FN void start_cgnr(solve_state *k) { k->cgnr.gamma = k->cgnr.p_squared = k->total[SUM_GRADIENT]; }

FN void visit_cgnr_direction(const solve_state *k, index64 j, double *sums) {
    double d = damping(k, j);
    sums[SUM_DAMPED_STEP] += square(d * put(k->p, j, get(k->z, j) + k->cgnr.beta * get(k->p, j)));
}

FN void visit_cgnr_image(const solve_state *k, index64 i, double a_p, double *sums) {
    sums[SUM_IMAGE] += square(put(k->q, i, k->a_scale * a_p));
}

FN void conclude_cgnr_length(solve_state *k) {
    cgnr_scalars *c = &k->cgnr;
    double curvature = k->total[SUM_IMAGE] + k->total[SUM_DAMPED_STEP];
    k->a_squared += curvature / c->gamma + ratio_or_zero(c->beta, c->alpha); /* the Lanczos matrix's trace */
    c->inverse_trace += c->p_squared / curvature;
    c->alpha = c->gamma / curvature;
    if (!(c->alpha > 0 && is_finite(c->alpha))) k->reason = STOP_BREAKDOWN;
}

FN void visit_cgnr_move(const solve_state *k, index64 i, double *sums) {
    double alpha = k->cgnr.alpha;
    if (i < k->rows) sums[SUM_RESIDUAL] += square(put(k->r, i, get(k->r, i) - alpha * get(k->q, i)));
    if (i < k->cols) put(k->x, i, get(k->x, i) + alpha * get(k->p, i));
}

FN void conclude_cgnr_step(solve_state *k) {
    cgnr_scalars *c = &k->cgnr;
    double gamma = k->total[SUM_GRADIENT], decrease = c->alpha * c->gamma;
    /* The step should take s'p from gamma to 0. When it does not, s is noise, and CG goes on to diverge. */
    bool stalled = fabs(k->total[SUM_OVERLAP]) > c->gamma / 2;
    c->beta = gamma / c->gamma, c->gamma = gamma;
    c->p_squared = gamma + square(c->beta) * c->p_squared;
    k->steps++;
    judge(k, k->total[SUM_RESIDUAL] + k->total[SUM_DAMPED_X], sqrt(gamma), decrease, stalled);
}
