/* One solve, as the host sees it: it starts runs of steps, and looks now and then at how far they got. */
#include "graph/elements.h"
#include "ops/calls/call.h"
#include "sparse/verify.h"

#include <inttypes.h>

_Static_assert((int)STOP_BREAKDOWN == REAMS_STOP_BREAKDOWN, "the device's reasons are the public ones");

enum { SHORTEST_RUN = 2 * REPLAYED_STEPS };
enum { STEPS_A_COLUMN = 40, LEAST_STEP_LIMIT = 1000, LONGEST_HISTORY = 1 << 20 };
enum { PROBE_STEPS_A_STEP = 10, LEAST_PROBE_LIMIT = 200 };

typedef struct solve_call {
    const reams_context *ctx;
    reams_solver *solver;
    const view *b;
    reams_sparse_lstsq_options options;
    bool wants_summary;
} solve_call;

static const char *const stop_names[] = {
    NULL, "tolerance", "q_tolerance", "stagnation", "max_iterations", "callback", "not_finite", "breakdown"};

const char *reams_stop_name(reams_stop reason) {
    return reason > 0 && reason < COUNT_OF(stop_names) ? stop_names[reason] : NULL;
}

static reams_status check_solve(call *base) {
    const solve_call *c = base->options;
    const reams_sparse *a = c->solver->a;
    const reams_sparse_lstsq_options *o = &c->options;
    TRY(check_matrix_device(c->ctx, a));
    TRY(check_vector(a, c->b, "b", a->shape[0], "row"));
    if (o->x0) TRY(check_vector(a, &o->x0->view, "x0", a->shape[1], "column"));
    if (o->damp) {
        view diagonal = o->damp->view;
        if (diagonal.form.ndim == 0) diagonal.form.ndim = 1, diagonal.form.shape[0] = a->shape[1];
        TRY(check_vector(a, &diagonal, "damp", a->shape[1], "column"));
    }
    if (isnan(o->tolerance) || isnan(o->q_tolerance)) return refuse("a tolerance cannot be NaN");
    if (o->progress_interval < 0)
        return refuse("progress_interval cannot be negative, got %" PRId64, o->progress_interval);
    if (is_capturing(c->ctx))
        return refuse("a solve waits for the GPU, and cannot be captured in a CUDA graph");
    base->result[0] = c->solver->array[ARRAY_X].form;
    return REAMS_OK;
}

/* ---- Setting out ---- */

static int64_t default_step_limit(const reams_sparse *a) {
    return larger(STEPS_A_COLUMN * a->shape[1], LEAST_STEP_LIMIT);
}

static solve_state first_state(const reams_solver *s, const reams_sparse_lstsq_options *o) {
    const reams_sparse *a = s->a;
    return (solve_state){.rows = a->shape[0],
                         .cols = a->shape[1],
                         .entries = reams_sparse_entries(a),
                         .step_limit =
                             o->max_iterations ? larger(o->max_iterations, 0) : default_step_limit(a),
                         .tolerance = fmax(o->tolerance, 0),
                         .model_tolerance = o->q_tolerance,
                         .damped = o->damp,
                         .guessed = o->x0,
                         .jacobi = s->options.preconditioner != REAMS_PRECONDITION_NONE,
                         .shortest = s->options.preconditioner == REAMS_PRECONDITION_AUTO,
                         .values = view_data(&a->side[0].values),
                         .b = array_data(s, ARRAY_B),
                         .r = array_data(s, ARRAY_R),
                         .q = array_data(s, ARRAY_Q),
                         .x = array_data(s, ARRAY_X),
                         .guess = array_data(s, ARRAY_GUESS),
                         .damp = array_data(s, ARRAY_DAMP),
                         .norms = array_data(s, ARRAY_NORMS),
                         .weights = array_data(s, ARRAY_WEIGHTS),
                         .s = array_data(s, ARRAY_S),
                         .z = array_data(s, ARRAY_Z),
                         .p = array_data(s, ARRAY_P),
                         .h = array_data(s, ARRAY_H),
                         .e = array_data(s, ARRAY_E),
                         .squares = array_data(s, ARRAY_SQUARES),
                         .places = array_data(s, ARRAY_PLACES),
                         .blocks = array_data(s, ARRAY_BLOCKS),
                         .factors = array_data(s, ARRAY_FACTORS),
                         .partial = array_data(s, ARRAY_PARTIAL),
                         .recent = ((solve_report *)array_data(s, ARRAY_REPORT))->recent};
}

static reams_status set_out(const reams_context *ctx, const solve_call *c, const solve_state *first) {
    reams_solver *s = c->solver;
    TRY(upload_state(ctx, s, first));
    TRY(copy_view(ctx, c->b, &s->array[ARRAY_B]));
    if (first->damped) TRY(copy_view(ctx, &c->options.damp->view, &s->array[ARRAY_DAMP]));
    if (first->guessed) TRY(copy_view(ctx, &c->options.x0->view, &s->array[ARRAY_GUESS]));
    return issue_start(ctx, s);
}

/* ---- Stepping ---- */

