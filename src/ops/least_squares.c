/* Least squares, the pseudoinverse and the rank: what follows from dropping small singular values. */
#include "core/views.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/pseudoinverse.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"

#include <float.h>
#include <math.h>

/* ---- One rule for the rank ---- */

typedef struct rank_options {
    double atol;
    union {
        double rtol, rcond; /* negative for the default */
    };
    int hermitian;
} rank_options;

typedef struct rank_rule {
    reams_dtype dtype; /* in which to work */
    rank_parameters parameter;
} rank_rule;

/* Double precision has NumPy's rule. In single precision that would drop the intercept of a line through the
 * years 2000 to 2020, and at 100,000 rows whatever is below 1% of the largest; see kernels/steps/rank_rule.h.
 *
 * A short column may be all that cancellation has left, as in I - v v^T, and its errors are then more than
 * its own rounding. Such matrices are square, where fits are tall, so they must clear a wider margin. */
static rank_rule rule_for(const view *a, const rank_options *o) {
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

static reams_status check_tolerances(call *c) {
    const rank_options *o = c->options;
    const bool has_atol = c->op->about.parameter_count == 3;
    if (isnan(o->atol) || isnan(o->rtol))
        return refuse("%s cannot be NaN", isnan(o->atol) ? "atol" : has_atol ? "rtol" : "rcond");
    if (o->atol < 0) return refuse("atol cannot be negative, got %g", o->atol);
    return o->hermitian && c->input_rank[0] == 2 ? expect_square(c, 0) : REAMS_OK;
}

/* ---- Factors, cut off at the rank ---- */

enum { UNIT_VALUES = SVD_VH + 1 };

enum { LARGE_ORDER = 128 };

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

/* What the factors are for. Solutions gain by a triangle under any rule, and derivatives read all the
 * vectors. */
typedef enum purpose { FOR_SPECTRUM, FOR_SOLUTIONS, FOR_DERIVATIVES } purpose;

typedef struct ranked_factors {
    rank_rule rule;
    value *a;            /* in the rule's type */
    value *q, *triangle; /* if they are of use: A = Q R, or if it is wide A = L Q^H */
    const node *svd;     /* of the triangle, or else of A */
    value *unit_values, *divisors;
} ranked_factors;

static bool is_wide(const value *a) { return rows_of(a) < cols_of(a); }

static value *reduce_to_triangle(graph *g, value *a, value **q) {
    const node *factors = qr(g, is_wide(a) ? adjoint(g, a) : a, REAMS_QR_REDUCED);
    *q = factors->out[QR_Q];
    return is_wide(a) ? adjoint(g, factors->out[QR_R]) : factors->out[QR_R];
}

/* Only a rule that tries unit columns keeps values that the SVD cannot resolve, and so needs the triangle. */
static ranked_factors factor_for_rank(graph *g, value *a, const rank_options *o, purpose use) {
    enum { SMALL_ORDER = 16 }; /* up to here, another step would cost more than it could save */
    ranked_factors f = {rule_for(&a->view, o)};
    f.a = cast(g, distinct_members(g, o->hermitian ? mirror_lower(g, a, NULL) : a), f.rule.dtype);
    const bool is_large = smaller(rows_of(a), cols_of(a)) > SMALL_ORDER;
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

/* Its rank and values fail with `info`. */
static const node *cut_at_rank(graph *g, ranked_factors *f, value *info) {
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
static value *solve_at_rank(graph *g, const ranked_factors *f, value *b) {
    value *reduced = f->q && !is_wide(f->a) ? project(g, f->q, b) : b;
    value *along = divide_rows(g, project(g, f->svd->out[SVD_U], reduced), f->divisors);
    value *x = project(g, f->svd->out[SVD_VH], along);
    if (!f->q) return x;
    const node *substituted =
        solve_triangular(g, f->triangle, reduced, is_wide(f->a) ? REAMS_LOWER : REAMS_UPPER);
    x = pick_at_full_rank(g, x, substituted, f->divisors);
    return is_wide(f->a) ? matmul(g, f->q, x) : x;
}

/* ---- For derivatives: the pseudoinverse in the rule's type, with the factors that its own rule needs ----
 */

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

static node *ranked_inverse(graph *g, value *a, const rank_options *given) {
    rank_options o = *given;
    if (o.hermitian) a = mirror_triangle(g, a, REAMS_LOWER), o.hermitian = false;
    return APPLY(g, ranked_inverse, &o, a);
}

/* ---- lstsq ---- */

enum { A, B };
enum { X, RESIDUALS, RANK, VALUES };

/* With no equations or no unknowns, x is zero and b is all residual. */
static void solve_nothing(graph *g, const node *y, value *b, value **out) {
    give_zeros(g, y, out);
    value *zeros = full(g, form_of(b), 0);
    out[RESIDUALS] = sum_residuals(g, zeros, b, NULL), out[INFO] = screen(g, b, out[INFO]);
}

static void lstsq_by_svd(graph *g, const node *y, value **out) {
    const bool is_vector = y->input_rank[B] == 1, solves = y->out[X] || y->out[RESIDUALS];
    value *b = is_vector ? insert_axis(g, y->in[B], -1) : y->in[B];
    if (is_empty(y->in[A])) {
        solve_nothing(g, y, b, out);
        return;
    }
    ranked_factors f = factor_for_rank(g, y->in[A], y->options, solves ? FOR_SOLUTIONS : FOR_SPECTRUM);
    b = cast(g, distinct_members(g, b), f.rule.dtype);
    const node *cut = cut_at_rank(g, &f, screen(g, b, f.svd->out[INFO]));
    out[RANK] = cut->out[CUT_RANK], out[VALUES] = cast(g, cut->out[CUT_VALUES], real_dtype(y->dtype));
    out[INFO] = cut->out[INFO];
    if (!solves) return;

    value *x = solve_at_rank(g, &f, b), *residuals = NULL;
    if (y->out[RESIDUALS]) {
        residuals = sum_residuals(g, matmul(g, f.a, x), b, rows_of(f.a) <= cols_of(f.a) ? f.divisors : NULL);
        residuals = cast(g, residuals, real_dtype(y->dtype));
    }
    const node *settled = settle(g, cast(g, x, y->dtype), residuals, out[INFO]);
    out[X] = is_vector ? remove_axis(g, settled->out[0], -1) : settled->out[0];
    out[RESIDUALS] = settled->out[1], out[INFO] = settled->out[INFO];
}

static reams_status run_lstsq(const reams_context *ctx, const call *c) {
    const view *a = c->input[A];
    const int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    if (m == 0 || n == 0 || distinct_count(a) < form_size(&c->batch)) return run_expansion(ctx, c);
    const rank_rule rule = rule_for(a, c->options);
    work w = {OP_TALL_LSTSQ};
    bind_operands(c, &w);
    w.dtype = rule.dtype, w.parameter.rank = rule.parameter;
    return submit_or_expand(ctx, c, &w);
}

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
        out[X] = is_vector ? remove_axis(g, x, -1) : x, out[VALUES] = thin_svd(g, a)->out[SVD_S];
    }
    out[RESIDUALS] = sum_along(g, real_of(g, multiply(g, conjugate(g, misfit), misfit)), -2);
}

#define RELATIVE(field)                                                                                      \
    NUMBER(rank_options, field,                                                                              \
           "values up to this times the largest count as zero; by default, or if negative, set by eps", -1)

OPERATION(lstsq) = {
    .summary = "minimum-norm least-squares solutions",
    .signature = "a(m,n), b(m,r?) -> x(n,r?), residuals:real(r), rank:int64(), s:real(k), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(rank_options),
    .parameters = {RELATIVE(rcond)},
    .check = check_tolerances,
    .run = run_lstsq,
    .expand = lstsq_by_svd,
    .restate = restate_lstsq,
    .refuses_non_finite = true,
};

/* ---- pinv: the solution for the identity ---- */

static void pinv_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[A])) {
        give_zeros(g, y, out);
        return;
    }
    ranked_factors f = factor_for_rank(g, y->in[A], y->options, FOR_SPECTRUM);
    out[INFO] = cut_at_rank(g, &f, f.svd->out[INFO])->out[INFO];
    if (!y->out[0]) return;
    const node *settled = settle(g, cast(g, solve_at_rank(g, &f, NULL), y->dtype), NULL, out[INFO]);
    out[0] = settled->out[0], out[INFO] = settled->out[INFO];
}

