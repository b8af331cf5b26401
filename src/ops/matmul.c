/* Matrix products. */
#include "core/overlap.h"
#include "core/views.h"
#include "ops/elements.h"
#include "ops/operation.h"

static bool is_zero(reams_scalar x) { return real_part(x) == 0 && x.im == 0; }

/* Where `fixed` does not change along a batch axis, that axis can lengthen the rows (or columns) of the other
 * operand and the result: one large product instead of many small ones. */
static bool fold(const view *fixed, view *other, view *result, int32_t axis, int32_t into) {
    int64_t extent = result->form.shape[into];
    if (result->form.shape[axis] == 1 || fixed->strides[axis] != 0) return false;
    if (extent > 1 && (other->strides[axis] != extent * other->strides[into] ||
                       result->strides[axis] != extent * result->strides[into]))
        return false;
    if (extent == 1)
        other->strides[into] = other->strides[axis], result->strides[into] = result->strides[axis];
    other->form.shape[into] = result->form.shape[into] = extent * result->form.shape[axis];
    other->form.shape[axis] = result->form.shape[axis] = 1;
    return true;
}

/* The operand with the batch axes of the result. */
static view over_batch(view v, const view *result) {
    reams_form form = result->form;
    form.shape[form.ndim - 2] = extent_back(&v, 2), form.shape[form.ndim - 1] = extent_back(&v, 1);
    view_expand(&v, &form);
    return v;
}

static reams_status submit_product(const reams_context *ctx, const view *a, const view *b, const view *to,
                                   reams_scalar alpha, reams_scalar beta) {
    reams_form batch = to->form;
    batch.ndim -= 2;
    work w = {OP_MATMUL,
              to->form.dtype,
              &batch,
              {real_part(alpha), real_part(beta), alpha.im, beta.im},
              .operand = {{a, 2, false}, {b, 2, false}, {to, 2, true}}};
    return submit(ctx, &w);
}

static reams_status fold_and_multiply(const reams_context *ctx, const view *a, const view *b, const view *to,
                                      reams_scalar alpha, reams_scalar beta) {
    view left = over_batch(*a, to), right = over_batch(*b, to), result = *to;
    int32_t rows = result.form.ndim - 2;
    for (int32_t axis = rows - 1; axis >= 0; axis--) {
        if (!fold(&right, &left, &result, axis, rows) && !fold(&left, &right, &result, axis, rows + 1))
            continue;
        left.form.shape[axis] = right.form.shape[axis] = 1;
        axis = rows; /* an axis that was passed over may fit now */
    }
    return submit_product(ctx, &left, &right, &result, alpha, beta);
}

/* Whether the operand has the same member for several of the result's. */
static bool repeats(const view *v, const view *result) {
    for (int32_t back = 3; back <= result->form.ndim; back++)
        if (extent_back(result, back) > 1 &&
            (back > v->form.ndim || extent_back(v, back) == 1 || v->strides[v->form.ndim - back] == 0))
            return true;
    return false;
}

reams_status multiply_views(const reams_context *ctx, const view *a, const view *b, const view *to,
                            reams_scalar alpha, reams_scalar beta) {
    if (form_size(&to->form) == 0) return REAMS_OK;
    if (extent_back(a, 1) == 0 || is_zero(alpha))
        return is_zero(beta) ? fill_view(ctx, to, 0)
                             : map_view(ctx, to, &(mapping){MAP_SCALE, to, .value = beta});
    if (repeats(a, to) || repeats(b, to)) return fold_and_multiply(ctx, a, b, to, alpha, beta);
    return submit_product(ctx, a, b, to, alpha, beta);
}

static reams_status infer_matmul(call *c) {
    const view *a = c->input[0], *b = c->input[1];
    int a_rank = a->form.ndim == 1 ? 1 : 2, b_rank = b->form.ndim == 1 ? 1 : 2;
    if (a->form.ndim == 0 || b->form.ndim == 0 || extent_back(a, 1) != extent_back(b, b_rank))
        return refuse_shape("a must have as many columns as b has rows, got shapes %s and %s",
                            shape_text(&a->form).text, shape_text(&b->form).text);
    TRY(expect_stack(c, 0, a_rank));
    TRY(expect_stack(c, 1, b_rank));
    return declare_result(c, 0, c->dtype, a_rank + b_rank - 2,
                          a_rank == 2 ? extent_back(a, 2) : extent_back(b, 1), extent_back(b, 1));
}

static reams_status run_product(const reams_context *ctx, const call *c, reams_scalar alpha,
                                reams_scalar beta) {
    if (c->input_rank[0] == 2 && c->input_rank[1] == 2)
        return multiply_views(ctx, c->input[0], c->input[1], &c->output[0], alpha, beta);
    view a = *c->input[0], b = *c->input[1], to = c->output[0];
    if (b.form.ndim == 1) add_unit_axis(&b, 1), add_unit_axis(&to, to.form.ndim);
    if (a.form.ndim == 1) add_unit_axis(&a, 0), add_unit_axis(&to, to.form.ndim - 1);
    return multiply_views(ctx, &a, &b, &to, alpha, beta);
}

