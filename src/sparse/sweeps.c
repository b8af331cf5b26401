/* CGNR and LSMR as sequences of sweeps. What each sweep does is in kernels/sparse/krylov.h, cgnr.h and
 * lsmr.h. */
#include "core/work/submit.h"
#include "sparse/solver.h"

#include <stddef.h>
#include <string.h>

static int64_t rows_of(const reams_solver *s) { return s->a->shape[0]; }
static int64_t cols_of(const reams_solver *s) { return s->a->shape[1]; }

reams_status upload_state(const reams_context *ctx, reams_solver *s, const solve_state *k) {
    s->report = (solve_report){*k};
    return backend_of(ctx)->upload(ctx, array_data(s, ARRAY_REPORT), &s->report, sizeof s->report);
}

reams_status download_report(const reams_context *ctx, reams_solver *s) {
    return backend_of(ctx)->download(ctx, &s->report, array_data(s, ARRAY_REPORT), sizeof s->report);
}

static reams_status sum_over_ranks(const reams_context *ctx, const reams_solver *s, const view *vector) {
    if (!s->options.all_reduce || form_size(&vector->form) == 0) return REAMS_OK;
    int32_t result = s->options.all_reduce(s->options.user, ctx, &(reams_tensor){1, *vector});
    return result ? fail(REAMS_ERROR_DEVICE, "the all-reduce hook failed with %d", result) : REAMS_OK;
}

static reams_status issue(const reams_context *ctx, reams_solver *s, record *r, visit_kind kind,
                          conclusion then, int flags) {
    r->parameter.sweep.visit = kind, r->parameter.sweep.conclusion = then;
    r->parameter.sweep.flags = s->flags | flags;
    r->operand[CSR_STATE].data = array_data(s, ARRAY_REPORT);
    TRY(run_record(ctx, r));
    if (r->operand[CSR_VALUES].data && kind >= VISIT_STORE) s->product_provider = reams_last_provider();
    return REAMS_OK;
}

/* `product` has been made already, or is NULL for zeros. */
static record vector_record(const reams_solver *s, int64_t length, void *product) {
    return (record){OP_SWEEP,   matrix_dtype(s->a), .batch_dims = 1,
                    .count = 1, .batch = {1},       .operand[CSR_OUTPUT] = {product, .rows = length}};
}

/* Split rows put the all-reduce between the sums and their conclusion. */
static reams_status sweep(const reams_context *ctx, reams_solver *s, record *r, visit_kind kind,
                          conclusion then) {
    if (then == CONCLUDE_NOTHING) return issue(ctx, s, r, kind, then, 0);
    if (!s->options.all_reduce) return issue(ctx, s, r, kind, then, ADD_UP);
    view totals = s->array[ARRAY_REPORT];
    totals.offset = offsetof(solve_report, state.total) / sizeof(double), totals.form.shape[0] = TOTALS;
    TRY(issue(ctx, s, r, kind, CONCLUDE_NOTHING, ADD_UP));
    TRY(sum_over_ranks(ctx, s, &totals));
    record nothing = vector_record(s, 0, NULL);
    return issue(ctx, s, &nothing, VISIT_NOTHING, then, 0);
}

static reams_status over_vectors(const reams_context *ctx, reams_solver *s, int64_t length, visit_kind kind,
                                 conclusion then) {
    record r = vector_record(s, length, NULL);
    return sweep(ctx, s, &r, kind, then);
}

/* The visit is fused with the product, unless cuSPARSE makes that or other ranks add to it. Then it goes by
 * way of q or z, which every such visit overwrites or has no use for. */
