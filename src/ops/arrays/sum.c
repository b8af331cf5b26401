/* Sums, extremes and vector norms over axes, in passes that each shorten one axis by a fixed factor, so that
 * the order of the additions depends on shape and strides alone. */
#include "core/views.h"
#include "graph/elements.h"
#include "kernels/elements/reduction.h"
#include "ops/calls/call.h"
#include "ops/calls/integers.h"
#include "ops/derivatives/rules.h"
#include "ops/products/contractions.h"

#include <math.h>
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

static void swap_pair(int64_t *list, int32_t i, int32_t j) {
    const int64_t kept = list[i];
    list[i] = list[j], list[j] = kept;
}

static void swap_in_both(view *from, view *to, int32_t axis1, int32_t axis2) {
    swap_pair(from->form.shape, axis1, axis2), swap_pair(from->strides, axis1, axis2);
    swap_pair(to->form.shape, axis1, axis2), swap_pair(to->strides, axis1, axis2);
}

/* Makes the longest summed axis the rows, and of the others that of least stride the columns. */
static void arrange(view *from, view *to) {
    while (from->form.ndim < 2) *from = view_insert(*from, 0, 1, 0), *to = view_insert(*to, 0, 1, 0);
    int32_t rows = from->form.ndim - 2, cols = rows + 1;
    for (int32_t axis = 0; axis <= cols; axis++)
        if (is_summed(from, to, axis) &&
            (!is_summed(from, to, rows) || from->form.shape[axis] > from->form.shape[rows]))
            swap_in_both(from, to, axis, rows);
    for (int32_t axis = 0; axis < rows; axis++)
        if (from->form.shape[axis] > 1 &&
            (from->form.shape[cols] == 1 || llabs(from->strides[axis]) < llabs(from->strides[cols])))
            swap_in_both(from, to, axis, cols);
}

static reduction reduction_for(double p) {
    return p == 0           ? REDUCE_NONZEROS
           : p == 1         ? REDUCE_MODULI
           : p == 2         ? REDUCE_SQUARES
           : p == INFINITY  ? REDUCE_LARGEST
           : p == -INFINITY ? REDUCE_LEAST
                            : REDUCE_POWERS;
}

static int fewest_across(const reams_context *ctx, const reams_form *from) {
    const int64_t rows = from->shape[from->ndim - 2];
    if (!backend_of(ctx)->fewest_across) return SUM_FEWEST_ACROSS;
    return backend_of(ctx)->fewest_across(rows, form_size(from) / rows, from->dtype);
}

static int length_of_pass(const reams_context *ctx, const reams_form *from, reams_dtype dtype,
                          bool along_memory) {
    const int64_t rows = from->shape[from->ndim - 2];
    if (backend_of(ctx)->sum_length)
        return backend_of(ctx)->sum_length(rows, form_size(from) / rows, dtype, along_memory);
    return along_memory && rows > SUM_SHORT ? SUM_LONG : SUM_SHORT;
}

