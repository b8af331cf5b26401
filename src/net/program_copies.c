/* A program for another batch, or for another process. */
#include "fusion/rewrite.h"
#include "graph/archive.h"
#include "net/batch.h"
#include "net/program.h"
#include "net/resize.h"

/* With `info` as an output like the others, so that the axis is followed into that too. */
static const procedure *with_plain_info(graph *g, const procedure *source) {
    function f = source->function;
    procedure *plain = new_procedure(g);
    value **inputs = NEW_IN(g, value *, f.input_count);
    for (int k = 0; inputs && k < f.input_count; k++) inputs[k] = add_placeholder(g, form_of(f.inputs[k]));
    f = (function){f.input_count, f.output_count + 1, inputs, call_with_info(g, source, inputs)};
    if (g->status == REAMS_OK) fail_graph(g, extract_function(plain, g, &f, DROP_REPORTS));
    return plain;
}

static reams_status resize(graph *g, const reams_program *program, int32_t input, int32_t axis,
                           int64_t extent, reams_program **out) {
    const reams_form *form = reams_program_input(program, input);
    if (!form) return refuse("the program has no input %d", input);
    if (axis < 0 || axis >= form->ndim || form->shape[axis] < 2)
        return refuse("axis %d of shape %s must be there and have 2 entries or more", axis,
                      shape_text(form).text);
    const procedure *source = program->has_info ? with_plain_info(g, &program->source) : &program->source;
    TRY(g->status);
    const function f = copy_resized(g, source, input, axis, extent);
    return new_program(g, &f, program->is_fused ? REAMS_FUSED : 0, out);
}

reams_status reams_program_resize(const reams_program *program, int32_t input, int32_t axis, int64_t extent,
                                  reams_program **out) {
    if (!program) return null_handle("program_resize");
    REQUIRE("program_resize", out);
    graph g = {0};
    const reams_status status = resize(&g, program, input, axis, extent, out);
    release_graph(&g);
    return blame("program_resize", status);
}

static reams_status batch(graph *g, const reams_program *program, const int32_t *is_batched, int64_t extent,
                          reams_program **out) {
    const procedure *source = program->has_info ? with_plain_info(g, &program->source) : &program->source;
    TRY(g->status);
    const function f = copy_batched(g, source, is_batched, extent);
    return new_program(g, &f, program->is_fused ? REAMS_FUSED : 0, out);
}

reams_status reams_program_batch(const reams_program *program, const int32_t *is_batched, int64_t extent,
                                 reams_program **out) {
    if (!program) return null_handle("program_batch");
    REQUIRE("program_batch", is_batched);
    REQUIRE("program_batch", out);
    graph g = {0};
    const reams_status status = batch(&g, program, is_batched, extent, out);
    release_graph(&g);
    return blame("program_batch", status);
}

reams_status reams_program_save(const reams_program *program, void *bytes, int64_t capacity,
                                int64_t *length) {
    if (!program) return null_handle("program_save");
    REQUIRE("program_save", length);
    if (capacity > 0) REQUIRE("program_save", bytes);
    const int32_t flags = (program->is_fused ? REAMS_FUSED : 0) | (program->has_info ? REAMS_WITH_INFO : 0);
    *length = write_archive(&program->source, flags, bytes, capacity);
    return REAMS_OK;
}

reams_status reams_program_load(const void *bytes, int64_t length, reams_program **out) {
    REQUIRE("program_load", bytes);
    REQUIRE("program_load", out);
    graph g = {0};
    int32_t flags = 0;
    const function f = read_archive(&g, bytes, length, &flags);
    const reams_status status = new_program(&g, &f, (uint32_t)flags, out);
    release_graph(&g);
    return blame("program_load", status);
}
