/* Matrix norms and condition numbers. */
#include "core/views.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/products/contractions.h"
#include "ops/steps.h"

#include <math.h>

/* Those from NORM_ONE on are sums along lines. */
enum { NORM_TWO, NORM_MINUS_TWO, NORM_FROBENIUS, NORM_NUCLEAR, NORM_ONE, NORM_MINUS_ONE, NORM_INFINITY };

/* Both in that order. */
static const char *const norms[] = {"2", "-2", "fro", "nuc", "1", "-1", "inf", "-inf", NULL};
static const reams_norm numbers[] = {REAMS_NORM_2,       REAMS_NORM_MINUS_2,  REAMS_NORM_FROBENIUS,
                                     REAMS_NORM_NUCLEAR, REAMS_NORM_1,        REAMS_NORM_MINUS_1,
                                     REAMS_NORM_INF,     REAMS_NORM_MINUS_INF};

typedef struct norm_options {
    int p;
} norm_options;

static int norm_in(const void *options) { return ((const norm_options *)options)->p; }

static reams_status run_in_norm(const reams_context *ctx, const operation *op, const reams_tensor *a,
                                reams_norm p, reams_tensor **out, reams_tensor **info) {
    if (!ctx || !a) return null_handle(op->about.name);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == p)
            return run_operation(ctx, op, &(arguments){{a}, &(norm_options){i}, {out}, info});
    return refuse("%s: %d is not a reams_norm", op->about.name, p);
}

/* ---- The derivative of a vector's norm ---- */

typedef struct smooth_norm_options {
    double p;
    int64_t count;
} smooth_norm_options;

static reams_status check_smooth_norm(call *c) {
    c->batch = c->input[0]->form, c->batch.ndim -= (int32_t)((const smooth_norm_options *)c->options)->count;
    c->input_rank[0] = (int8_t)(c->input[0]->form.ndim - c->batch.ndim);
    return make_form(real_dtype(c->dtype), c->batch.ndim, c->batch.shape, &c->result[0]);
}

static void expand_smooth_norm(graph *g, const node *y, value **out) {
    const smooth_norm_options *o = y->options;
    out[0] = vector_norm(g, y->in[0], o->p, (int)o->count);
}

/* With u = x / |x|, the gradient is u |u|^(p - 2). At x = 0 there is a corner, as that of abs. */
static void smooth_norm_backward(graph *g, const node *y, value *const *bar, value **out) {
    const smooth_norm_options *o = y->options;
    value *norm = y->out[0], *weight = bar[0];
    for (int k = 0; k < o->count; k++) norm = per_row(g, norm), weight = per_row(g, weight);
    value *u = over(g, y->in[0], norm), *slope = u;
    if (o->p > 2) slope = times(g, u, to_the(g, abs_of(g, u), o->p - 2));
    if (o->p < 2) slope = times(g, slope_of_abs(g, u), to_the(g, abs_of(g, u), o->p - 1));
    if (o->p > 1) slope = where(g, norm, slope, slope_of_abs(g, y->in[0]));
    out[0] = times(g, slope, weight);
}

OPERATION(smooth_norm) = {
    .signature = "a(*) -> norm(*)",
    .options_bytes = sizeof(smooth_norm_options),
    .check = check_smooth_norm,
    .expand = expand_smooth_norm,
    .backward = smooth_norm_backward,
};

value *smooth_norm(graph *g, value *a, double p, int count) {
    return APPLY(g, smooth_norm, (&(smooth_norm_options){p, count}), a)->out[0];
}

/* ---- Norms of matrices ---- */

/* All but Frobenius's are a norm of one vector: the singular values, or the sums over columns or rows. */
static value *norm_by_vectors(graph *g, value *a, int p) {
    static const double of_vector[] = {INFINITY, -INFINITY, 2, 1, INFINITY, -INFINITY, INFINITY, -INFINITY};
    if (p == NORM_FROBENIUS || is_empty(a)) return vector_norm(g, a, 2, 2);
    value *vector = p < NORM_ONE ? thin_svd(g, a)->out[SVD_S]
                                 : vector_norm(g, p < NORM_INFINITY ? transpose(g, a) : a, 1, 1);
    return vector_norm(g, vector, of_vector[p], 1);
}

static void expand_matrix_norm(graph *g, const node *y, value **out) {
    out[0] = norm_by_vectors(g, y->in[0], norm_in(y->options));
}