static reams_status run_matmul(const reams_context *ctx, call *c) {
    return run_product(ctx, c, (reams_scalar){1}, (reams_scalar){0});
}

enum { ALPHA, BETA, ADDEND = 2 };

static reams_scalar weight(const call *c, int which) {
    return (reams_scalar){c->parameter[which], c->parameter[which + 2]};
}

static reams_status infer_addmm(call *c) {
    view addend = *c->input[ADDEND];
    TRY(infer_matmul(c));
    TRY(expect_common_type(c, ADDEND));
    c->input_rank[ADDEND] = c->result[0].ndim - c->batch.ndim;
    if (!view_expand(&addend, &c->result[0]))
        return refuse_shape("c must broadcast to the product's shape %s, got %s",
                            shape_text(&c->result[0]).text, shape_text(&addend.form).text);
    TRY(check_factor(c->dtype, "alpha", weight(c, ALPHA)));
    return check_factor(c->dtype, "beta", weight(c, BETA));
}

static reams_status run_addmm(const reams_context *ctx, call *c) {
    if (!is_zero(weight(c, BETA)) && !same_view(c->input[ADDEND], &c->output[0]))
        TRY(copy_view(ctx, c->input[ADDEND], &c->output[0]));
    return run_product(ctx, c, weight(c, ALPHA), weight(c, BETA));
}

static reams_status infer_vecdot(call *c) {
    const view *a = c->input[0], *b = c->input[1];
    if (a->form.ndim == 0 || b->form.ndim == 0 || extent_back(a, 1) != extent_back(b, 1))
        return refuse_shape("a and b must be vectors of one length, got shapes %s and %s",
                            shape_text(&a->form).text, shape_text(&b->form).text);
    TRY(expect_stack(c, 0, 1));
    TRY(expect_stack(c, 1, 1));
    if (c->batch.ndim + 2 > REAMS_MAX_DIMS)
        return refuse("the batch may have %d axes, got %d", REAMS_MAX_DIMS - 2, c->batch.ndim);
    return declare_result(c, 0, c->dtype, 0, 0, 0);
}

static reams_status multiply_vectors(const reams_context *ctx, const view *a, const view *b, const view *to) {
    view row = *a, column = *b, number = *to;
    add_unit_axis(&row, row.form.ndim - 1), add_unit_axis(&column, column.form.ndim);
    add_unit_axis(&number, number.form.ndim), add_unit_axis(&number, number.form.ndim);
    return matmul_view(ctx, &row, &column, &number);
}

static reams_status run_vecdot(const reams_context *ctx, call *c) {
    if (!is_complex(c->dtype)) return multiply_vectors(ctx, c->input[0], c->input[1], &c->output[0]);
    view conjugated;
    TRY(view_new(ctx, &c->input[0]->form, SCRATCH, &conjugated));
    reams_status status = map_view(ctx, &conjugated, &(mapping){MAP_CONJUGATE, c->input[0]});
    if (status == REAMS_OK) status = multiply_vectors(ctx, &conjugated, c->input[1], &c->output[0]);
    view_free_scratch(ctx, &conjugated);
    return status;
}

const operation matmul_operation = {
    .about = {"matmul", "matrix products", 2, 1, .takes_integers = true, .inputs = {"a", "b"},
              .outputs = {"product"}},
    .infer = infer_matmul,
    .run = run_matmul,
};

const operation addmm_operation = {
    .about = {"addmm", "alpha a b + beta c", 3, 1, 4, .takes_integers = true, .inputs = {"a", "b", "c"},
              .outputs = {"sum"},
              .parameters = {{"alpha", "the product's factor", .default_number = 1},
                             {"beta", "c's factor", .default_number = 1},
                             {"alpha_imag", "alpha's imaginary part"},
                             {"beta_imag", "beta's imaginary part"}}},
    .infer = infer_addmm,
    .run = run_addmm,
    .in_place = 1 << ADDEND,
};

const operation vecdot_operation = {
    .about = {"vecdot", "dot products along the last axis", 2, 1, .takes_integers = true,
              .inputs = {"a", "b"}, .outputs = {"product"}},
    .infer = infer_vecdot,
    .run = run_vecdot,
};

reams_status reams_vecdot(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out) {
    return run_operation(ctx, &vecdot_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_matmul(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out) {
    return run_operation(ctx, &matmul_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_addmm(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                         const reams_tensor *c, reams_scalar alpha, reams_scalar beta, reams_tensor **out) {
    if (!ctx || !a || !b || !c) return null_handle("addmm");
    TRY(blame("addmm", check_agreement("alpha", alpha)));
    TRY(blame("addmm", check_agreement("beta", beta)));
    return run_operation(
        ctx, &addmm_operation,
        &(arguments){{a, b, c}, {real_part(alpha), real_part(beta), alpha.im, beta.im}, {out}});
}
