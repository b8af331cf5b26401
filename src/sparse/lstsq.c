/* One solve, as the host sees it: it starts runs of steps, and looks now and then at how far they got. */
#include "ops/elements.h"
#include "ops/operation.h"
#include "sparse/solver.h"

#include <inttypes.h>

_Static_assert((int)STOP_BREAKDOWN == REAMS_STOP_BREAKDOWN, "the device's reasons are the public ones");

/* Each look stalls the GPU, and steps that are queued past the end cost a little, so runs grow as they go. */
enum { SHORTEST_RUN = 2 * REPLAYED_STEPS, LONGEST_RUN = RECENT_STEPS - REPLAYED_STEPS };
enum { STEPS_A_COLUMN = 40, LEAST_STEP_LIMIT = 1000, LONGEST_HISTORY = 1 << 20 };

typedef struct solve_call {
    call base;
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
    const solve_call *c = (const solve_call *)base;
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
    double default_tolerance = matrix_dtype(a) == REAMS_FLOAT32 ? 1e-6 : 1e-12;
    return (solve_state){.rows = a->shape[0],
                         .cols = a->shape[1],
                         .entries = reams_sparse_entries(a),
                         .step_limit =
                             o->max_iterations ? larger(o->max_iterations, 0) : default_step_limit(a),
                         .tolerance = o->tolerance != 0 ? fmax(o->tolerance, 0) : default_tolerance,
                         .model_tolerance = o->q_tolerance,
                         .damped = o->damp,
                         .guessed = o->x0,
                         .jacobi = s->options.preconditioner != REAMS_PRECONDITION_NONE,
                         .none_if_wide = s->options.preconditioner == REAMS_PRECONDITION_AUTO,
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

static reams_status set_out(const reams_context *ctx, const solve_call *c) {
    reams_solver *s = c->solver;
    /* Room for the longest history there can be, of which only the pages that get written take memory. */
    if (!s->history) s->history = host_buffer((LONGEST_HISTORY + 1) * (int64_t)sizeof *s->history);
    if (!s->history) return REAMS_ERROR_MEMORY;
    s->summary = (reams_summary){.history = s->history};
    s->report = (solve_report){first_state(s, &c->options)};
    TRY(backend_of(ctx)->upload(ctx, array_data(s, ARRAY_REPORT), &s->report, sizeof s->report));
    TRY(copy_view(ctx, c->b, &s->array[ARRAY_B]));
    if (c->options.damp) TRY(copy_view(ctx, &c->options.damp->view, &s->array[ARRAY_DAMP]));
    if (c->options.x0) TRY(copy_view(ctx, &c->options.x0->view, &s->array[ARRAY_GUESS]));
    return issue_start(ctx, s);
}

/* ---- Stepping ---- */

static reams_iteration norms_at(const reams_solver *s, int64_t step) {
    const step_norms *norms = &s->report.recent[step % RECENT_STEPS];
    return (reams_iteration){norms->residual, norms->normal_residual};
}

static reams_status fetch_report(const reams_context *ctx, reams_solver *s) {
    TRY(backend_of(ctx)->download(ctx, &s->report, array_data(s, ARRAY_REPORT), sizeof s->report));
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
        int64_t run = smaller(larger(round_up(before / 2, REPLAYED_STEPS), SHORTEST_RUN), LONGEST_RUN);
        run = smaller(s->options.all_reduce ? 1 : run,
                      smaller(k->step_limit - before, interval - before % interval));
        TRY(issue_steps(ctx, s, run));
        TRY(fetch_report(ctx, s));
        if (!o->progress || k->steps == before || k->steps % interval) continue;
        reams_iteration norms = norms_at(s, k->steps);
        if (!o->progress(o->user, k->steps, &norms)) continue;
        if (!s->options.all_reduce) break;
        s->flags |= CANCEL; /* the other ranks hear of it in the next step */
    }
    return REAMS_OK;
}

static reams_status run_phases(const reams_context *ctx, const solve_call *c) {
    reams_solver *s = c->solver;
    event_log *log = &ctx->device->log;
    const char *method = s->options.method == REAMS_CGNR ? "CGNR" : "LSMR";
    double began = seconds_now();
    TRY(set_out(ctx, c));
    TRY(fetch_report(ctx, s));
    log_event(log, began, "set up", method);
    began = seconds_now();
    TRY(iterate(ctx, s, &c->options));
    log_event(log, began, "iterate", method);
    began = seconds_now();
    TRY(issue_finish(ctx, s));
    TRY(fetch_report(ctx, s));
    log_event(log, began, "check", method);
    return REAMS_OK;
}

/* ---- Reporting ---- */

static void summarise(reams_solver *s, event_log *log, double began) {
    const solve_state *k = &s->report.state;
    reams_summary *summary = &s->summary;
    summary->reason = k->reason, summary->converged = k->converged, summary->iterations = k->steps;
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

static reams_status solve_and_deliver(const reams_context *ctx, call *base) {
    const solve_call *c = (const solve_call *)base;
    const reams_summary *summary = &c->solver->summary;
    TRY(run_solve(ctx, c));
    TRY(copy_view(ctx, &c->solver->array[ARRAY_X], &base->output[0]));
    swap_last_provider(c->solver->product_provider);
    if (c->wants_summary || summary->converged) return REAMS_OK;
    return fail(REAMS_ERROR_NUMERICAL, "it did not converge: stopped by %s after %" PRId64 " steps",
                reams_stop_name(summary->reason), summary->iterations);
}

reams_status reams_sparse_lstsq(const reams_context *ctx, reams_solver *solver, const reams_tensor *b,
                                const reams_sparse_lstsq_options *options, reams_tensor **x,
                                const reams_summary **summary) {
    static const operation lstsq = {
        {"sparse_lstsq", NULL, 0, 1, .outputs = {"x"}}, check_solve, solve_and_deliver};
    if (!ctx || !solver || !b) return null_handle(lstsq.about.name);
    solve_call c = {{&lstsq}, ctx, solver, &b->view, .wants_summary = summary};
    /* A call with no output would not run, and the summary may be all that is wanted. */
    reams_tensor own = {1, solver->array[ARRAY_X]}, *unwanted = &own;
    if (!x) x = &unwanted;
    TRY(blame(lstsq.about.name, read_options(options, &c.options, sizeof c.options)));
    TRY(run_call(ctx, &c.base, &x, NULL));
    if (summary) *summary = &solver->summary;
    return REAMS_OK;
}
