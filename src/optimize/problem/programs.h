/* Making and running a problem's fused programs, and those that move its variables. */
#pragma once
#include "graph/function.h"
#include "optimize/problem/parts.h"

/* An output is NULL if it is not wanted. */
reams_status run_program_on(const reams_context *ctx, const reams_program *program, const view *const *inputs,
                            const view *const *outputs);

/* In the program, a matrix that fails gives NaN, which refuses the step. */
reams_status fuse_function(const graph *g, const function *f, reams_program **out);

reams_status make_moves(reams_variables *v);