static reams_iteration norms_at(const reams_solver *s, int64_t step) {
    const step_norms *norms = &s->report.recent[step % RECENT_STEPS];
    return (reams_iteration){norms->residual, norms->normal_residual};
}

static reams_status fetch_report(const reams_context *ctx, reams_solver *s) {
    TRY(download_report(ctx, s));
    for (int64_t *count = &s->summary.history_count;
         *count <= smaller(s->report.state.steps, LONGEST_HISTORY); ++*count)
        s->history[*count] = norms_at(s, *count);
    return REAMS_OK;
}

static reams_status iterate(const reams_context *ctx, reams_solver *s, const reams_sparse_lstsq_options *o) {
    const solve_state *k = &s->report.state;
    int64_t interval = o->progress ? larger(o->progress_interval, 1) : INT64_MAX;
    while (k->reason == RUNNING) {
        int64_t before = k->steps;
        int64_t run = smaller(next_run(s, SHORTEST_RUN), interval - before % interval);
        TRY(issue_steps(ctx, s, s->options.method, run));
        TRY(fetch_report(ctx, s));
        if (!o->progress || k->steps == before || k->steps % interval) continue;
        reams_iteration norms = norms_at(s, k->steps);
        if (!o->progress(o->user, k->steps, &norms)) continue;
        s->flags |= CANCEL; /* any other ranks hear of it in the next sweep */
        if (!s->options.all_reduce) break;
    }
    return REAMS_OK;
}

static const char *method_name(const reams_solver *s) {
    return s->options.method == REAMS_CGNR ? "CGNR" : "LSMR";
}

static reams_status run_method(const reams_context *ctx, const solve_call *c, const solve_state *first) {
    reams_solver *s = c->solver;
    double began = seconds_now();
    TRY(set_out(ctx, c, first));
    TRY(fetch_report(ctx, s));
    log_event(&ctx->device->log, began, "set up", method_name(s));
    began = seconds_now();
    TRY(iterate(ctx, s, &c->options));
    TRY(issue_last_move(ctx, s));
    TRY(issue_residuals(ctx, s, ARRAY_X, CONCLUDE_CHECK));
    TRY(download_report(ctx, s));
    s->solved = s->report.state;
    log_event(&ctx->device->log, began, "iterate", method_name(s));
    return REAMS_OK;
}

/* ---- Making sure ---- */

static bool met_callers_test(const solve_state *k) {
    return k->reason == STOP_MODEL || (k->reason == STOP_TOLERANCE && k->tolerance > 0);
}

static bool ran_to_the_end(const solve_state *k) { return k->reason <= STOP_STAGNATION; }

static bool was_asked_to_stop(const solve_state *k) { return k->total[TOTAL_CANCELS] > 0; }

/* Steps from zero with no preconditioner stay in the range of A', and damping leaves only one solution. But
 * without a test of the caller's we look even then, since damping may be lost in rounding. */
static bool may_not_be_shortest(const solve_state *k) {
    return k->shortest && (k->jacobi || k->guessed) && !(k->damped && met_callers_test(k));
}

/* A caller who stops far short of the solution does not want to wait for a probe that goes all the way. */
static reams_status probe(const reams_context *ctx, reams_solver *s, bool scaled, rank_finding *found) {
    const solve_state *k = &s->solved;
    double began = seconds_now();
    int64_t patience =
        met_callers_test(k) ? larger(PROBE_STEPS_A_STEP * k->steps, LEAST_PROBE_LIMIT) : INT64_MAX;
    TRY(probe_rank(ctx, s, scaled, smaller(k->step_limit, patience), found));
    log_event(&ctx->device->log, began, "probe", "the rank");
    return REAMS_OK;
}

/* Without Jacobi the caller's tests would overlook the light columns, so they are tightened to match. If the
 * new run is cut short, the x that we had at least fits. */
static reams_status solve_for_the_shortest(const reams_context *ctx, const solve_call *c, double spread) {
    reams_solver *s = c->solver;
    solve_state first = first_state(s, &c->options);
    first.jacobi = first.guessed = false, first.steps = first.first_step = s->solved.steps;
    first.tolerance /= spread, first.model_tolerance /= spread * spread;
    TRY(copy_view(ctx, &s->array[ARRAY_X], &s->array[ARRAY_GUESS]));
    TRY(run_method(ctx, c, &first));
    return ran_to_the_end(&s->solved) ? REAMS_OK : copy_view(ctx, &s->array[ARRAY_GUESS], &s->array[ARRAY_X]);
}

