/* Linear systems and inverses. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

/* ---- Substitution ---- */

/* Follows a plan (see math/scalar/codes.h) from b, the call's input `sides`, to its output. The last two may
 * be NULL. */
static reams_status follow_plan(const reams_context *ctx, const call *c, int plan, const view *a, int sides,
                                const view *pivots, const view *factor_status) {
    if (form_size(&c->result[0]) == 0) return report_nothing(ctx, c);
    return submit(ctx, &(work){OP_SUBSTITUTE, c->dtype, &c->batch, .parameter.plan = plan,
                               .operand = {{a, 2},
                                           {c->input[sides], c->input_rank[sides]},
                                           {pivots, 1},
                                           {c->output[0], c->input_rank[sides], true},
                                           [FACTOR_STATUS_OPERAND] = {factor_status, 0},
                                           [INFO_OPERAND] = {c->output[INFO], 0, true}}});
}

static reams_status run_inner_solve(const reams_context *ctx, const call *c) {
    enum { FACTORS, PIVOTS, FACTOR_STATUS, SIDES };
    return follow_plan(ctx, c, PLAN_LU, c->input[FACTORS], SIDES, c->input[PIVOTS], c->input[FACTOR_STATUS]);
}

OPERATION(inner_solve) = {
    .signature = "lu(n,n), pivots:index(n), status:any(), b(n,r?) -> x(n,r?), info",
    .run = run_inner_solve,
    .needs_outputs = true,
};

static void solve_with_factors(graph *g, const node *lu, value *b, value **out) {
    const node *x = APPLY(g, inner_solve, NULL, lu->out[LU_FACTORS], lu->out[LU_PIVOTS], lu->out[INFO], b);
    out[0] = x->out[0], out[INFO] = x->out[INFO];
}

/* ---- Derivatives: op(A) dX = dB - d op(A) X ---- */

enum { A, B };

value *solutions_in_reach(graph *g, const node *y, value *const *bar) {
    value *x = as_columns(g, y, y->out[0]);
    return confine(g, x, per_column(g, sum_along(g, as_columns(g, y, reach_of(bar, 0)), -2)));
}

/* From the gradient of B, as columns, gives that of op(A). */
static value *gradient_of_matrix(graph *g, const node *y, value *const *bar, value *bar_b) {
    value *x = as_columns(g, y, y->out[0]), *a = y->in[A];
    if (cols_of(x) > 1 || is_shared(a, x)) x = solutions_in_reach(g, y, bar);
    return gradient_of_factor(g, a, x, negative(g, bar_b), 0);
}

/* ---- solve ---- */

/* A matrix that the batch shares is factored once. */
static void solve_by_lu(graph *g, const node *y, value **out) {
    solve_with_factors(g, inner_lu(g, distinct_members(g, y->in[A])), y->in[B], out);
}

static reams_status run_solve(const reams_context *ctx, const call *c) {
    enum {
        CHEAPER_TO_REPEAT = 4
    }; /* up to this order, factoring again costs less than reading the factors */
    if (form_size(&c->result[0]) == 0) return report_nothing(ctx, c);
    const int64_t n = extent_back(c->input[A], 1);
    if (n > CHEAPER_TO_REPEAT && distinct_count(c->input[A]) < form_size(&c->batch))
        return run_expansion(ctx, c);
    work w = {OP_SOLVE};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

static void solve_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *bar_b = solve(g, adjoint(g, y->in[A]), as_columns(g, y, bar[0]));
    out[A] = gradient_of_matrix(g, y, bar, bar_b), out[B] = as_given(g, y, bar_b);
}

OPERATION(solve) = {
    .summary = "solutions of a x = b",
    .signature = "a(n,n), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .run = run_solve,
    .expand = solve_by_lu,
    .backward = solve_backward,
    .needs_outputs = true,
};

value *solve(graph *g, value *a, value *b) { return APPLY(g, solve, NULL, a, b)->out[0]; }

/* ---- inv ---- */

static void invert_by_lu(graph *g, const node *y, value **out) {
    const int64_t n = cols_of(y->in[A]);
    value *identity = eye(g, &(reams_form){y->dtype, 2, {n, n}});
    solve_with_factors(g, inner_lu(g, distinct_members(g, y->in[A])), identity, out);
}

static reams_status run_inv(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0) return report_nothing(ctx, c);
    work w = {OP_INVERSE};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