static reams_status over_product(const reams_context *ctx, reams_solver *s, bool transposed,
                                 solver_array input, visit_kind kind, conclusion then) {
    const view *product = &s->array[transposed ? ARRAY_Z : ARRAY_Q];
    record r = product_record(&s->a->side[transposed], array_data(s, input), view_data(product));
    bool is_shared = transposed && s->options.all_reduce;
    if (is_shared || (kind >= VISIT_STORE && ctx->provider && !strcmp(ctx->provider, "cusparse"))) {
        TRY(issue(ctx, s, &r, VISIT_STORE, CONCLUDE_NOTHING, 0));
        if (is_shared) TRY(sum_over_ranks(ctx, s, product));
        r = vector_record(s, product->form.shape[0], view_data(product));
    }
    return sweep(ctx, s, &r, kind, then);
}

/* s from A' r, and z = M^-1 s. */
static reams_status multiply_back(const reams_context *ctx, reams_solver *s, visit_kind kind,
                                  conclusion then) {
    TRY(over_product(ctx, s, true, ARRAY_R, kind, has_blocks(s) ? CONCLUDE_NOTHING : then));
    return has_blocks(s) ? over_vectors(ctx, s, cols_of(s), VISIT_APPLY_BLOCKS, then) : REAMS_OK;
}

reams_status issue_residuals(const reams_context *ctx, reams_solver *s, solver_array x, conclusion then) {
    TRY(over_product(ctx, s, false, x, VISIT_RESIDUAL, CONCLUDE_NOTHING));
    if (s->options.all_reduce) return multiply_back(ctx, s, VISIT_GRADIENT, then); /* whose sum would round */
    if (s->report.state.splitter > 0)
        TRY(over_product(ctx, s, true, ARRAY_R, VISIT_COARSE_GRADIENT, CONCLUDE_NOTHING));
    return multiply_back(ctx, s, VISIT_EXACT_GRADIENT, then);
}

reams_status issue_totals(const reams_context *ctx, reams_solver *s, visit_kind kind) {
    return kind == VISIT_ROW_SIZES ? over_product(ctx, s, false, ARRAY_X, kind, CONCLUDE_TOTALS)
                                   : over_vectors(ctx, s, cols_of(s), kind, CONCLUDE_TOTALS);
}

/* ---- The start ---- */

static reams_status build_preconditioner(const reams_context *ctx, reams_solver *s) {
    record columns = product_record(&s->a->side[1], array_data(s, ARRAY_B), array_data(s, ARRAY_Z));
    TRY(sweep(ctx, s, &columns, VISIT_SQUARES, CONCLUDE_NOTHING));
    TRY(sum_over_ranks(ctx, s, &s->array[ARRAY_SQUARES]));
    TRY(over_vectors(ctx, s, cols_of(s), VISIT_WEIGH, CONCLUDE_NOTHING));
    if (!has_blocks(s)) return REAMS_OK;

    columns.op = OP_SPARSE_GRAM;
    TRY(run_record(ctx, &columns));
    TRY(sum_over_ranks(ctx, s, &s->array[ARRAY_BLOCKS]));
    TRY(over_vectors(ctx, s, cols_of(s), VISIT_UNIT_DIAGONAL, CONCLUDE_NOTHING));
    TRY(factor_blocks(ctx, s));
    return over_vectors(ctx, s, cols_of(s), VISIT_INVERT_BLOCKS, CONCLUDE_BLOCKS);
}

reams_status issue_start(const reams_context *ctx, reams_solver *s) {
    const solve_state *k = &s->report.state;
    s->flags = 0;
    TRY(over_vectors(ctx, s, larger(k->entries, larger(k->rows, k->cols)), VISIT_MEASURE, CONCLUDE_SCALES));
    TRY(build_preconditioner(ctx, s));
    TRY(over_vectors(ctx, s, k->rows, VISIT_RESIDUAL, CONCLUDE_NOTHING)); /* of x = 0 */
    TRY(multiply_back(ctx, s, VISIT_GRADIENT, k->guessed ? CONCLUDE_REFERENCE : CONCLUDE_START));
    if (!k->guessed) return REAMS_OK;
    TRY(over_vectors(ctx, s, k->cols, VISIT_GUESS, CONCLUDE_NOTHING));
    return issue_residuals(ctx, s, ARRAY_X, CONCLUDE_START);
}

