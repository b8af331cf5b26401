#include "ops/steps.h"

#include "graph/run.h"
#include "ops/formulas.h"

static reams_status run_step(const reams_context *ctx, const call *c) {
    work w = {OP_SPECTRAL, .parameter.spectral = *(const step_parameters *)c->options};
    bind_operands(c, &w);
    return submit(ctx, &w);
}

#define STEP(name, text)                                                                                     \
    OPERATION(name) = {                                                                                      \
        .signature = (text),                                                                                 \
        .options_bytes = sizeof(step_parameters),                                                            \
        .run = run_step,                                                                                     \
    }

STEP(weigh_columns, "a(m,n), weights:real(n) -> weighed(m,n)");
STEP(divide_rows, "a(m,n), divisors:real(m) -> a(m,n)");
STEP(mirror_lower, "a(n,n), size?:real() -> a(n,n)");
STEP(scale_to_unit, "a(m,n), largest:real() -> unit(m,n)");
STEP(unit_columns, "a(m,n) -> unit(m,n)");
STEP(pick_at_full_rank, "x(n,r), substituted(n,r), divisors:real(k), status:any() -> x(n,r)");
STEP(sum_residuals, "fit(m,r), b(m,r), divisors?:real(k) -> residuals:real(r)");
STEP(turn_to_rotation, "s:real(k), sign(), vh(k,n) -> vh(k,n)");
STEP(screen, "b(m,r), info -> info");
STEP(align_phases, "u(m,l), vh?(k,n), info -> u(m,l), vh(k,n)");
STEP(settle, "x(n,r), residuals?:real(r), info -> x(n,r), residuals:real(r), info");
STEP(cut_spectrum, "s(k), unit?(k), info -> divisors(k), rank:int64(), values(k), info");
STEP(apply_function, "w:real(k), v(n,k), info -> w:real(k), v(n,k), size:real(), info");
STEP(divide_extremes, "s(k), info -> cond(), info");
STEP(multiply_norms, "forward(), backward(), info -> cond(), info");

value *weigh_columns(graph *g, value *a, value *weights) {
    return APPLY(g, weigh_columns, &(step_parameters){STEP_WEIGH}, a, weights)->out[0];
}

value *divide_rows(graph *g, value *a, value *divisors) {
    return APPLY(g, divide_rows, &(step_parameters){STEP_DIVIDE}, a, divisors)->out[0];
}

value *mirror_lower(graph *g, value *a, value *size) {
    return APPLY(g, mirror_lower, &(step_parameters){STEP_MIRROR}, a, size)->out[0];
}

value *scale_to_unit(graph *g, value *a, value *largest) {
    return APPLY(g, scale_to_unit, &(step_parameters){STEP_UNIT}, a, largest)->out[0];
}

value *unit_columns(graph *g, value *a) {
    return APPLY(g, unit_columns, &(step_parameters){STEP_UNIT_COLUMNS}, a)->out[0];
}

value *pick_at_full_rank(graph *g, value *x, const node *substituted, value *divisors) {
    return APPLY(g, pick_at_full_rank, &(step_parameters){STEP_PICK}, x, substituted->out[0], divisors,
                 substituted->out[INFO])
        ->out[0];
}

value *sum_residuals(graph *g, value *fit, value *b, value *divisors) {
    return APPLY(g, sum_residuals, &(step_parameters){STEP_RESIDUALS}, fit, b, divisors)->out[0];
}

value *turn_to_rotation(graph *g, value *s, value *sign, value *vh) {
    return APPLY(g, turn_to_rotation, &(step_parameters){STEP_TURN}, s, sign, vh)->out[0];
}

value *screen(graph *g, value *b, value *info) {
    return APPLY(g, screen, &(step_parameters){STEP_SCREEN}, b, info)->out[INFO];
}

node *align_phases(graph *g, value *u, value *vh, value *info) {
    return APPLY(g, align_phases, &(step_parameters){STEP_ALIGN}, u, vh, info);
}

node *settle(graph *g, value *x, value *residuals, value *info) {
    return APPLY(g, settle, &(step_parameters){STEP_SETTLE}, x, residuals, info);
}

node *cut_spectrum(graph *g, value *s, value *unit_values, value *info, const rank_parameters *rule) {
    const step_parameters o = {STEP_CUT, .rank = *rule};
    return APPLY(g, cut_spectrum, &o, s, unit_values, info);
}

node *apply_function(graph *g, value *w, value *v, value *info, const function_parameters *function) {
    const step_parameters o = {STEP_FUNCTION, .function = *function};
    return APPLY(g, apply_function, &o, w, v, info);
}

value *assemble_hermitian(graph *g, const node *function) {
    value *v = function->out[FUNCTION_BASIS], *weighed = weigh_columns(g, v, function->out[FUNCTION_WEIGHTS]);
    return mirror_lower(g, matmul(g, weighed, adjoint(g, v)), function->out[FUNCTION_SCALE]);
}

node *divide_extremes(graph *g, value *s, value *info, bool least_first) {
    return APPLY(g, divide_extremes, (&(step_parameters){STEP_RATIO, .least_first = least_first}), s, info);
}

node *multiply_norms(graph *g, value *forward, value *backward, value *info) {
    return APPLY(g, multiply_norms, &(step_parameters){STEP_COND}, forward, backward, info);
}
