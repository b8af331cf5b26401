#include "graph/function.h"

#include <stdlib.h>

procedure *new_procedure(graph *owner) {
    procedure *p = NEW_IN(owner, procedure, 1);
    if (p) p->graph.next_inner = owner->first_inner, owner->first_inner = &p->graph;
    return p;
}

/* ---- Nodes that never run ---- */

static reams_status check_input(call *c) {
    const reams_form *form = c->options;
    return make_form(form->dtype, form->ndim, form->shape, &c->result[0]);
}

OPERATION(input) = {
    .signature = "-> given(*)",
    .options_bytes = sizeof(reams_form),
    .check = check_input,
};

OPERATION(report) = {.signature = "status:index(*) ->", .options_bytes = sizeof(const operation *)};
OPERATION(scan) = {.signature = "->", .options_bytes = sizeof(scan)};

value *add_placeholder(graph *g, const reams_form *form) {
    return add_node(g, &input_operation, form, 0, NULL)->out[0];
}

void add_report(graph *g, const operation *reporter, value *status) {
    APPLY(g, report, (const void *)&reporter, status);
}

/* ---- Copying ---- */

value **new_twins(graph *to, const graph *from) {
    value **twins = (value **)host_zeros(from->value_count * (int64_t)sizeof(value *));
    if (!twins) fail_graph(to, REAMS_ERROR_MEMORY);
    return twins;
}

static reams_form stack_of(graph *g, int64_t length, const reams_form *entry) {
    int64_t shape[REAMS_MAX_DIMS + 1] = {length};
    reams_form form = {entry->dtype};
    for (int32_t i = 0; i < entry->ndim; i++) shape[i + 1] = entry->shape[i];
    if (g->status == REAMS_OK) fail_graph(g, make_form(entry->dtype, entry->ndim + 1, shape, &form));
    return form;
}

static node *add_scan_node(graph *g, scan s, value *const *inputs) {
    const int count = first_history(&s) + s.carries;
    reams_form *forms = NEW_IN(g, reams_form, count);
    if (!forms || !s.step || !s.step->function.outputs)
        return add_checked_node(g, &scan_operation, &s, 0, NULL, 0, NULL);
    const function *f = &s.step->function;
    for (int k = 0; k < count; k++) {
        const bool is_history = k >= first_history(&s);
        forms[k] = *form_of(f->outputs[is_history ? k - first_history(&s) : k]);
        if (is_history || (k >= s.carries && k < s.carries + s.stacks))
            forms[k] = stack_of(g, s.length, &forms[k]);
    }
    s.has_reports = false;
    for (const node *y = s.step->graph.first; y; y = y->next) s.has_reports |= reports_failures(y);
    return add_checked_node(g, &scan_operation, &s, f->input_count, inputs, count, forms);
}

static node *copy_scan(graph *to, scan s, value *const *inputs, report_policy reports) {
    procedure *step = new_procedure(to);
    if (step) fail_graph(to, extract_function(step, &s.step->graph, &s.step->function, reports));
    s.step = step;
    return add_scan_node(to, s, inputs);
}

static node *copy_macro(graph *to, const node *y, value *const *inputs) {
    procedure *body = new_procedure(to);
    reams_form *forms = NEW_IN(to, reams_form, y->result_count);
    if (body) fail_graph(to, extract_function(body, &y->body->graph, &y->body->function, DROP_REPORTS));
    for (int k = 0; forms && k < y->result_count; k++) forms[k] = *form_of(y->results[k]);
    node *twin = add_checked_node(to, y->op, y->options, y->input_count, inputs, y->result_count, forms);
    if (to->status == REAMS_OK) twin->body = body;
    return twin;
}

static void copy_written_out(graph *to, const node *y, value **twins) {
    procedure formula = {{0}};
    value **inputs = write_out_macro(&formula, y, to, twins);
    value **results = inputs ? copy_function(to, &formula.graph, &formula.function, inputs, WRITE_OUT) : NULL;
    for (int k = 0; results && k < y->result_count; k++) twins[y->results[k]->number] = results[k];
    release_graph(&formula.graph);
}

static void copy_by_policy(graph *to, const node *y, value **twins, report_policy reports) {
    if (y->body && reports == WRITE_OUT) {
        copy_written_out(to, y, twins);
        return;
    }
    value *few[REAMS_MAX_INPUTS],
        **inputs = y->input_count > COUNT_OF(few) ? NEW_IN(to, value *, y->input_count) : few;
    if (!inputs) return;
    for (int k = 0; k < y->input_count; k++) inputs[k] = y->in[k] ? twins[y->in[k]->number] : NULL;
    const node *twin = scan_of(y) ? copy_scan(to, *scan_of(y), inputs, reports)
                       : y->body  ? copy_macro(to, y, inputs)
                                  : add_node(to, y->op, y->options, y->input_count, inputs);
    for (int k = 0; k < twin->result_count; k++)
        if (y->results[k] && !twins[y->results[k]->number]) twins[y->results[k]->number] = twin->results[k];
}

