/* einsum, lowered to views, sums and matrix products, two operands at a time. */
#include "graph/elements.h"
#include "graph/operation.h"
#include "ops/derivatives/rules.h"
#include "ops/products/contraction_order.h"
#include "ops/products/contractions.h"

#include <stdlib.h>
#include <string.h>

/* An operand, with a stride for each label. It is constant along the labels that it lacks. */
typedef struct term {
    storage *storage;
    int64_t offset, stride[MOST_LABELS];
    label_set labels;
    bool is_scratch;
} term;

typedef struct einsum {
    const reams_context *ctx;
    reams_dtype dtype;
    const int64_t *extent;
    int count;
    term *terms, result;
} einsum;

typedef struct label_list {
    int count;
    uint8_t label[MOST_LABELS];
} label_list;

/* A repeated label adds its strides, which is a diagonal. An axis of extent 1 broadcasts. */
static term term_of(const view *v, const axis_labels *axes) {
    term t = {v->storage, v->offset};
    for (int32_t i = 0; i < axes->count; i++)
        if (v->form.shape[i] > 1)
            t.labels |= label_bit(axes->label[i]), t.stride[axes->label[i]] += v->strides[i];
    return t;
}

static void free_term(const einsum *e, term *t) {
    if (t->is_scratch) view_free_scratch(e->ctx, &(view){t->storage});
    t->is_scratch = false;
}

/* Appends labels in the order in which they lie in the term's memory, outermost first. */
static void append(label_list *list, label_set labels, const term *t) {
    int first = list->count;
    LABELS(label, labels) {
        int at = list->count++;
        for (; at > first && llabs(t->stride[list->label[at - 1]]) < llabs(t->stride[label]); at--)
            list->label[at] = list->label[at - 1];
        list->label[at] = (uint8_t)label;
    }
}

/* An axis for each label, of extent 1 where the term lacks it, and room for `spare` more. */
static reams_status view_of(const einsum *e, const term *t, const label_list *axes, int spare, view *v) {
    if (axes->count + spare > REAMS_MAX_DIMS)
        return refuse("a step of it would need more than %d axes", REAMS_MAX_DIMS);
    *v = (view){t->storage, t->offset, {e->dtype, axes->count}};
    for (int i = 0; i < axes->count; i++) {
        int label = axes->label[i];
        v->form.shape[i] = t->labels & label_bit(label) ? e->extent[label] : 1,
        v->strides[i] = t->stride[label];
    }
    return REAMS_OK;
}

static reams_status new_term(const einsum *e, const label_list *layout, term *t) {
    view v;
    *t = (term){0};
    for (int i = 0; i < layout->count; i++) t->labels |= label_bit(layout->label[i]);
    TRY(view_of(e, t, layout, 0, &v));
    TRY(view_new(e->ctx, &v.form, SCRATCH, &v));
    for (int i = 0; i < layout->count; i++) t->stride[layout->label[i]] = v.strides[i];
    t->storage = v.storage, t->is_scratch = true;
    return REAMS_OK;
}

/* Sums over the labels that `to` lacks, or broadcasts along those that `from` lacks. */
static reams_status transfer(const einsum *e, const term *from, const term *to) {
    label_list axes = {0};
    view source, target;
    append(&axes, from->labels | to->labels, from);
    TRY(view_of(e, from, &axes, 0, &source));
    TRY(view_of(e, to, &axes, 0, &target));
    return from->labels & ~to->labels ? sum_view(e->ctx, &source, &target)
                                      : copy_view(e->ctx, &source, &target);
}

/* Replaces a term by one laid out with `inner` last, summing over what neither that nor `outer` names. */
static reams_status rebuild(const einsum *e, term *t, label_set outer, const label_list *inner) {
    label_list layout = {0};
    term rebuilt;
    append(&layout, outer, t);
    for (int i = 0; i < inner->count; i++) layout.label[layout.count++] = inner->label[i];
    TRY(new_term(e, &layout, &rebuilt));
    reams_status status = transfer(e, t, &rebuilt);
    free_term(e, t);
    *t = rebuilt;
    return status;
}

static reams_status keep_only(const einsum *e, term *t, label_set needed) {
    return t->labels & ~needed ? rebuild(e, t, t->labels & needed, &(label_list){0}) : REAMS_OK;
}

