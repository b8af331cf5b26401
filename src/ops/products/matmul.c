/* Matrix products. */
#include "core/overlap.h"
#include "core/views.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/products/contractions.h"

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
    work w = {OP_MATMUL, to->form.dtype, &batch,
              .parameter.product = {{real_part(alpha), alpha.im}, {real_part(beta), beta.im}},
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

/* ---- matmul ---- */

static reams_status run_product(const reams_context *ctx, const call *c, reams_scalar alpha,
                                reams_scalar beta) {
    if (c->input_rank[0] == 2 && c->input_rank[1] == 2)
        return multiply_views(ctx, c->input[0], c->input[1], c->output[0], alpha, beta);
    view a = *c->input[0], b = *c->input[1], to = *c->output[0];
    if (b.form.ndim == 1) add_unit_axis(&b, 1), add_unit_axis(&to, to.form.ndim);
    if (a.form.ndim == 1) add_unit_axis(&a, 0), add_unit_axis(&to, to.form.ndim - 1);
    return multiply_views(ctx, &a, &b, &to, alpha, beta);
}

static reams_status run_matmul(const reams_context *ctx, const call *c) {
    return run_product(ctx, c, (reams_scalar){1}, (reams_scalar){0});
}

/* As an einsum, the gradient of a matrix that the batch shares is summed as it is made. */
value *gradient_of_factor(graph *g, value *a, value *b, value *bar, int k) {
    static const char *const subscripts[2][2] = {{"j,j->", "j,...jk->...k"},
                                                 {"...ij,j->...i", "...ij,...jk->...ik"}};
    value *factors[] = {a, b}, *gradients[2] = {0};
    if (ndim_of(a) > 1 && ndim_of(b) > 1 && !is_shared(factors[k], bar))
        return k ? matmul(g, adjoint(g, a), bar) : matmul(g, bar, adjoint(g, b));
    contraction_backward(g, subscripts[ndim_of(a) > 1][ndim_of(b) > 1], 2, factors, bar, gradients);
    return or_zeros(g, gradients[k], factors[k]);
}

static void matmul_backward(graph *g, const node *y, value *const *bar, value **out) {
    for (int k = 0; k < 2; k++) out[k] = gradient_of_factor(g, y->in[0], y->in[1], bar[0], k);
}

/* The batch may be the rows, as in points @ R.T, or what is summed over. */
static void link_matmul(const node *y, axis_links *links) {
    enum { ROW = REAMS_MAX_DIMS, DEPTH, COLUMN };
    int8_t *a = links->in[0] + ndim_of(y->in[0]) - y->input_rank[0], *c = links->out[0] + y->batch.ndim;
    int8_t *b = links->in[1] + ndim_of(y->in[1]) - y->input_rank[1];
    if (y->input_rank[0] == 2) *a++ = *c++ = ROW;
    *a = *b++ = DEPTH;
    if (y->input_rank[1] == 2) *b = *c = COLUMN;
}

OPERATION(matmul) = {
    .summary = "matrix products",
    .signature = "a(m?,k), b(k,n?) -> product(m?,n?)",
    .run = run_matmul,
    .backward = matmul_backward,
    .link = link_matmul,
    .rule = MULTILINEAR,
    .takes_integers = true,
};

value *matmul(graph *g, value *a, value *b) { return APPLY(g, matmul, NULL, a, b)->out[0]; }

/* ---- addmm ---- */

enum { ADDEND = 2 };

typedef struct addmm_options {
    reams_scalar alpha, beta;
} addmm_options;

static reams_status check_addmm(call *c) {
    const addmm_options *o = c->options;
    view addend = *c->input[ADDEND];
    TRY(declare_results(c));
    c->input_rank[ADDEND] = (int8_t)(c->result[0].ndim - c->batch.ndim);
    if (!view_expand(&addend, &c->result[0]))
        return refuse_shape("c must broadcast to the product's shape %s, got %s",
                            shape_text(&c->result[0]).text, shape_text(&addend.form).text);
    TRY(check_factor(c->dtype, "alpha", o->alpha));
    return check_factor(c->dtype, "beta", o->beta);
}

static reams_status run_addmm(const reams_context *ctx, const call *c) {
    const addmm_options *o = c->options;
    if (!is_zero(o->beta) && !same_view(c->input[ADDEND], c->output[0]))
        TRY(copy_view(ctx, c->input[ADDEND], c->output[0]));
    return run_product(ctx, c, o->alpha, o->beta);
}

/* What has a factor of zero is not read. */
static void restate_addmm(graph *g, const node *y, value **out) {
    const addmm_options *o = y->options;
    value *product = is_zero(o->alpha) ? NULL : scale_by(g, matmul(g, y->in[0], y->in[1]), o->alpha);
    out[0] = plus(g, product, is_zero(o->beta) ? NULL : scale_by(g, y->in[ADDEND], o->beta));
}

OPERATION(addmm) = {
    .summary = "alpha a b + beta c",
    .signature = "a(m?,k), b(k,n?), c(*) -> sum(m?,n?)",
    .options_bytes = sizeof(addmm_options),
    .parameters = {NUMBER(addmm_options, alpha, "the product's factor", 1),
                   NUMBER(addmm_options, beta, "c's factor", 1),
                   IMAGINARY_PART(addmm_options, alpha, "alpha's imaginary part"),
                   IMAGINARY_PART(addmm_options, beta, "beta's imaginary part")},
    .check = check_addmm,
    .run = run_addmm,
    .restate = restate_addmm,
    .takes_integers = true,
    .in_place = 1 << ADDEND,
};

/* ---- vecdot ---- */

static reams_status check_vecdot(call *c) {
    if (c->batch.ndim + 2 <= REAMS_MAX_DIMS) return REAMS_OK;
    return refuse("the batch may have %d axes, got %d", REAMS_MAX_DIMS - 2, c->batch.ndim);
}

static void expand_vecdot(graph *g, const node *y, value **out) {
    value *number = matmul(g, insert_axis(g, conjugate(g, y->in[0]), -2), insert_axis(g, y->in[1], -1));
    out[0] = remove_axis(g, remove_axis(g, number, -1), -1);
}

static reams_status run_vecdot(const reams_context *ctx, const call *c) {
    view row = *c->input[0], column = *c->input[1], number = *c->output[0];
    add_unit_axis(&row, row.form.ndim - 1), add_unit_axis(&column, column.form.ndim);
    add_unit_axis(&number, number.form.ndim), add_unit_axis(&number, number.form.ndim);
    if (!is_complex(c->dtype) || extent_of(c, 'n') == 0) return matmul_view(ctx, &row, &column, &number);
    return submit_or_expand(ctx, c,
                            &(work){OP_MATMUL, c->dtype, &c->output[0]->form,
                                    .parameter.product = {{1}, .conjugates = true},
                                    .operand = {{&row, 2}, {&column, 2}, {&number, 2, true}}});
}

OPERATION(vecdot) = {
    .summary = "dot products along the last axis",
    .signature = "a(n), b(n) -> product()",
    .check = check_vecdot,
    .run = run_vecdot,
    .expand = expand_vecdot,
    .takes_integers = true,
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
    const addmm_options o = {{real_part(alpha), alpha.im}, {real_part(beta), beta.im}};
    return run_operation(ctx, &addmm_operation, &(arguments){{a, b, c}, &o, {out}});
}
