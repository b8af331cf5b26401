/* A twin has the new axis if it has one more than its original. What follows from no such twin is copied as
 * it is, and so is worked out once for the whole batch. */
#include "net/batch.h"

#include "fusion/links.h"
#include "ops/calls/integers.h"
#include "ops/formulas.h"
#include "ops/products/subscripts.h"

#include <stdlib.h>
#include <string.h>

extern operation addmm_operation, broadcast_operation, einsum_operation, reshape_operation;

typedef struct batching {
    graph *g;
    int64_t extent;
} batching;

static bool has_batch(const value *twin, const value *v) { return v && ndim_of(twin) > ndim_of(v); }

/* The new axis, then so many of extent 1, then those of the form. */
static reams_form batched_form(const batching *b, const reams_form *form, int32_t ones) {
    int64_t shape[2 * REAMS_MAX_DIMS + 1] = {b->extent};
    for (int32_t i = 0; i < ones + form->ndim; i++) shape[1 + i] = i < ones ? 1 : form->shape[i - ones];
    reams_form longer = *form;
    if (b->g->status == REAMS_OK)
        fail_graph(b->g, make_form(form->dtype, 1 + ones + form->ndim, shape, &longer));
    return longer;
}

static value *with_batch(const batching *b, value *twin, const value *v) {
    const reams_form form = batched_form(b, form_of(v), 0);
    return broadcast(b->g, twin, &form);
}

static value **batch_procedure(const batching *b, const procedure *p, value *const *inputs);

/* ---- Parameters that name axes ---- */

static any_options options_of(const node *y) {
    any_options options = {{0}};
    if (y->options) memcpy(options.bytes, y->options, y->op->options_bytes);
    return options;
}

static shape_string shifted_order(const char *text) {
    integer_list order;
    int64_t axes[REAMS_MAX_DIMS + 1] = {0};
    read_list("axes", text, &order);
    for (int32_t i = 0; i < order.count; i++) axes[i + 1] = order.item[i] + (order.item[i] >= 0);
    return list_text(order.count + 1, axes);
}

/* Formulas give a reduction its axes without text, so they are read from its links. */
static shape_string shifted_reduction(const node *y) {
    const reams_form *from = form_of(y->in[0]), *to = form_of(y->out[0]);
    int64_t axes[REAMS_MAX_DIMS];
    int32_t count = 0;
    axis_links links;
    find_links(y, &links);
    for (int32_t i = 0; i < from->ndim; i++) {
        const int8_t *kept = memchr(links.out[0], links.in[0][i], (size_t)to->ndim);
        if (!kept || to->shape[kept - links.out[0]] != from->shape[i]) axes[count++] = i + 1;
    }
    return list_text(count, axes);
}

static const node *add_with_shifted_axes(graph *g, const node *y, value *const *inputs) {
    any_options options = options_of(y);
    shape_string axes;
    for (const parameter *p = y->op->parameters; p < y->op->parameters + y->op->about.parameter_count; p++) {
        void *field = options.bytes + p->offset;
        if (!strncmp(p->about.name, "axis", strlen("axis"))) *(double *)field += *(double *)field >= 0;
        if (strcmp(p->about.name, "axes") != 0) continue;
        axes = y->op->view ? shifted_order(*(const char **)field) : shifted_reduction(y);
        *(const char **)field = axes.text;
    }
    return add_node(g, y->op, &options, y->input_count, inputs);
}

/* ---- Each kind of node. These give its results, in which axes of extent 1 may be amiss. ---- */

/* With every batch axis of its node, and the optional axes that a vector lacks. */
static value *lined_up(const batching *b, const node *y, int k, value *twin) {
    const operand_rule *rule = rule_of_input(y->op, k);
    reams_form member = *form_of(y->in[k]);
    const int32_t ones = y->batch.ndim - (member.ndim - y->input_rank[k]);
    if (y->input_rank[k] < rule->rank) {
        const int64_t length = member.ndim ? member.shape[0] : 1;
        member = rule->is_optional_axis[1] ? (reams_form){member.dtype, 2, {length, 1}}
                                           : (reams_form){member.dtype, 2, {1, length}};
    }
    const reams_form form = batched_form(b, &member, ones);
    return reshape(b->g, twin, &form);
}