static bool steps_as_one(const einsum *e, const term *t, const label_list *axes) {
    for (int i = 1; i < axes->count; i++)
        if (t->stride[axes->label[i - 1]] != t->stride[axes->label[i]] * e->extent[axes->label[i]])
            return false;
    return true;
}

/* The last label of a list, as an axis of a term. With no labels it has extent 1. */
static void add_axis(view *v, const term *t, const label_list *labels, int64_t extent) {
    v->strides[v->form.ndim] = labels->count ? t->stride[labels->label[labels->count - 1]] : 1;
    v->form.shape[v->form.ndim++] = extent;
}

static int64_t last_extent(const einsum *e, const label_list *labels) {
    return labels->count ? e->extent[labels->label[labels->count - 1]] : 1;
}

/* The innermost label that only a has gives the rows, and likewise b the columns. All others are batch axes,
 * which multiply_views folds back in wherever the strides allow. */
static reams_status multiply_as_matrices(const einsum *e, term *a, term *b, const term *c) {
    label_set summed = a->labels & b->labels & ~c->labels, batched = a->labels | b->labels;
    label_list depth = {0}, rows = {0}, cols = {0}, batch = {0};
    append(&depth, summed, a);
    if (!steps_as_one(e, a, &depth)) TRY(rebuild(e, a, a->labels & ~summed, &depth));
    if (!steps_as_one(e, b, &depth)) TRY(rebuild(e, b, b->labels & ~summed, &depth));
    append(&rows, a->labels & ~b->labels, c);
    append(&cols, b->labels & ~a->labels, c);
    if (rows.count) batched &= ~label_bit(rows.label[rows.count - 1]);
    if (cols.count) batched &= ~label_bit(cols.label[cols.count - 1]);
    append(&batch, batched & ~summed, c);

    int64_t m = last_extent(e, &rows), n = last_extent(e, &cols), k = 1;
    LABELS(label, summed) k *= e->extent[label];
    view left, right, product;
    TRY(view_of(e, a, &batch, 2, &left));
    TRY(view_of(e, b, &batch, 2, &right));
    TRY(view_of(e, c, &batch, 2, &product));
    add_axis(&left, a, &rows, m), add_axis(&left, a, &depth, k);
    add_axis(&right, b, &depth, k), add_axis(&right, b, &cols, n);
    add_axis(&product, c, &rows, m), add_axis(&product, c, &cols, n);
    return matmul_view(e->ctx, &left, &right, &product);
}

static reams_status multiply_terms(const einsum *e, term *a, term *b, const term *c) {
    if (a->labels & ~c->labels) return multiply_as_matrices(e, a, b, c);
    label_list axes = {0};
    view left, right, product;
    append(&axes, c->labels, c);
    TRY(view_of(e, a, &axes, 0, &left));
    TRY(view_of(e, b, &axes, 0, &right));
    TRY(view_of(e, c, &axes, 0, &product));
    return map_view(e->ctx, &product, &(mapping){MAP_MULTIPLY, &left, &right});
}

/* Replaces two terms by their product, which the last step writes straight to the result. */
static reams_status contract_a_pair(einsum *e) {
    label_set labels[REAMS_MAX_INPUTS];
    int pair[2];
    for (int k = 0; k < e->count; k++) labels[k] = e->terms[k].labels;
    choose_pair(e->extent, e->count, labels, e->result.labels, pair);
    label_set kept = labels_kept(e->count, labels, e->result.labels, 1U << pair[0] | 1U << pair[1]);
    term *a = &e->terms[pair[0]], *b = &e->terms[pair[1]], product = e->result;
    TRY(keep_only(e, a, kept | b->labels));
    TRY(keep_only(e, b, kept | a->labels));
    if (e->count > 2 || kept != e->result.labels) {
        label_list layout = {0};
        append(&layout, kept & a->labels & b->labels, a);
        append(&layout, a->labels & ~b->labels, a);
        append(&layout, b->labels & ~a->labels, b);
        TRY(new_term(e, &layout, &product));
    }
    reams_status status = multiply_terms(e, a, b, &product);
    free_term(e, a), free_term(e, b);
    *a = product, *b = e->terms[--e->count];
    return status;
}

