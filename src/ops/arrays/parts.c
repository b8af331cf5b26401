/* Parts of an array: slices, diagonals and triangles. A slice or a diagonal is a view, and has an adjoint
 * that puts such a part back among zeros. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/shapes.h"
#include "ops/calls/integers.h"
#include "ops/derivatives/rules.h"

#include <math.h>
#include <stdlib.h>

static reams_status put_among_zeros(const reams_context *ctx, const call *c, const view *place) {
    TRY(fill_view(ctx, c->output[0], 0));
    return copy_view(ctx, c->input[0], place);
}

/* An axis that has been checked, from the front. */
static int32_t place_of(double axis, const value *a) { return (int32_t)axis + (axis < 0 ? ndim_of(a) : 0); }

/* ---- slice ---- */

typedef struct slice_options {
    double axis, start, count, step;
} slice_options;

static reams_status view_sliced(const void *options, view *v) {
    const slice_options *o = options;
    int32_t axis = 0;
    int64_t start = 0, count = 0, step = 0;
    TRY(read_axis("axis", o->axis, &v->form, &axis));
    TRY(read_integer("start", o->start, &start));
    TRY(read_integer("count", o->count, &count));
    TRY(read_integer("step", o->step, &step));
    if (step == 0) return refuse("step cannot be zero");
    const int64_t extent = v->form.shape[axis], room = step > 0 ? extent - 1 - start : start;
    if (count < 0 || (count > 0 && (start < 0 || start >= extent || count - 1 > room / llabs(step))))
        return refuse("axis %d of shape %s does not have %.0f entries from %.0f on, in steps of %.0f", axis,
                      shape_text(&v->form).text, o->count, o->start, o->step);
    *v = view_range(*v, axis, start, count, step);
    return REAMS_OK;
}

static void slice_backward(graph *g, const node *y, value *const *bar, value **out) {
    const slice_options *o = y->options;
    const int32_t axis = place_of(o->axis, y->in[0]);
    out[0] = pad(g, bar[0], axis, (int64_t)o->start, (int64_t)o->step, form_of(y->in[0])->shape[axis]);
}

OPERATION(slice) = {
    .summary = "evenly spaced entries of one axis",
    .signature = "a(*) -> part(*)",
    .options_bytes = sizeof(slice_options),
    .parameters = {NUMBER(slice_options, axis, "the one to cut", .required = true),
                   NUMBER(slice_options, start, "the first entry", 0),
                   NUMBER(slice_options, count, "of entries", .required = true),
                   NUMBER(slice_options, step, "from each to the next", 1)},
    .view = view_sliced,
    .backward = slice_backward,
    .rule = SELECTING,
    .is_unlisted = true,
};

static bool is_whole_axis(const value *a, int32_t axis, int64_t start, int64_t count, int64_t step) {
    const int32_t place = axis < 0 ? axis + ndim_of(a) : axis;
    return start == 0 && step == 1 && place >= 0 && place < ndim_of(a) && count == form_of(a)->shape[place];
}

value *slice_by(graph *g, value *a, int32_t axis, int64_t start, int64_t count, int64_t step) {
    const slice_options o = {axis, (double)start, (double)count, (double)step};
    return is_whole_axis(a, axis, start, count, step) ? a : APPLY(g, slice, &o, a)->out[0];
}

value *distinct_members(graph *g, value *a) {
    const view given = a->view;
    for (int32_t axis = 0; given.storage && axis < given.form.ndim - 2; axis++)
        if (given.strides[axis] == 0 && given.form.shape[axis] > 1) a = slice(g, a, axis, 0, 1);
    return a;
}

/* ---- pad ---- */

typedef struct pad_options {
    double axis, start, step, extent;
} pad_options;

/* Narrows a view of the result to the place of the input. */
static reams_status view_place(const call *c, view *v) {
    const pad_options *o = c->options;
    const int32_t axis = c->batch.ndim;
    return view_sliced(&(slice_options){axis, o->start, (double)c->input[0]->form.shape[axis], o->step}, v);
}

static reams_status check_pad(call *c) {
    const pad_options *o = c->options;
    view whole = {.form = c->input[0]->form};
    int32_t axis = 0;
    TRY(read_axis("axis", o->axis, &whole.form, &axis));
    TRY(read_integer("extent", o->extent, &whole.form.shape[axis]));
    TRY(make_form(c->dtype, whole.form.ndim, whole.form.shape, &c->result[0]));
    c->batch = whole.form, c->batch.ndim = axis;
    return view_place(c, &whole);
}