static reams_status make_sure(const reams_context *ctx, const solve_call *c, verdict *result) {
    reams_solver *s = c->solver;
    solve_state *k = &s->solved;
    rank_finding found = {NOT_PROBED};
    if (!was_asked_to_stop(k)) TRY(probe(ctx, s, k->jacobi, &found));
    bool wants_second_probe = k->jacobi && found.kind == LOST_DIRECTIONS;
    if (may_not_be_shortest(k) && (found.kind == LOW_RANK || found.kind == LOST_DIRECTIONS))
        TRY(solve_for_the_shortest(ctx, c, k->jacobi ? found.spread : 1));

    if (met_callers_test(k) || !ran_to_the_end(k)) return REAMS_OK;
    if (was_asked_to_stop(k)) return k->reason = STOP_CALLBACK, REAMS_OK;
    if (wants_second_probe) TRY(probe(ctx, s, false, &found));
    if (found.kind == FULL_RANK || found.kind == LOW_RANK) {
        double began = seconds_now();
        TRY(refine(ctx, s, &found, result));
        log_event(&ctx->device->log, began, "refine", "x");
    }
    if (*result != RIGHT)
        k->reason = found.kind == OUT_OF_STEPS || *result == UNFINISHED ? STOP_LIMIT : STOP_STAGNATION;
    return REAMS_OK;
}

static reams_status run_phases(const reams_context *ctx, const solve_call *c) {
    reams_solver *s = c->solver;
    /* Room for the longest history there can be, of which only the pages that get written take memory. */
    if (!s->history) s->history = host_buffer((LONGEST_HISTORY + 1) * (int64_t)sizeof *s->history);
    if (!s->history) return REAMS_ERROR_MEMORY;
    s->summary = (reams_summary){.history = s->history};
    solve_state first = first_state(s, &c->options);
    verdict result = UNSURE;
    TRY(run_method(ctx, c, &first));
    bool needs_checks =
        ran_to_the_end(&s->solved) && (may_not_be_shortest(&s->solved) || !met_callers_test(&s->solved));
    if (needs_checks) TRY(make_sure(ctx, c, &result));

    double began = seconds_now();
    if (needs_checks) {
        TRY(upload_state(ctx, s, &s->solved));
        TRY(issue_residuals(ctx, s, ARRAY_X, CONCLUDE_CHECK));
    }
    TRY(issue_answer(ctx, s));
    TRY(download_report(ctx, s));
    const solve_state *k = &s->report.state;
    s->summary.converged = met_callers_test(k) || (result == RIGHT && ran_to_the_end(k));
    log_event(&ctx->device->log, began, "check", method_name(s));
    return REAMS_OK;
}

/* ---- Reporting ---- */

static void summarise(reams_solver *s, event_log *log, double began) {
    const solve_state *k = &s->report.state;
    reams_summary *summary = &s->summary;
    summary->reason = k->reason, summary->iterations = k->steps;
    summary->residual_norm = k->residual_norm, summary->damping_norm = k->damping_norm;
    summary->normal_residual = k->normal_residual;
    summary->events = s->events;
    summary->event_count = event_log_read(log, s->events, SUMMARY_EVENTS);
    while (summary->event_count && summary->events->cumulative < began - log->opened)
        summary->events++, summary->event_count--;
}

static reams_status run_solve(const reams_context *ctx, const solve_call *c) {
    double began = seconds_now();
    reams_solver *s = c->solver;
    storage_use uses[MATRIX_STORAGES + SOLVER_ARRAYS];
    list_matrix_uses(s->a, uses);
    for (int k = 0; k < SOLVER_ARRAYS; k++)
        uses[MATRIX_STORAGES + k] = (storage_use){s->array[k].storage, true};
    reams_context keeping = keeping_scratch(ctx, &s->keeper);
    TRY(begin_use(ctx, uses, COUNT_OF(uses)));
    reams_status status = run_phases(&keeping, c);
    end_use(ctx, uses, COUNT_OF(uses));
    mark_kept_scratch(&s->keeper);
    summarise(s, &ctx->device->log, began);
    return status;
}

static reams_status solve_and_deliver(const reams_context *ctx, const call *base) {
    const solve_call *c = base->options;
    const reams_summary *summary = &c->solver->summary;
    TRY(run_solve(ctx, c));
    TRY(copy_view(ctx, &c->solver->array[ARRAY_X], base->output[0]));
    swap_last_provider(c->solver->product_provider);
    if (c->wants_summary || summary->converged) return REAMS_OK;
    return fail(REAMS_ERROR_NUMERICAL, "it did not converge: stopped by %s after %" PRId64 " steps",
                reams_stop_name(summary->reason), summary->iterations);
}

OPERATION(sparse_lstsq) = {
    .signature = "-> x(*)",
    .check = check_solve,
    .run = solve_and_deliver,
};

reams_status reams_sparse_lstsq(const reams_context *ctx, reams_solver *solver, const reams_tensor *b,
                                const reams_sparse_lstsq_options *options, reams_tensor **x,
                                const reams_summary **summary) {
    if (!ctx || !solver || !b) return null_handle("sparse_lstsq");
    solve_call c = {ctx, solver, &b->view, .wants_summary = summary};
    /* A call with no output would not run, and the summary may be all that is wanted. */
    reams_tensor own = {1, solver->array[ARRAY_X]}, *unwanted = &own;
    if (!x) x = &unwanted;
    TRY(blame("sparse_lstsq", read_options(options, &c.options, sizeof c.options)));
    TRY(run_operation(ctx, &sparse_lstsq_operation, &(arguments){{0}, &c, {x}}));
    if (summary) *summary = &solver->summary;
    return REAMS_OK;
}