void copy_node(graph *to, const node *y, value **twins) { copy_by_policy(to, y, twins, KEEP_REPORTS); }

/* What a value is to a function. */
enum { GIVEN = 1, NEEDED = 2, VARIES = 4, FOREIGN = 8 };

static int marks_of(const uint8_t *marks, int count, value *const *values) {
    int any = 0;
    for (int k = 0; k < count; k++) any |= values[k] ? marks[values[k]->number] : 0;
    return any;
}

static void mark(uint8_t *marks, int count, value *const *values, int bits) {
    for (int k = 0; k < count; k++)
        if (values[k] && !(marks[values[k]->number] & GIVEN)) marks[values[k]->number] |= bits;
}

/* How a function is taken from its graph. A step leaves out what is the same each time. But that of a loop
 * which stops keeps what is made from nothing: it folds away there, and may otherwise have to pass through
 * memory. */
typedef enum taking { AS_WHOLE, AS_STEP, AS_ITERATION } taking;

static bool is_kept_inside(const node *y, taking way) { return way == AS_ITERATION && y->op->is_literal; }

/* A value is foreign if it depends on a placeholder that the function cannot see. A step sees all but those
 * of other steps. */
static uint8_t *mark_origins(const graph *g, const function *f, taking way) {
    uint8_t *marks = host_zeros(g->value_count);
    if (!marks) return NULL;
    mark(marks, f->input_count, f->inputs, GIVEN | VARIES);
    for (const node *y = g->first; y; y = y->next) {
        const bool is_unseen = y->op == &input_operation && (way == AS_WHOLE || y->out[0]->is_bound);
        const int origins = is_unseen ? FOREIGN
                            : is_kept_inside(y, way)
                                ? VARIES
                                : marks_of(marks, y->input_count, y->in) & (VARIES | FOREIGN);
        mark(marks, y->result_count, y->results, origins);
    }
    return marks;
}

static bool is_copied(const uint8_t *marks, const node *y, taking way, report_policy reports) {
    const int origins = marks_of(marks, y->input_count, y->in);
    if (y->op == &input_operation || origins & FOREIGN ||
        (way != AS_WHOLE && !(origins & VARIES) && !is_kept_inside(y, way)))
        return false;
    return marks_of(marks, y->result_count, y->results) & NEEDED ||
           (reports != DROP_REPORTS && reports_failures(y));
}

static uint8_t *mark_needs(graph *to, const graph *from, const function *f, taking way,
                           report_policy reports) {
    uint8_t *marks = to->status == REAMS_OK ? mark_origins(from, f, way) : NULL;
    if (!marks) return fail_graph(to, REAMS_ERROR_MEMORY), NULL;
    for (int k = 0; k < f->output_count && to->status == REAMS_OK; k++)
        if (marks[f->outputs[k]->number] & FOREIGN)
            fail_graph(to, refuse("output %d depends on an input that the subgraph lacks, or on a value "
                                  "inside a scan's step",
                                  k));
    mark(marks, f->output_count, f->outputs, NEEDED);
    for (const node *y = from->last; y; y = y->previous)
        if (is_copied(marks, y, way, reports)) mark(marks, y->input_count, y->in, NEEDED);
    return marks;
}

static value **copy_marked(graph *to, const graph *from, const function *f, value *const *inputs,
                           const uint8_t *marks, taking way, report_policy reports) {
    value **outputs = NEW_IN(to, value *, f->output_count), **twins = outputs ? new_twins(to, from) : NULL;
    if (!twins) return NULL;
    for (int k = 0; k < f->input_count; k++) twins[f->inputs[k]->number] = inputs[k];
    for (const node *y = from->first; y && to->status == REAMS_OK; y = y->next)
        if (is_copied(marks, y, way, reports)) copy_by_policy(to, y, twins, reports);
    for (int k = 0; k < f->output_count; k++) outputs[k] = twins[f->outputs[k]->number];
    free((void *)twins);
    return to->status == REAMS_OK ? outputs : NULL;
}

value **copy_function(graph *to, const graph *from, const function *f, value *const *inputs,
                      report_policy reports) {
    uint8_t *marks = mark_needs(to, from, f, AS_WHOLE, reports);
    value **outputs = marks ? copy_marked(to, from, f, inputs, marks, AS_WHOLE, reports) : NULL;
    free(marks);
    return outputs;
}

static value **placeholders_for(graph *g, const function *f) {
    value **inputs = NEW_IN(g, value *, f->input_count);
    for (int k = 0; inputs && k < f->input_count; k++) inputs[k] = add_placeholder(g, form_of(f->inputs[k]));
    return inputs;
}

reams_status extract_function(procedure *to, const graph *from, const function *f, report_policy reports) {
    value **inputs = placeholders_for(&to->graph, f);
    to->function = (function){f->input_count, f->output_count, inputs,
                              copy_function(&to->graph, from, f, inputs, reports)};
    return to->graph.status;
}

/* ---- Scans ---- */