static reams_status reduce_axes(const reams_context *ctx, view from, view to, reduction kind, double p) {
    view partial = {0};
    merge_axes(&from, &to);
    arrange(&from, &to);

    int32_t rows = from.form.ndim - 2, cols = rows + 1;
    bool along_memory = from.form.shape[cols] < fewest_across(ctx, &from.form) ||
                        llabs(from.strides[rows]) < llabs(from.strides[cols]);
    const int length = length_of_pass(ctx, &from.form, to.form.dtype, along_memory);
    reams_form shorter = from.form, batch = from.form;
    shorter.dtype = to.form.dtype, shorter.shape[rows] = divide_up(from.form.shape[rows], length),
    batch.ndim -= 2;
    bool is_last = same_shape(&shorter, &to.form);
    if (!is_last) TRY(view_new(ctx, &shorter, SCRATCH, &partial));
    work w = {OP_SUM, to.form.dtype, &batch, .parameter.sum = {kind, length, p, along_memory},
              .operand = {{&from, 2, false}, {is_last ? &to : &partial, 2, true}}};
    reams_status status = submit(ctx, &w);
    if (status == REAMS_OK && !is_last) status = reduce_axes(ctx, partial, to, reduction_of_parts(kind), p);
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

/* Whether the parts of its numbers would lengthen a summed axis, and so need no pass of their own. */
static bool has_summed_runs(const view *from, const view *to) {
    for (int32_t axis = 0; axis < from->form.ndim; axis++)
        if (is_summed(from, to, axis) && from->strides[axis] == 1) return true;
    return same_shape(&from->form, &to->form);
}

/* A CPU is quick only at real squares. So the parts go as columns of their own, whose norms are then joined.
 */
static reams_status norm_by_parts(const reams_context *ctx, const view *from, const view *to) {
    reams_form form = to->form;
    view both = {0};
    form.dtype = from->form.dtype;
    TRY(view_new(ctx, &form, SCRATCH, &both));
    reams_status status = reduce_axes(ctx, parts_of(*from), parts_of(both), REDUCE_SQUARES, 2);
    if (status == REAMS_OK)
        status = reduce_axes(ctx, parts_of(both), view_insert(*to, 0, 1, 0), REDUCE_SQUARES, 2);
    view_free_scratch(ctx, &both);
    return status;
}

reams_status norm_view(const reams_context *ctx, const view *from, const view *to, double p) {
    int32_t ndim = from->form.ndim;
    if (form_size(&from->form) == 0) return fill_view(ctx, to, p < 0 ? INFINITY : 0);
    if (p != 0 && !is_complex(from->form.dtype) && same_shape(&from->form, &to->form))
        return map_view(ctx, to, &(mapping){MAP_ABS, from});
    const bool may_part = p == 2 && is_complex(from->form.dtype) && ndim < REAMS_MAX_DIMS;
    if (may_part && has_summed_runs(from, to))
        return reduce_axes(ctx, parts_of(*from), view_insert(*to, 0, 1, 0), REDUCE_SQUARES, p);
    if (may_part && ctx->device->is_host && form_size(&from->form) >= 4 * form_size(&to->form))
        return norm_by_parts(ctx, from, to);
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

/* ---- The operations ---- */

typedef struct reduction_options {
    const char *axes; /* such as "0,-1"; or else */
    unsigned spared;  /* a bit for each axis that stays */
    int keep_axes;
    double p;
} reduction_options;

/* A bit for each axis that is reduced. */
static reams_status read_axes(const reduction_options *o, const reams_form *form, unsigned *axes) {
    *axes = ((1U << form->ndim) - 1) & ~o->spared;
    if (!o->axes) return REAMS_OK;
    integer_list named;
    TRY(read_list("axes", o->axes, &named));
    return check_axes(form, &named, axes);
}

/* The same, once they have been checked. */
static unsigned reduced_axes(const void *options, const reams_form *form) {
    unsigned axes = 0;
    read_axes(options, form, &axes);
    return axes;
}

/* How many elements go into each result. */
static double count_reduced(const void *options, const reams_form *form) {
    const unsigned axes = reduced_axes(options, form);
    double count = 1;
    for (int32_t i = 0; i < form->ndim; i++)
        if (axes >> i & 1) count *= (double)form->shape[i];
    return count;
}

static reams_status declare_reduced(call *c, reams_dtype dtype) {
    const reduction_options *o = c->options;
    const reams_form *form = &c->input[0]->form;
    unsigned axes = 0;
    TRY(read_axes(o, form, &axes));
    reams_form *result = &c->result[0];
    *result = (reams_form){dtype};
    for (int32_t i = 0; i < form->ndim; i++)
        if (!(axes >> i & 1) || o->keep_axes)
            result->shape[result->ndim++] = axes >> i & 1 ? 1 : form->shape[i];
    c->batch = *form, c->batch.ndim = __builtin_ctz(axes | 1U << form->ndim);
    c->input_rank[0] = (int8_t)(form->ndim - c->batch.ndim);
    return REAMS_OK;
}

/* The output, with extent 1 on each axis that is reduced. */
static view with_kept_axes(const call *c) {
    const reduction_options *o = c->options;
    view to = *c->output[0];
    const unsigned axes = reduced_axes(o, &c->input[0]->form);
    for (int32_t i = 0; i < c->input[0]->form.ndim && !o->keep_axes; i++)
        if (axes >> i & 1) add_unit_axis(&to, i);
    return to;
}

static reams_status check_sum(call *c) {
    return declare_reduced(c, is_integer(c->dtype) ? REAMS_INT64 : c->dtype);
}

static reams_status run_sum(const reams_context *ctx, const call *c) {
    const view to = with_kept_axes(c);
    return sum_view(ctx, c->input[0], &to);
}

static reams_status check_mean(call *c) {
    return declare_reduced(c, is_integer(c->dtype) ? REAMS_FLOAT64 : c->dtype);
}

static void expand_mean(graph *g, const node *y, value **out) {
    value *a = cast(g, y->in[0], dtype_of(y->out[0]));
    value *total = sum_over(g, a, reduced_axes(y->options, form_of(a)),
                            ((const reduction_options *)y->options)->keep_axes);
    const reams_scalar count = {count_reduced(y->options, form_of(a))};
    out[0] = divide(g, total, add_number(g, dtype_of(total), count));
}

static reams_status check_extreme(call *c) {
    TRY(declare_reduced(c, c->dtype));
    if (count_reduced(c->options, &c->input[0]->form) > 0) return REAMS_OK;
    return refuse("there is none along an empty axis, as in shape %s", shape_text(&c->input[0]->form).text);
}

static reams_status run_extreme(const reams_context *ctx, const call *c, reduction kind) {
    const view *from = c->input[0], to = with_kept_axes(c);
    if (form_size(&to.form) == 0 || same_shape(&from->form, &to.form)) return copy_view(ctx, from, &to);
    return reduce_axes(ctx, *from, to, kind, 0);
}

static reams_status run_max(const reams_context *ctx, const call *c) {
    return run_extreme(ctx, c, REDUCE_MAXIMUM);
}
static reams_status run_min(const reams_context *ctx, const call *c) {
    return run_extreme(ctx, c, REDUCE_MINIMUM);
}

static reams_status check_vector_norm(call *c) {
    if (isnan(((const reduction_options *)c->options)->p)) return refuse("p cannot be NaN");
    return declare_reduced(c, real_dtype(c->dtype));
}

static reams_status run_vector_norm(const reams_context *ctx, const call *c) {
    const view to = with_kept_axes(c);
    return norm_view(ctx, c->input[0], &to, ((const reduction_options *)c->options)->p);
}

static void link_spared_axes(const node *y, axis_links *links, bool sums) {
    const unsigned axes = reduced_axes(y->options, form_of(y->in[0]));
    int8_t *out = links->out[0];
    for (int32_t axis = 0; axis < ndim_of(y->in[0]); axis++) {
        const bool is_reduced = axes >> axis & 1;
        links->in[0][axis] = (int8_t)(is_reduced && !sums ? MIXED : axis);
        if (!is_reduced || ((const reduction_options *)y->options)->keep_axes) *out++ = (int8_t)axis;
    }
}

static void link_sum(const node *y, axis_links *links) { link_spared_axes(y, links, true); }
static void link_reduction(const node *y, axis_links *links) { link_spared_axes(y, links, false); }

/* ---- Derivatives ---- */

/* Something of the result's shape, with extent 1 on each axis that is reduced. */
static value *beside_input(graph *g, const node *y, value *v) {
    reams_form kept = *form_of(y->in[0]);
    const unsigned axes = reduced_axes(y->options, &kept);
    for (int32_t i = 0; i < kept.ndim; i++)
        if (axes >> i & 1) kept.shape[i] = 1;
    return reshape(g, v, &kept);
}

static void sum_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = broadcast(g, beside_input(g, y, bar[0]), form_of(y->in[0]));
}

/* Ties share alike. */
static void extreme_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *a = y->in[0],
          *is_chosen = logical_or(g, equal(g, a, beside_input(g, y, y->out[0])), isnan_of(g, a));
    value *ties = sum_over(g, is_chosen, reduced_axes(y->options, form_of(a)), true);
    out[0] = only_where(g, is_chosen, over(g, beside_input(g, y, bar[0]), ties));
}