/* A term that is broadcast along a label drops it, if that leaves the label somewhere. */
static void drop_broadcast_labels(einsum *e) {
    for (term *t = e->terms; t < e->terms + e->count; t++) {
        label_set elsewhere = e->result.labels;
        for (const term *other = e->terms; other < e->terms + e->count; other++)
            elsewhere |= other == t ? 0 : other->labels;
        LABELS(label, t->labels & elsewhere)
            if (t->stride[label] == 0) t->labels &= ~label_bit((int)label);
    }
}

static reams_status contract_all(einsum *e) {
    drop_broadcast_labels(e);
    bool has_products = e->count > 1;
    while (e->count > 1) TRY(contract_a_pair(e));
    term *last = &e->terms[0];
    if (has_products && !last->is_scratch) return REAMS_OK;
    if (e->result.labels & ~last->labels) TRY(keep_only(e, last, e->result.labels));
    return transfer(e, last, &e->result);
}

typedef struct einsum_options {
    const char *subscripts;
} einsum_options;

static reams_status run_einsum(const reams_context *ctx, const call *c) {
    subscripts s;
    TRY(read_subscripts(((const einsum_options *)c->options)->subscripts, c->input_count, c->input, &s));
    for (int label = 0; label < s.label_count; label++)
        if (s.extent[label] == 0) return fill_view(ctx, c->output[0], 0);
    term terms[REAMS_MAX_INPUTS];
    terms[0] = term_of(c->input[0], &s.input[0]);
    einsum e = {ctx, c->dtype, s.extent, c->input_count, terms, term_of(c->output[0], &s.output)};
    for (int k = 1; k < e.count; k++) terms[k] = term_of(c->input[k], &s.input[k]);
    reams_status status = contract_all(&e);
    for (int k = 0; k < e.count; k++) free_term(&e, &e.terms[k]);
    return status;
}

/* How many leading axes of an operand are the last of the result's first `count`; -1 if one of those labels
 * stands anywhere else in it. */
static int32_t leading_batch_axes(const axis_labels *operand, const axis_labels *result, int32_t count) {
    int32_t shared = 0;
    for (int32_t i = 0; i < operand->count; i++)
        shared += memchr(result->label, operand->label[i], (size_t)count) != NULL;
    return shared <= count && !memcmp(operand->label, result->label + count - shared, (size_t)shared) ? shared
                                                                                                      : -1;
}

static bool is_batch(call *c, const subscripts *s, int32_t count) {
    for (int k = 0; k < c->input_count; k++) {
        int32_t leading = leading_batch_axes(&s->input[k], &s->output, count);
        if (leading < 0) return false;
        c->input_rank[k] = (int8_t)(s->input[k].count - leading);
    }
    return true;
}

static reams_status check_einsum(call *c) {
    subscripts s;
    int64_t shape[REAMS_MAX_DIMS];
    TRY(read_subscripts(((const einsum_options *)c->options)->subscripts, c->input_count, c->input, &s));
    for (int32_t i = 0; i < s.output.count; i++) shape[i] = s.extent[s.output.label[i]];
    TRY(make_form(c->dtype, s.output.count, shape, &c->result[0]));
    for (c->batch = c->result[0]; !is_batch(c, &s, c->batch.ndim);) c->batch.ndim--;
    return REAMS_OK;
}

static void link_einsum(const node *y, axis_links *links) {
    const view *operands[REAMS_MAX_INPUTS];
    subscripts s;
    for (int k = 0; k < y->input_count; k++) operands[k] = &y->in[k]->view;
    read_subscripts(((const einsum_options *)y->options)->subscripts, y->input_count, operands, &s);
    for (int k = 0; k < y->input_count; k++) memcpy(links->in[k], s.input[k].label, REAMS_MAX_DIMS);
    memcpy(links->out[0], s.output.label, REAMS_MAX_DIMS);
}

/* ---- Derivatives: an operand's gradient is the contraction of the cotangent with all the others ---- */

extern operation einsum_operation;

static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

static char *write_term(char *text, const axis_labels *axes) {
    for (int32_t i = 0; i < axes->count; i++) *text++ = letters[axes->label[i]];
    return text;
}