static void restate_pinv(graph *g, const node *y, value **out) {
    out[0] = ranked_inverse(g, y->in[A], y->options)->out[RANKED_INVERSE];
}

OPERATION(pinv) = {
    .summary = "Moore-Penrose inverses",
    .signature = "a(m,n) -> inverse(n,m), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(rank_options),
    .parameters = {RELATIVE(rcond), HERMITIAN(rank_options)},
    .check = check_tolerances,
    .expand = pinv_by_svd,
    .restate = restate_pinv,
    .refuses_non_finite = true,
};

/* ---- matrix_rank ---- */

static void rank_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[A])) {
        give_zeros(g, y, out);
        return;
    }
    rank_options o = *(const rank_options *)y->options;
    value *a = y->in[A];
    for (int8_t rank = y->input_rank[A]; rank < 2; rank++) a = insert_axis(g, a, -1), o.hermitian = false;
    ranked_factors f = factor_for_rank(g, a, &o, FOR_SPECTRUM);
    const node *cut = cut_at_rank(g, &f, f.svd->out[INFO]);
    out[0] = cut->out[CUT_RANK], out[INFO] = cut->out[INFO];
}

OPERATION(matrix_rank) = {
    .summary = "how many singular values are not negligible",
    .signature = "a(m?,n?) -> rank:int64(), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(rank_options),
    .parameters = {NUMBER(rank_options, atol,
                          "added to the threshold; by default 0, and if positive it makes rtol's default 0",
                          0),
                   RELATIVE(rtol), HERMITIAN(rank_options)},
    .check = check_tolerances,
    .expand = rank_by_svd,
    .refuses_non_finite = true,
};

reams_status reams_lstsq(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b, double rcond,
                         reams_tensor **x, reams_tensor **residuals, reams_tensor **rank, reams_tensor **s,
                         reams_tensor **info) {
    return run_operation(
        ctx, &lstsq_operation,
        &(arguments){{a, b}, &(rank_options){.rcond = rcond}, {x, residuals, rank, s}, info});
}

reams_status reams_pinv(const reams_context *ctx, const reams_tensor *a, double rcond, reams_tensor **inverse,
                        reams_tensor **info) {
    return run_operation(ctx, &pinv_operation,
                         &(arguments){{a}, &(rank_options){.rcond = rcond}, {inverse}, info});
}

reams_status reams_matrix_rank(const reams_context *ctx, const reams_tensor *a, double atol, double rtol,
                               reams_tensor **rank, reams_tensor **info) {
    return run_operation(ctx, &matrix_rank_operation,
                         &(arguments){{a}, &(rank_options){atol, .rtol = rtol}, {rank}, info});
}
