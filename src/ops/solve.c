/* Linear systems, inverses and determinants. Where a back end has no fused kernel, each is an LU followed by
 * a step that finds the failures again in the factors: NaN and -1, or a zero on the diagonal. */
#include "core/views.h"
#include "ops/elements.h"
#include "ops/factors.h"
#include "ops/operation.h"

reams_status substitute_view(const reams_context *ctx, int plan, const view *a, const view *pivots,
                             const view *b, const view *x, const view *info) {
    return submit(
        ctx,
        &(work){OP_SUBSTITUTE, a->form.dtype, &info->form, .whole = plan,
                .operand = {{a, 2}, {b, 2}, {pivots, 1}, {x, 2, true}, [INFO_OPERAND] = {info, 0, true}}});
}

/* ---- By way of factors in scratch ---- */

typedef struct lu_scratch {
    view lu, pivots, info, identity;
    const char *provider;
} lu_scratch;

/* The same matrices, without their repeats along broadcast axes. */
static view distinct(view a) {
    for (int32_t axis = 0; axis < a.form.ndim - 2; axis++)
        if (a.strides[axis] == 0) a.form.shape[axis] = 1;
    return a;
}

static reams_status factor_once(const reams_context *ctx, const view *given, lu_scratch *s) {
    view a = distinct(*given);
    reams_form form = a.form;
    TRY(view_new(ctx, &form, SCRATCH, &s->lu));
    if (ctx->device->is_host) s->lu = view_transposed(s->lu); /* as LAPACK wants it */
    form.dtype = REAMS_INT32, form.ndim--;
    TRY(view_new(ctx, &form, SCRATCH, &s->pivots));
    form.ndim--;
    TRY(view_new(ctx, &form, SCRATCH, &s->info));
    TRY(submit(
        ctx,
        &(work){
            OP_LU,
            a.form.dtype,
            &form,
            {true},
            .operand = {
                {&a, 2}, {&s->lu, 2, true}, {&s->pivots, 1, true}, [INFO_OPERAND] = {&s->info, 0, true}}}));
    s->provider = reams_last_provider();
    return REAMS_OK;
}

static reams_status free_factors(const reams_context *ctx, lu_scratch *s, reams_status status) {
    view_free_scratch(ctx, &s->lu), view_free_scratch(ctx, &s->pivots);
    view_free_scratch(ctx, &s->info), view_free_scratch(ctx, &s->identity);
    if (s->provider) swap_last_provider(s->provider);
    return status;
}

/* With no b, the inverse. */
static reams_status solve_by_factors(const reams_context *ctx, const call *c, const view *b, const view *x,
                                     lu_scratch *s) {
    int64_t n = extent_back(c->input[0], 1);
    if (!b) { /* 2 n - 1 zeros with a one in the middle, read with strides 1 and -1, are the identity */
        TRY(view_new(ctx, &(reams_form){c->dtype, 1, {2 * n - 1}}, SCRATCH, &s->identity));
        view middle = view_select(s->identity, 0, n - 1);
        TRY(fill_view(ctx, &s->identity, 0));
        TRY(fill_view(ctx, &middle, 1));
        s->identity = view_insert(view_insert(middle, 0, n, 1), 1, n, -1), b = &s->identity;
    }
    TRY(factor_once(ctx, c->input[0], s));
    return substitute_view(ctx, PLAN_LU, &s->lu, &s->pivots, b, x, &c->info);
}

/* ---- Right-hand sides ---- */

reams_status refuse_rows(const call *c, int k) {
    const view *a = c->input[0], *b = c->input[k];
    bool are_vectors = b->form.ndim > 1 && extent_back(b, 1) == extent_back(a, 2);
    return refuse_shape("b must have as many rows as %s, got shapes %s for %s and %s for b%s",
                        input_name(c, 0), shape_text(&a->form).text, input_name(c, 0),
                        shape_text(&b->form).text,
                        are_vectors ? "; give a stack of vectors a last axis of extent 1" : "");
}

