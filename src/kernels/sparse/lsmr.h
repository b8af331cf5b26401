/* LSMR (Fong and Saunders, 2011), whose normal residual falls at every step. It bidiagonalises [A; D] with
 * the v orthonormal under M, which needs M^-1 but no factor of it:
 *
 *     beta u    = [A; D] v - alpha u
 *     alpha M v = [A; D]' u - beta M v
 *
 * No sweep is spent on normalising: (r, e) holds beta u, and (s, z) holds (M v, v) / v_scale. The vector p is
 * the paper's h-bar. A step's move of x is made by the first sweep of the next, or after the last. */
#pragma once
#include "kernels/sparse/krylov.h"

FN void start_lsmr(solve_state *k) {
    lsmr_scalars *l = &k->lsmr;
    l->zeta_bar = sqrt(k->total[SUM_GRADIENT]), l->v_scale = ratio_or_zero(1, l->zeta_bar);
    l->beta = l->beta_dot_dot = sqrt(k->total[SUM_RESIDUAL] + k->total[SUM_DAMPED_X]);
    l->alpha = l->alpha_bar = ratio_or_zero(l->zeta_bar, l->beta);
    l->u_decay = ratio_or_zero(l->alpha, l->beta);
    l->rho = l->rho_bar = l->c_bar = l->rho_dot = 1;
}

FN void visit_lsmr_move(const solve_state *k, index64 j, double *sums) {
    const lsmr_scalars *l = &k->lsmr;
    double v = l->v_scale * get(k->z, j), h = get(k->h, j), x = get(k->x, j);
    double h_bar = h - l->h_bar_decay * get(k->p, j);
    if (k->damped)
        sums[SUM_DAMPED_STEP] += square(put(k->e, j, get(k->damp, j) * v - l->u_decay * get(k->e, j)));
    put(k->p, j, h_bar), put(k->h, j, v - l->h_decay * h);
    if (l->length != 0) put(k->x, j, x + l->length * h_bar);
}

FN void visit_lsmr_left(const solve_state *k, index64 i, double a_z, double *sums) {
    double a_v = k->a_scale * a_z * k->lsmr.v_scale;
    sums[SUM_RESIDUAL] += square(put(k->r, i, a_v - k->lsmr.u_decay * get(k->r, i)));
}

FN void conclude_lsmr_left(solve_state *k) {
    lsmr_scalars *l = &k->lsmr;
    l->beta = sqrt(k->total[SUM_RESIDUAL] + k->total[SUM_DAMPED_STEP]);
    l->u_scale = ratio_or_zero(1, l->beta), l->length = 0;
    k->a_squared += square(l->alpha) + square(l->beta);
    if (!is_finite(l->beta)) k->reason = STOP_BREAKDOWN;
}

FN void visit_lsmr_right(const solve_state *k, index64 j, double at_r, double *sums) {
    const lsmr_scalars *l = &k->lsmr;
    double at_u = l->u_scale * (k->a_scale * at_r + (k->damped ? get(k->damp, j) * get(k->e, j) : 0));
    precondition(k, j, at_u - l->beta * l->v_scale * get(k->s, j), sums);
}

/* The rotation (c, s) that takes (a, b) to (length, 0). */
typedef struct plane_turn {
    double c, s, length;
} plane_turn;

FN plane_turn turn_onto_axis(double a, double b) {
    double length = sqrt(a * a + b * b), inverse = 1 / length;
    plane_turn turn = {a * inverse, b * inverse, length};
    return turn;
}

/* |r|^2 + |D x|^2, by a third rotation (the paper's section 3.2). `zeta` is this step's, and l->zeta the
 * last. */
FN double lsmr_residual_squared(lsmr_scalars *l, plane_turn first, double theta_bar, double zeta) {
    plane_turn third = turn_onto_axis(l->rho_dot, theta_bar);
    l->beta_dot = third.c * first.c * l->beta_dot_dot - third.s * l->beta_dot;
    l->beta_dot_dot *= -first.s;
    l->tau_tilde = (l->zeta - l->theta_tilde * l->tau_tilde) / third.length;
    l->theta_tilde = third.s * l->rho_bar, l->rho_dot = third.c * l->rho_bar;
    double tau_dot = (zeta - l->theta_tilde * l->tau_tilde) / l->rho_dot;
    return square(l->beta_dot - tau_dot) + square(l->beta_dot_dot);
}

/* Two rotations extend the QR factorisations of the bidiagonal matrix and of that factor's transpose. */
FN void conclude_lsmr_step(solve_state *k) {
    lsmr_scalars *l = &k->lsmr;
    l->alpha = sqrt(k->total[SUM_GRADIENT]);
    l->v_scale = ratio_or_zero(1, l->alpha), l->u_decay = l->alpha * l->u_scale;

    plane_turn first = turn_onto_axis(l->alpha_bar, l->beta);
    double theta = first.s * l->alpha, theta_bar = l->s_bar * first.length;
    plane_turn second = turn_onto_axis(l->c_bar * first.length, theta);
    double zeta = second.c * l->zeta_bar;
    l->h_bar_decay = theta_bar * first.length / (l->rho * l->rho_bar);
    l->h_decay = theta / first.length;
    l->length = zeta / (first.length * second.length);
    l->alpha_bar = first.c * l->alpha, l->zeta_bar *= -second.s;
    l->rho = first.length, l->rho_bar = second.length, l->c_bar = second.c, l->s_bar = second.s;

    double residual_squared = lsmr_residual_squared(l, first, theta_bar, zeta);
    l->zeta = zeta;
    k->steps++;
    judge(k, residual_squared, fabs(l->zeta_bar), k->residual_squared - residual_squared, false);
    if (k->reason == STOP_BREAKDOWN) l->length = 0;
}
