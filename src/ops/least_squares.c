/* Least squares, the pseudoinverse and the rank: what follows from dropping small singular values. */
#include "core/views.h"
#include "ops/elements.h"
#include "ops/factors.h"
#include "ops/svd.h"

#include <float.h>

static reams_status check_tolerances(const call *c) {
    for (int i = 0; i < c->op->about.parameter_count; i++)
        if (isnan(c->parameter[i])) return refuse("%s cannot be NaN", c->op->about.parameters[i].name);
    return REAMS_OK;
}

static double relative_tolerance(const view *a, double given) {
    double eps = real_dtype(a->form.dtype) == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    return given >= 0 ? given : eps * (double)larger(extent_back(a, 2), extent_back(a, 1));
}

/* In single precision max(m, n) eps would drop well-determined values of a long fit: at 100,000 rows, those
 * below 1% of the largest. Rounding errors grow no faster than its root. */
static double cut_off(const view *a, double given) {
    double side = (double)larger(extent_back(a, 2), extent_back(a, 1)), usual = relative_tolerance(a, given);
    return given < 0 && real_dtype(a->form.dtype) == REAMS_FLOAT32
               ? fmin(usual, 16 * sqrt(side) * FLT_EPSILON)
               : usual;
}

static view as_column(const view *v) { return view_insert(*v, v->form.ndim, 1, 1); }

static reams_status fill_if_present(const reams_context *ctx, const view *v, double value) {
    return is_present(v) ? fill_view(ctx, v, value) : REAMS_OK;
}

/* ---- lstsq ---- */

enum { X, RESIDUALS, RANK, VALUES };

typedef struct problem {
    view a, b, x;
    view q, r;     /* A = Q R, unless it is wide */
    svd_factors f; /* of R, or else of A */
    view divisors;
} problem;

static reams_status infer_lstsq(call *c) {
    const view *a = c->input[0], *b = c->input[1];
    bool is_vector = b->form.ndim <= 1;
    TRY(check_tolerances(c));
    TRY(expect_stack(c, 0, 2));
    TRY(expect_stack(c, 1, is_vector ? 1 : 2));
    if (extent_back(b, is_vector ? 1 : 2) != extent_back(a, 2)) return refuse_rows(c, 1);
    int64_t sides = is_vector ? 1 : extent_back(b, 1);
    TRY(declare_result(c, X, c->dtype, is_vector ? 1 : 2, extent_back(a, 1), sides));
    TRY(declare_result(c, RESIDUALS, real_dtype(c->dtype), 1, sides, 0));
    TRY(declare_result(c, RANK, REAMS_INT64, 0, 0, 0));
    return declare_result(c, VALUES, real_dtype(c->dtype), 1, count_of_values(a), 0);
}

/* Each distinct matrix once: batch axes that only repeat it shrink to one member. */
static view without_repeats(view a) {
    for (int32_t axis = 0; axis < a.form.ndim - 2; axis++)
        if (a.strides[axis] == 0) a.form.shape[axis] = smaller(a.form.shape[axis], 1);
    return a;
}

static reams_status factor(composite *k, const call *c, problem *p) {
    reams_form batch = p->a.form;
    batch.ndim -= 2;
    view info = c->info;
    bool is_shared = !same_shape(&batch, &c->batch), with_vectors = is_present(&p->x);
    if (is_shared) TRY(new_stack(k, &batch, REAMS_INT32, 0, 0, 0, &info));
    if (with_vectors && extent_back(&p->a, 2) >= extent_back(&p->a, 1))
        TRY(reduce_by_qr(k, &p->a, extent_back(&p->a, 1), &info, &p->q, &p->r));
    TRY(thin_svd(k, is_present(&p->r) ? &p->r : &p->a, with_vectors, &info, &p->f));
    return is_shared ? copy_view(k->ctx, &info, &c->info) : REAMS_OK;
}

/* to = (temporary)^H b, as a new temporary. */
static reams_status project(composite *k, const call *c, view *basis, view b, view *to) {
    TRY(new_stack(k, &c->batch, c->dtype, 2, extent_back(basis, 1), extent_back(&b, 1), to));
    TRY(make_adjoint(k->ctx, basis));
    return matmul_view(k->ctx, basis, &b, to);
}

/* x = V S^+ U^H Q^H b. At full rank x = R^-1 Q^H b replaces it: that is as accurate for columns of very
 * different sizes as for equal ones, which the SVD is not. The device picks, so that the host need not wait.
 */
