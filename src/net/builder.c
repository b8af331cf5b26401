/* Building a graph by name. */
#include "net/builder.h"

#include "graph/arguments.h"
#include "ops/formulas.h"

#include <stdlib.h>

/* ---- Values in and out ---- */

static value **new_values(graph *g, int32_t count) {
    if (count < 0) fail_graph(g, refuse("a count of values cannot be negative, got %d", count));
    return NEW_IN(g, value *, count);
}

static value **unwrap_any(reams_graph *owner, int32_t count, reams_value *const *given) {
    graph *g = &owner->graph;
    if (count > 0 && !given) fail_graph(g, refuse("an array of values is NULL"));
    value **values = new_values(g, count);
    for (int32_t k = 0; values && given && k < count; k++) {
        if (given[k] && given[k]->owner != owner) fail_graph(g, refuse("a value belongs to another graph"));
        values[k] = given[k] ? given[k]->value : NULL;
    }
    return values;
}

value **unwrap_values(reams_graph *owner, int32_t count, reams_value *const *given) {
    value **values = unwrap_any(owner, count, given);
    for (int32_t k = 0; values && k < count; k++)
        if (!values[k]) fail_graph(&owner->graph, null_handle("graph"));
    return values;
}

function unwrap_subgraph(reams_graph *owner, const reams_subgraph *f) {
    value **inputs = unwrap_values(owner, f->input_count, f->inputs);
    for (int32_t k = 0; owner->graph.status == REAMS_OK && k < f->input_count; k++)
        for (int32_t j = 0; j < k; j++)
            if (inputs[j] == inputs[k])
                fail_graph(&owner->graph, refuse("inputs %d and %d are the same value", j, k));
    return (function){f->input_count, f->output_count, inputs,
                      unwrap_values(owner, f->output_count, f->outputs)};
}

reams_status conclude(reams_graph *owner, int32_t count, value *const *values, reams_value **out) {
    graph *g = &owner->graph;
    if (count > 0 && !out) fail_graph(g, refuse("the place for the results is NULL"));
    reams_value *handles = g->status == REAMS_OK ? graph_memory(g, (size_t)count * sizeof *handles) : NULL;
    for (int32_t k = 0; handles && values && out && k < count; k++)
        handles[k] = (reams_value){owner, values[k]}, out[k] = values[k] ? &handles[k] : NULL;
    const reams_status status = g->status;
    g->status = REAMS_OK;
    return status;
}

const reams_form *reams_value_form(const reams_value *a) { return a ? form_of(a->value) : NULL; }

/* ---- Graphs and their nodes ---- */

reams_status reams_graph_new(reams_graph **out) {
    REQUIRE("graph_new", out);
    *out = host_zeros(sizeof **out);
    return *out ? REAMS_OK : REAMS_ERROR_MEMORY;
}

void reams_graph_release(reams_graph *graph) {
    if (graph) release_graph(&graph->graph);
    free(graph);
}

reams_status reams_graph_input(reams_graph *graph, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                               reams_value **out) {
    if (!graph) return null_handle("graph_input");
    reams_form form;
    TRY(blame("graph_input", make_form(dtype, ndim, shape, &form)));
    value *input = add_placeholder(&graph->graph, &form);
    return conclude(graph, 1, &input, out);
}

reams_status reams_graph_constant(reams_graph *graph, reams_dtype dtype, double number, reams_value **out) {
    if (!graph) return null_handle("graph_constant");
    value *constant = add_number(&graph->graph, dtype, (reams_scalar){number});
    return conclude(graph, 1, &constant, out);
}

static reams_status read_node(const reams_node *step, const operation *op, any_options *options, int *count) {
    int argument_count = 0;
    for (*count = REAMS_MAX_INPUTS; *count > 0 && !step->inputs[*count - 1];) --*count;
    while (argument_count < REAMS_MAX_PARAMETERS && step->arguments[argument_count].name) argument_count++;
    TRY(check_input_count(op, *count));
    return read_arguments(op, step->arguments, argument_count, options);
}

