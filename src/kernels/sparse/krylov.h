/* What CGNR and LSMR share: scaling, the Jacobi weights, residuals and the stopping tests.
 *
 * Both minimise |b - A x|^2 + |D x|^2. Its residual is r = b - A x, its normal residual s = A' r - D^2 x, and
 * z = M^-1 s for a preconditioner M near A'A + D^2. Sums and scalars are float64 whatever the vectors are. */
#pragma once
#include "kernels/sparse/solve_state.h"
#include "math/scalar/real.h"

FN double get(const void *vector, index64 i) { return ((const number *)vector)[i]; }

/* Returns the value as it was stored. */
FN double put(void *vector, index64 i, double value) { return ((number *)vector)[i] = (number)value; }

FN double square(double x) { return x * x; }
FN bool is_finite(double x) { return x - x == 0; }
FN double ratio_or_zero(double a, double b) { return b == 0 ? 0 : a / b; }
FN double damping(const solve_state *k, index64 j) { return k->damped ? get(k->damp, j) : 0; }

/* ---- Scaling ---- */

enum { HEADROOM = 48, WIDEST_EXPONENT = 1000 };

/* Small enough that no sum of them overflows. */
FN double size_of(const void *vector, index64 i) { return fabs(get(vector, i)) / (double)(1LL << HEADROOM); }

FN void visit_measure(const solve_state *k, index64 i, double *sums) {
    if (i < k->entries) sums[SIZE_OF_A] += size_of(k->values, i);
    if (i < k->rows) sums[SIZE_OF_B] += size_of(k->b, i);
    if (i < k->cols && k->damped) sums[SIZE_OF_D] += size_of(k->damp, i);
    if (i < k->cols && k->guessed) sums[SIZE_OF_X] += size_of(k->guess, i);
}

FN int exponent_of_mean(double size, double count) {
    int above = 0, below = 0;
    if (size == 0) return 0;
    frexp(size, &above), frexp(count, &below);
    return GREATER(-WIDEST_EXPONENT, LESSER(above - below + HEADROOM, WIDEST_EXPONENT));
}

FN void conclude_scales(solve_state *k) {
    const double *total = k->total;
    if (k->shortest && total[TOTAL_ROWS] < (double)k->cols) k->jacobi = false;
    if (total[SIZE_OF_D] == 0) k->damped = false;
    if (is_finite(total[SIZE_OF_A] + total[SIZE_OF_B] + total[SIZE_OF_D] + total[SIZE_OF_X])) {
        k->a_exponent = exponent_of_mean(total[SIZE_OF_A] + total[SIZE_OF_D], (double)k->cols);
        k->b_exponent = exponent_of_mean(total[SIZE_OF_B], total[TOTAL_ROWS]);
    } else {
        k->reason = STOP_NOT_FINITE;
    }
    k->noise = square(GREATER(EPS, 4 * 0x1p-52)); /* a sum in float64 rounds several times */
    k->block_inverses = 1;
    k->a_scale = ldexp(1.0, -k->a_exponent), k->b_scale = ldexp(1.0, -k->b_exponent);
}

/* Jacobi's M^-1 is W^2, where W holds the reciprocal norms of the columns of [A; D]. An empty column has
 * s = 0, so any weight suits it. One whose squares underflow gets a weight that breaks down, and is not
 * ignored. */
FN void visit_weigh(const solve_state *k, index64 j) {
    double d = k->damped ? put(k->damp, j, k->a_scale * get(k->damp, j)) : 0;
    double norm = put(k->norms, j, sqrt(k->squares[j] + d * d));
    put(k->weights, j, k->jacobi ? 1 / fmax(norm, (double)LEAST_NORMAL) : 1);
    put(k->x, j, 0), put(k->p, j, 0), put(k->h, j, 0), put(k->e, j, 0);
}

FN void visit_guess(const solve_state *k, index64 j) {
    bool is_idle = k->shortest && get(k->norms, j) == 0;
    double x = put(k->x, j, is_idle ? 0 : ldexp(get(k->guess, j), k->a_exponent - k->b_exponent));
    put(k->e, j, -damping(k, j) * x);
}

