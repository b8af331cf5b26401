/* Least squares at any rank. */
#include "core/views.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "kernels/steps/fit_operands.h"
#include "ops/calls/call.h"
#include "ops/derivatives/pseudoinverse.h"
#include "ops/derivatives/rules.h"
#include "ops/least_squares/fit_trials.h"
#include "ops/least_squares/ranked_factors.h"
#include "ops/steps.h"

enum { A, B };

/* ---- The last steps, from the factors to x and the residuals ---- */

typedef enum last_steps { BY_PRODUCTS, BY_COLUMNS } last_steps;

static const node *solve_by_products(graph *g, const node *y, const ranked_factors *f, value *b,
                                     value *info) {
    value *x = solve_at_rank(g, f, b), *residuals = NULL;
    if (y->out[FIT_RESIDUALS]) {
        residuals =
            sum_residuals(g, matmul(g, f->a, x), b, rows_of(f->a) <= cols_of(f->a) ? f->divisors : NULL);
        residuals = cast(g, residuals, real_dtype(y->dtype));
    }
    return settle(g, cast(g, x, y->dtype), residuals, info);
}

static reams_status check_fit_columns(call *c) {
    return set_extent(c, 'n', extent_of(c, 'l') - extent_of(c, 'k')), REAMS_OK;
}

static reams_status run_fit_columns(const reams_context *ctx, const call *c) {
    work w = {OP_FIT_COLUMNS};
    bind_operands(c, &w);
    w.dtype = c->input[COLUMNS_VECTORS]->form.dtype;
    return submit(ctx, &w);
}

OPERATION(fit_columns) = {
    .signature = "b(m,r), q?:any(m,k), triangle?:any(k,k), vectors:any(k,l), divisors:any(k), info -> "
                 "x(n,r), residuals:real(r), info",
    .check = check_fit_columns,
    .run = run_fit_columns,
};

/* b is read as it is, and nothing of its size is stored on the way. */
static const node *solve_by_columns(graph *g, const node *y, const ranked_factors *f, value *b, value *info) {
    (void)y;
    value *vectors = concatenate(g, -1, 2, (value *[]){f->svd->out[SVD_U], f->svd->out[SVD_VH]});
    return APPLY(g, fit_columns, NULL, b, f->q, f->triangle, vectors, f->divisors, info);
}

/* ---- Expansions ---- */

/* With no equations or no unknowns, x is zero and b is all residual. */
static void solve_nothing(graph *g, const node *y, value *b, value **out) {
    give_zeros(g, y, out);
    value *zeros = full(g, form_of(b), 0);
    out[FIT_RESIDUALS] = sum_residuals(g, zeros, b, NULL), out[INFO] = screen(g, b, out[INFO]);
}

static void expand_with(graph *g, const node *y, last_steps way, value **out) {
    const bool is_vector = y->input_rank[B] == 1, solves = y->out[FIT_X] || y->out[FIT_RESIDUALS];
    value *b = is_vector ? insert_axis(g, y->in[B], -1) : y->in[B];
    if (is_empty(y->in[A])) {
        solve_nothing(g, y, b, out);
        return;
    }
    ranked_factors f = factor_for_rank(g, y->in[A], y->options, solves ? FOR_SOLUTIONS : FOR_SPECTRUM);
    b = cast(g, distinct_members(g, b), way == BY_PRODUCTS ? f.rule.dtype : y->dtype);
    const node *cut = cut_at_rank(g, &f, screen(g, b, f.svd->out[INFO]));
    out[FIT_RANK] = cut->out[CUT_RANK], out[FIT_VALUES] = cast(g, cut->out[CUT_VALUES], real_dtype(y->dtype));
    out[INFO] = cut->out[INFO];
    if (!solves) return;

    const node *solved = (way == BY_PRODUCTS ? solve_by_products : solve_by_columns)(g, y, &f, b, out[INFO]);
    out[FIT_X] = is_vector ? remove_axis(g, solved->out[0], -1) : solved->out[0];
    out[FIT_RESIDUALS] = solved->out[1], out[INFO] = solved->out[INFO];
}

static void lstsq_by_products(graph *g, const node *y, value **out) { expand_with(g, y, BY_PRODUCTS, out); }
static void lstsq_by_columns(graph *g, const node *y, value **out) { expand_with(g, y, BY_COLUMNS, out); }

/* ---- Running ---- */

static bool has_column_kernel(const reams_context *ctx, const call *c, reams_dtype dtype) {
    const int rank = c->input_rank[B] == 1 ? 1 : 2;
    return has_route(
        ctx, &(work){OP_FIT_COLUMNS, dtype, &c->batch,
                     .operand = {
                         [COLUMNS_B] = {c->input[B], rank}, [COLUMNS_X] = {c->output[FIT_X], rank, true}}});
}

/* On a GPU the singular vectors are most of the work for a large matrix, and most of the time for a few. A
 * call that does not wait must enqueue the expansion too. That costs little only where its QR is made of
 * relays, which pass a member over. */