static void inv_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *x_adjoint = adjoint(g, y->out[0]);
    out[A] = negative(g, matmul3(g, x_adjoint, bar[0], x_adjoint));
}

OPERATION(inv) = {
    .summary = "inverses",
    .signature = "a(n,n) -> inverse(n,n), info",
    .failure = SINGULAR,
    .run = run_inv,
    .expand = invert_by_lu,
    .backward = inv_backward,
    .needs_outputs = true,
};

node *inv(graph *g, value *a) { return APPLY(g, inv, NULL, a); }

/* ---- With given factors ---- */

typedef struct substitution_options {
    int triangle, form, unit_diagonal;
} substitution_options;

static view transposed_if(bool transposes, const view *a) { return transposes ? view_transposed(*a) : *a; }

static void narrow_the_pivots(graph *g, const node *y, value **out) {
    value *pivots = narrow_pivots(g, y->in[1]);
    const node *x = add_node(g, y->op, y->options, 3, (value *[]){y->in[0], pivots, y->in[2]});
    out[0] = x->out[0], out[INFO] = x->out[INFO];
}

/* A^T = U^T L^T P */
static reams_status run_lu_solve(const reams_context *ctx, const call *c) {
    enum { FACTORS, PIVOTS, SIDES };
    const substitution_options *o = c->options;
    if (c->input[PIVOTS]->form.dtype == REAMS_INT64) return run_expansion(ctx, c);
    const view lu = transposed_if(o->form != REAMS_PLAIN, c->input[FACTORS]);
    const int transposed = PLAN_LOWER | PLAN_UPPER | PLAN_UPPER_UNIT | PLAN_SWAPS_LAST |
                           (o->form == REAMS_ADJOINT ? PLAN_CONJUGATE : 0);
    return follow_plan(ctx, c, o->form == REAMS_PLAIN ? PLAN_LU : transposed, &lu, SIDES, c->input[PIVOTS],
                       NULL);
}

static reams_status run_cholesky_solve(const reams_context *ctx, const call *c) {
    const bool upper = ((const substitution_options *)c->options)->triangle == REAMS_UPPER;
    const view lower = transposed_if(upper, c->input[A]);
    return follow_plan(ctx, c, PLAN_LOWER | PLAN_UPPER | PLAN_MIRROR | (upper ? PLAN_CONJUGATE : 0), &lower,
                       B, NULL, NULL);
}

static reams_status run_solve_triangular(const reams_context *ctx, const call *c) {
    const substitution_options *o = c->options;
    const bool transposes = o->form != REAMS_PLAIN, upper = (o->triangle == REAMS_UPPER) != transposes;
    const view a = transposed_if(transposes, c->input[A]);
    const int plan = upper ? PLAN_UPPER | o->unit_diagonal * PLAN_UPPER_UNIT
                           : PLAN_LOWER | o->unit_diagonal * PLAN_LOWER_UNIT;
    return follow_plan(ctx, c, plan | (o->form == REAMS_ADJOINT ? PLAN_CONJUGATE : 0), &a, B, NULL, NULL);
}

static void triangular_backward(graph *g, const node *y, value *const *bar, value **out) {
    const substitution_options *o = y->options;
    value *a = o->form == REAMS_TRANSPOSED ? conjugate(g, y->in[A]) : y->in[A];
    value *bar_b = substitute(g, a, as_columns(g, y, bar[0]), o->triangle,
                              o->form == REAMS_PLAIN ? REAMS_ADJOINT : REAMS_PLAIN, o->unit_diagonal);
    value *whole = gradient_of_matrix(g, y, bar, bar_b);
    if (o->form != REAMS_PLAIN) whole = o->form == REAMS_ADJOINT ? adjoint(g, whole) : transpose(g, whole);
    out[A] =
        o->triangle == REAMS_UPPER ? triu(g, whole, o->unit_diagonal) : tril(g, whole, -o->unit_diagonal);
    out[B] = as_given(g, y, bar_b);
}

/* A = L L^H = U^H U */
static void substitute_twice(graph *g, const node *y, value **out) {
    const reams_triangle triangle = ((const substitution_options *)y->options)->triangle;
    const bool upper = triangle == REAMS_UPPER;
    value *x = substitute(g, y->in[A], as_columns(g, y, y->in[B]), triangle,
                          upper ? REAMS_ADJOINT : REAMS_PLAIN, false);
    out[0] = as_given(g, y, substitute(g, y->in[A], x, triangle, upper ? REAMS_PLAIN : REAMS_ADJOINT, false));
}