static reams_status run_by_lines(const reams_context *ctx, const call *c, int p) {
    const int32_t last = c->input[0]->form.ndim - 1;
    const view a = p < NORM_INFINITY ? *c->input[0] : view_swap(*c->input[0], last - 1, last);
    return submit_or_expand(ctx, c,
                            &(work){OP_ONE_NORM, real_dtype(c->dtype), &c->output[0]->form,
                                    .parameter.seeks_least = (p - NORM_ONE) % 2,
                                    .operand = {{&a, 2}, {c->output[0], 0, true}}});
}

static reams_status run_matrix_norm(const reams_context *ctx, const call *c) {
    const int p = norm_in(c->options);
    if (p >= NORM_ONE && form_size(&c->input[0]->form) > 0) return run_by_lines(ctx, c, p);
    if (p != NORM_FROBENIUS) return run_expansion(ctx, c);
    view to = *c->output[0];
    add_unit_axis(&to, to.form.ndim), add_unit_axis(&to, to.form.ndim);
    return norm_view(ctx, c->input[0], &to, 2);
}

OPERATION(matrix_norm) = {
    .summary = "norms of matrices",
    .signature = "a(m,n) -> norm:real()",
    .options_bytes = sizeof(norm_options),
    .parameters = {CHOICE(norm_options, p, "the norm", norms, NORM_FROBENIUS)},
    .run = run_matrix_norm,
    .expand = expand_matrix_norm,
};

reams_status reams_matrix_norm(const reams_context *ctx, const reams_tensor *a, reams_norm p,
                               reams_tensor **out) {
    return run_in_norm(ctx, &matrix_norm_operation, a, p, out, NULL);
}

/* ---- Condition numbers ---- */

static reams_status check_cond(call *c) {
    return norm_in(c->options) <= NORM_MINUS_TWO ? REAMS_OK : expect_square(c, 0);
}

static node *cond_by_values(graph *g, value *a, int p) {
    const node *f = thin_svd(g, a);
    return divide_extremes(g, f->out[SVD_S], f->out[INFO], p == NORM_MINUS_TWO);
}

/* |A| |A^-1|. Elimination finds an exact zero, and the small values of a graded matrix, where the singular
 * values have only rounding errors. With A scaled to about 1, nothing overflows unless the result does. */
static node *cond_by_inverse(graph *g, value *a, int p) {
    value *unit = scale_to_unit(g, a, vector_norm(g, a, INFINITY, 2)), *forward = norm_by_vectors(g, unit, p);
    node *inverse = inv(g, unit);
    value *backward = norm_by_vectors(g, inverse->out[0], p);
    return multiply_norms(g, forward, backward, as_leader(g, inverse)->out[INFO]);
}

static void expand_cond(graph *g, const node *y, value **out) {
    if (is_empty(y->in[0])) {
        give_zeros(g, y, out);
        return;
    }
    const int p = norm_in(y->options);
    const node *found = (p <= NORM_MINUS_TWO ? cond_by_values : cond_by_inverse)(g, y->in[0], p);
    out[0] = found->out[0], out[INFO] = found->out[INFO];
}

/* The same without the steps that guard the range. Scaling A by a constant changes nothing. */
static void restate_cond(graph *g, const node *y, value **out) {
    const int p = norm_in(y->options);
    value *a = y->in[0];
    if (p <= NORM_MINUS_TWO) {
        value *s = thin_svd(g, a)->out[SVD_S], *most = select_index(g, s, -1, 0),
              *least = select_index(g, s, -1, -1);
        out[0] = p == NORM_TWO ? divide(g, most, least) : divide(g, least, most);
    } else {
        value *unit = over(g, a, per_matrix(g, stop_gradient(g, vector_norm(g, a, INFINITY, 2))));
        out[0] = multiply(g, norm_by_vectors(g, unit, p), norm_by_vectors(g, inv(g, unit)->out[0], p));
    }
}

OPERATION(cond) = {
    .summary = "condition numbers",
    .signature = "a(m,n) -> cond:real(), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(norm_options),
    .parameters = {CHOICE(norm_options, p, "the norm", norms)},
    .check = check_cond,
    .expand = expand_cond,
    .restate = restate_cond,
    .refuses_non_finite = true,
};

reams_status reams_cond(const reams_context *ctx, const reams_tensor *a, reams_norm p, reams_tensor **cond,
                        reams_tensor **info) {
    return run_in_norm(ctx, &cond_operation, a, p, cond, info);
}