static bool suits_trial(const reams_context *ctx, const call *c, const rank_rule *rule) {
    enum { FEW = 8 };
    enum { MOST_SHARING = 16 }; /* more members repay the singular vectors of their matrix */
    const int64_t m = extent_back(c->input[A], 2), n = extent_back(c->input[A], 1), order = smaller(m, n);
    if (!has_streams(ctx) || ctx->provider) return false;
    if (form_size(&c->batch) > MOST_SHARING * distinct_count(c->input[A])) return false;
    const bool has_slow_values =
        rule->dtype == REAMS_COMPLEX128 && order > LARGE_ORDER / 2; /* off the chip */
    if (c->waits)
        return order > LARGE_ORDER || form_size(&c->batch) <= FEW ||
               (has_slow_values && !c->output[FIT_VALUES]);
    const bool saves_much =
        c->output[FIT_VALUES] ? rule->dtype != c->dtype && order > 2 * LARGE_ORDER : order > LARGE_ORDER;
    return saves_much && is_relayed(m, n);
}

/* Whether members share a matrix, and gain by its being factored once. On a GPU the further launches would
 * cost more than a little work does, or than a tree takes to factor it again for each member. */
static bool spares_factors(const reams_context *ctx, const call *c) {
    enum { LITTLE = 1 << 18, MOST_TREES = 1 << 15, ROOT_ENTRIES = 1 << 19, TREE_TERMS = 1 << 27 };
    const view *a = c->input[A];
    const int64_t members = form_size(&c->batch),
                  sides = c->input_rank[B] == 1 ? 1 : extent_back(c->input[B], 1);
    if (distinct_count(a) >= members) return false;
    if (!has_streams(ctx)) return true;
    const int64_t n = extent_back(a, 1);
    const bool are_few = members <= smaller(MOST_TREES, ROOT_ENTRIES / n / n); /* each may need an SVD */
    const int64_t most = are_few ? TREE_TERMS / n >> is_complex(c->dtype) : LITTLE;
    return extent_back(a, 2) * (n + sides) > most / members;
}

static reams_status run_lstsq(const reams_context *ctx, const call *c) {
    static const operation by_columns = {.expand = lstsq_by_columns};
    const view *a = c->input[A];
    const int64_t order = smaller(extent_back(a, 2), extent_back(a, 1));
    if (order == 0) return run_expansion(ctx, c);
    const rank_rule rule = rule_for(a, c->options);
    work w = {OP_LSTSQ};
    bind_operands(c, &w);
    w.dtype = rule.dtype, w.parameter.rank = rule.parameter;
    bool is_taken = false;
    if (!spares_factors(ctx, c)) TRY(try_submit(ctx, &w, &is_taken));
    if (is_taken) return REAMS_OK;
    if (!c->output[FIT_X] || form_size(&c->result[FIT_X]) == 0) return run_expansion(ctx, c);

    if (order <= SMALL_ORDER && has_column_kernel(ctx, c, rule.dtype)) {
        call own = *c;
        own.op = &by_columns;
        return run_expansion(ctx, &own);
    }
    return suits_trial(ctx, c, &rule) ? fit_by_trials(ctx, c, &rule) : run_expansion(ctx, c);
}

/* ---- The operations ---- */

static void restate_lstsq(graph *g, const node *y, value **out) {
    const bool is_vector = y->input_rank[B] == 1;
    value *a = y->in[A], *b = is_vector ? per_row(g, y->in[B]) : y->in[B], *misfit = b;
    if (!is_empty(a)) {
        const node *inverse = ranked_inverse(g, a, y->options);
        b = cast(g, b, inverse->dtype);
        value *x = matmul(g, inverse->out[RANKED_INVERSE], b),
              *rank = per_matrix(g, inverse->out[RANKED_RANK]);
        misfit = only_where(g, plus_number(g, rank, (double)-rows_of(a)),
                            subtract(g, b, matmul(g, cast(g, a, inverse->dtype), x)));
        out[FIT_X] = is_vector ? remove_axis(g, x, -1) : x, out[FIT_VALUES] = thin_svd(g, a)->out[SVD_S];
    }
    out[FIT_RESIDUALS] = sum_along(g, real_of(g, multiply(g, conjugate(g, misfit), misfit)), -2);
}

#define SOLUTION_SIGNATURE "a(m,n), b(m,r?) -> x(n,r?), residuals:real(r), rank:int64()"

#define LEAST_SQUARES                                                                                        \
    .failure = NO_SINGULAR_VALUE, .options_bytes = sizeof(rank_options), .parameters = {RELATIVE(rcond)},    \
    .check = check_tolerances, .run = run_lstsq, .expand = lstsq_by_products, .restate = restate_lstsq,      \
    .refuses_non_finite = true

OPERATION(lstsq) = {
    .summary = "minimum-norm least-squares solutions",
    .signature = SOLUTION_SIGNATURE ", s:real(k), info",
    LEAST_SQUARES,
};

OPERATION(solve_lstsq) = {
    .summary = "the same as lstsq, without the singular values",
    .signature = SOLUTION_SIGNATURE ", info",
    LEAST_SQUARES,
};

reams_status reams_lstsq(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b, double rcond,
                         reams_tensor **x, reams_tensor **residuals, reams_tensor **rank, reams_tensor **s,
                         reams_tensor **info) {
    return run_operation(
        ctx, &lstsq_operation,
        &(arguments){{a, b}, &(rank_options){.rcond = rcond}, {x, residuals, rank, s}, info});
}