static void restate_vector_norm(graph *g, const node *y, value **out) {
    const reduction_options *o = y->options;
    value *a = y->in[0];
    const unsigned axes = reduced_axes(o, form_of(a));
    if (o->p == 1 || isinf(o->p)) {
        out[0] = (o->p == 1 ? sum_over : o->p > 0 ? max_over : min_over)(g, abs_of(g, a), axes, o->keep_axes);
    } else if (o->p != 0) {
        int32_t reduced_last[REAMS_MAX_DIMS], count = 0;
        for (unsigned is_reduced = 0; is_reduced < 2; is_reduced++)
            for (int32_t i = 0; i < ndim_of(a); i++)
                if ((axes >> i & 1) == is_reduced) reduced_last[count++] = i;
        out[0] = reshape(g, smooth_norm(g, permute(g, a, reduced_last), o->p, __builtin_popcount(axes)),
                         form_of(y->out[0]));
    }
}

#define AXES_PARAMETERS                                                                                      \
    TEXT(reduction_options, axes, "such as 0,-1; by default all"),                                           \
        CHOICE(reduction_options, keep_axes, "leave them with extent 1", no_or_yes)

OPERATION(sum) = {
    .summary = "the sum over some axes",
    .signature = "a(*) -> sum(*)",
    .options_bytes = sizeof(reduction_options),
    .parameters = {AXES_PARAMETERS},
    .check = check_sum,
    .run = run_sum,
    .backward = sum_backward,
    .link = link_sum,
    .rule = MOVING,
    .takes_integers = true,
};

