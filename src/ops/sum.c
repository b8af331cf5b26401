/* Sums and vector norms over axes, in passes that each shorten one axis by a fixed factor, so that the order
 * of the additions depends on shape and strides alone. */
#include "core/views.h"
#include "kernels/reduction.h"
#include "ops/elements.h"
#include "ops/operation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_summed(const view *from, const view *to, int32_t axis) {
    return from->form.shape[axis] != to->form.shape[axis];
}

static bool follows(const view *v, int32_t outer, int32_t inner) {
    return v->strides[outer] == v->strides[inner] * v->form.shape[inner];
}

/* Joins axes of one kind that step as one, leaving extent 1 behind. */
static void merge_axes(view *from, view *to) {
    for (int32_t pass = 1; pass < from->form.ndim; pass++)
        for (int32_t outer = 0; outer < from->form.ndim; outer++)
            for (int32_t inner = 0; inner < from->form.ndim && from->form.shape[outer] > 1; inner++) {
                bool summed = is_summed(from, to, inner);
                if (inner == outer || from->form.shape[inner] == 1 || summed != is_summed(from, to, outer))
                    continue;
                if (!follows(from, outer, inner) || !(summed || follows(to, outer, inner))) continue;
                from->form.shape[inner] *= from->form.shape[outer],
                    to->form.shape[inner] *= to->form.shape[outer];
                from->form.shape[outer] = to->form.shape[outer] = 1;
            }
}

static void swap_axes(view *from, view *to, int32_t axis1, int32_t axis2) {
    *from = view_swap(*from, axis1, axis2), *to = view_swap(*to, axis1, axis2);
}

/* Makes the longest summed axis the rows, and of the others that of least stride the columns. */
static void arrange(view *from, view *to) {
    while (from->form.ndim < 2) *from = view_insert(*from, 0, 1, 0), *to = view_insert(*to, 0, 1, 0);
    int32_t rows = from->form.ndim - 2, cols = rows + 1;
    for (int32_t axis = 0; axis <= cols; axis++)
        if (is_summed(from, to, axis) &&
            (!is_summed(from, to, rows) || from->form.shape[axis] > from->form.shape[rows]))
            swap_axes(from, to, axis, rows);
    for (int32_t axis = 0; axis < rows; axis++)
        if (from->form.shape[axis] > 1 &&
            (from->form.shape[cols] == 1 || llabs(from->strides[axis]) < llabs(from->strides[cols])))
            swap_axes(from, to, axis, cols);
}

static reduction reduction_for(double p) {
    return p == 0           ? REDUCE_NONZEROS
           : p == 1         ? REDUCE_MODULI
           : p == 2         ? REDUCE_SQUARES
           : p == INFINITY  ? REDUCE_LARGEST
           : p == -INFINITY ? REDUCE_LEAST
                            : REDUCE_POWERS;
}

/* The norm of the norms of parts is that of the whole, and counts add up. */
static reams_status reduce_axes(const reams_context *ctx, view from, view to, reduction kind, double p) {
    view partial = {0};
    merge_axes(&from, &to);
    arrange(&from, &to);

    int32_t rows = from.form.ndim - 2, cols = rows + 1;
    bool along_memory = from.form.shape[cols] < 8 || llabs(from.strides[rows]) < llabs(from.strides[cols]);
    int64_t length = along_memory && from.form.shape[rows] > SUM_SHORT ? SUM_LONG : SUM_SHORT;
    reams_form shorter = from.form, batch = from.form;
    shorter.dtype = to.form.dtype, shorter.shape[rows] = divide_up(from.form.shape[rows], length),
    batch.ndim -= 2;
    bool is_last = same_shape(&shorter, &to.form);
    if (!is_last) TRY(view_new(ctx, &shorter, SCRATCH, &partial));
    work w = {OP_SUM,    to.form.dtype, &batch,
              {kind, p}, length,        .operand = {{&from, 2, false}, {is_last ? &to : &partial, 2, true}}};
    reams_status status = submit(ctx, &w);
    if (status == REAMS_OK && !is_last)
        status = reduce_axes(ctx, partial, to, kind <= REDUCE_MODULI ? REDUCE_SUM : kind, p);
    view_free_scratch(ctx, &partial);
    return status;
}

reams_status sum_view(const reams_context *ctx, const view *from, const view *to) {
    if (form_size(&from->form) == 0) return fill_view(ctx, to, 0);
    return same_shape(&from->form, &to->form) ? copy_view(ctx, from, to)
                                              : reduce_axes(ctx, *from, *to, REDUCE_SUM, 1);
}

/* With a new first axis, over which the parts of each number lie. */
static view parts_of(view v) {
    v.form.dtype = real_dtype(v.form.dtype), v.offset *= 2;
    for (int32_t i = 0; i < v.form.ndim; i++) v.strides[i] *= 2;
    return view_insert(v, 0, 2, 1);
}

