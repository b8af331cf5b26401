/* Solves (J'J + D) x = b again and again for one pattern, by whichever way costs least. */
#pragma once
#include "sparse/block/conjugate_gradients.h"
#include "sparse/block/direct.h"

#include <reams/problem.h>

/* How nearly conjugate gradients solve. */
typedef enum thoroughness { ROUGHLY, CLOSELY, EXACTLY } thoroughness;

typedef struct normal_solver {
    holdings *held;
    sweeper *sweeper;
    schur_system schur;
    direct_solver direct;
    cg_vectors cg;
    view reduced;

    reams_linear_solver wanted, first_choice, method;
    bool is_studied; /* it has found what a direct solver would cost */
    double direct_time,
        direct_bytes; /* predicted, or infinite if that is not known or not to be thought of */
    double cg_step_time, cg_time, study_time;

    int steps; /* of conjugate gradients, in the latest solve */
    thoroughness care;
    bool is_settled; /* that solve was as thorough as was asked */
} normal_solver;

/* Analyses the pattern. J, the holdings and the sweeper must last. Close it even if this fails. */
reams_status open_normal_solver(const reams_context *ctx, const block_jacobian *j, bool eliminates,
                                normal_solver *s);
void close_normal_solver(normal_solver *s);

/* Forgets what earlier solves taught it. */
void restart_normal_solver(normal_solver *s);

/* For many solves with one matrix. */
reams_status prefer_factors(const reams_context *ctx, normal_solver *s);

/* For new values of J, or a new D, which must last. */
reams_status prepare_normal_solver(const reams_context *ctx, normal_solver *s, const view *damping);

/* If the matrix is not definite in this precision, x may be NaN. */
reams_status solve_normal(const reams_context *ctx, normal_solver *s, thoroughness care, const view *b,
                          const view *x);
