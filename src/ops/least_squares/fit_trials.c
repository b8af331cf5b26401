#include "ops/least_squares/fit_trials.h"

#include "graph/run.h"
#include "ops/least_squares/fit_methods.h"
#include "ops/steps.h"
#include "ops/trial.h"

typedef struct fit_options {
    const rank_rule *rule;
    fit_method *method;
} fit_options;

static value *with_whole_batch(graph *g, const node *y, value *a) {
    reams_form form = y->batch;
    form.shape[form.ndim++] = rows_of(a), form.shape[form.ndim++] = cols_of(a);
    return broadcast(g, a, &form);
}

/* NULL if all are zero, as they are where the rank is the number of rows. */
static value *residuals_of(graph *g, value *a, value *b, const fit *f) {
    const bool is_tall = rows_of(a) > cols_of(a);
    if (!is_tall && !f->nullity) return NULL;
    value *sums = sum_residuals(g, matmul(g, a, f->x), b, NULL);
    return is_tall ? sums : only_where(g, per_row(g, f->nullity), sums);
}

static void expand_fit(graph *g, const node *y, value **out) {
    const fit_options *o = y->options;
    const bool is_vector = y->input_rank[1] == 1;
    const reams_dtype real = real_dtype(y->dtype);
    value *a = cast(g, distinct_members(g, y->in[0]), o->rule->dtype);
    value *b = cast(g, is_vector ? insert_axis(g, y->in[1], -1) : y->in[1], o->rule->dtype);
    b = with_whole_batch(g, y, b);
    const fit f = o->method(g, a, b, &o->rule->parameter, y->out[FIT_VALUES]);

    value *residuals = y->out[FIT_RESIDUALS] ? residuals_of(g, a, b, &f) : NULL;
    if (f.s) out[FIT_VALUES] = cast(g, f.s, real);
    const node *settled =
        settle(g, cast(g, f.x, y->dtype), residuals ? cast(g, residuals, real) : NULL, f.doubt);
    out[FIT_X] = is_vector ? remove_axis(g, settled->out[0], -1) : settled->out[0];
    out[FIT_RESIDUALS] = residuals ? settled->out[1] : full(g, &(reams_form){real}, 0);
    out[FIT_RANK] = full(g, &(reams_form){REAMS_INT64}, (double)smaller(rows_of(a), cols_of(a)));
    if (f.nullity) out[FIT_RANK] = subtract(g, out[FIT_RANK], f.nullity);
    out[INFO] = settled->out[INFO];
}

static call trial_of(const call *c, const fit_options *options) {
    static const operation fit_operation = {.expand = expand_fit};
    call trial = *c;
    trial.op = &fit_operation, trial.options = options;
    return trial;
}

/* Only a call that waits can leave out the second trial where no member needs it. */
reams_status fit_by_trials(const reams_context *ctx, const call *c, const rank_rule *rule) {
    const bool is_widened = rule->dtype != c->dtype;
    const fit_options first = {rule, is_widened ? fit_by_gram : fit_by_qr}, second = {rule, fit_by_deflation};
    call trial = trial_of(c, &first);
    TRY(run_expansion(ctx, &trial));
    swap_last_provider("trial");
    const int64_t order = smaller(extent_back(c->input[0], 2), extent_back(c->input[0], 1));
    if (is_widened && order > 2 * LARGE_ORDER && sees_failures(ctx, c)) {
        bool has_run = false;
        trial = trial_of(c, &second);
        TRY(retry_failures(ctx, &trial, &has_run));
        if (!has_run) return REAMS_OK;
    }
    return finish_trial(ctx, c);
}