FN void visit_answer(const solve_state *k, index64 j, double *sums) {
    double x = ldexp(get(k->x, j), k->b_exponent - k->a_exponent);
    put(k->x, j, k->reason == STOP_NOT_FINITE ? (double)not_a_number() : x);
    sums[SIZE_OF_X] += size_of(k->x, j);
}

FN void conclude_answer(solve_state *k) {
    if (is_finite(k->total[SIZE_OF_X])) return;
    if (k->reason != STOP_NOT_FINITE) k->reason = STOP_BREAKDOWN;
    k->residual_norm = k->damping_norm = k->normal_residual = not_a_number();
}

/* ---- Residuals ---- */

/* `a_x` and `at_r` are products with the scaled A. */
FN void visit_residual(const solve_state *k, index64 i, double a_x, double *sums) {
    sums[SUM_RESIDUAL] += square(put(k->r, i, k->b_scale * get(k->b, i) - a_x));
}

/* Stores s, and z = W^2 s. With blocks, a later sweep replaces z. */
FN double precondition(const solve_state *k, index64 j, double value, double *sums) {
    double w = get(k->weights, j), s = put(k->s, j, value);
    sums[SUM_GRADIENT] += s * put(k->z, j, w * (w * s));
    return s;
}

FN void visit_gradient(const solve_state *k, index64 j, double at_r, double *sums) {
    double d = damping(k, j), d_x = k->damped ? d * get(k->x, j) : 0, p = get(k->p, j);
    sums[SUM_OVERLAP] += p * precondition(k, j, at_r - d * d_x + (k->correcting ? get(k->h, j) : 0), sums);
    sums[SUM_DAMPED_X] += d_x * d_x;
}

/* ---- Stopping ---- */

FN void conclude_reference(solve_state *k) {
    k->b_squared = k->total[SUM_RESIDUAL], k->reference = sqrt(k->total[SUM_GRADIENT]);
}

/* Nash and Sofer (1990) stop once step k lowers the quadratic model by a small part of the mean so far. */
FN bool model_has_settled(const solve_state *k, double decrease) {
    index64 steps = k->steps - k->first_step;
    return steps > 0 && k->gain > 0 && (double)steps * fabs(decrease) < k->model_tolerance * k->gain;
}

/* Below these, a residual is rounding error, and following it would spoil x. */
FN bool is_rounding_error(const solve_state *k, double normal) {
    return square(normal) <= k->noise * k->a_squared * k->residual_squared ||
           k->residual_squared < square(EPS) * k->b_squared;
}

/* Logs the step's norms, and decides whether it was the last. `normal` is |s| in the norm of M^-1. */
FN void judge(solve_state *k, double residual_squared, double normal, double decrease, bool stalled) {
    k->residual_squared = residual_squared, k->gain += decrease;
    step_norms *logged = &k->recent[k->steps % RECENT_STEPS];
    logged->residual = sqrt(residual_squared) / k->b_scale;
    logged->normal_residual = ratio_or_zero(normal, k->reference);
    if (k->reason != RUNNING) return;
    k->reason = !is_finite(residual_squared + normal)     ? STOP_BREAKDOWN
                : normal <= k->tolerance * k->reference   ? STOP_TOLERANCE
                : model_has_settled(k, decrease)          ? STOP_MODEL
                : stalled || is_rounding_error(k, normal) ? STOP_STAGNATION
                : k->steps >= k->step_limit               ? STOP_LIMIT
                                                          : RUNNING;
}

/* The steps update their residuals by recurrences, which drift. These sums were taken from x itself. */
FN void conclude_check(solve_state *k) {
    double normal = sqrt(k->total[SUM_GRADIENT]);
    if (k->reason == RUNNING) k->reason = STOP_CALLBACK;
    if (k->reason == STOP_TOLERANCE && !(normal <= 2 * k->tolerance * k->reference))
        k->reason = STOP_STAGNATION;
    k->residual_norm = sqrt(k->total[SUM_RESIDUAL]) / k->b_scale;
    k->damping_norm = sqrt(k->total[SUM_DAMPED_X]) / k->b_scale;
    k->normal_residual = ratio_or_zero(normal, k->reference);
}