OPERATION(mean) = {
    .summary = "the mean over some axes",
    .signature = "a(*) -> mean(*)",
    .options_bytes = sizeof(reduction_options),
    .parameters = {AXES_PARAMETERS},
    .check = check_mean,
    .expand = expand_mean,
    .link = link_sum,
    .is_unlisted = true,
    .takes_integers = true,
};

OPERATION(max) = {
    .summary = "the maximum over some axes",
    .signature = "a(*) -> maximum(*)",
    .options_bytes = sizeof(reduction_options),
    .parameters = {AXES_PARAMETERS},
    .check = check_extreme,
    .run = run_max,
    .backward = extreme_backward,
    .link = link_reduction,
    .rule = SELECTING,
    .is_unlisted = true,
    .takes_integers = true,
};

OPERATION(min) = {
    .summary = "the minimum over some axes",
    .signature = "a(*) -> minimum(*)",
    .options_bytes = sizeof(reduction_options),
    .parameters = {AXES_PARAMETERS},
    .check = check_extreme,
    .run = run_min,
    .backward = extreme_backward,
    .link = link_reduction,
    .rule = SELECTING,
    .is_unlisted = true,
    .takes_integers = true,
};

OPERATION(vector_norm) = {
    .summary = "the p-norm over some axes",
    .signature = "a(*) -> norm(*)",
    .options_bytes = sizeof(reduction_options),
    .parameters = {AXES_PARAMETERS, NUMBER(reduction_options, p, "any number, inf or -inf; by default 2", 2)},
    .check = check_vector_norm,
    .run = run_vector_norm,
    .restate = restate_vector_norm,
    .link = link_reduction,
};

static value *reduce_by(graph *g, const operation *op, value *a, unsigned axes, bool keep_axes) {
    return add_node(g, op, &(reduction_options){.spared = ~axes, .keep_axes = keep_axes}, 1, &a)->out[0];
}

value *sum_over(graph *g, value *a, unsigned axes, bool keep_axes) {
    return reduce_by(g, &sum_operation, a, axes, keep_axes);
}

value *mean_over(graph *g, value *a, unsigned axes, bool keep_axes) {
    return reduce_by(g, &mean_operation, a, axes, keep_axes);
}

value *max_over(graph *g, value *a, unsigned axes, bool keep_axes) {
    return reduce_by(g, &max_operation, a, axes, keep_axes);
}

value *min_over(graph *g, value *a, unsigned axes, bool keep_axes) {
    return reduce_by(g, &min_operation, a, axes, keep_axes);
}

value *sum_to(graph *g, value *a, const reams_form *form) {
    const int32_t added = ndim_of(a) - form->ndim;
    unsigned axes = 0;
    for (int32_t i = 0; added >= 0 && i < ndim_of(a); i++)
        axes |= (unsigned)(form_of(a)->shape[i] != 1 && (i < added || form->shape[i - added] == 1)) << i;
    return reshape(g, axes ? sum_over(g, a, axes, true) : a, form);
}

value *vector_norm(graph *g, value *a, double p, int count) {
    const reduction_options o = {.spared = (1U << (ndim_of(a) - count)) - 1, .p = p};
    return APPLY(g, vector_norm, &o, a)->out[0];
}

static reams_status reduce(const reams_context *ctx, const operation *op, const reams_tensor *a, double p,
                           int32_t axis_count, const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    if (!ctx || !a) return null_handle(op->about.name);
    if (axes && (axis_count < 0 || axis_count > REAMS_MAX_DIMS))
        return refuse("%s: it takes 0 to %d axes, got %d", op->about.name, REAMS_MAX_DIMS, axis_count);
    integer_list list = {axes ? axis_count : 0};
    for (int32_t i = 0; i < list.count; i++) list.item[i] = axes[i];
    unsigned named = ~0U;
    if (axes) TRY(blame(op->about.name, check_axes(&a->view.form, &list, &named)));
    return run_operation(ctx, op,
                         &(arguments){{a}, &(reduction_options){NULL, ~named, keep_axes != 0, p}, {out}});
}

reams_status reams_sum(const reams_context *ctx, const reams_tensor *a, int32_t axis_count,
                       const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    return reduce(ctx, &sum_operation, a, 1, axis_count, axes, keep_axes, out);
}

reams_status reams_vector_norm(const reams_context *ctx, const reams_tensor *a, double p, int32_t axis_count,
                               const int32_t *axes, int32_t keep_axes, reams_tensor **out) {
    return reduce(ctx, &vector_norm_operation, a, p, axis_count, axes, keep_axes, out);
}