static value *const *batch_operation(const batching *b, const node *y, value **inputs) {
    for (int k = 0; k < y->input_count; k++)
        if (y->in[k] && rule_of_input(y->op, k)->rank == ANY_RANK)
            inputs[k] = with_batch(b, inputs[k], y->in[k]);
        else if (has_batch(inputs[k], y->in[k]))
            inputs[k] = lined_up(b, y, k, inputs[k]);
    return b->g->status == REAMS_OK ? add_with_shifted_axes(b->g, y, inputs)->results : NULL;
}

static value *const *batch_broadcast(const batching *b, const node *y, value **inputs) {
    const reams_form form = batched_form(b, form_of(y->in[0]), ndim_of(y->out[0]) - ndim_of(y->in[0]));
    inputs[0] = with_batch(b, reshape(b->g, inputs[0], &form), y->out[0]);
    return inputs;
}

static char letter_of(int label) { return (char)(label < 26 ? 'a' + label : 'A' + label - 26); }

static char *write_labels(char *text, const axis_labels *axes, bool has_new_axis) {
    if (has_new_axis) text = stpcpy(text, "...");
    for (int32_t i = 0; i < axes->count; i++) *text++ = letter_of(axes->label[i]);
    return text;
}

/* Every old axis gets a letter, which leaves the ellipsis for the new one. */
static value *const *batch_einsum(const batching *b, const node *y, value **inputs) {
    enum { LETTERS = 52 };
    char text[(REAMS_MAX_INPUTS + 1) * (REAMS_MAX_DIMS + 6)], *end = text;
    const view *operands[REAMS_MAX_INPUTS];
    any_options options = options_of(y);
    subscripts s;
    const char **given = text_in(y->op, &options);
    for (int k = 0; k < y->input_count; k++) operands[k] = &y->in[k]->view;
    read_subscripts(*given, y->input_count, operands, &s);
    if (s.label_count > LETTERS)
        return fail_graph(b->g, refuse("einsum may have %d distinct axes, got %d", LETTERS, s.label_count)),
               NULL;
    for (int k = 0; k < y->input_count; k++)
        end = stpcpy(write_labels(end, &s.input[k], has_batch(inputs[k], y->in[k])),
                     k + 1 < y->input_count ? "," : "->");
    *write_labels(end, &s.output, true) = 0, *given = text;
    return add_node(b->g, y->op, &options, y->input_count, inputs)->results;
}

/* For an operation whose inputs do not all broadcast alike. */
static value *const *batch_restated(const batching *b, const node *y, value **inputs) {
    procedure *p = new_procedure(b->g);
    value **given = NEW_IN(b->g, value *, y->input_count), **results = NEW_IN(b->g, value *, RESULTS);
    if (b->g->status != REAMS_OK) return NULL;
    for (int k = 0; k < y->input_count; k++) given[k] = add_placeholder(b->g, form_of(y->in[k]));
    const node *twin = add_node(b->g, y->op, y->options, y->input_count, given);
    if (b->g->status == REAMS_OK) y->op->restate(b->g, twin, results);
    results[0] =
        results[0] ? broadcast(b->g, results[0], form_of(y->out[0])) : full(b->g, form_of(y->out[0]), 0);
    if (b->g->status == REAMS_OK)
        fail_graph(b->g,
                   extract_function(p, b->g, &(function){y->input_count, 1, given, results}, DROP_REPORTS));
    return batch_procedure(b, p, inputs);
}

