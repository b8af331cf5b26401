/* Arithmetic on each element. */
#include "ops/arrays/elementwise.h"
#include "ops/calls/call.h"

typedef struct scale_options {
    reams_scalar factor;
} scale_options;

/* From left to right. */
static reams_status run_add(const reams_context *ctx, const call *c) {
    const view *sum = c->output[0];
    for (int k = 1; k < c->input_count; k++)
        TRY(map_view(ctx, sum, &(mapping){MAP_ADD, k == 1 ? c->input[0] : sum, c->input[k]}));
    return REAMS_OK;
}

static reams_status run_subtract(const reams_context *ctx, const call *c) {
    return run_map(ctx, c, MAP_SUBTRACT);
}
static reams_status run_multiply(const reams_context *ctx, const call *c) {
    return run_map(ctx, c, MAP_MULTIPLY);
}
static reams_status run_divide(const reams_context *ctx, const call *c) {
    return run_map(ctx, c, MAP_DIVIDE);
}
static reams_status run_conjugate(const reams_context *ctx, const call *c) {
    return run_map(ctx, c, MAP_CONJUGATE);
}
static reams_status run_where(const reams_context *ctx, const call *c) { return run_map(ctx, c, MAP_WHERE); }

static reams_status check_scale(call *c) {
    return check_factor(c->dtype, "the factor", ((const scale_options *)c->options)->factor);
}

static reams_status run_scale(const reams_context *ctx, const call *c) {
    return map_view(ctx, c->output[0],
                    &(mapping){MAP_SCALE, c->input[0], .value = ((const scale_options *)c->options)->factor});
}

static void add_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)g;
    for (int k = 0; k < y->input_count; k++) out[k] = bar[0];
}

OPERATION(add) = {
    .summary = "a + b + ...",
    .signature = "a(), b(), ... -> sum()",
    .run = run_add,
    .backward = add_backward,
    .rule = MOVING,
    .takes_integers = true,
    .in_place = 3,
};

static void subtract_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = bar[0], out[1] = negative(g, bar[0]);
}

OPERATION(subtract) = {
    .summary = "a - b",
    .signature = "a(), b() -> difference()",
    .run = run_subtract,
    .backward = subtract_backward,
    .rule = LINEAR,
    .takes_integers = true,
    .in_place = 3,
};

static void multiply_backward(graph *g, const node *y, value *const *bar, value **out) {
    for (int k = 0; k < 2; k++) out[k] = multiply(g, bar[0], conjugate(g, y->in[1 - k]));
}

OPERATION(multiply) = {
    .summary = "a times b, element by element",
    .signature = "a(), b() -> product()",
    .run = run_multiply,
    .backward = multiply_backward,
    .rule = MULTILINEAR,
    .takes_integers = true,
    .in_place = 3,
};

static void divide_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = divide(g, bar[0], conjugate(g, y->in[1]));
    out[1] = negative(g, multiply(g, out[0], conjugate(g, y->out[0])));
}

OPERATION(divide) = {
    .summary = "a over b, element by element",
    .signature = "a(), b() -> quotient()",
    .run = run_divide,
    .backward = divide_backward,
    .in_place = 3,
};

static void scale_backward(graph *g, const node *y, value *const *bar, value **out) {
    reams_scalar factor = ((const scale_options *)y->options)->factor;
    factor.im = -factor.im;
    out[0] = scale_by(g, bar[0], factor);
}

OPERATION(scale) = {
    .summary = "a times a number",
    .signature = "a() -> scaled()",
    .options_bytes = sizeof(scale_options),
    .padding = PADDING_AFTER(scale_options, factor.has_both),
    .parameters = {NUMBER(scale_options, factor, "the number", 1),
                   IMAGINARY_PART(scale_options, factor, "its imaginary part")},
    .check = check_scale,
    .run = run_scale,
    .backward = scale_backward,
    .rule = LINEAR,
    .takes_integers = true,
    .in_place = 1,
};

static void conjugate_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = conjugate(g, bar[0]);
}

OPERATION(conjugate) = {
    .summary = "the complex conjugate",
    .signature = "a() -> conjugate()",
    .run = run_conjugate,
    .backward = conjugate_backward,
    .rule = MOVING,
    .takes_integers = true,
    .in_place = 1,
};

static void where_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[1] = only_where(g, y->in[0], bar[0]), out[2] = except_where(g, y->in[0], bar[0]);
}

OPERATION(where) = {
    .summary = "a where the condition is not zero, and b elsewhere",
    .signature = "condition:any(), a(), b() -> chosen()",
    .run = run_where,
    .backward = where_backward,
    .rule = SELECTING,
    .takes_integers = true,
    .in_place = 7,
};

static void negative_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = negative(g, bar[0]);
}

UNARY(negative, negative, MAP_NEGATIVE, .backward = negative_backward, .rule = LINEAR,
      .signature = "a() -> negative()", .takes_integers = true);

value *add(graph *g, value *a, value *b) { return APPLY(g, add, NULL, a, b)->out[0]; }
value *subtract(graph *g, value *a, value *b) { return APPLY(g, subtract, NULL, a, b)->out[0]; }
value *multiply(graph *g, value *a, value *b) { return APPLY(g, multiply, NULL, a, b)->out[0]; }
value *divide(graph *g, value *a, value *b) { return APPLY(g, divide, NULL, a, b)->out[0]; }

value *scale_by(graph *g, value *a, reams_scalar factor) {
    return APPLY(g, scale, &(scale_options){factor}, a)->out[0];
}

value *where(graph *g, value *condition, value *a, value *b) {
    return APPLY(g, where, NULL, condition, a, b)->out[0];
}

value *conjugate(graph *g, value *a) {
    return is_complex(dtype_of(a)) ? APPLY(g, conjugate, NULL, a)->out[0] : a;
}

reams_status reams_add(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                       reams_tensor **out) {
    return run_operation(ctx, &add_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_subtract(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                            reams_tensor **out) {
    return run_operation(ctx, &subtract_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_multiply(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                            reams_tensor **out) {
    return run_operation(ctx, &multiply_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_divide(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out) {
    return run_operation(ctx, &divide_operation, &(arguments){{a, b}, .output = {out}});
}

reams_status reams_scale(const reams_context *ctx, const reams_tensor *a, reams_scalar factor,
                         reams_tensor **out) {
    return run_operation(ctx, &scale_operation, &(arguments){{a}, &(scale_options){factor}, {out}});
}

reams_status reams_conjugate(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    return run_operation(ctx, &conjugate_operation, &(arguments){{a}, .output = {out}});
}

reams_status reams_where(const reams_context *ctx, const reams_tensor *condition, const reams_tensor *a,
                         const reams_tensor *b, reams_tensor **out) {
    return run_operation(ctx, &where_operation, &(arguments){{condition, a, b}, .output = {out}});
}