reams_status issue_correction_start(const reams_context *ctx, reams_solver *s) {
    TRY(over_vectors(ctx, s, larger(rows_of(s), cols_of(s)), VISIT_BEGIN_CORRECTION, CONCLUDE_NOTHING));
    return multiply_back(ctx, s, VISIT_GRADIENT, CONCLUDE_START);
}

/* ---- Steps ---- */

static reams_status cgnr_step(const reams_context *ctx, reams_solver *s) {
    TRY(over_vectors(ctx, s, cols_of(s), VISIT_CGNR_DIRECTION, CONCLUDE_NOTHING));
    TRY(over_product(ctx, s, false, ARRAY_P, VISIT_CGNR_IMAGE, CONCLUDE_CGNR_LENGTH));
    TRY(over_vectors(ctx, s, larger(rows_of(s), cols_of(s)), VISIT_CGNR_MOVE, CONCLUDE_NOTHING));
    return multiply_back(ctx, s, VISIT_GRADIENT, CONCLUDE_CGNR_STEP);
}

static reams_status lsmr_step(const reams_context *ctx, reams_solver *s) {
    TRY(over_vectors(ctx, s, cols_of(s), VISIT_LSMR_MOVE, CONCLUDE_NOTHING));
    TRY(over_product(ctx, s, false, ARRAY_Z, VISIT_LSMR_LEFT, CONCLUDE_LSMR_LEFT));
    return multiply_back(ctx, s, VISIT_LSMR_RIGHT, CONCLUDE_LSMR_STEP);
}

static reams_status issue_each_step(const reams_context *ctx, reams_solver *s, reams_method method,
                                    int64_t count) {
    for (; count > 0; count--) TRY(method == REAMS_CGNR ? cgnr_step(ctx, s) : lsmr_step(ctx, s));
    return REAMS_OK;
}

static reams_status issue_replayed_cgnr(const reams_context *ctx, void *solver) {
    return issue_each_step(ctx, solver, REAMS_CGNR, REPLAYED_STEPS);
}

static reams_status issue_replayed_lsmr(const reams_context *ctx, void *solver) {
    return issue_each_step(ctx, solver, REAMS_LSMR, REPLAYED_STEPS);
}

/* Each look stalls the GPU, and steps that are queued past the end cost a little, so runs grow as they go. */
int64_t next_run(const reams_solver *s, int64_t shortest) {
    const solve_state *k = &s->report.state;
    int64_t run = larger(round_up((k->steps - k->first_step) / 2, REPLAYED_STEPS), shortest);
    return smaller(s->options.all_reduce ? 1 : smaller(run, RECENT_STEPS - REPLAYED_STEPS),
                   k->step_limit - k->steps);
}

reams_status issue_steps(const reams_context *ctx, reams_solver *s, reams_method method, int64_t count) {
    replayable *steps = &s->steps[method];
    steps->issue = method == REAMS_CGNR ? issue_replayed_cgnr : issue_replayed_lsmr, steps->argument = s;
    s->flags |= WHILE_RUNNING;
    for (; count >= REPLAYED_STEPS; count -= REPLAYED_STEPS) TRY(replay(ctx, steps));
    TRY(issue_each_step(ctx, s, method, count));
    s->flags &= ~WHILE_RUNNING;
    return REAMS_OK;
}

/* ---- The finish ---- */

reams_status issue_last_move(const reams_context *ctx, reams_solver *s) {
    if (s->options.method != REAMS_LSMR) return REAMS_OK;
    return over_vectors(ctx, s, cols_of(s), VISIT_LSMR_MOVE, CONCLUDE_NOTHING);
}

reams_status issue_answer(const reams_context *ctx, reams_solver *s) {
    return over_vectors(ctx, s, cols_of(s), VISIT_ANSWER, CONCLUDE_ANSWER);
}
