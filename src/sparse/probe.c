/* The probe of the rank; verify.h says what it is for. */
#include "sparse/trial.h"

/* A random entry is below this once in a million draws. So a probe that shrinks to it had no null part. */
static const double VANISHED = 1e-6;

/* A preconditioner projects the probe obliquely, which can make its entries larger than 1. */
static reams_status count_unmet_rows(trial *t, double *count) {
    solve_state k = t->start;
    k.row_tolerance = ROUNDING_MARGIN * epsilon(t->solver) * (k.jacobi ? fmax(t->size.plain, 1) : 1);
    TRY(upload_state(t->ctx, t->solver, &k));
    TRY(add_up(t, VISIT_ROW_SIZES));
    *count = state_of(t)->total[SUM_UNMET_ROWS];
    return REAMS_OK;
}

/* The probe can reach a direction that is too weak for the type, if heavy rows cancel exactly; with b they
 * would not. At low rank, the steps may get a glimpse of directions that are rounding error. */
static bool is_beyond_the_type(const trial *t, const rank_finding *found) {
    double most = has_vanished(t) ? 1.0 / ROUNDING_MARGIN : ROUNDING_MARGIN;
    return epsilon(t->solver) * sqrt(square_of_condition(t, found)) > most;
}

reams_status probe_rank(const reams_context *ctx, reams_solver *s, bool scaled, int64_t step_limit,
                        rank_finding *found) {
    trial t = new_probe(ctx, s, VANISHED, step_limit);
    t.start.scaled_probe = scaled;
    *found = (rank_finding){OUT_OF_STEPS};
    TRY(upload_state(ctx, s, &t.start));
    TRY(issue_totals(ctx, s, VISIT_DRAW_PROBE));
    TRY(take_stock(&t));
    found->a_norm = t.a_norm, found->spread = fmax(t.a_norm * t.inverse_norms / (double)t.start.cols, 1);
    double expected = sqrt(sqrt(epsilon(s))) * probe_size(&t); /* at full rank, after a round */
    for (int round = 0; round < MOST_ROUNDS; round++, expected = probe_size(&t) / 2) {
        TRY(find_correction(&t, 0));
        found->inverse_trace = fmax(found->inverse_trace, state_of(&t)->cgnr.inverse_trace);
        if (is_beyond_the_type(&t, found)) break;
        if (has_vanished(&t)) return found->kind = FULL_RANK, REAMS_OK;
        if (state_of(&t)->reason == STOP_LIMIT) return REAMS_OK;
        if (state_of(&t)->reason == STOP_BREAKDOWN) break;
        TRY(issue_totals(ctx, s, VISIT_CORRECT));
        TRY(take_stock(&t));
        if (probe_size(&t) < expected) continue;
        if (scaled) break;
        double unmet = 0;
        TRY(count_unmet_rows(&t, &unmet));
        if (unmet == 0) return found->kind = LOW_RANK, found->null_size = t.size.plain, REAMS_OK;
    }
    return found->kind = LOST_DIRECTIONS, REAMS_OK;
}
