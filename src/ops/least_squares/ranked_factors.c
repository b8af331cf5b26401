#include "ops/least_squares/ranked_factors.h"

#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/derivatives/pseudoinverse.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"

#include <float.h>
#include <math.h>

/* ---- The rule ---- */

/* Double precision has NumPy's rule. In single precision that would drop the intercept of a line through the
 * years 2000 to 2020, and at 100,000 rows whatever is below 1% of the largest; see kernels/steps/rank_rule.h.
 *
 * A short column may be all that cancellation has left, as in I - v v^T, and its errors are then more than
 * its own rounding. Such matrices are square, where fits are tall, so they must clear a wider margin. */
rank_rule rule_for(const view *a, const rank_options *o) {
    enum { SQUARE_MARGIN = 32 };
    const int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    const reams_dtype dtype = a->form.dtype;
    const double atol = o->atol, rtol = o->rtol;
    if (rtol >= 0 || atol > 0) return (rank_rule){dtype, {atol, fmax(rtol, 0)}};
    if (real_dtype(dtype) == REAMS_FLOAT64)
        return (rank_rule){dtype, {0, DBL_EPSILON * (double)larger(m, n)}};
    const double noise = 4 * sqrt((double)larger(smaller(m, n), 1)) * FLT_EPSILON;
    return (rank_rule){is_complex(dtype) ? REAMS_COMPLEX128 : REAMS_FLOAT64,
                       {0, noise, m > n ? noise : SQUARE_MARGIN * noise, n}};
}

static bool tries_unit_columns(const rank_rule *rule) { return rule->parameter.unit_rtol > 0; }

reams_status check_tolerances(call *c) {
    const rank_options *o = c->options;
    const bool has_atol = c->op->about.parameter_count == 3;
    if (isnan(o->atol) || isnan(o->rtol))
        return refuse("%s cannot be NaN", isnan(o->atol) ? "atol" : has_atol ? "rtol" : "rcond");
    if (o->atol < 0) return refuse("atol cannot be negative, got %g", o->atol);
    return o->hermitian && c->input_rank[0] == 2 ? expect_square(c, 0) : REAMS_OK;
}

/* ---- Factors, cut off at the rank ---- */

enum { UNIT_VALUES = SVD_VH + 1 };

/* A few large SVDs take as long side by side as one does alone. */
static bool suits_one_batch(const node *y) {
    enum { FEW_ROWS = 1024 };
    const int64_t n = rows_of(y->in[0]);
    return y->in[1] && n > LARGE_ORDER && form_size(&y->batch) * n <= FEW_ROWS &&
           ndim_of(y->in[0]) < REAMS_MAX_DIMS;
}

/* NaN takes the place of the others, which a large decomposition passes over. */
static value *where_in_doubt(graph *g, value *unit, value *s, const rank_parameters *rule) {
    if (cols_of(s) <= LARGE_ORDER) return unit;
    value *least = slice(g, s, -1, cols_of(s) - 1, 1),
          *noise = scale(g, slice(g, s, -1, 0, 1), 2 * rule->rtol);
    return where(g, insert_axis(g, greater(g, least, noise), -1), number_like(g, unit, NAN), unit);
}

static void expand_as_one_batch(graph *g, const node *y, value **out) {
    value *both[] = {insert_axis(g, y->in[0], 0), insert_axis(g, y->in[1], 0)};
    const node *svd = thin_svd(g, concatenate(g, 0, 2, both));
    for (int k = 0; k < RESULTS; k++)
        if (svd->out[k]) out[k] = select_index(g, svd->out[k], 0, 0);
    out[UNIT_VALUES] = select_index(g, svd->out[SVD_S], 0, 1);
}

static void expand_rank_svd(graph *g, const node *y, value **out) {
    if (suits_one_batch(y)) {
        expand_as_one_batch(g, y, out);
        return;
    }
    const node *svd = thin_svd(g, y->in[0]);
    for (int k = 0; k < RESULTS; k++) out[k] = svd->out[k];
    if (y->in[1])
        out[UNIT_VALUES] = thin_svd(g, where_in_doubt(g, y->in[1], out[SVD_S], y->options))->out[SVD_S];
}

