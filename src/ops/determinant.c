/* Determinants. */
#include "graph/elements.h"
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

/* The record's results follow its inputs, as the value, the sign and the logarithm. */
enum { VALUE, SIGN, LOGARITHM };

static reams_status run_pivot_product(const reams_context *ctx, const call *c) {
    enum { FACTORS, PIVOTS, FACTOR_STATUS };
    return submit(ctx, &(work){OP_PIVOT_PRODUCT, c->dtype, &c->batch,
                               .operand = {{c->input[FACTORS], 2},
                                           {c->input[PIVOTS], 1},
                                           {c->output[VALUE], 0, true},
                                           {c->output[SIGN], 0, true},
                                           {c->output[LOGARITHM], 0, true},
                                           [FACTOR_STATUS_OPERAND] = {c->input[FACTOR_STATUS], 0},
                                           [INFO_OPERAND] = {c->output[INFO], 0, true}}});
}

OPERATION(pivot_product) = {
    .signature = "lu(n,n), pivots:index(n), status:any() -> value(), sign(), logarithm:real(), info",
    .run = run_pivot_product,
};

static node *multiply_pivots(graph *g, value *a) {
    const node *lu = inner_lu(g, a);
    return APPLY(g, pivot_product, NULL, lu->out[LU_FACTORS], lu->out[LU_PIVOTS], lu->out[INFO]);
}

static void det_by_lu(graph *g, const node *y, value **out) {
    const node *product = multiply_pivots(g, y->in[0]);
    out[0] = product->out[VALUE], out[INFO] = product->out[INFO];
}

static void slogdet_by_lu(graph *g, const node *y, value **out) {
    const node *product = multiply_pivots(g, y->in[0]);
    out[SLOGDET_SIGN] = product->out[SIGN], out[SLOGDET_LOGARITHM] = product->out[LOGARITHM];
    out[INFO] = product->out[INFO];
}

/* The outputs are the record's results from `first` on. That of an empty matrix is 1. */
static reams_status find_determinant(const reams_context *ctx, const call *c, int first) {
    work w = {OP_DETERMINANT, c->dtype, &c->batch,
              .operand = {{c->input[0], 2}, [INFO_OPERAND] = {c->output[INFO], 0, true}}};
    for (int k = 0; k < c->op->about.output_count; k++)
        w.operand[1 + first + k] = (operand){c->output[k], 0, true};
    if (form_size(&c->input[0]->form) > 0) return submit_or_expand(ctx, c, &w);
    for (int k = 0; k < c->op->about.output_count; k++)
        if (c->output[k]) TRY(fill_view(ctx, c->output[k], first + k != LOGARITHM));
    return report_nothing(ctx, c);
}

static reams_status run_det(const reams_context *ctx, const call *c) {
    return find_determinant(ctx, c, VALUE);
}
static reams_status run_slogdet(const reams_context *ctx, const call *c) {
    return find_determinant(ctx, c, SIGN);
}

static void det_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = multiply(g, per_matrix(g, bar[0]), conjugate(g, cofactors(g, y->in[0])));
}

/* log det A changes by tr(A^-1 dA), whose imaginary part turns the sign. */
static void slogdet_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *weight = bar[SLOGDET_LOGARITHM] ? cast(g, bar[SLOGDET_LOGARITHM], y->dtype) : NULL;
    if (bar[SLOGDET_SIGN] && is_complex(y->dtype))
        weight = plus(
            g, weight,
            imaginary(g, imag_of(g, multiply(g, conjugate(g, y->out[SLOGDET_SIGN]), bar[SLOGDET_SIGN]))));
    if (weight) out[0] = multiply(g, per_matrix(g, weight), adjoint(g, inv(g, y->in[0])->out[0]));
}

OPERATION(det) = {
    .summary = "determinants",
    .signature = "a(n,n) -> determinant(), info",
    .run = run_det,
    .expand = det_by_lu,
    .backward = det_backward,
};

OPERATION(slogdet) = {
    .summary = "signs and logarithms of determinants",
    .signature = "a(n,n) -> sign(), logabsdet:real(), info",
    .run = run_slogdet,
    .expand = slogdet_by_lu,
    .backward = slogdet_backward,
};

value *det(graph *g, value *a) { return APPLY(g, det, NULL, a)->out[0]; }
node *slogdet(graph *g, value *a) { return APPLY(g, slogdet, NULL, a); }

reams_status reams_det(const reams_context *ctx, const reams_tensor *a, reams_tensor **determinant,
                       reams_tensor **info) {
    return run_operation(ctx, &det_operation, &(arguments){{a}, .output = {determinant}, info});
}

reams_status reams_slogdet(const reams_context *ctx, const reams_tensor *a, reams_tensor **sign,
                           reams_tensor **logabsdet, reams_tensor **info) {
    return run_operation(ctx, &slogdet_operation, &(arguments){{a}, .output = {sign, logabsdet}, info});
}