static reams_status run_pad(const reams_context *ctx, const call *c) {
    view place = *c->output[0];
    TRY(view_place(c, &place));
    return put_among_zeros(ctx, c, &place);
}

static void pad_backward(graph *g, const node *y, value *const *bar, value **out) {
    const pad_options *o = y->options;
    const int32_t axis = place_of(o->axis, y->in[0]);
    out[0] = slice_by(g, bar[0], axis, (int64_t)o->start, form_of(y->in[0])->shape[axis], (int64_t)o->step);
}

OPERATION(pad) = {
    .summary = "zeros, with the input as a slice of them",
    .signature = "part(*) -> whole(*)",
    .options_bytes = sizeof(pad_options),
    .parameters = {NUMBER(pad_options, axis, "the one to lengthen", .required = true),
                   NUMBER(pad_options, start, "the place of the first entry", 0),
                   NUMBER(pad_options, step, "from each place to the next", 1),
                   NUMBER(pad_options, extent, "the new one", .required = true)},
    .check = check_pad,
    .run = run_pad,
    .backward = pad_backward,
    .link = link_all_but_one,
    .rule = MOVING,
    .is_unlisted = true,
    .takes_integers = true,
};

value *pad(graph *g, value *a, int32_t axis, int64_t start, int64_t step, int64_t extent) {
    const pad_options o = {axis, (double)start, (double)step, (double)extent};
    return is_whole_axis(a, axis, start, extent, step) ? a : APPLY(g, pad, &o, a)->out[0];
}

/* ---- select ---- */

typedef struct select_options {
    double axis, index;
} select_options;

static reams_status view_selected(const void *options, view *v) {
    const select_options *o = options;
    int32_t axis = 0;
    int64_t index = 0;
    TRY(read_axis("axis", o->axis, &v->form, &axis));
    TRY(read_integer("index", o->index, &index));
    TRY(check_index(&v->form, axis, &index));
    *v = view_select(*v, axis, index);
    return REAMS_OK;
}

static void select_backward(graph *g, const node *y, value *const *bar, value **out) {
    const select_options *o = y->options;
    const int32_t axis = place_of(o->axis, y->in[0]);
    const int64_t extent = form_of(y->in[0])->shape[axis], index = (int64_t)o->index;
    out[0] = pad(g, insert_axis(g, bar[0], axis), axis, index < 0 ? index + extent : index, 1, extent);
}

OPERATION(select) = {
    .summary = "one entry of an axis, which goes",
    .signature = "a(*) -> part(*)",
    .options_bytes = sizeof(select_options),
    .parameters = {NUMBER(select_options, axis, "the one that goes", .required = true),
                   NUMBER(select_options, index, "on it", .required = true)},
    .view = view_selected,
    .backward = select_backward,
    .rule = SELECTING,
    .is_unlisted = true,
};

value *select_index(graph *g, value *a, int32_t axis, int64_t index) {
    return APPLY(g, select, (&(select_options){axis, (double)index}), a)->out[0];
}

/* ---- diagonal and embed_diagonal ---- */

typedef struct diagonal_options {
    double offset, rows, cols; /* the last two are for embedding it */
} diagonal_options;

#define OFFSET_PARAMETER NUMBER(diagonal_options, offset, "of the diagonal, above the main one", 0)

static reams_status read_offset(const void *options, int64_t *offset) {
    return read_integer("offset", ((const diagonal_options *)options)->offset, offset);
}

static int64_t offset_of(const node *y) { return (int64_t)((const diagonal_options *)y->options)->offset; }

static reams_status view_of_diagonal(const void *options, view *v) {
    int64_t offset = 0;
    TRY(read_offset(options, &offset));
    if (v->form.ndim < 2)
        return refuse_shape("a must have at least 2 axes, got shape %s", shape_text(&v->form).text);
    *v = view_diagonal(*v, offset, v->form.ndim - 2, v->form.ndim - 1);
    return REAMS_OK;
}