static reams_status solve(composite *k, const call *c, problem *p) {
    view reduced = p->b, along, substituted = {0}, its_info = {0};
    if (is_present(&p->q)) {
        TRY(project(k, c, &p->q, p->b, &reduced));
        TRY(new_stack(k, &c->batch, c->dtype, 2, extent_back(&p->x, 2), extent_back(&p->x, 1), &substituted));
        TRY(new_stack(k, &c->batch, REAMS_INT32, 0, 0, 0, &its_info));
        TRY(run_inner_call(k->ctx,
                           &(call){&solve_triangular_operation, .input = {&p->r, &reduced},
                                   .parameter = {REAMS_UPPER}, .output = {substituted}, .info = its_info}));
    }
    TRY(project(k, c, &p->f.u, reduced, &along));
    view rows = view_transposed(along);
    TRY(run_step(k->ctx, c->dtype, &c->info,
                 &(step){STEP_DIVIDE, {{&rows, 2, true}, {&rows, 2}, {&p->divisors, 1}}}));
    TRY(make_adjoint(k->ctx, &p->f.vh));
    TRY(matmul_view(k->ctx, &p->f.vh, &along, &p->x));
    return run_step(
        k->ctx, c->dtype, &c->info,
        &(step){STEP_PICK, {{&p->x, 2, true}, {&substituted, 2}, {&p->divisors, 1}, {&its_info, 0}}});
}

static reams_status find_residuals(composite *k, const call *c, const problem *p) {
    const view *divisors = extent_back(&p->a, 2) <= extent_back(&p->a, 1) ? &p->divisors : NULL;
    view fit;
    TRY(new_stack(k, &c->batch, c->dtype, 2, extent_back(&p->b, 2), extent_back(&p->b, 1), &fit));
    TRY(matmul_view(k->ctx, &p->a, &p->x, &fit));
    return run_step(
        k->ctx, c->dtype, &c->info,
        &(step){STEP_RESIDUALS, {{&fit, 2}, {&p->b, 2}, {&c->output[RESIDUALS], 1, true}, {divisors, 1}}});
}

static bool is_tall_and_unshared(const call *c, const view *a) {
    int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    return m > n && n > 0 && form_size(&a->form) / (m * n) == form_size(&c->batch);
}

static reams_status compose_lstsq(composite *k, const call *c) {
    problem p = {without_repeats(*c->input[0]), *c->input[1], c->output[X]};
    if (p.b.form.ndim == 1) p.b = as_column(&p.b), p.x = as_column(&p.x);
    work whole = {OP_TALL_LSTSQ,
                  c->dtype,
                  &c->batch,
                  {cut_off(&p.a, c->parameter[0])},
                  .operand = {{&p.a, 2},
                              {&p.b, 2},
                              {&p.x, 2, true},
                              {&c->output[RESIDUALS], 1, true},
                              {&c->output[RANK], 0, true},
                              {&c->output[VALUES], 1, true},
                              [INFO_OPERAND] = {&c->info, 0, true}}};
    if (is_tall_and_unshared(c, &p.a) && is_fused(k->ctx, &whole)) return submit(k->ctx, &whole);

    if (!is_present(&p.x) && is_present(&c->output[RESIDUALS]))
        TRY(new_stack(k, &c->batch, c->dtype, 2, extent_back(&p.a, 1), extent_back(&p.b, 1), &p.x));

    int64_t values = count_of_values(&p.a);
    TRY(values ? factor(k, c, &p) : fill_view(k->ctx, &c->info, INFO_FINE));
    TRY(run_step(k->ctx, c->dtype, &c->info, &(step){STEP_SCREEN, {{&p.b, 2}}}));
    if (values) {
        TRY(new_stack(k, &c->batch, real_dtype(c->dtype), 1, values, 0, &p.divisors));
        step cut = {
            STEP_CUT,
            {{&p.f.s, 1}, {&p.divisors, 1, true}, {&c->output[RANK], 0, true}, {&c->output[VALUES], 1, true}},
            {0, cut_off(&p.a, c->parameter[0])}};
        TRY(run_step(k->ctx, c->dtype, &c->info, &cut));
        if (is_present(&p.x)) TRY(solve(k, c, &p));
    } else {
        TRY(fill_if_present(k->ctx, &p.x, 0));
        TRY(fill_if_present(k->ctx, &c->output[RANK], 0));
    }
    return is_present(&c->output[RESIDUALS]) ? find_residuals(k, c, &p) : REAMS_OK;
}

/* ---- pinv ---- */

static reams_status infer_pinv(call *c) {
    TRY(check_tolerances(c));
    TRY(expect_stack(c, 0, 2));
    return declare_result(c, 0, c->dtype, 2, extent_back(c->input[0], 1), extent_back(c->input[0], 2));
}

