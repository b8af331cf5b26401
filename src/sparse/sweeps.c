/* CGNR and LSMR as sequences of sweeps. What each sweep does is in kernels/krylov.h, cgnr.h and lsmr.h. */
#include "core/submit.h"
#include "sparse/solver.h"

#include <stddef.h>
#include <string.h>

static int64_t rows_of(const reams_solver *s) { return s->a->shape[0]; }
static int64_t cols_of(const reams_solver *s) { return s->a->shape[1]; }

static reams_status sum_over_ranks(const reams_context *ctx, const reams_solver *s, const view *vector) {
    if (!s->options.all_reduce || form_size(&vector->form) == 0) return REAMS_OK;
    int32_t result = s->options.all_reduce(s->options.user, ctx, &(reams_tensor){1, *vector});
    return result ? fail(REAMS_ERROR_DEVICE, "the all-reduce hook failed with %d", result) : REAMS_OK;
}

static reams_status issue(const reams_context *ctx, reams_solver *s, record *r, visit_kind kind,
                          conclusion then, int flags) {
    r->parameter[SWEEP_VISIT] = kind, r->parameter[SWEEP_CONCLUSION] = then;
    r->parameter[SWEEP_FLAGS] = s->flags | flags;
    r->operand[CSR_STATE].data = array_data(s, ARRAY_REPORT);
    TRY(run_record(ctx, r));
    if (r->operand[CSR_VALUES].data) s->product_provider = reams_last_provider();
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
    if (is_shared || (ctx->provider && !strcmp(ctx->provider, "cusparse"))) {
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

static reams_status take_residuals(const reams_context *ctx, reams_solver *s, conclusion then) {
    TRY(over_product(ctx, s, false, ARRAY_X, VISIT_RESIDUAL, CONCLUDE_NOTHING));
    return multiply_back(ctx, s, VISIT_GRADIENT, then);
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
    if (k->guessed) {
        TRY(over_vectors(ctx, s, k->cols, VISIT_GUESS, CONCLUDE_NOTHING));
        TRY(take_residuals(ctx, s, CONCLUDE_START));
    }
    s->flags = WHILE_RUNNING;
    return REAMS_OK;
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

static reams_status issue_each_step(const reams_context *ctx, reams_solver *s, int64_t count) {
    for (; count > 0; count--) TRY(s->options.method == REAMS_CGNR ? cgnr_step(ctx, s) : lsmr_step(ctx, s));
    return REAMS_OK;
}

static reams_status issue_replayed_steps(const reams_context *ctx, void *solver) {
    return issue_each_step(ctx, solver, REPLAYED_STEPS);
}

reams_status issue_steps(const reams_context *ctx, reams_solver *s, int64_t count) {
    s->steps.issue = issue_replayed_steps, s->steps.argument = s;
    for (; count >= REPLAYED_STEPS && !s->options.all_reduce; count -= REPLAYED_STEPS)
        TRY(replay(ctx, &s->steps));
    return issue_each_step(ctx, s, count);
}

/* ---- The finish ---- */

reams_status issue_finish(const reams_context *ctx, reams_solver *s) {
    s->flags = 0;
    if (s->options.method == REAMS_LSMR)
        TRY(over_vectors(ctx, s, cols_of(s), VISIT_LSMR_MOVE, CONCLUDE_NOTHING));
    TRY(over_vectors(ctx, s, cols_of(s), VISIT_SPREAD, CONCLUDE_NOTHING));
    TRY(take_residuals(ctx, s, CONCLUDE_CHECK));
    return over_vectors(ctx, s, cols_of(s), VISIT_ANSWER, CONCLUDE_ANSWER);
}