reams_status reams_graph_apply(reams_graph *graph, const reams_node *step, reams_value **outputs,
                               reams_value **info) {
    if (!graph) return null_handle("graph_apply");
    REQUIRE("graph_apply", step);
    REQUIRE("graph_apply", step->operation);
    REQUIRE("graph_apply", outputs);
    const operation *op = find_operation(step->operation);
    if (!op) return refuse("there is no operation \"%s\"", step->operation);
    if (info && !op->about.has_info)
        return refuse("%s: it has no status, so `info` must be NULL", op->about.name);
    any_options options;
    int count = 0;
    TRY(blame(op->about.name, read_node(step, op, &options, &count)));

    const node *y = add_node(&graph->graph, op, &options, count, unwrap_values(graph, count, step->inputs));
    if (op->about.has_info && !info) add_report(&graph->graph, op, y->out[INFO]);
    if (info) TRY(conclude(graph, 1, &y->out[INFO], info));
    return conclude(graph, op->about.output_count, y->out, outputs);
}

static reams_status check_counts(const reams_scan *s) {
    if (s->length < 0) return refuse("scan: the length cannot be negative, got %lld", (long long)s->length);
    if (s->carry_count >= 0 && s->carry_count <= smaller(s->step.input_count, s->step.output_count))
        return REAMS_OK;
    return refuse("scan: a step with %d inputs and %d outputs cannot have %d carries", s->step.input_count,
                  s->step.output_count, s->carry_count);
}

reams_status reams_graph_scan(reams_graph *graph, const reams_scan *loop, reams_value **results) {
    if (!graph) return null_handle("graph_scan");
    REQUIRE("graph_scan", loop);
    TRY(check_counts(loop));
    struct graph *g = &graph->graph;
    const function step = unwrap_subgraph(graph, &loop->step);
    const int carries = loop->carry_count, sequences = step.input_count - carries;
    value **first = unwrap_values(graph, carries, loop->initial);
    value **rest = unwrap_values(graph, sequences, loop->sequences),
          **inputs = new_values(g, step.input_count);
    for (int k = 0; inputs && k < step.input_count; k++) {
        inputs[k] = k < carries ? first[k] : rest[k - carries];
        if (step.inputs[k]->maker->op != &input_operation || step.inputs[k]->is_bound)
            fail_graph(g, refuse("scan: input %d of the step must be a new one from reams_graph_input", k));
    }
    const scan plan = {NULL, loop->length,      carries, sequences, step.output_count - carries,
                       0,    loop->reverse != 0};
    const node *y = g->status == REAMS_OK ? add_scan(g, plan, &step, inputs, KEEP_REPORTS) : NULL;
    return conclude(graph, step.output_count, y ? y->results : NULL, results);
}

/* ---- Derivatives ---- */

reams_status reams_graph_vjp(reams_graph *graph, const reams_subgraph *f, reams_value *const *cotangents,
                             reams_value **gradients) {
    if (!graph) return null_handle("graph_vjp");
    REQUIRE("graph_vjp", f);
    const function own = unwrap_subgraph(graph, f);
    value **given = cotangents ? unwrap_any(graph, f->output_count, cotangents) : NULL;
    value **found = new_values(&graph->graph, f->input_count);
    if (found) pull_back(&graph->graph, &own, given, found);
    return conclude(graph, f->input_count, found, gradients);
}

reams_status reams_graph_jvp(reams_graph *graph, const reams_subgraph *f, reams_value *const *tangents,
                             reams_value **changes) {
    if (!graph) return null_handle("graph_jvp");
    REQUIRE("graph_jvp", f);
    const function own = unwrap_subgraph(graph, f);
    value **given = unwrap_any(graph, f->input_count, tangents);
    value **found = new_values(&graph->graph, f->output_count);
    if (found) push_forward(&graph->graph, &own, given, found);
    return conclude(graph, f->output_count, found, changes);
}
