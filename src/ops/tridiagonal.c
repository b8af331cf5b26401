/* Tridiagonal systems. */
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

enum { BELOW, DIAGONAL, ABOVE, B };

static reams_status check_bands(call *c) {
    const int64_t n = extent_of(c, 'n');
    if (larger(n, extent_of(c, 'r')) >= INT32_MAX)
        return refuse("b must have fewer than 2^31 - 1 rows and columns");
    if (extent_of(c, 'm') == larger(n - 1, 0)) return REAMS_OK;
    return refuse_shape("below and above must have one entry fewer than diagonal, got shapes %s and %s",
                        shape_text(&c->input[BELOW]->form).text, shape_text(&c->input[DIAGONAL]->form).text);
}

static reams_status run_tridiagonal(const reams_context *ctx, const call *c) {
    if (form_size(&c->result[0]) == 0) return report_nothing(ctx, c);
    const bool has_bands = extent_back(c->input[DIAGONAL], 1) > 1;
    return submit(ctx, &(work){OP_TRIDIAGONAL, c->dtype, &c->batch,
                               .operand = {{c->input[B], c->input_rank[B]},
                                           {c->input[DIAGONAL], 1},
                                           {has_bands ? c->input[BELOW] : NULL, 1},
                                           {has_bands ? c->input[ABOVE] : NULL, 1},
                                           {c->output[0], c->input_rank[B], true},
                                           [INFO_OPERAND] = {c->output[INFO], 0, true}}});
}

/* The gradient of A is minus that of B times X^H, of which this gives one band. */
static value *band_of_gradient(graph *g, value *bar_b, value *x, int offset) {
    const int64_t count = rows_of(x) - (offset != 0);
    value *terms =
        multiply(g, slice(g, bar_b, -2, offset < 0, count), conjugate(g, slice(g, x, -2, offset > 0, count)));
    return negative(g, sum_along(g, terms, -1));
}

static void tridiagonal_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *bar_b = solve_tridiagonal(g, conjugate(g, y->in[ABOVE]), conjugate(g, y->in[DIAGONAL]),
                                     conjugate(g, y->in[BELOW]), as_columns(g, y, bar[0]))
                       ->out[0];
    value *x = solutions_in_reach(g, y, bar);
    for (int band = BELOW; band <= ABOVE; band++) out[band] = band_of_gradient(g, bar_b, x, band - DIAGONAL);
    out[B] = as_given(g, y, bar_b);
}

OPERATION(solve_tridiagonal) = {
    .summary = "solutions of a x = b for tridiagonal a, given as its bands",
    .signature = "below(m), diagonal(n), above(m), b(n,r?) -> x(n,r?), info",
    .failure = SINGULAR,
    .check = check_bands,
    .run = run_tridiagonal,
    .backward = tridiagonal_backward,
    .needs_outputs = true,
};

node *solve_tridiagonal(graph *g, value *below, value *diagonal, value *above, value *b) {
    return APPLY(g, solve_tridiagonal, NULL, below, diagonal, above, b);
}

reams_status reams_solve_tridiagonal(const reams_context *ctx, const reams_tensor *below,
                                     const reams_tensor *diagonal, const reams_tensor *above,
                                     const reams_tensor *b, reams_tensor **x, reams_tensor **info) {
    return run_operation(ctx, &solve_tridiagonal_operation,
                         &(arguments){{below, diagonal, above, b}, .output = {x}, info});
}
