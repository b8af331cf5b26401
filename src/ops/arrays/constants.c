/* Values that a graph makes from nothing. */
#include "graph/elements.h"
#include "ops/calls/integers.h"
#include "ops/formulas.h"

#include <float.h>
#include <math.h>

#define DTYPE_PARAMETER(type) CHOICE(type, dtype, "the type", dtype_names, .required = true)

/* ---- full and eye ---- */

typedef struct fill_options {
    const char *shape;
    int dtype;
    reams_scalar value;
} fill_options;

#define FORM_PARAMETERS                                                                                      \
    TEXT(fill_options, shape, "such as 2,3", .required = true), DTYPE_PARAMETER(fill_options)

static reams_status check_full(call *c) {
    const fill_options *o = c->options;
    TRY(read_form(o->dtype, o->shape, &c->result[0]));
    c->dtype = o->dtype, c->batch = c->result[0];
    return check_scalar(o->dtype, "the value", o->value);
}

static reams_status check_eye(call *c) {
    TRY(check_full(c));
    if (c->batch.ndim < 2)
        return refuse("it needs at least 2 axes, got shape %s", shape_text(&c->batch).text);
    c->batch.ndim -= 2;
    return REAMS_OK;
}

static reams_status run_full(const reams_context *ctx, const call *c) {
    return map_view(ctx, c->output[0],
                    &(mapping){MAP_FILL, .value = ((const fill_options *)c->options)->value});
}

static reams_status run_eye(const reams_context *ctx, const call *c) {
    return fill_identity(ctx, c->output[0]);
}

OPERATION(full) = {
    .summary = "one number throughout",
    .signature = "-> filled(*)",
    .options_bytes = sizeof(fill_options),
    .padding = PADDING_AFTER(fill_options, dtype) | PADDING_AFTER(fill_options, value.has_both),
    .parameters = {FORM_PARAMETERS, NUMBER(fill_options, value, "of every element", 0),
                   IMAGINARY_PART(fill_options, value, "its imaginary part")},
    .check = check_full,
    .run = run_full,
    .is_literal = true,
    .is_unlisted = true,
};

OPERATION(eye) = {
    .summary = "identity matrices",
    .signature = "-> identity(*)",
    .options_bytes = sizeof(fill_options),
    .padding = PADDING_AFTER(fill_options, dtype) | PADDING_AFTER(fill_options, value.has_both),
    .parameters = {FORM_PARAMETERS},
    .check = check_eye,
    .run = run_eye,
    .is_literal = true,
    .is_unlisted = true,
};

static value *add_filled(graph *g, const operation *op, const reams_form *form, double number) {
    const shape_string shape = list_text(form->ndim, form->shape);
    return add_node(g, op, &(fill_options){shape.text, form->dtype, {number}}, 0, NULL)->out[0];
}

value *full(graph *g, const reams_form *form, double number) {
    return add_filled(g, &full_operation, form, number);
}

bool is_filled_with(const node *full, double number) {
    const reams_scalar x = ((const fill_options *)full->options)->value;
    return real_part(x) == number && x.im == 0;
}

value *eye(graph *g, const reams_form *form) { return add_filled(g, &eye_operation, form, 0); }

/* ---- number ---- */

static reams_status check_number(call *c) {
    const number_options *o = c->options;
    TRY(make_form(o->dtype, 0, NULL, &c->result[0]));
    c->dtype = o->dtype;
    return check_scalar(o->dtype, "the value", o->value);
}

static reams_status run_number(const reams_context *ctx, const call *c) {
    return map_view(ctx, c->output[0],
                    &(mapping){MAP_FILL, .value = ((const number_options *)c->options)->value});
}

OPERATION(number) = {
    .summary = "a number that kernels take as an argument",
    .signature = "-> number(*)",
    .options_bytes = sizeof(number_options),
    .padding = PADDING_AFTER(number_options, dtype) | PADDING_AFTER(number_options, value.has_both),
    .parameters = {DTYPE_PARAMETER(number_options), NUMBER(number_options, value, "its real part", 0),
                   IMAGINARY_PART(number_options, value, "its imaginary part")},
    .check = check_number,
    .run = run_number,
    .is_unlisted = true,
};

value *add_number(graph *g, reams_dtype dtype, reams_scalar x) {
    return add_node(g, &number_operation, &(number_options){x, dtype}, 0, NULL)->out[0];
}

/* A cast may drop an imaginary part, a fraction, or what is below the range of float32. */
bool is_nonzero_number(const value *v) {
    extern operation cast_operation;
    double least = FLT_MIN;
    for (; v->maker && (v->maker->op->view || v->maker->op == &cast_operation); v = v->maker->in[0])
        if (is_integer(dtype_of(v))) least = 1;
    const node *y = v->maker;
    if (!y || (y->op != &number_operation && y->op != &full_operation)) return false;
    return fabs(real_part(y->op == &number_operation ? ((const number_options *)y->options)->value
                                                     : ((const fill_options *)y->options)->value)) >= least;
}

/* ---- arange ---- */

typedef struct arange_options {
    double count, start, step;
    int dtype;
} arange_options;

static reams_status check_arange(call *c) {
    const arange_options *o = c->options;
    int64_t count = 0;
    TRY(read_integer("count", o->count, &count));
    c->dtype = o->dtype;
    TRY(make_form(o->dtype, 1, &count, &c->result[0]));
    if (count > 0) TRY(check_factor(o->dtype, "start", (reams_scalar){o->start}));
    if (count < 2 || !is_integer(o->dtype)) return REAMS_OK;
    const double span = (o->count - 1) * o->step;
    TRY(check_scalar(REAMS_INT64, "step", (reams_scalar){o->step}));
    TRY(check_factor(REAMS_INT64, "the span", (reams_scalar){span}));
    return check_factor(o->dtype, "the last entry", (reams_scalar){o->start + span});
}

/* The map counts by an element's offset, so it needs a step of 1. */
static reams_status run_arange(const reams_context *ctx, const call *c) {
    const arange_options *o = c->options;
    const view *to = c->output[0];
    const mapping counting = {MAP_ARANGE, .value = {o->start, o->step}};
    if (is_row_major(to)) return map_view(ctx, to, &counting);
    view plain;
    TRY(view_new(ctx, &to->form, SCRATCH, &plain));
    reams_status status = map_view(ctx, &plain, &counting);
    if (status == REAMS_OK) status = copy_view(ctx, &plain, to);
    view_free_scratch(ctx, &plain);
    return status;
}

OPERATION(arange) = {
    .summary = "evenly spaced numbers",
    .signature = "-> entries(*)",
    .options_bytes = sizeof(arange_options),
    .padding = PADDING_AFTER(arange_options, dtype),
    .parameters = {NUMBER(arange_options, count, "of entries", .required = true),
                   DTYPE_PARAMETER(arange_options), NUMBER(arange_options, start, "the first", 0),
                   NUMBER(arange_options, step, "from each to the next", 1)},
    .check = check_arange,
    .run = run_arange,
    .is_literal = true,
    .is_unlisted = true,
};

value *arange(graph *g, reams_dtype dtype, int64_t count) {
    return add_node(g, &arange_operation, &(arange_options){(double)count, 0, 1, dtype}, 0, NULL)->out[0];
}
