#include "net/resize.h"

#include "fusion/links.h"
#include "ops/calls/integers.h"
#include "ops/formulas.h"

#include <string.h>

/* Where the axis is in the values of one graph. */
typedef struct track {
    unsigned *axes;       /* a bit for each, by the value's number */
    struct track **steps; /* by the number of a scan's node */
} track;

typedef struct resizing {
    graph *g;
    int64_t extent;
    bool has_grown;
} resizing;

static track *new_track(graph *g, const graph *of) {
    track *t = NEW_IN(g, track, 1);
    if (!t) return NULL;
    *t = (track){NEW_IN(g, unsigned, of->value_count),
                 NEW_IN(g, track *, of->last ? of->last->number + 1 : 0)};
    for (const node *y = of->first; y && t->steps; y = y->next)
        if (scan_of(y)) t->steps[y->number] = new_track(g, &scan_of(y)->step->graph);
    return g->status == REAMS_OK ? t : NULL;
}

/* ---- Following the axis, both ways, until nothing changes ---- */

static void refuse_node(const resizing *r, const node *y, const char *what) {
    if (r->g->status == REAMS_OK) fail_graph(r->g, refuse("%s %s that axis", y->op->about.name, what));
}

static void add_axes(resizing *r, const node *y, unsigned *axes, unsigned more) {
    r->has_grown |= more & ~*axes, *axes |= more;
    if (__builtin_popcount(*axes) > 1) refuse_node(r, y, "pairs the entries along");
}

static uint64_t labels_on(const resizing *r, const node *y, const track *t, const value *v,
                          const int8_t *labels) {
    if (!v || !t->axes[v->number]) return 0;
    const int8_t label = labels[__builtin_ctz(t->axes[v->number])];
    if (label == MIXED) return refuse_node(r, y, "mixes the entries along"), 0;
    return (uint64_t)1 << label;
}

static void spread(resizing *r, const node *y, const track *t, const value *v, const int8_t *labels,
                   uint64_t found) {
    for (int32_t i = 0; v && i < ndim_of(v); i++)
        if (labels[i] != MIXED && found >> labels[i] & 1 && form_of(v)->shape[i] != 1)
            add_axes(r, y, &t->axes[v->number], 1U << i);
}

/* The planner sees only its expansion. */
static void link_stack(const node *y, axis_links *links) {
    for (int32_t axis = 0; axis < ndim_of(y->out[0]); axis++) {
        links->out[0][axis] = (int8_t)axis;
        for (int k = 0; k < y->input_count; k++)
            links->in[k][axis] = (int8_t)(axis + (axis >= y->batch.ndim));
    }
}

static void follow_node(resizing *r, const node *y, const track *t) {
    axis_links links;
    uint64_t given = 0, kept = 0;
    if (y->op == &stack_operation)
        link_stack(y, &links);
    else
        find_links(y, &links);
    for (int k = 0; k < y->input_count; k++) given |= labels_on(r, y, t, y->in[k], links.in[k]);
    for (int k = 0; k < RESULTS; k++) given |= labels_on(r, y, t, y->out[k], links.out[k]);
    for (int k = 0; k < y->input_count; k++) spread(r, y, t, y->in[k], links.in[k], given);
    for (int k = 0; k < RESULTS; k++) spread(r, y, t, y->out[k], links.out[k], given);
    for (int k = 0; k < RESULTS; k++) kept |= labels_on(r, y, t, y->out[k], links.out[k]);
    if (given & ~kept) refuse_node(r, y, "sums over");
}

/* A value outside a scan, and one in its step, of which the former may be a stack. */
static void tie(resizing *r, const node *y, const track *t, const value *outer, const value *inner) {
    unsigned *outside = &t->axes[outer->number], *inside = &t->steps[y->number]->axes[inner->number];
    const int stacked = ndim_of(outer) - ndim_of(inner);
    if (stacked && *outside & 1) refuse_node(r, y, "steps along");
    add_axes(r, y, outside, *inside << stacked), add_axes(r, y, inside, *outside >> stacked);
}

