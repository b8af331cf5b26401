/* The fused programs that move a problem's variables, and evaluate its residuals. */
#pragma once
#include "optimize/problem/parts.h"

/* An output is NULL if it is not wanted. */
reams_status run_program_on(const reams_context *ctx, const reams_program *program, const view *const *inputs,
                            const view *const *outputs);

reams_status make_moves(reams_variables *v);

/* That it suits the group's arguments. It sets the group's rows. */
reams_status check_residual_program(residual_group *group, const reams_program *program, reams_dtype dtype);
reams_status make_evaluations(residual_group *group, const reams_residuals *given);