/* b is the last input. As in NumPy, it is a vector only if it has one axis. */
static reams_status infer_system(call *c) {
    int last = c->input_count - 1;
    const view *a = c->input[0], *b = c->input[last];
    int rank = b->form.ndim == 1 ? 1 : 2;
    TRY(expect_square(c, 0));
    if (b->form.ndim < rank || extent_back(b, rank) != extent_back(a, 1)) return refuse_rows(c, last);
    TRY(expect_stack(c, last, rank));
    return declare_result(c, 0, c->dtype, rank, extent_back(a, 1), extent_back(b, 1));
}

/* Gives b and x as matrices. Returns false if there is nothing to solve for. */
static bool sides_as_matrices(const call *c, view *b, view *x) {
    *b = *c->input[c->input_count - 1], *x = c->output[0];
    if (c->input_rank[c->input_count - 1] == 1)
        *b = view_insert(*b, b->form.ndim, 1, 1), *x = view_insert(*x, x->form.ndim, 1, 1);
    return form_size(&x->form) > 0;
}

static reams_status run_solve(const reams_context *ctx, call *c) {
    enum {
        CHEAPER_TO_REPEAT = 4
    }; /* up to this order, factoring again costs less than reading the factors */
    view b, x, own = distinct(*c->input[0]);
    if (!sides_as_matrices(c, &b, &x)) return fill_view(ctx, &c->info, INFO_FINE);
    int64_t n = extent_back(&own, 1);
    bool is_shared = form_size(&own.form) / (n * n) < form_size(&c->batch) && n > CHEAPER_TO_REPEAT;
    work fused = {
        OP_SOLVE, c->dtype, &c->batch,
        .operand = {{c->input[0], 2}, {&b, 2}, {&x, 2, true}, [INFO_OPERAND] = {&c->info, 0, true}}};
    if (!is_shared && is_fused(ctx, &fused)) return submit(ctx, &fused);
    lu_scratch s = {0};
    return free_factors(ctx, &s, solve_by_factors(ctx, c, &b, &x, &s));
}

static reams_status run_inv(const reams_context *ctx, call *c) {
    if (form_size(&c->result[0]) == 0) return fill_view(ctx, &c->info, INFO_FINE);
    work fused = {
        OP_INVERSE, c->dtype, &c->batch,
        .operand = {{c->input[0], 2}, {&c->output[0], 2, true}, [INFO_OPERAND] = {&c->info, 0, true}}};
    if (is_fused(ctx, &fused)) return submit(ctx, &fused);
    lu_scratch s = {0};
    return free_factors(ctx, &s, solve_by_factors(ctx, c, NULL, &c->output[0], &s));
}

/* ---- With given factors ---- */

static reams_status run_plan(const reams_context *ctx, call *c, int plan, bool transposes,
                             const view *pivots) {
    view a = transposes ? view_transposed(*c->input[0]) : *c->input[0], b, x;
    if (!sides_as_matrices(c, &b, &x)) return fill_view(ctx, &c->info, INFO_FINE);
    return substitute_view(ctx, plan, &a, pivots, &b, &x, &c->info);
}

static reams_status infer_lu_solve(call *c) {
    const view *pivots = c->input[1];
    TRY(expect_square(c, 0));
    if (!is_integer(pivots->form.dtype))
        return refuse("pivots must be int32 or int64, got %s", reams_dtype_name(pivots->form.dtype));
    if (pivots->form.ndim < 1 || extent_back(pivots, 1) != extent_back(c->input[0], 1))
        return refuse_shape("there must be a pivot for each row of lu, got shapes %s and %s",
                            shape_text(&pivots->form).text, shape_text(&c->input[0]->form).text);
    TRY(expect_stack(c, 1, 1));
    return infer_system(c);
}

/* By way of float64, from which a pivot that is too large saturates and so stays invalid. It must not wrap.
 */
static reams_status narrow_pivots(const reams_context *ctx, const view *pivots, view *narrow) {
    reams_form form = pivots->form;
    view real;
    form.dtype = REAMS_INT32;
    TRY(view_new(ctx, &form, SCRATCH, narrow));
    form.dtype = REAMS_FLOAT64;
    TRY(view_new(ctx, &form, SCRATCH, &real));
    reams_status status = copy_view(ctx, pivots, &real);
    if (status == REAMS_OK) status = copy_view(ctx, &real, narrow);
    view_free_scratch(ctx, &real);
    return status;
}

