/* Making programs, and calling them in graphs. Both copy a function from one graph to another. */
#include "net/program.h"

#include "fusion/rewrite.h"
#include "net/builder.h"
#include "ops/formulas.h"

#include <stdlib.h>

reams_status check_program_input(const reams_program *p, int k, const reams_form *form) {
    const reams_form *wanted = form_of(p->source.function.inputs[k]);
    if (same_form(wanted, form)) return REAMS_OK;
    return fail(wanted->dtype == form->dtype ? REAMS_ERROR_SHAPE : REAMS_ERROR_ARGUMENT,
                "input %d of the program must be %s of shape %s, got %s of shape %s", k,
                reams_dtype_name(wanted->dtype), shape_text(wanted).text, reams_dtype_name(form->dtype),
                shape_text(form).text);
}

reams_status reams_graph_call(reams_graph *graph, const reams_program *program, reams_value *const *inputs,
                              reams_value **outputs) {
    if (!graph || !program) return null_handle("graph_call");
    struct graph *g = &graph->graph;
    const function *f = &program->source.function;
    value **given = unwrap_values(graph, f->input_count, inputs), **results = NULL;
    for (int k = 0; g->status == REAMS_OK && k < f->input_count; k++)
        fail_graph(g, check_program_input(program, k, form_of(given[k])));
    if (!program->has_info)
        results = copy_function(g, &program->source.graph, f, given, KEEP_REPORTS);
    else
        results = call_with_info(g, &program->source, given);
    return conclude(graph, outputs_of_program(program), results, outputs);
}

static void gather_numbers(reams_program *p) {
    graph *g = &p->source.graph;
    int count = 0;
    for (const node *y = g->first; y; y = y->next) count += y->op == &number_operation;
    p->numbers = NEW_IN(g, reams_scalar, count);
    for (const node *y = g->first; p->numbers && y; y = y->next)
        if (y->op == &number_operation)
            p->numbers[p->number_count++] = ((const number_options *)y->options)->value;
}

static reams_status make_program(reams_program *p, const graph *from, const function *f, uint32_t flags) {
    if (flags & ~(uint32_t)(REAMS_FUSED | REAMS_WITH_INFO | REAMS_UNCHECKED))
        return refuse("it has no flags %#x", flags);
    if (flags & REAMS_WITH_INFO && flags & REAMS_UNCHECKED)
        return refuse("an unchecked program has no `info`");
    p->is_fused = flags & REAMS_FUSED, p->has_info = flags & REAMS_WITH_INFO;
    TRY(extract_function(&p->source, from, f, flags & REAMS_UNCHECKED ? DROP_REPORTS : KEEP_REPORTS));
    gather_numbers(p);
    TRY(p->source.graph.status);
    return find_plan(&p->source, p->is_fused ? FUSED : UNFUSED, !p->has_info, &p->plan);
}

reams_status new_program(const graph *from, const function *f, uint32_t flags, reams_program **out) {
    TRY(from->status);
    reams_program *program = host_zeros(sizeof *program);
    const reams_status status = program ? make_program(program, from, f, flags) : REAMS_ERROR_MEMORY;
    if (status == REAMS_OK)
        *out = program;
    else
        reams_program_release(program);
    return status;
}

reams_status reams_program_new(reams_graph *graph, const reams_subgraph *f, uint32_t flags,
                               reams_program **out) {
    if (!graph) return null_handle("program_new");
    REQUIRE("program_new", f);
    REQUIRE("program_new", out);
    const function own = unwrap_subgraph(graph, f);
    TRY(conclude(graph, 0, NULL, NULL));
    return blame("program_new", new_program(&graph->graph, &own, flags, out));
}

void reams_program_release(reams_program *program) {
    if (program) release_plan(program->plan), release_graph(&program->source.graph);
    free(program);
}

const reams_form *reams_program_input(const reams_program *program, int32_t index) {
    const bool is_there = program && index >= 0 && index < program->source.function.input_count;
    return is_there ? form_of(program->source.function.inputs[index]) : NULL;
}

const reams_form *reams_program_output(const reams_program *program, int32_t index) {
    const bool is_there = program && index >= 0 && index < outputs_of_program(program);
    return is_there ? form_of(program->plan->whole.function.outputs[index]) : NULL;
}
