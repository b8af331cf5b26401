#include "sparse/trial.h"

double square_of_condition(const trial *t, const rank_finding *found) {
    double columns = t->start.jacobi ? 1 : t->a_norm * t->a_norm / (double)t->start.cols;
    return columns * found->inverse_trace;
}

trial new_trial(const reams_context *ctx, reams_solver *s, solver_array vector, int64_t step_limit) {
    solve_state k = s->solved;
    k.x = k.guess = array_data(s, vector);
    k.reason = RUNNING, k.steps = k.first_step = 0, k.step_limit = step_limit;
    k.guessed = false, k.tolerance = k.model_tolerance = k.a_squared = k.gain = 0;
    k.cgnr = (cgnr_scalars){0};
    return (trial){ctx, s, vector, k};
}

trial new_probe(const reams_context *ctx, reams_solver *s, double vanished, int64_t step_limit) {
    trial t = new_trial(ctx, s, ARRAY_GUESS, step_limit);
    t.start.b_scale = 0, t.start.keeps_residual = true, t.vanished = vanished;
    return t;
}

reams_status add_up(trial *t, visit_kind kind) {
    TRY(issue_totals(t->ctx, t->solver, kind));
    return download_report(t->ctx, t->solver);
}

static reams_status measure(trial *t) {
    TRY(add_up(t, VISIT_SIZES));
    t->size = (sizes){root_of_total(t, SUM_PLAIN), root_of_total(t, SUM_WEIGHTED)};
    t->a_norm = root_of_total(t, SUM_NORMS), t->inverse_norms = root_of_total(t, SUM_INVERSE_NORMS);
    return REAMS_OK;
}

reams_status take_stock(trial *t) {
    TRY(upload_state(t->ctx, t->solver, &t->start));
    TRY(issue_residuals(t->ctx, t->solver, t->vector, CONCLUDE_TOTALS));
    TRY(download_report(t->ctx, t->solver));
    t->residual = hypot(root_of_total(t, SUM_RESIDUAL), root_of_total(t, SUM_DAMPED_X));
    t->normal = root_of_total(t, SUM_GRADIENT);
    return measure(t);
}

reams_status find_correction(trial *t, double goal) {
    solve_state k = t->start;
    double size = k.keeps_residual ? t->residual : t->normal;
    k.x = array_data(t->solver, ARRAY_E), k.correcting = true;
    k.zoom = isnormal(size) ? ldexp(1, -ilogb(size)) : 1;
    k.tolerance = t->normal > 0 ? goal / t->normal : 0;
    TRY(upload_state(t->ctx, t->solver, &k));
    TRY(issue_correction_start(t->ctx, t->solver));
    do {
        TRY(issue_steps(t->ctx, t->solver, REAMS_CGNR, next_run(t->solver, REPLAYED_STEPS)));
        TRY(is_probe(t) ? measure(t) : download_report(t->ctx, t->solver));
    } while (state_of(t)->reason == RUNNING && !has_vanished(t));
    return REAMS_OK;
}