/* A^T = U^T L^T P */
static reams_status run_lu_solve(const reams_context *ctx, call *c) {
    view narrow = {0};
    bool is_wide = c->input[1]->form.dtype == REAMS_INT64;
    int transposed = PLAN_LOWER | PLAN_UPPER | PLAN_UPPER_UNIT | PLAN_SWAPS_LAST |
                     (c->parameter[0] == REAMS_ADJOINT ? PLAN_CONJUGATE : 0);
    reams_status status = is_wide ? narrow_pivots(ctx, c->input[1], &narrow) : REAMS_OK;
    if (status == REAMS_OK)
        status = run_plan(ctx, c, c->parameter[0] == REAMS_PLAIN ? PLAN_LU : transposed,
                          c->parameter[0] != REAMS_PLAIN, is_wide ? &narrow : c->input[1]);
    view_free_scratch(ctx, &narrow);
    return status;
}

static reams_status run_cholesky_solve(const reams_context *ctx, call *c) {
    bool upper = c->parameter[0] == REAMS_UPPER;
    return run_plan(ctx, c, PLAN_LOWER | PLAN_UPPER | PLAN_MIRROR | (upper ? PLAN_CONJUGATE : 0), upper,
                    NULL);
}

static reams_status run_solve_triangular(const reams_context *ctx, call *c) {
    bool transposes = c->parameter[1] != REAMS_PLAIN, upper = (c->parameter[0] == REAMS_UPPER) != transposes,
         unit = c->parameter[2] != 0;
    int plan = upper ? PLAN_UPPER | unit * PLAN_UPPER_UNIT : PLAN_LOWER | unit * PLAN_LOWER_UNIT;
    return run_plan(ctx, c, plan | (c->parameter[1] == REAMS_ADJOINT ? PLAN_CONJUGATE : 0), transposes, NULL);
}

static const char *const forms[] = {"plain", "transposed", "adjoint", NULL};
#define FORM                                                                                                 \
    { "form", "solve with A, A^T or A^H", REAMS_CHOICE, forms }

const operation solve_operation = {
    .about = {"solve", "solutions of a x = b", 2, 1, .has_info = true, .failure = SINGULAR,
              .inputs = {"a", "b"}, .outputs = {"x"}},
    .infer = infer_system,
    .run = run_solve,
    .needs_outputs = true,
};

const operation inv_operation = {
    .about = {"inv", "inverses", 1, 1, .has_info = true, .failure = SINGULAR, .inputs = {"a"},
              .outputs = {"inverse"}},
    .infer = infer_like_square,
    .run = run_inv,
    .needs_outputs = true,
};

const operation lu_solve_operation = {
    .about = {"lu_solve", "solutions of a x = b from LU factors", 3, 1, 1, .has_info = true,
              .failure = SINGULAR, .index_inputs = 2, .inputs = {"lu", "pivots", "b"}, .outputs = {"x"},
              .parameters = {FORM}},
    .infer = infer_lu_solve,
    .run = run_lu_solve,
    .needs_outputs = true,
};

const operation cholesky_solve_operation = {
    .about = {"cholesky_solve", "solutions of a x = b from Cholesky factors", 2, 1, 1, .has_info = true,
              .failure = SINGULAR, .inputs = {"factor", "b"}, .outputs = {"x"},
              .parameters = {{"triangle", "that of the factor", REAMS_CHOICE, lower_or_upper}}},
    .infer = infer_system,
    .run = run_cholesky_solve,
    .needs_outputs = true,
};