reams_status norm_view(const reams_context *ctx, const view *from, const view *to, double p) {
    int32_t ndim = from->form.ndim;
    if (form_size(&from->form) == 0) return fill_view(ctx, to, p < 0 ? INFINITY : 0);
    if (p == 2 && is_complex(from->form.dtype) && ndim < REAMS_MAX_DIMS)
        return reduce_axes(ctx, parts_of(*from), view_insert(*to, 0, 1, 0), REDUCE_SQUARES, p);
    if (!same_shape(&from->form, &to->form) || ndim == 0)
        return reduce_axes(ctx, *from, *to, reduction_for(p), p);

    /* Each element is a vector by itself, and a pass needs rows of extent 1 to run over. */
    if (ndim < REAMS_MAX_DIMS)
        return reduce_axes(ctx, view_insert(*from, ndim - 1, 1, 0), view_insert(*to, ndim - 1, 1, 0),
                           reduction_for(p), p);
    for (int64_t i = 0; i < from->form.shape[0]; i++) {
        view part = view_select(*from, 0, i), norms = view_select(*to, 0, i);
        TRY(norm_view(ctx, &part, &norms, p));
    }
    return REAMS_OK;
}

/* "0,-1" gives a bit for each of those axes; no text at all, for every axis. */
static reams_status read_axes(const char *text, const reams_form *form, unsigned *axes) {
    *axes = text ? 0 : (1U << form->ndim) - 1;
    for (char *end = NULL; text && *text; text = end + (*end == ',')) {
        long number = strtol(text, &end, 10);
        if (end == text || (*end && *end != ',') || number != (int32_t)number)
            return refuse("axes must be integers with commas between, got \"%s\"", text);
        int32_t axis = (int32_t)number;
        TRY(check_axis(form, &axis));
        if (*axes >> axis & 1) return refuse("axis %d is named twice", axis);
        *axes |= 1U << axis;
    }
    return REAMS_OK;
}

enum { AXES, KEEP_AXES, POWER };

static reams_status declare_reduced(call *c, reams_dtype dtype) {
    const reams_form *form = &c->input[0]->form;
    unsigned axes = 0;
    TRY(read_axes(c->text, form, &axes));
    reams_form *result = &c->result[0];
    *result = (reams_form){dtype};
    for (int32_t i = 0; i < form->ndim; i++)
        if (!(axes >> i & 1) || c->parameter[KEEP_AXES] != 0)
            result->shape[result->ndim++] = axes >> i & 1 ? 1 : form->shape[i];
    c->batch = *form, c->batch.ndim = __builtin_ctz(axes | 1U << form->ndim);
    c->input_rank[0] = form->ndim - c->batch.ndim;
    return REAMS_OK;
}

static reams_status infer_sum(call *c) {
    reams_dtype dtype = c->input[0]->form.dtype;
    return declare_reduced(c, is_integer(dtype) ? REAMS_INT64 : dtype);
}

static reams_status infer_vector_norm(call *c) {
    TRY(expect_common_type(c, 0));
    if (isnan(c->parameter[POWER])) return refuse("p cannot be NaN");
    return declare_reduced(c, real_dtype(c->dtype));
}

static reams_status run_reduction(const reams_context *ctx, call *c) {
    view to = c->output[0];
    unsigned axes = 0;
    TRY(read_axes(c->text, &c->input[0]->form, &axes));
    for (int32_t i = 0; i < c->input[0]->form.ndim && c->parameter[KEEP_AXES] == 0; i++)
        if (axes >> i & 1) to = view_insert(to, i, 1, 0);
    return c->op == &sum_operation ? sum_view(ctx, c->input[0], &to)
                                   : norm_view(ctx, c->input[0], &to, c->parameter[POWER]);
}

#define AXES_PARAMETERS                                                                                      \
    {"axes", "such as 0,-1; by default all", REAMS_TEXT}, {                                                  \
        "keep_axes", "leave them with extent 1", REAMS_CHOICE, no_or_yes                                     \
    }

const operation sum_operation = {
    .about = {"sum", "the sum over some axes", 1, 1, 2, .takes_integers = true, .inputs = {"a"},
              .outputs = {"sum"}, .parameters = {AXES_PARAMETERS}},
    .infer = infer_sum,
    .run = run_reduction,
};

const operation vector_norm_operation = {
    .about = {"vector_norm", "the p-norm over some axes", 1, 1, 3, .inputs = {"a"}, .outputs = {"norm"},
              .parameters = {AXES_PARAMETERS,
                             {"p", "any number, inf or -inf; by default 2", .default_number = 2}}},
    .infer = infer_vector_norm,
    .run = run_reduction,
};

static reams_status reduce(const reams_context *ctx, const operation *op, const reams_tensor *a, double p,
                           int32_t axis_count, const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    char text[12 * REAMS_MAX_DIMS + 1] = "";
    if (axes && (axis_count < 0 || axis_count > REAMS_MAX_DIMS))
        return refuse("%s: it takes 0 to %d axes, got %d", op->about.name, REAMS_MAX_DIMS, axis_count);
    for (int i = 0, used = 0; axes && i < axis_count; i++)
        used += snprintf(text + used, sizeof text - (size_t)used, "%d,", axes[i]);
    return run_operation(ctx, op,
                         &(arguments){{a}, {0, keep_axes != 0, p}, {out}, .text = axes ? text : NULL});
}

reams_status reams_sum(const reams_context *ctx, const reams_tensor *a, int32_t axis_count,
                       const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    return reduce(ctx, &sum_operation, a, 1, axis_count, axes, keep_axes, out);
}

reams_status reams_vector_norm(const reams_context *ctx, const reams_tensor *a, double p, int32_t axis_count,
                               const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    return reduce(ctx, &vector_norm_operation, a, p, axis_count, axes, keep_axes, out);
}
