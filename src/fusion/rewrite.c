#include "fusion/rewrite.h"

#include "fusion/constants.h"
#include "fusion/links.h"
#include "ops/formulas.h"

#include <stdlib.h>
#include <string.h>

typedef struct rewriting {
    graph *draft;   /* which also gathers what comes to nothing */
    graph *lasting; /* for the checks */
    bool raises, shares_constants;
} rewriting;

/* A copy of the list, with room for more at `gap`. */
static value **widened(graph *g, int count, value *const *list, int gap, int more) {
    value **wider = NEW_IN(g, value *, count + more);
    for (int k = 0; wider && k < count; k++) wider[k < gap ? k : k + more] = list[k];
    return wider;
}

static value **rewrite_nodes(rewriting *r, const graph *from, const function *f, value *const *inputs,
                             check_list *checks);

/* ---- Scans ---- */

enum { STATUS, TIME, CLOCK, WATCHES }; /* the carries by which a scan keeps its first failure */

static void add_watches(graph *g, const check_list *checks, value **first, value **given, value **next) {
    const failure now = first_of_checks(g, checks);
    first[STATUS] = full(g, form_of(now.status), 0), first[TIME] = full(g, form_of(now.time), 0);
    first[CLOCK] = number_like(g, now.time, 0);
    for (int k = 0; k < WATCHES; k++) given[k] = add_placeholder(g, form_of(first[k]));
    const failure kept = earlier_failure(g, (failure){given[STATUS], given[TIME]},
                                         (failure){now.status, add(g, now.time, given[CLOCK])});
    next[STATUS] = kept.status, next[TIME] = kept.time;
    next[CLOCK] = add(g, given[CLOCK], number_like(g, now.time, (double)checks->span));
}

static void rewrite_scan(rewriting *r, const node *y, value **twins, check_list *checks) {
    graph *g = r->draft;
    scan s = *scan_of(y);
    const function *f = &s.step->function;
    const int moving = s.carries + s.sequences, carries = s.carries, history = first_history(&s);
    value **inputs = NEW_IN(g, value *, y->input_count), **given = NEW_IN(g, value *, y->input_count);
    for (int k = 0; given && k < y->input_count; k++) {
        inputs[k] = twins[y->in[k]->number];
        given[k] = k < moving ? add_placeholder(g, form_of(f->inputs[k])) : inputs[k];
    }
    check_list own = {r->lasting};
    value **next = given ? rewrite_nodes(r, &s.step->graph, f, given, &own) : NULL;
    if (!next) return;

    const int more = own.first && s.length ? WATCHES : 0;
    inputs = widened(g, moving, inputs, carries, more), given = widened(g, moving, given, carries, more);
    next = widened(g, f->output_count, next, carries, more);
    if (!next) return;
    if (more) add_watches(g, &own, inputs + carries, given + carries, next + carries);
    s.carries += more;
    const node *twin =
        add_scan(g, s, &(function){moving + more, f->output_count + more, given, next}, inputs, DROP_REPORTS);
    if (g->status != REAMS_OK) return;
    for (int k = 0; k < history + carries; k++)
        twins[y->results[k]->number] = twin->results[k < carries ? k : k + more];
    if (more)
        add_scan_check(g, checks, &s, &own,
                       (failure){twin->results[carries + STATUS], twin->results[carries + TIME]});
}

/* ---- Other nodes ---- */

static void expand_twin(graph *g, const node *y, value **twins) {
    value *results[RESULTS] = {0}, **twin = &twins[y->out[0]->number];
    if (g->status != REAMS_OK) return;
    y->op->expand(g, (*twin)->maker, results);
    *twin = broadcast(g, results[0], form_of(*twin));
}

static void rewrite_node(rewriting *r, const node *y, value **twins, constants *seen) {
    copy_node(r->draft, y, twins);
    if (r->shares_constants && r->draft->status == REAMS_OK && y->out[0])
        twins[y->out[0]->number] = first_equal_constant(seen, r->draft->last);
}

static void rewrite_macro(rewriting *r, const node *y, value **twins, check_list *checks) {
    procedure formula = {{0}};
    value **inputs = write_out_macro(&formula, y, r->draft, twins);
    value **results = inputs ? rewrite_nodes(r, &formula.graph, &formula.function, inputs, checks) : NULL;
    for (int k = 0; results && k < y->result_count; k++) twins[y->results[k]->number] = results[k];
    release_graph(&formula.graph);
}

