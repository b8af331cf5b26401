/* An archive is the library's version, the flags, a procedure, and a checksum of all those.
 *
 *   procedure   its inputs' count and forms; its other nodes, and an empty name; its outputs
 *   node        its operation's name; its inputs; its options, with what they point to; for a macro, its
 * results' forms and its body; its results
 *
 * A value goes by its number, of which the inputs have the first. */
#include "graph/archive.h"

#include <string.h>

enum { ABSENT = -1 };

static uint64_t checksum(const unsigned char *bytes, int64_t length) {
    uint64_t sum = 0xcbf29ce484222325; /* FNV-1a */
    for (int64_t i = 0; i < length; i++) sum = (sum ^ bytes[i]) * 0x100000001b3;
    return sum;
}

/* ---- Writing ---- */

typedef struct writer {
    unsigned char *bytes;
    int64_t capacity, length;
} writer;

static void put(writer *w, const void *data, size_t size) {
    if (size && w->length + (int64_t)size <= w->capacity) memcpy(w->bytes + w->length, data, size);
    w->length += (int64_t)size;
}

static void put_integer(writer *w, int64_t x) { put(w, &x, sizeof x); }
static void put_text(writer *w, const char *text) { put(w, text, strlen(text) + 1); }

static void put_values(writer *w, int count, value *const *values) {
    put_integer(w, count);
    for (int k = 0; k < count; k++) put_integer(w, values[k] ? values[k]->number : ABSENT);
}

static void put_forms(writer *w, int count, value *const *values) {
    put_integer(w, count);
    for (int k = 0; k < count; k++) {
        const reams_form *form = form_of(values[k]);
        put_integer(w, form->dtype), put_integer(w, form->ndim);
        put(w, form->shape, (size_t)form->ndim * sizeof *form->shape);
    }
}

static void put_options(writer *w, const node *y) {
    any_options options = {{0}};
    memcpy(options.bytes, y->options, y->op->options_bytes);
    const char **place = text_in(y->op, &options), *text = place ? *place : NULL;
    if (place) memset((void *)place, 1, sizeof *place); /* that there is one, and not where */
    put(w, options.bytes, y->op->options_bytes);
    if (text) put_text(w, text);
}

static void put_procedure(writer *w, const procedure *p) {
    put_integer(w, p->graph.value_count), put_forms(w, p->function.input_count, p->function.inputs);
    for (const node *y = p->graph.first; y; y = y->next) {
        if (y->op == &input_operation) continue;
        put_text(w, y->op->about.name), put_values(w, y->input_count, y->in);
        if (y->op == &scan_operation) {
            const scan *s = scan_of(y);
            const int64_t counts[] = {s->length, s->carries, s->sequences, s->stacks,
                                      s->totals, s->reverse, s->stops};
            put(w, counts, sizeof counts), put_procedure(w, s->step);
        } else if (y->op == &report_operation) {
            put_text(w, reporter_of(y)->about.name);
        } else {
            put_options(w, y);
        }
        if (y->body) put_forms(w, y->result_count, y->results), put_procedure(w, y->body);
        put_values(w, y->result_count, y->results);
    }
    put_text(w, ""), put_values(w, p->function.output_count, p->function.outputs);
}

int64_t write_archive(const procedure *p, int32_t flags, void *bytes, int64_t capacity) {
    writer w = {bytes, capacity};
    put_text(&w, REAMS_VERSION), put_integer(&w, flags), put_procedure(&w, p);
    put_integer(&w, w.length <= capacity ? (int64_t)checksum(bytes, w.length) : 0);
    return w.length;
}

/* ---- Reading. The checksum has vouched for the bytes. ---- */

typedef struct reader {
    graph *g;
    const char *at;
} reader;

static void take(reader *r, void *data, size_t size) { memcpy(data, r->at, size), r->at += size; }

static int64_t take_integer(reader *r) {
    int64_t x = 0;
    return take(r, &x, sizeof x), x;
}

static const char *take_text(reader *r) {
    const char *text = r->at;
    return r->at += strlen(text) + 1, text;
}

static reams_form take_form(reader *r) {
    reams_form form = {(reams_dtype)take_integer(r)};
    form.ndim = (int32_t)take_integer(r);
    take(r, form.shape, (size_t)form.ndim * sizeof *form.shape);
    return form;
}

static const operation *operation_named(reader *r, const char *name) {
    const operation *op = find_any_operation(name);
    if (!op) fail_graph(r->g, refuse("this build has no operation \"%s\"", name));
    return op;
}

