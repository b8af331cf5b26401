/* The state of Levenberg-Marquardt. Each step solves (J'J + lambda W) step = -J'r, where the weights W follow
 * the diagonal of J'J, so that no variable's unit matters. Only a few sums come to the host. */
#pragma once
#include "optimize/problem/evaluate.h"

#include <math.h>

static const double FIRST_LAMBDA = 1e-4;
enum { ROUNDING_LAMBDA = 64 }; /* times eps: damping that may be needed only to outweigh rounding error */

typedef struct descent {
    const reams_context *ctx;
    reams_problem *p;
    problem_system *s;
    reams_problem_options o;
    reams_problem_summary *summary;
    double eps, began, lap;

    double lambda, least_lambda, growth;
    double slope;        /* what the variables would gain in all, if each moved alone */
    double noise;        /* the rounding error of the cost */
    double last_promise; /* of the last step that was kept */
    bool was_refused;    /* a step that promised more than noise, since the last such that was kept */
    thoroughness care;

    int retreats;        /* from steps that took a variable's effect away */
    int halvings;        /* of the cost, by the last steps that were kept */
    double doubted_cost; /* where a stop was last doubted */
    bool verdict;        /* whether that was a minimum, should nothing lower be found */
} descent;

/* One trial step. The linear model predicts a gain of (promise + damped) / 2, unless a bound cuts it. */
typedef struct trial {
    double promise, damped, predicted, cost;
} trial;

static inline double total_of(const descent *d, int which) { return d->s->sweeper.seen.total[which]; }

static inline bool is_found(const trial *t) { return t->promise >= 0 && isfinite(t->predicted); }

/* Waits for the sums so far, and charges the time since the last wait. */
reams_status look_at_sums(descent *d, double *seconds);

/* A weight is its column's square, or that part of the last weight. Sets TOTAL_SLOPE. */
reams_status update_weights(const descent *d, double decay);

/* Sets TOTAL_FADED to the number of free columns whose squares are less than that part of the others. */
reams_status count_faded(const descent *d, double part, const view *others);

/* Linearises where the cost was last evaluated, and counts the columns that have faded since the last time.
 */
reams_status survey_point(descent *d, bool *is_finite);
reams_status stand_at_values(descent *d);

reams_status find_step(descent *d, trial *t);
reams_status try_step(descent *d, trial *t);
reams_status keep_step(descent *d, const trial *t, bool *is_kept);
