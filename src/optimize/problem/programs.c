#include "optimize/problem/programs.h"

#include "net/program.h"
#include "ops/derivatives/rules.h"
#include "optimize/problem/manifolds.h"

#include <stdlib.h>

reams_status run_program_on(const reams_context *ctx, const reams_program *program, const view *const *inputs,
                            const view *const *outputs) {
    const int input_count = program->plan->input_count, output_count = program->plan->output_count;
    reams_tensor *tensors = host_bytes((input_count + output_count) * (int64_t)sizeof *tensors);
    reams_tensor *given[MOST_PROGRAM_INPUTS], *made[MOST_ARGUMENTS + 1], **places[MOST_ARGUMENTS + 1];
    if (!tensors) return REAMS_ERROR_MEMORY;
    for (int k = 0; k < input_count; k++) *(given[k] = &tensors[k]) = (reams_tensor){1, *inputs[k]};
    for (int k = 0; k < output_count; k++) {
        places[k] = outputs[k] ? &made[k] : NULL;
        if (outputs[k]) *(made[k] = &tensors[input_count + k]) = (reams_tensor){1, *outputs[k]};
    }
    const reams_status status = reams_program_run(ctx, program, (const reams_tensor *const *)given, places);
    free(tensors);
    return status;
}

reams_status fuse_function(const graph *g, const function *f, reams_program **out) {
    const reams_status status = new_program(g, f, REAMS_UNCHECKED | REAMS_FUSED, out);
    return status == REAMS_ERROR_ARGUMENT ? new_program(g, f, REAMS_UNCHECKED, out)
                                          : status; /* it is too long */
}

/* ---- Variables ---- */

static reams_status add_moves(graph *g, reams_variables *v) {
    value *x = add_placeholder(g, &v->value.form), *step = add_placeholder(g, &v->lower.form);
    value *lower = add_placeholder(g, &v->lower.form), *upper = add_placeholder(g, &v->lower.form);
    value *constant = add_placeholder(g, &v->lower.form), *const inputs[] = {x, step, lower, upper, constant};
    value *moved = move_on_manifold(g, v->manifold, x, step);
    if (v->has_bounds) moved = minimum(g, maximum(g, moved, lower), upper);
    value *const outputs[] = {moved, size_on_manifold(g, v->manifold, moved),
                              v->has_bounds ? subtract(g, moved, x) : NULL};
    TRY(fuse_function(g, &(function){4, 2 + v->has_bounds, inputs, outputs}, &v->move));
    if (!v->has_bounds) return REAMS_OK;

    value *zero = number_like(g, x, 0), *descent = step;
    value *is_blocked = logical_or(g, logical_and(g, less_equal(g, x, lower), less(g, descent, zero)),
                                   logical_and(g, greater_equal(g, x, upper), greater(g, descent, zero)));
    value *held = where(g, logical_or(g, is_blocked, equal(g, lower, upper)), number_like(g, x, 1), constant);
    return fuse_function(g, &(function){5, 1, inputs, &held}, &v->hold);
}

reams_status make_moves(reams_variables *v) {
    graph g = {0};
    const reams_status status = add_moves(&g, v);
    release_graph(&g);
    return status;
}