/* Every carry gets the new axis. In sequences and stacks it stands second while the scan runs. */
static value *const *batch_scan(const batching *b, const node *y, value **inputs) {
    graph *g = b->g;
    const scan *s = scan_of(y);
    const function *f = &s->step->function;
    const int moving = s->carries + s->sequences;
    value **given = NEW_IN(g, value *, y->input_count), **results = NEW_IN(g, value *, y->result_count);
    for (int k = 0; results && given && k < y->input_count; k++) {
        const bool is_batched = k < s->carries || has_batch(inputs[k], y->in[k]);
        const reams_form form =
            is_batched ? batched_form(b, form_of(f->inputs[k]), 0) : *form_of(f->inputs[k]);
        given[k] = k < moving ? add_placeholder(g, &form) : inputs[k];
        if (is_batched && k < moving)
            inputs[k] = k < s->carries ? with_batch(b, inputs[k], y->in[k]) : swap_axes(g, inputs[k], 0, 1);
    }
    value **next = batch_procedure(b, s->step, given);
    for (int k = 0; next && k < s->carries; k++) next[k] = with_batch(b, next[k], f->outputs[k]);
    if (g->status != REAMS_OK) return NULL;
    const node *twin =
        add_scan(g, *s, &(function){moving, f->output_count, given, next}, inputs, KEEP_REPORTS);
    for (int k = 0; results && g->status == REAMS_OK && k < y->result_count; k++) {
        const bool is_stack = k >= first_history(s) || (k >= s->carries && k < s->carries + s->stacks);
        results[k] = twin->results[k];
        if (is_stack && has_batch(results[k], y->results[k])) results[k] = swap_axes(g, results[k], 0, 1);
    }
    return results;
}

/* ---- The whole ---- */

static void batch_node(const batching *b, const node *y, value **inputs, value **twins) {
    const bool may_lack_batch = scan_of(y) || y->op == &addmm_operation;
    value *const *results = scan_of(y)                      ? batch_scan(b, y, inputs)
                            : y->op == &addmm_operation     ? batch_restated(b, y, inputs)
                            : y->op == &einsum_operation    ? batch_einsum(b, y, inputs)
                            : y->op == &broadcast_operation ? batch_broadcast(b, y, inputs)
                            : y->op == &reshape_operation   ? inputs
                                                            : batch_operation(b, y, inputs);
    for (int k = 0; results && b->g->status == REAMS_OK && k < y->result_count; k++) {
        if (!y->results[k]) continue;
        const reams_form form = batched_form(b, form_of(y->results[k]), 0);
        twins[y->results[k]->number] = may_lack_batch ? results[k] : reshape(b->g, results[k], &form);
    }
}

/* Gives the outputs, which have the new axis only if they need it; or NULL, and the graph has failed. */
static value **batch_procedure(const batching *b, const procedure *p, value *const *inputs) {
    graph *g = b->g;
    const function *f = &p->function;
    value **outputs = NEW_IN(g, value *, f->output_count),
          **twins = g->status == REAMS_OK ? new_twins(g, &p->graph) : NULL;
    if (!twins) return NULL;
    for (int k = 0; k < f->input_count; k++) twins[f->inputs[k]->number] = inputs[k];
    for (const node *y = p->graph.first; y && g->status == REAMS_OK; y = y->next) {
        value **own = NEW_IN(g, value *, y->input_count);
        bool is_batched = false;
        for (int k = 0; own && k < y->input_count; k++)
            if (y->in[k]) own[k] = twins[y->in[k]->number], is_batched |= has_batch(own[k], y->in[k]);
        if (is_batched && y->op != &report_operation)
            batch_node(b, y, own, twins);
        else if (y->op != &input_operation)
            copy_node(g, y, twins);
    }
    for (int k = 0; k < f->output_count; k++) outputs[k] = twins[f->outputs[k]->number];
    free((void *)twins);
    return g->status == REAMS_OK ? outputs : NULL;
}

function copy_batched(graph *g, const procedure *p, const int32_t *is_batched, int64_t extent) {
    const batching b = {g, extent};
    p = without_macros(g, p);
    const function *f = &p->function;
    value **inputs = NEW_IN(g, value *, f->input_count);
    for (int k = 0; inputs && k < f->input_count; k++) {
        const reams_form form =
            is_batched[k] ? batched_form(&b, form_of(f->inputs[k]), 0) : *form_of(f->inputs[k]);
        inputs[k] = add_placeholder(g, &form);
    }
    value **outputs = inputs ? batch_procedure(&b, p, inputs) : NULL;
    for (int k = 0; outputs && k < f->output_count; k++)
        outputs[k] = with_batch(&b, outputs[k], f->outputs[k]);
    return (function){f->input_count, f->output_count, inputs, outputs};
}