static value **rewrite_nodes(rewriting *r, const graph *from, const function *f, value *const *inputs,
                             check_list *checks) {
    graph *g = r->draft;
    value **outputs = NEW_IN(g, value *, f->output_count), **twins = outputs ? new_twins(g, from) : NULL;
    if (!twins) return NULL;
    constants seen = {0};
    for (int k = 0; k < f->input_count; k++) twins[f->inputs[k]->number] = inputs[k];
    for (const node *y = from->first; y && g->status == REAMS_OK; y = y->next) {
        if (y->op == &report_operation)
            add_check(g, checks, reporter_of(y), twins[y->in[0]->number], r->raises);
        else if (scan_of(y))
            rewrite_scan(r, y, twins, checks);
        else if (y->body)
            rewrite_macro(r, y, twins, checks);
        else if (!twins[y->first_result->number])
            rewrite_node(r, y, twins, &seen);
        if (must_expand(y)) expand_twin(g, y, twins);
    }
    for (int k = 0; k < f->output_count; k++) outputs[k] = twins[f->outputs[k]->number];
    free((void *)twins);
    return g->status == REAMS_OK ? outputs : NULL;
}

/* ---- The whole ---- */

/* The same function, whose inputs go on with all the graph's numbers. */
static function with_numbers(graph *memory, const graph *g, function f, int own_inputs) {
    int count = 0;
    for (const node *y = g->first; y; y = y->next) count += y->op == &number_operation;
    value **inputs = widened(memory, own_inputs, f.inputs, own_inputs, count);
    f.inputs = inputs, f.input_count = inputs ? own_inputs : 0;
    for (const node *y = g->first; inputs && y; y = y->next)
        if (y->op == &number_operation) inputs[f.input_count++] = y->out[0];
    return f;
}

static value **inputs_like(graph *g, const function *f) {
    value **inputs = NEW_IN(g, value *, f->input_count);
    for (int k = 0; inputs && k < f->input_count; k++) {
        const node *y = f->inputs[k]->maker;
        inputs[k] = add_node(g, y->op, y->options, 0, NULL)->out[0];
    }
    return inputs;
}

static void give_own_memory(graph *g, int count, value **outputs) {
    for (int k = 0; k < count; k++) {
        const operation *op = outputs[k]->maker->op;
        bool is_borrowed = op->view || op == &input_operation || op == &number_operation;
        for (int j = 0; j < k; j++) is_borrowed |= outputs[j] == outputs[k];
        if (is_borrowed) outputs[k] = copy(g, outputs[k]);
    }
}

/* Gives the function with the outputs for its failures. */
static function rewrite_function(rewriting *r, const graph *from, const function *f, value *const *inputs,
                                 check_list *checks) {
    graph *g = r->draft;
    int count = f->output_count;
    value **outputs = inputs ? rewrite_nodes(r, from, f, inputs, checks) : NULL;
    outputs = outputs ? widened(g, count, outputs, count, 2) : NULL;
    if (!outputs) return (function){0};
    if (checks->first) {
        const failure first = first_of_checks(g, checks);
        outputs[count++] = first.status;
        if (r->raises) outputs[count++] = first.time;
    } else if (!r->raises) {
        outputs[count++] = full(g, &(reams_form){REAMS_INT32}, 0);
    }
    return (function){f->input_count, count, inputs, outputs};
}

reams_status rewrite(procedure *to, const procedure *from, bool raises, bool is_fused, const check **checks) {
    graph *g = &to->graph, draft = {0};
    const int own_inputs = from->function.input_count;
    check_list list = {g};
    function f = with_numbers(&draft, &from->graph, from->function, own_inputs);
    f = rewrite_function(&(rewriting){&draft, g, raises, !is_fused}, &from->graph, &f,
                         inputs_like(&draft, &f), &list);
    if (draft.status == REAMS_OK) give_own_memory(&draft, f.output_count, (value **)f.outputs);
    f = with_numbers(&draft, &draft, f, own_inputs);
    fail_graph(g, draft.status);

    value **inputs = inputs_like(g, &f),
          **outputs = inputs ? copy_function(g, &draft, &f, inputs, DROP_REPORTS) : NULL;
    to->function = (function){f.input_count, f.output_count, inputs, outputs}, *checks = list.first;
    release_graph(&draft);
    return g->status;
}

value **call_with_info(graph *g, const procedure *p, value *const *inputs) {
    return (value **)rewrite_function(&(rewriting){g, g}, &p->graph, &p->function, inputs, &(check_list){g})
        .outputs;
}