/* V S^+ U^H */
static reams_status compose_pinv(composite *k, const call *c) {
    const view *a = c->input[0];
    svd_factors f;
    view divisors;
    if (!count_of_values(a)) return fill_view(k->ctx, &c->info, INFO_FINE);
    TRY(thin_svd(k, a, is_present(&c->output[0]), &c->info, &f));
    if (!is_present(&c->output[0])) return REAMS_OK;
    TRY(new_stack(k, &c->batch, real_dtype(c->dtype), 1, count_of_values(a), 0, &divisors));
    TRY(run_step(k->ctx, c->dtype, &c->info,
                 &(step){STEP_CUT, {{&f.s, 1}, {&divisors, 1, true}}, {0, cut_off(a, c->parameter[0])}}));
    TRY(make_adjoint(k->ctx, &f.u));
    TRY(make_adjoint(k->ctx, &f.vh));
    TRY(run_step(k->ctx, c->dtype, &c->info,
                 &(step){STEP_DIVIDE, {{&f.vh, 2, true}, {&f.vh, 2}, {&divisors, 1}}}));
    return matmul_view(k->ctx, &f.vh, &f.u, &c->output[0]);
}

/* ---- matrix_rank ---- */

static reams_status infer_matrix_rank(call *c) {
    TRY(check_tolerances(c));
    if (c->parameter[0] < 0) return refuse("atol cannot be negative, got %g", c->parameter[0]);
    TRY(expect_stack(c, 0, (int)smaller(c->input[0]->form.ndim, 2)));
    return declare_result(c, 0, REAMS_INT64, 0, 0, 0);
}

static reams_status compose_matrix_rank(composite *k, const call *c) {
    view a = *c->input[0];
    svd_factors f;
    while (a.form.ndim < 2) a = as_column(&a);
    if (!count_of_values(&a)) {
        TRY(fill_view(k->ctx, &c->info, INFO_FINE));
        return fill_if_present(k->ctx, &c->output[0], 0);
    }
    TRY(thin_svd(k, &a, false, &c->info, &f));
    double atol = c->parameter[0],
           rtol = atol > 0 ? fmax(c->parameter[1], 0) : relative_tolerance(&a, c->parameter[1]);
    step cut = {STEP_CUT, {{&f.s, 1}, {NULL}, {&c->output[0], 0, true}}, {atol, rtol}};
    return run_step(k->ctx, c->dtype, &c->info, &cut);
}

/* ---- The rows ---- */

static reams_status run_lstsq(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_lstsq);
}
static reams_status run_pinv(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_pinv);
}
static reams_status run_matrix_rank(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_matrix_rank);
}

#define RELATIVE(name)                                                                                       \
    {                                                                                                        \
        name, "values up to this times the largest count as zero; by default, or if negative, set by eps",   \
            REAMS_NUMBER, NULL, -1                                                                           \
    }

const operation lstsq_operation = {
    {"lstsq", "minimum-norm least-squares solutions", 2, 4, 1, .has_info = true, .failure = SVD_FAILURE,
     .inputs = {"a", "b"}, .outputs = {"x", "residuals", "rank", "s"}, .parameters = {RELATIVE("rcond")}},
    infer_lstsq,
    run_lstsq,
    .refuses_non_finite = true};

const operation pinv_operation = {{"pinv", "Moore-Penrose inverses", 1, 1, 1, .has_info = true,
                                   .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"inverse"},
                                   .parameters = {RELATIVE("rcond")}},
                                  infer_pinv,
                                  run_pinv,
                                  .refuses_non_finite = true};

const operation matrix_rank_operation = {
    {"matrix_rank", "how many singular values are not negligible", 1, 1, 2, .has_info = true,
     .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"rank"},
     .parameters = {{"atol",
                     "added to the threshold; by default 0, and if positive it makes rtol's default 0",
                     REAMS_NUMBER},
                    RELATIVE("rtol")}},
    infer_matrix_rank,
    run_matrix_rank,
    .refuses_non_finite = true};

reams_status reams_lstsq(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b, double rcond,
                         reams_tensor **x, reams_tensor **residuals, reams_tensor **rank, reams_tensor **s,
                         reams_tensor **info) {
    return run_operation(ctx, &lstsq_operation, &(arguments){{a, b}, {rcond}, {x, residuals, rank, s}, info});
}

reams_status reams_pinv(const reams_context *ctx, const reams_tensor *a, double rcond, reams_tensor **inverse,
                        reams_tensor **info) {
    return run_operation(ctx, &pinv_operation, &(arguments){{a}, {rcond}, {inverse}, info});
}

reams_status reams_matrix_rank(const reams_context *ctx, const reams_tensor *a, double atol, double rtol,
                               reams_tensor **rank, reams_tensor **info) {
    return run_operation(ctx, &matrix_rank_operation, &(arguments){{a}, {atol, rtol}, {rank}, info});
}