static reams_status check_step(const scan *s, const function *step, value *const *inputs) {
    for (int k = 0; k < s->carries; k++) {
        const reams_form *first = form_of(inputs[k]), *next = form_of(step->outputs[k]);
        if (same_form(first, next)) next = form_of(step->inputs[k]);
        if (!same_form(first, next))
            return fail(REAMS_ERROR_SHAPE,
                        "carry %d starts as %s of shape %s, but the step has %s of shape %s", k,
                        reams_dtype_name(first->dtype), shape_text(first).text, reams_dtype_name(next->dtype),
                        shape_text(next).text);
    }
    for (int k = s->carries; k < step->input_count; k++) {
        graph g = {0};
        const reams_form wanted = stack_of(&g, s->length, form_of(step->inputs[k])),
                         *got = form_of(inputs[k]);
        TRY(g.status);
        if (!same_form(&wanted, got))
            return fail(REAMS_ERROR_SHAPE, "sequence %d must be %s of shape %s, got %s of shape %s",
                        k - s->carries, reams_dtype_name(wanted.dtype), shape_text(&wanted).text,
                        reams_dtype_name(got->dtype), shape_text(got).text);
    }
    return REAMS_OK;
}

/* The given values, and then the constants. */
static value **with_constants(graph *g, const uint8_t *marks, value *const *given, int *count) {
    int room = *count;
    for (int number = 0; number < g->value_count; number++) room += marks[number] == NEEDED;
    value **all = NEW_IN(g, value *, room);
    for (int k = 0; all && k < *count; k++) all[k] = given[k];
    for (const node *y = g->first; all && y; y = y->next)
        for (int k = 0; k < y->result_count; k++)
            if (y->results[k] && marks[y->results[k]->number] == NEEDED) all[(*count)++] = y->results[k];
    return all;
}

/* Takes a function out of the graph, with its constants as more inputs. They are added to the node's too. */
static procedure *take_out(graph *g, const function *f, taking way, report_policy reports,
                           value *const **inputs, int *count) {
    uint8_t *marks = mark_needs(g, g, f, way, reports);
    procedure *own = new_procedure(g);
    if (marks && own) {
        function whole = *f;
        *inputs = with_constants(g, marks, *inputs, count);
        whole.inputs = with_constants(g, marks, f->inputs, &whole.input_count);
        value **given = whole.inputs ? placeholders_for(&own->graph, &whole) : NULL;
        value **outputs = given ? copy_marked(&own->graph, g, &whole, given, marks, way, reports) : NULL;
        own->function = (function){whole.input_count, whole.output_count, given, outputs};
        fail_graph(g, own->graph.status);
        for (int k = 0; k < f->input_count; k++) f->inputs[k]->is_bound = true;
    }
    free(marks);
    return own;
}

node *add_scan(graph *g, scan plan, const function *step, value *const *inputs, report_policy reports) {
    if (g->status == REAMS_OK) fail_graph(g, blame("scan", check_step(&plan, step, inputs)));
    plan.step =
        take_out(g, step, plan.stops ? AS_ITERATION : AS_STEP, reports, &inputs, &(int){step->input_count});
    return add_scan_node(g, plan, inputs);
}

/* ---- Macros ---- */

node *add_macro(graph *g, const operation *op, const void *options, const function *body, int count,
                value *const *inputs, int result_count, const reams_form *forms) {
    const procedure *own = take_out(g, body, AS_STEP, DROP_REPORTS, &inputs, &count);
    node *y = add_checked_node(g, op, options, count, inputs, result_count, forms);
    if (g->status == REAMS_OK) y->body = own;
    return y;
}

value **write_out_macro(procedure *to, const node *y, graph *g, value *const *twins) {
    value **inputs = NEW_IN(g, value *, y->input_count);
    if (!inputs) return NULL;
    graph draft = {0};
    value **in = NEW_IN(&draft, value *, y->input_count), **given = NEW_IN(&draft, value *, y->input_count);
    value **out = NEW_IN(&draft, value *, y->result_count);
    int count = 0;
    for (int k = 0; out && k < y->input_count; k++)
        if (y->in[k])
            inputs[count] = twins[y->in[k]->number],
            given[count++] = in[k] = add_placeholder(&draft, form_of(y->in[k]));
    if (draft.status == REAMS_OK) y->op->write_out(&draft, y, in, out);
    fail_graph(g, blame(y->op->about.name, draft.status));
    if (g->status == REAMS_OK)
        fail_graph(
            g, extract_function(to, &draft, &(function){count, y->result_count, given, out}, DROP_REPORTS));
    release_graph(&draft);
    return g->status == REAMS_OK ? inputs : NULL;
}

static bool has_macros(const graph *g) {
    for (const node *y = g->first; y; y = y->next)
        if (y->body || (scan_of(y) && has_macros(&scan_of(y)->step->graph))) return true;
    return false;
}

const procedure *without_macros(graph *owner, const procedure *p) {
    procedure *plain = has_macros(&p->graph) ? new_procedure(owner) : NULL;
    if (plain) fail_graph(owner, extract_function(plain, &p->graph, &p->function, WRITE_OUT));
    return plain && owner->status == REAMS_OK ? plain : p;
}