static reams_status check_embed_diagonal(call *c) {
    const diagonal_options *o = c->options;
    int64_t offset = 0;
    TRY(read_offset(o, &offset));
    const int64_t length = extent_of(c, 'k');
    int64_t sides[2] = {length + llabs(offset), length + llabs(offset)};
    if (!isnan(o->rows)) TRY(read_integer("rows", o->rows, &sides[0]));
    if (!isnan(o->cols)) TRY(read_integer("cols", o->cols, &sides[1]));
    view matrix = {0};
    TRY(make_form(c->dtype, 2, sides, &matrix.form));
    set_extent(c, 'm', sides[0]), set_extent(c, 'n', sides[1]);
    if (view_diagonal(matrix, offset, 0, 1).form.shape[0] == length) return REAMS_OK;
    return refuse_shape("diagonal %.0f of shape %s does not have %lld entries", o->offset,
                        shape_text(&matrix.form).text, (long long)length);
}

static reams_status run_embed_diagonal(const reams_context *ctx, const call *c) {
    view place = *c->output[0];
    TRY(view_of_diagonal(c->options, &place));
    return put_among_zeros(ctx, c, &place);
}

static void diagonal_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = embed_diagonal(g, bar[0], offset_of(y), rows_of(y->in[0]), cols_of(y->in[0]));
}

OPERATION(diagonal) = {
    .summary = "a diagonal of the last two axes",
    .signature = "a(*) -> diagonal(*)",
    .options_bytes = sizeof(diagonal_options),
    .parameters = {OFFSET_PARAMETER},
    .view = view_of_diagonal,
    .backward = diagonal_backward,
    .rule = SELECTING,
    .is_unlisted = true,
};

static void embed_diagonal_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = diagonal(g, bar[0], offset_of(y));
}

OPERATION(embed_diagonal) = {
    .summary = "zeros, with the input as a diagonal",
    .signature = "diagonal(k) -> a(m,n)",
    .options_bytes = sizeof(diagonal_options),
    .parameters = {OFFSET_PARAMETER,
                   NUMBER(diagonal_options, rows, "by default those of the least square", NAN),
                   NUMBER(diagonal_options, cols, "likewise", NAN)},
    .check = check_embed_diagonal,
    .run = run_embed_diagonal,
    .backward = embed_diagonal_backward,
    .rule = MOVING,
    .is_unlisted = true,
    .takes_integers = true,
};

value *diagonal(graph *g, value *a, int64_t offset) {
    return APPLY(g, diagonal, &(diagonal_options){(double)offset}, a)->out[0];
}

value *embed_diagonal(graph *g, value *a, int64_t offset, int64_t rows, int64_t cols) {
    return APPLY(g, embed_diagonal, (&(diagonal_options){(double)offset, (double)rows, (double)cols}), a)
        ->out[0];
}

/* ---- tril and triu ---- */

/* Keeps the entries whose column compares so with that of the diagonal in their row. */
static value *one_side(graph *g, value *a, int64_t offset, value *(*keeps)(graph *, value *, value *)) {
    if (ndim_of(a) < 2)
        return fail_graph(
            g, refuse_shape("a triangle needs at least 2 axes, got shape %s", shape_text(form_of(a)).text));
    value *edge = insert_axis(g, arange(g, REAMS_INT64, rows_of(a)), 1);
    if (offset) edge = add(g, edge, number_like(g, edge, (double)offset));
    return where(g, keeps(g, arange(g, REAMS_INT64, cols_of(a)), edge), a, number_like(g, a, 0));
}

value *tril(graph *g, value *a, int64_t offset) { return one_side(g, a, offset, less_equal); }
value *triu(graph *g, value *a, int64_t offset) { return one_side(g, a, offset, greater_equal); }

static reams_status check_triangle(call *c) { return read_offset(c->options, &(int64_t){0}); }
static void expand_tril(graph *g, const node *y, value **out) { out[0] = tril(g, y->in[0], offset_of(y)); }
static void expand_triu(graph *g, const node *y, value **out) { out[0] = triu(g, y->in[0], offset_of(y)); }

#define TRIANGLE                                                                                             \
    .signature = "a(m,n) -> triangle(m,n)", .options_bytes = sizeof(diagonal_options),                       \
    .parameters = {OFFSET_PARAMETER}, .check = check_triangle, .is_unlisted = true, .takes_integers = true

OPERATION(tril) = {.summary = "with zeros above a diagonal", TRIANGLE, .expand = expand_tril};
OPERATION(triu) = {.summary = "with zeros below a diagonal", TRIANGLE, .expand = expand_triu};
