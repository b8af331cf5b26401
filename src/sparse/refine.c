/* Refining x, and judging whether it is right; verify.h says why. */
#include "graph/elements.h"
#include "sparse/trial.h"

enum { HEAVY = 10 }; /* how much heavier than the others a row must be to count as such */

/* The most relative error in an x that counts as right, where rounding error leaves that much. */
static double bearable_error(const reams_solver *s) {
    return matrix_dtype(s->a) == REAMS_FLOAT32 ? 1e-3 : 1e-6;
}

/* At low rank the steps must stop somewhat above eps, so an entry may be off by this much. */
static double low_rank_noise(const reams_solver *s) { return 8 * cbrt(epsilon(s) * epsilon(s)); }

/* The normal residual that leaves an error of eps in x, since the error is at most |(M^-1 A'A)^-1| times it.
 * That holds in the norm of M; the rest converts it to both of ours. */
static double normal_goal(const trial *t, const rank_finding *found) {
    sizes x = t->size;
    double size = t->start.jacobi ? fmin(x.weighted, x.plain / t->inverse_norms) : x.weighted / t->a_norm;
    return epsilon(t->solver) * size / (found->inverse_trace * sqrt(t->start.block_inverses));
}

/* Where b is at right angles to the columns, x is nothing but the rounding error of the residual. So that
 * counts as a size of x too, or with b = 0 the residual of the guess does. */
static sizes yardstick(const trial *t) {
    double least = t->start.b_is_zero ? sqrt(t->start.b_squared) : t->residual;
    return (sizes){t->size.plain + least / t->a_norm, t->size.weighted + least};
}

/* Whether the vector that has these sums of squares is at most that share of x. */
static bool is_within(const trial *t, int plain, int weighted, double share) {
    double of_plain = root_of_total(t, plain), of_weighted = root_of_total(t, weighted);
    sizes x = yardstick(t);
    return of_plain + of_weighted == 0 || (of_plain / x.plain <= share && of_weighted / x.weighted <= share);
}

/* A small correction proves nothing if the steps left much of the gradient, as they do beneath a heavy row.
 * The condition of A'A magnifies it, though by far less than its bound. */
static double most_leftover(const trial *t, const rank_finding *found) {
    if (found->kind == LOW_RANK) return low_rank_noise(t->solver);
    return ROUNDING_MARGIN *
           fmin(epsilon(t->solver), bearable_error(t->solver) / (2 * square_of_condition(t, found)));
}

/* Corrections that no longer shrink are rounding error. */
static reams_status correct_until_settled(trial *t, const rank_finding *found, verdict *result) {
    double eps = epsilon(t->solver), last = INFINITY;
    for (int round = 1;; round++) {
        TRY(take_stock(t));
        TRY(find_correction(t, found->kind == FULL_RANK ? normal_goal(t, found) : 0));
        if (state_of(t)->reason == STOP_BREAKDOWN) return REAMS_OK;
        TRY(add_up(t, VISIT_CORRECT));
        if (state_of(t)->reason == STOP_LIMIT) return *result = UNFINISHED, REAMS_OK;

        double move = root_of_total(t, SUM_PLAIN);
        bool is_last = !(move < last / 2) || round == MOST_ROUNDS;
        if (is_within(t, SUM_PLAIN_LEFTOVER, SUM_WEIGHTED_LEFTOVER, most_leftover(t, found)) &&
            is_within(t, SUM_PLAIN, SUM_WEIGHTED, is_last ? bearable_error(t->solver) : sqrt(eps)))
            return *result = RIGHT, REAMS_OK;
        if (is_last) return REAMS_OK;
        last = move;
    }
}

/* ---- What else can go wrong at low rank ---- */

/* Rounding error leaks into the null space, where no residual shows it. With x as the probe, it is what
 * stays. */
static reams_status check_shortest(const trial *solution, verdict *result) {
    reams_solver *s = solution->solver;
    trial t =
        new_probe(solution->ctx, s, bearable_error(s) * yardstick(solution).plain, s->solved.step_limit);
    TRY(copy_view(t.ctx, &s->array[ARRAY_X], &s->array[ARRAY_GUESS]));
    for (int round = 0; round < 2; round++) {
        TRY(take_stock(&t));
        TRY(find_correction(&t, 0));
        if (has_vanished(&t)) return REAMS_OK;
        TRY(issue_totals(t.ctx, s, VISIT_CORRECT));
    }
    return *result = UNSURE, REAMS_OK;
}

/* At low rank the steps stop at a gradient of eps |A| |r|. That is rounding error if the residual is spread
 * over all rows. If it lies in light ones, the heavy ones have set that level, and it may hide an error. */
static reams_status check_heavy_rows(trial *t, const rank_finding *found, verdict *result) {
    const solve_state *k = state_of(t);
    double normal = sqrt(k->cgnr.gamma) / k->zoom;
    double size = k->jacobi ? yardstick(t).weighted : yardstick(t).plain;
    if (normal == 0 || found->inverse_trace * normal <= bearable_error(t->solver) * size) return REAMS_OK;
    TRY(add_up(t, VISIT_ROW_SIZES));
    double if_spread = t->a_norm * sqrt(k->residual_squared / k->total[TOTAL_ROWS]);
    if (if_spread > HEAVY * root_of_total(t, SUM_ROW_WEIGHTED)) *result = UNSURE;
    return REAMS_OK;
}

/* Damping that is too weak for the steps to see still picks one x out of many: the one for which D x is at
 * right angles to D y, for each null vector y of A. The probe has left such a y in the guess. */
static reams_status check_damping(trial *t, const rank_finding *found, verdict *result) {
    solve_state k = t->start;
    k.guess = array_data(t->solver, ARRAY_GUESS);
    TRY(upload_state(t->ctx, t->solver, &k));
    TRY(add_up(t, VISIT_DAMPED_ANGLE));
    double typical_damping = root_of_total(t, SUM_DAMPING) / sqrt((double)k.cols);
    double leeway = bearable_error(t->solver) * root_of_total(t, SUM_DAMPED_STEP) +
                    low_rank_noise(t->solver) * typical_damping * fmin(found->null_size, 1);
    if (!(fabs(state_of(t)->total[SUM_OVERLAP]) <= leeway * root_of_total(t, SUM_DAMPED_X))) *result = UNSURE;
    return REAMS_OK;
}

reams_status refine(const reams_context *ctx, reams_solver *s, const rank_finding *found, verdict *result) {
    const solve_state *k = &s->solved;
    trial t = new_trial(ctx, s, ARRAY_X, k->step_limit);
    t.start.keeps_residual = found->kind == LOW_RANK;
    double largest_sum = found->a_norm * sqrt(k->total[SUM_RESIDUAL]); /* of the terms in A' r */
    if (found->kind == FULL_RANK && isnormal(largest_sum)) t.start.splitter = ldexp(4, ilogb(largest_sum));
    *result = UNSURE;
    TRY(correct_until_settled(&t, found, result));
    if (found->kind == FULL_RANK || *result != RIGHT) return REAMS_OK;
    TRY(check_heavy_rows(&t, found, result));
    if (k->damped) TRY(check_damping(&t, found, result));
    if (k->shortest && t.size.plain > 0) return check_shortest(&t, result);
    /* A guess can leave so much in the null space that its rounding error swamps the rest of x. */
    if (k->guessed && !(epsilon(s) * t.size.weighted <= bearable_error(s) * sqrt(k->b_squared)))
        *result = UNSURE;
    return REAMS_OK;
}