static void follow(resizing *r, const graph *of, const track *t) {
    for (const node *y = of->first; y && r->g->status == REAMS_OK; y = y->next) {
        const scan *s = scan_of(y);
        if (!s) {
            if (y->op != &input_operation && y->op != &report_operation) follow_node(r, y, t);
            continue;
        }
        const function *step = &s->step->function;
        for (int k = 0; k < y->input_count; k++) tie(r, y, t, y->in[k], step->inputs[k]);
        follow(r, &s->step->graph, t->steps[y->number]);
        for (int k = 0; k < s->carries; k++) tie(r, y, t, y->in[k], step->outputs[k]);
        for (int k = 0; k < y->result_count; k++)
            tie(r, y, t, y->results[k], step->outputs[k < first_history(s) ? k : k - first_history(s)]);
    }
}

/* ---- Copying ---- */

static reams_form resized_form(const resizing *r, const track *t, const value *v) {
    reams_form form = *form_of(v);
    if (t->axes[v->number]) form.shape[__builtin_ctz(t->axes[v->number])] = r->extent;
    return form;
}

static bool names_its_shape(const operation *op) {
    return op->about.parameter_count && !strcmp(op->parameters[0].about.name, "shape");
}

static const node *copy_operation_resized(const resizing *r, const node *y, const track *t, value **inputs) {
    if (!names_its_shape(y->op)) return add_node(r->g, y->op, y->options, y->input_count, inputs);
    const reams_form form = resized_form(r, t, y->out[0]);
    const shape_string shape = list_text(form.ndim, form.shape);
    any_options options;
    memcpy(options.bytes, y->options, y->op->options_bytes);
    *text_in(y->op, &options) = shape.text;
    return add_node(r->g, y->op, &options, y->input_count, inputs);
}

static value **twins_of(graph *g, value *const *twins, int count, value *const *values) {
    value **found = NEW_IN(g, value *, count);
    for (int k = 0; found && k < count; k++) found[k] = values[k] ? twins[values[k]->number] : NULL;
    return found;
}

static function copy_procedure(const resizing *r, const procedure *p, const track *t, int own_inputs,
                               value *const *outer_inputs);

static const node *copy_scan_resized(const resizing *r, const node *y, const track *t, value **inputs) {
    const scan *s = scan_of(y);
    const function step = copy_procedure(r, s->step, t->steps[y->number], s->carries + s->sequences, inputs);
    return r->g->status == REAMS_OK ? add_scan(r->g, *s, &step, inputs, KEEP_REPORTS) : NULL;
}

/* A step has placeholders only for its first inputs. Its constants are the scan's own. */
static function copy_procedure(const resizing *r, const procedure *p, const track *t, int own_inputs,
                               value *const *outer_inputs) {
    graph *g = r->g;
    const function *f = &p->function;
    value **twins = NEW_IN(g, value *, p->graph.value_count);
    if (!twins) return (function){0};
    for (int k = 0; k < f->input_count; k++) {
        const reams_form form = resized_form(r, t, f->inputs[k]);
        twins[f->inputs[k]->number] = k < own_inputs ? add_placeholder(g, &form) : outer_inputs[k];
    }
    for (const node *y = p->graph.first; y; y = y->next) {
        value **inputs = twins_of(g, twins, y->input_count, y->in);
        if (!inputs || y->op == &input_operation) continue;
        const node *twin =
            (y->op == &scan_operation ? copy_scan_resized : copy_operation_resized)(r, y, t, inputs);
        for (int k = 0; g->status == REAMS_OK && k < y->result_count; k++) {
            if (!y->results[k]) continue;
            const reams_form wanted = resized_form(r, t, y->results[k]);
            twins[y->results[k]->number] = twin->results[k];
            if (!same_shape(form_of(twin->results[k]), &wanted)) refuse_node(r, y, "fixes the extent of");
        }
    }
    return (function){own_inputs, f->output_count, twins_of(g, twins, own_inputs, f->inputs),
                      twins_of(g, twins, f->output_count, f->outputs)};
}

function copy_resized(graph *g, const procedure *p, int input, int32_t axis, int64_t extent) {
    resizing r = {g, extent, true};
    p = without_macros(g, p);
    const track *t = new_track(g, &p->graph);
    if (!t) return (function){0};
    t->axes[p->function.inputs[input]->number] = 1U << axis;
    while (r.has_grown && g->status == REAMS_OK) r.has_grown = false, follow(&r, &p->graph, t);
    return copy_procedure(&r, p, t, p->function.input_count, NULL);
}