const operation solve_triangular_operation = {
    .about = {"solve_triangular", "solutions of a x = b for triangular a", 2, 1, 3, .has_info = true,
              .failure = SINGULAR, .inputs = {"a", "b"}, .outputs = {"x"},
              .parameters = {{"triangle", "the triangle that is read", REAMS_CHOICE, lower_or_upper,
                              REAMS_UPPER},
                             FORM,
                             {"unit_diagonal", "take the diagonal as ones", REAMS_CHOICE, no_or_yes}}},
    .infer = infer_system,
    .run = run_solve_triangular,
    .needs_outputs = true,
};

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
    return run_operation(ctx, &lu_solve_operation, &(arguments){{lu, pivots, b}, {form}, {x}, info});
}

reams_status reams_cholesky_solve(const reams_context *ctx, const reams_tensor *factor, const reams_tensor *b,
                                  reams_triangle triangle, reams_tensor **x, reams_tensor **info) {
    return run_operation(ctx, &cholesky_solve_operation, &(arguments){{factor, b}, {triangle}, {x}, info});
}

reams_status reams_solve_triangular(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                                    reams_triangle triangle, reams_transposition form, int32_t unit_diagonal,
                                    reams_tensor **x, reams_tensor **info) {
    return run_operation(ctx, &solve_triangular_operation,
                         &(arguments){{a, b}, {triangle, form, unit_diagonal != 0}, {x}, info});
}

/* ---- Determinants ---- */

static reams_status infer_determinant(call *c) {
    TRY(expect_square(c, 0));
    TRY(declare_result(c, 0, c->dtype, 0, 0, 0));
    return declare_result(c, 1, real_dtype(c->dtype), 0, 0, 0);
}

/* The value, the sign and the logarithm, of which those without storage are not wanted. */
static reams_status find_determinant(const reams_context *ctx, const call *c, const view *value,
                                     const view *sign, const view *size) {
    if (form_size(&c->input[0]->form) == 0) {
        const view *outputs[] = {value, sign, size, &c->info};
        for (int k = 0; k < COUNT_OF(outputs); k++)
            if (outputs[k] && outputs[k]->storage) TRY(fill_view(ctx, outputs[k], k < 2));
        return REAMS_OK;
    }
    work fused = {OP_DETERMINANT, c->dtype, &c->batch,
                  .operand = {{c->input[0], 2},
                              {value, 0, true},
                              {sign, 0, true},
                              {size, 0, true},
                              [INFO_OPERAND] = {&c->info, 0, true}}};
    if (is_fused(ctx, &fused)) return submit(ctx, &fused);
    lu_scratch s = {0};
    work product = {OP_PIVOT_PRODUCT, c->dtype, &c->batch,
                    .operand = {{&s.lu, 2},
                                {&s.pivots, 1},
                                {value, 0, true},
                                {sign, 0, true},
                                {size, 0, true},
                                [INFO_OPERAND] = {&c->info, 0, true}}};
    reams_status status = factor_once(ctx, c->input[0], &s);
    return free_factors(ctx, &s, status == REAMS_OK ? submit(ctx, &product) : status);
}

static reams_status run_det(const reams_context *ctx, call *c) {
    return find_determinant(ctx, c, &c->output[0], NULL, NULL);
}
static reams_status run_slogdet(const reams_context *ctx, call *c) {
    return find_determinant(ctx, c, NULL, &c->output[0], &c->output[1]);
}

const operation det_operation = {
    .about = {"det", "determinants", 1, 1, .has_info = true, .inputs = {"a"}, .outputs = {"determinant"}},
    .infer = infer_determinant,
    .run = run_det,
};

const operation slogdet_operation = {
    .about = {"slogdet", "signs and logarithms of determinants", 1, 2, .has_info = true, .inputs = {"a"},
              .outputs = {"sign", "logabsdet"}},
    .infer = infer_determinant,
    .run = run_slogdet,
};

reams_status reams_det(const reams_context *ctx, const reams_tensor *a, reams_tensor **determinant,
                       reams_tensor **info) {
    return run_operation(ctx, &det_operation, &(arguments){{a}, .output = {determinant}, info});
}

reams_status reams_slogdet(const reams_context *ctx, const reams_tensor *a, reams_tensor **sign,
                           reams_tensor **logabsdet, reams_tensor **info) {
    return run_operation(ctx, &slogdet_operation, &(arguments){{a}, .output = {sign, logabsdet}, info});
}