/* A mask of where two axes of a form have the same index. */
static value *on_diagonal(graph *g, const reams_form *form, int32_t first, int32_t second) {
    reams_form square = {REAMS_INT32, form->ndim - first};
    for (int32_t axis = first; axis < form->ndim; axis++)
        square.shape[axis - first] = axis == first || axis == second ? form->shape[axis] : 1;
    return reshape(g, eye(g, &(reams_form){REAMS_INT32, 2, {form->shape[first], form->shape[first]}}),
                   &square);
}

/* That contraction gives each label once, and only if it varies there. The gradient is constant along the
 * other axes, and zero off the diagonal that a repeated label takes. */
static value *gradient_of_operand(graph *g, const subscripts *s, int count, value *const *inputs, value *bar,
                                  int own) {
    char text[(REAMS_MAX_INPUTS + 1) * (REAMS_MAX_DIMS + 2)], *end = text;
    value *factors[REAMS_MAX_INPUTS];
    label_set varying = 0;
    for (int k = 0; k < count; k++) {
        const axis_labels *axes = k == own ? &s->output : &s->input[k];
        factors[k] = k == own ? bar : conjugate(g, inputs[k]);
        for (int32_t i = 0; i < axes->count; i++)
            varying |= form_of(factors[k])->shape[i] > 1 ? label_bit(axes->label[i]) : 0;
        end = write_term(end, axes), *end++ = k + 1 < count ? ',' : '-';
    }
    *end++ = '>';
    const reams_form *form = form_of(inputs[own]);
    const uint8_t *labels = s->input[own].label;
    reams_form kept = *form;
    for (int32_t i = 0; i < form->ndim; i++) {
        if (form->shape[i] > 1 && varying & label_bit(labels[i]))
            *end++ = letters[labels[i]], varying &= ~label_bit(labels[i]);
        else
            kept.shape[i] = 1;
    }
    *end = 0;
    value *gradient =
        reshape(g, add_node(g, &einsum_operation, &(einsum_options){text}, count, factors)->out[0], &kept);
    for (int32_t i = 0; i < form->ndim; i++) {
        const int32_t first =
            (int32_t)((const uint8_t *)memchr(labels, labels[i], (size_t)form->ndim) - labels);
        if (first < i) gradient = only_where(g, on_diagonal(g, form, first, i), gradient);
    }
    return broadcast(g, gradient, form);
}

void contraction_backward(graph *g, const char *text, int count, value *const *inputs, value *bar,
                          value **out) {
    const view *operands[REAMS_MAX_INPUTS];
    subscripts s;
    for (int k = 0; k < count; k++) operands[k] = &inputs[k]->view;
    if (g->status == REAMS_OK) fail_graph(g, read_subscripts(text, count, operands, &s));
    if (g->status == REAMS_OK && s.label_count > (int)strlen(letters))
        fail_graph(g, refuse("einsum: a derivative may have %zu distinct axes, got %d", strlen(letters),
                             s.label_count));
    for (int k = 0; k < count && g->status == REAMS_OK; k++)
        if (!is_empty(inputs[k])) out[k] = gradient_of_operand(g, &s, count, inputs, bar, k);
}

static void einsum_backward(graph *g, const node *y, value *const *bar, value **out) {
    contraction_backward(g, ((const einsum_options *)y->options)->subscripts, y->input_count, y->in, bar[0],
                         out);
}

OPERATION(einsum) = {
    .summary = "sums of products, in Einstein's notation",
    .signature = "operand(*), ... -> result(*)",
    .options_bytes = sizeof(einsum_options),
    .parameters = {TEXT(einsum_options, subscripts, "such as \"...ij,...j->...i\"", .required = true)},
    .check = check_einsum,
    .run = run_einsum,
    .backward = einsum_backward,
    .link = link_einsum,
    .rule = MULTILINEAR,
    .takes_integers = true,
};

reams_status reams_einsum(const reams_context *ctx, const char *subscripts, int32_t count,
                          const reams_tensor *const *operands, reams_tensor **out) {
    reams_request request = {"einsum", operands, &(reams_argument){"subscripts", subscripts}, count,
                             subscripts != NULL};
    return reams_call(ctx, &request, (reams_tensor * *[]){out}, NULL);
}
