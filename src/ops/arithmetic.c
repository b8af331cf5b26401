/* Operations on each element. */
#include "ops/elements.h"
#include "ops/operation.h"

#include <math.h>

reams_status check_agreement(const char *name, reams_scalar value) {
    bool has_both = value.has_both || (value.re != 0 && value.whole);
    if (!has_both || value.re == (double)value.whole) return REAMS_OK;
    return refuse("%s has re = %.17g but whole = %lld; make a new reams_scalar with one of them", name,
                  value.re, (long long)value.whole);
}

reams_status check_scalar(reams_dtype dtype, const char *name, reams_scalar value) {
    TRY(check_agreement(name, value));
    double limit = dtype == REAMS_INT32 ? 0x1p31 : 0x1p63, x = real_part(value);
    bool holds = (value.whole && dtype == REAMS_INT64) || (x == floor(x) && x >= -limit && x < limit);
    if ((value.im == 0 || is_complex(dtype)) && (holds || !is_integer(dtype))) return REAMS_OK;
    return refuse(value.im == 0 ? "%s must suit %s, got %.17g" : "%s must suit %s, got %g%+gi", name,
                  reams_dtype_name(dtype), x, value.im);
}

reams_status check_factor(reams_dtype dtype, const char *name, reams_scalar value) {
    TRY(check_scalar(dtype, name, value));
    if (!is_integer(dtype) || value.whole || fabs(value.re) < 0x1p53) return REAMS_OK;
    return refuse("for integers, %s must be below 2^53 in size to be exact, got about %.17g", name, value.re);
}

reams_status map_view(const reams_context *ctx, const view *to, const mapping *m) {
    work w = {OP_MAP,         to->form.dtype,
              &to->form,      {m->function, real_part(m->value), m->value.im},
              m->value.whole, {{to, 0, true}, {m->a}, {m->b}, {m->c}}};
    if (is_integer(w.dtype) && !w.whole) w.whole = (int64_t)m->value.re;
    return submit_elementwise(ctx, &w, 0);
}

reams_status fill_view(const reams_context *ctx, const view *to, double value) {
    return map_view(ctx, to, &(mapping){MAP_FILL, .value = {value}});
}

static reams_status infer_elementwise(call *c) {
    for (int k = 0; k < c->input_count; k++) TRY(expect_stack(c, k, 0));
    return declare_result(c, 0, c->dtype, 0, 0, 0);
}

static reams_scalar factor_of(const call *c) {
    return (reams_scalar){c->parameter[0], c->parameter[1], c->whole};
}

static reams_status infer_scale(call *c) {
    TRY(infer_elementwise(c));
    return check_factor(c->dtype, "the factor", factor_of(c));
}

static reams_status run_elementwise(const reams_context *ctx, call *c) {
    return map_view(ctx, &c->output[0],
                    &(mapping){c->op->function, c->input[0], c->input[1], c->input[2], factor_of(c)});
}

/* From left to right. */
static reams_status run_add(const reams_context *ctx, call *c) {
    const view *sum = &c->output[0];
    for (int k = 1; k < c->input_count; k++)
        TRY(map_view(ctx, sum, &(mapping){MAP_ADD, k == 1 ? c->input[0] : sum, c->input[k]}));
    return REAMS_OK;
}

const operation add_operation = {
    .about = {"add", "a + b + ...", 2, 1, .variadic = true, .takes_integers = true, .inputs = {"a", "b"},
              .outputs = {"sum"}},
    .infer = infer_elementwise,
    .run = run_add,
    .in_place = 3,
};

const operation subtract_operation = {
    .about = {"subtract", "a - b", 2, 1, .takes_integers = true, .inputs = {"a", "b"},
              .outputs = {"difference"}},
    .infer = infer_elementwise,
    .run = run_elementwise,
    .function = MAP_SUBTRACT,
    .in_place = 3,
};

const operation multiply_operation = {
    .about = {"multiply", "a times b, element by element", 2, 1, .takes_integers = true, .inputs = {"a", "b"},
              .outputs = {"product"}},
    .infer = infer_elementwise,
    .run = run_elementwise,
    .function = MAP_MULTIPLY,
    .in_place = 3,
};

const operation divide_operation = {
    .about = {"divide", "a over b, element by element", 2, 1, .inputs = {"a", "b"}, .outputs = {"quotient"}},
    .infer = infer_elementwise,
    .run = run_elementwise,
    .function = MAP_DIVIDE,
    .in_place = 3,
};

const operation scale_operation = {
    .about = {"scale", "a times a number", 1, 1, 2, .takes_integers = true, .inputs = {"a"},
              .outputs = {"scaled"},
              .parameters = {{"factor", "the number", .default_number = 1},
                             {"factor_imag", "its imaginary part"}}},
    .infer = infer_scale,
    .run = run_elementwise,
    .function = MAP_SCALE,
    .in_place = 1,
};

const operation conjugate_operation = {
    .about = {"conjugate", "the complex conjugate", 1, 1, .takes_integers = true, .inputs = {"a"},
              .outputs = {"conjugate"}},
    .infer = infer_elementwise,
    .run = run_elementwise,
    .function = MAP_CONJUGATE,
    .in_place = 1,
};

const operation where_operation = {
    .about = {"where", "a where the condition is not zero, and b elsewhere", 3, 1, .takes_integers = true,
              .index_inputs = 1, .inputs = {"condition", "a", "b"}, .outputs = {"chosen"}},
    .infer = infer_elementwise,
    .run = run_elementwise,
    .function = MAP_WHERE,
    .in_place = 7,
};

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
    if (ctx && a) TRY(blame("scale", check_agreement("the factor", factor)));
    return run_operation(ctx, &scale_operation,
                         &(arguments){{a}, {factor.re, factor.im}, {out}, .whole = factor.whole});
}

reams_status reams_conjugate(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    return run_operation(ctx, &conjugate_operation, &(arguments){{a}, .output = {out}});
}

reams_status reams_where(const reams_context *ctx, const reams_tensor *condition, const reams_tensor *a,
                         const reams_tensor *b, reams_tensor **out) {
    return run_operation(ctx, &where_operation, &(arguments){{condition, a, b}, .output = {out}});
}