static reams_status run_rank_svd(const reams_context *ctx, const call *c) {
    work w = {OP_RANK_SVD, .parameter.rank = *(const rank_parameters *)c->options};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

/* The SVD of a triangle, and its values with unit columns. Where its own values show full rank, only they are
 * read, so a back end may give anything for the vectors, and zeros or NaN for the other values. */
OPERATION(rank_svd) = {
    .signature = "a(n,n), unit?(n,n) -> U(n,n), S:real(n), Vh(n,n), unit_S:real(n), info",
    .options_bytes = sizeof(rank_parameters),
    .run = run_rank_svd,
    .expand = expand_rank_svd,
};

static value *reduce_to_triangle(graph *g, value *a, value **q) {
    const node *factors = qr(g, is_wide(a) ? adjoint(g, a) : a, REAMS_QR_REDUCED);
    *q = factors->out[QR_Q];
    return is_wide(a) ? adjoint(g, factors->out[QR_R]) : factors->out[QR_R];
}

/* Only a rule that tries unit columns keeps values that the SVD cannot resolve, and so needs the triangle. */
ranked_factors factor_for_rank(graph *g, value *a, const rank_options *o, purpose use) {
    ranked_factors f = {rule_for(&a->view, o)};
    f.a = cast(g, distinct_members(g, o->hermitian ? mirror_lower(g, a, NULL) : a), f.rule.dtype);
    const bool is_large =
        smaller(rows_of(a), cols_of(a)) > SMALL_ORDER; /* else a step costs more than it saves */
    if (is_wide(a) ? use == FOR_SOLUTIONS && is_large : use != FOR_SPECTRUM || tries_unit_columns(&f.rule))
        f.triangle = reduce_to_triangle(g, f.a, &f.q);
    value *core = f.q ? f.triangle : f.a;
    value *unit = tries_unit_columns(&f.rule) ? unit_columns(g, is_wide(a) ? f.a : core) : NULL;
    if (f.q && use != FOR_DERIVATIVES && is_large) {
        if (unit && is_wide(a)) unit = reduce_to_triangle(g, unit, &(value *){NULL});
        f.svd = as_leader(g, APPLY(g, rank_svd, &f.rule.parameter, core, unit));
        if (unit) f.unit_values = f.svd->out[UNIT_VALUES];
    } else {
        if (unit) f.unit_values = thin_svd(g, unit)->out[SVD_S];
        f.svd = thin_svd(g, core);
    }
    return f;
}

const node *cut_at_rank(graph *g, ranked_factors *f, value *info) {
    const node *cut = cut_spectrum(g, f->svd->out[SVD_S], f->unit_values, info, &f->rule.parameter);
    f->divisors = cut->out[CUT_DIVISORS];
    return cut;
}

/* basis^H b, where NULL is the identity. */
static value *project(graph *g, value *basis, value *b) {
    return b ? matmul(g, adjoint(g, basis), b) : adjoint(g, basis);
}

/* x = V S^+ U^H Q^H b. At full rank x = R^-1 Q^H b replaces it: that is as accurate for columns of very
 * different sizes as for equal ones, which the SVD is not. The device picks, so that the host need not wait.
 * For a wide matrix, Q comes last. */
value *solve_at_rank(graph *g, const ranked_factors *f, value *b) {
    value *reduced = f->q && !is_wide(f->a) ? project(g, f->q, b) : b;
    value *along = divide_rows(g, project(g, f->svd->out[SVD_U], reduced), f->divisors);
    value *x = project(g, f->svd->out[SVD_VH], along);
    if (!f->q) return x;
    const node *substituted =
        solve_triangular(g, f->triangle, reduced, is_wide(f->a) ? REAMS_LOWER : REAMS_UPPER);
    x = pick_at_full_rank(g, x, substituted, f->divisors);
    return is_wide(f->a) ? matmul(g, f->q, x) : x;
}

/* ---- For derivatives ---- */

static reams_status check_working_type(call *c) {
    return c->dtype = rule_for(c->input[0], c->options).dtype, REAMS_OK;
}

static void expand_ranked_inverse(graph *g, const node *y, value **out) {
    ranked_factors f = factor_for_rank(g, y->in[0], y->options, FOR_DERIVATIVES);
    out[RANKED_RANK] = cut_at_rank(g, &f, f.svd->out[INFO])->out[CUT_RANK];
    out[RANKED_INVERSE] = solve_at_rank(g, &f, NULL);
    out[RANKED_VALUES] = f.svd->out[SVD_S],
    out[RANKED_VECTORS] = is_wide(f.a) ? f.svd->out[SVD_U] : adjoint(g, f.svd->out[SVD_VH]);
}

OPERATION(ranked_inverse) = {
    .signature = "a(m,n) -> inverse(n,m), rank:int64(), s:real(k), vectors(k,k)",
    .options_bytes = sizeof(rank_options),
    .check = check_working_type,
    .expand = expand_ranked_inverse,
    .backward = pseudoinverse_backward,
};

node *ranked_inverse(graph *g, value *a, const rank_options *given) {
    rank_options o = *given;
    if (o.hermitian) a = mirror_triangle(g, a, REAMS_LOWER), o.hermitian = false;
    return APPLY(g, ranked_inverse, &o, a);
}
