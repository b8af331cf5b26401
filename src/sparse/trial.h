/* Correcting a vector by CGNR, on the sweeps of kernels/sparse/refinement.h: what the probe and refinement
 * share. */
#pragma once
#include "sparse/verify.h"

#include <float.h>
#include <math.h>

enum { MOST_ROUNDS = 8, ROUNDING_MARGIN = 64 };

/* A vector's norm, and its norm with each entry times the norm of its column. A heavy column can hide the
 * other entries in the second, and a light one in the first, so x must be right in both. */
typedef struct sizes {
    double plain, weighted;
} sizes;

/* A vector under correction: the solution, or a probe. */
typedef struct trial {
    const reams_context *ctx;
    reams_solver *solver;
    solver_array vector;
    solve_state start; /* of each round */
    double vanished;   /* a probe has come back once it is this small */
    sizes size;
    double a_norm, inverse_norms; /* the norms of the columns' norms and of their reciprocals */
    double residual, normal;
} trial;

static inline double epsilon(const reams_solver *s) {
    return matrix_dtype(s->a) == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

static inline solve_state *state_of(const trial *t) { return &t->solver->report.state; }

static inline double root_of_total(const trial *t, int sum) { return sqrt(state_of(t)->total[sum]); }

static inline bool is_probe(const trial *t) { return t->vector != ARRAY_X; }

static inline double probe_size(const trial *t) {
    return t->start.scaled_probe ? t->size.weighted : t->size.plain;
}

static inline bool has_vanished(const trial *t) { return is_probe(t) && probe_size(t) <= t->vanished; }

/* Of the preconditioned A, against a typical column. */
double square_of_condition(const trial *t, const rank_finding *found);

trial new_trial(const reams_context *ctx, reams_solver *s, solver_array vector, int64_t step_limit);

/* For the vector in the guess, with b = 0. */
trial new_probe(const reams_context *ctx, reams_solver *s, double vanished, int64_t step_limit);

/* One visit, whose sums the host's state then has. */
reams_status add_up(trial *t, visit_kind kind);

/* Begins a round: takes the vector's residuals and sizes afresh. */
reams_status take_stock(trial *t);

/* Steps until the normal residual is down to `goal` or to rounding error, or a probe has vanished. The state
 * then has the reason, and VISIT_CORRECT adds the correction. */
reams_status find_correction(trial *t, double goal);