static value **take_values(reader *r, value *const *by_number, int *count) {
    *count = (int)take_integer(r);
    value **values = NEW_IN(r->g, value *, *count);
    for (int k = 0; values && k < *count; k++) {
        const int64_t number = take_integer(r);
        values[k] = number == ABSENT ? NULL : by_number[number];
    }
    return values;
}

static function take_procedure(reader *r, int own_inputs, value *const *outer_inputs);

static const node *take_scan(reader *r, value *const *inputs) {
    int64_t n[7];
    take(r, n, sizeof n);
    const scan plan = {NULL, n[0], (int)n[1], (int)n[2], (int)n[3], (int)n[4], n[5], n[6]};
    function step = take_procedure(r, plan.carries + plan.sequences, inputs);
    step.input_count = plan.carries + plan.sequences;
    return r->g->status == REAMS_OK ? add_scan(r->g, plan, &step, inputs, KEEP_REPORTS) : NULL;
}

static const node *take_macro(reader *r, const operation *op, const void *options, int count,
                              value *const *inputs) {
    const int results = (int)take_integer(r);
    reams_form *forms = NEW_IN(r->g, reams_form, results);
    for (int k = 0; forms && k < results; k++) forms[k] = take_form(r);
    procedure *body = forms ? new_procedure(r->g) : NULL;
    if (!body) return NULL;
    reader inner = {&body->graph, r->at};
    body->function = take_procedure(&inner, 0, NULL), r->at = inner.at;
    fail_graph(r->g, body->graph.status);
    node *y = add_checked_node(r->g, op, options, count, inputs, results, forms);
    if (r->g->status == REAMS_OK) y->body = body;
    return y;
}

static const node *take_node(reader *r, const char *name, value *const *by_number) {
    int count = 0;
    const operation *op = operation_named(r, name);
    value **inputs = take_values(r, by_number, &count);
    if (!op || !inputs) return NULL;
    if (op == &scan_operation) return take_scan(r, inputs);
    if (op == &report_operation)
        return add_report(r->g, operation_named(r, take_text(r)), inputs[0]), r->g->last;
    any_options options;
    take(r, options.bytes, op->options_bytes);
    const char **text = text_in(op, &options);
    if (text) *text = take_text(r);
    return op->write_out ? take_macro(r, op, &options, count, inputs)
                         : add_node(r->g, op, &options, count, inputs);
}

/* A step has placeholders only for its first inputs. Its constants are the scan's own. */
static function take_procedure(reader *r, int own_inputs, value *const *outer_inputs) {
    value **by_number = NEW_IN(r->g, value *, take_integer(r));
    function f = {(int)take_integer(r), 0, by_number};
    for (int k = 0; by_number && k < f.input_count; k++) {
        const reams_form form = take_form(r);
        by_number[k] = outer_inputs && k >= own_inputs ? outer_inputs[k] : add_placeholder(r->g, &form);
    }
    for (const char *name = NULL; by_number && r->g->status == REAMS_OK && *(name = take_text(r));) {
        const node *y = take_node(r, name, by_number);
        for (int64_t k = 0, count = r->g->status == REAMS_OK ? take_integer(r) : 0; y && k < count; k++) {
            const int64_t number = take_integer(r);
            if (number != ABSENT) by_number[number] = y->results[k];
        }
    }
    if (r->g->status == REAMS_OK) f.outputs = take_values(r, by_number, &f.output_count);
    return f;
}

static reams_status check_archive(const char *bytes, int64_t length) {
    const int64_t body = length - (int64_t)sizeof(uint64_t);
    if (body < (int64_t)sizeof REAMS_VERSION ||
        (uint64_t)take_integer(&(reader){NULL, bytes + body}) != checksum((const unsigned char *)bytes, body))
        return refuse("the bytes are damaged, or are not those of a program");
    if (strncmp(bytes, REAMS_VERSION, sizeof REAMS_VERSION))
        return refuse("the program was saved by another version of Reams than %s", REAMS_VERSION);
    return REAMS_OK;
}

function read_archive(graph *g, const void *bytes, int64_t length, int32_t *flags) {
    fail_graph(g, check_archive(bytes, length));
    if (g->status != REAMS_OK) return (function){0};
    reader r = {g, (const char *)bytes + sizeof REAMS_VERSION};
    *flags = (int32_t)take_integer(&r);
    return take_procedure(&r, 0, NULL);
}