static void swap_and_substitute(graph *g, const node *y, value **out) {
    const reams_transposition form = ((const substitution_options *)y->options)->form;
    value *lu = y->in[0], *pivots = y->in[1], *x = as_columns(g, y, y->in[2]);
    if (form == REAMS_PLAIN) x = substitute(g, lu, swap_rows(g, pivots, x, false), REAMS_LOWER, form, true);
    x = substitute(g, lu, x, REAMS_UPPER, form, false);
    if (form != REAMS_PLAIN) x = swap_rows(g, pivots, substitute(g, lu, x, REAMS_LOWER, form, true), true);
    out[0] = as_given(g, y, x);
}

static const char *const forms[] = {"plain", "transposed", "adjoint", NULL};
#define FORM CHOICE(substitution_options, form, "solve with A, A^T or A^H", forms)

OPERATION(lu_solve) = {
    .summary = "solutions of a x = b from LU factors",
    .signature = "lu(n,n), pivots:index(n), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(substitution_options),
    .parameters = {FORM},
    .run = run_lu_solve,
    .expand = narrow_the_pivots,
    .restate = swap_and_substitute,
    .needs_outputs = true,
};

OPERATION(cholesky_solve) = {
    .summary = "solutions of a x = b from Cholesky factors",
    .signature = "factor(n,n), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(substitution_options),
    .parameters = {CHOICE(substitution_options, triangle, "that of the factor", lower_or_upper)},
    .run = run_cholesky_solve,
    .restate = substitute_twice,
    .needs_outputs = true,
};

OPERATION(solve_triangular) = {
    .summary = "solutions of a x = b for triangular a",
    .signature = "a(n,n), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .options_bytes = sizeof(substitution_options),
    .parameters = {CHOICE(substitution_options, triangle, "the triangle that is read", lower_or_upper,
                          REAMS_UPPER),
                   FORM, CHOICE(substitution_options, unit_diagonal, "take the diagonal as ones", no_or_yes)},
    .run = run_solve_triangular,
    .backward = triangular_backward,
    .needs_outputs = true,
};

node *substitution(graph *g, value *a, value *b, reams_triangle triangle, reams_transposition form,
                   bool unit_diagonal) {
    return APPLY(g, solve_triangular, (&(substitution_options){triangle, form, unit_diagonal}), a, b);
}

node *solve_by_cholesky(graph *g, value *factor, value *b, reams_triangle triangle) {
    return APPLY(g, cholesky_solve, &(substitution_options){triangle}, factor, b);
}

value *lu_solve(graph *g, value *lu, value *pivots, value *b, reams_transposition form) {
    return APPLY(g, lu_solve, &(substitution_options){.form = form}, lu, pivots, b)->out[0];
}

reams_status reams_solve(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                         reams_tensor **x, reams_tensor **info) {
    return run_operation(ctx, &solve_operation, &(arguments){{a, b}, .output = {x}, info});
}

reams_status reams_inv(const reams_context *ctx, const reams_tensor *a, reams_tensor **inverse,
                       reams_tensor **info) {
    return run_operation(ctx, &inv_operation, &(arguments){{a}, .output = {inverse}, info});
}

reams_status reams_lu_solve(const reams_context *ctx, const reams_tensor *lu, const reams_tensor *pivots,
                            const reams_tensor *b, reams_transposition form, reams_tensor **x,
                            reams_tensor **info) {
    return run_operation(ctx, &lu_solve_operation,
                         &(arguments){{lu, pivots, b}, &(substitution_options){.form = form}, {x}, info});
}

reams_status reams_cholesky_solve(const reams_context *ctx, const reams_tensor *factor, const reams_tensor *b,
                                  reams_triangle triangle, reams_tensor **x, reams_tensor **info) {
    return run_operation(ctx, &cholesky_solve_operation,
                         &(arguments){{factor, b}, &(substitution_options){triangle}, {x}, info});
}

reams_status reams_solve_triangular(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                                    reams_triangle triangle, reams_transposition form, int32_t unit_diagonal,
                                    reams_tensor **x, reams_tensor **info) {
    return run_operation(
        ctx, &solve_triangular_operation,
        &(arguments){{a, b}, &(substitution_options){triangle, form, unit_diagonal != 0}, {x}, info});
}
