/* The fused programs that give a group's costs, residuals and Jacobians. */
#pragma once
#include "optimize/problem/parts.h"

/* That the user's program suits the group's arguments. It sets the group's rows. */
reams_status check_residual_program(residual_group *group, const reams_program *program, reams_dtype dtype);

reams_status make_evaluations(residual_group *group, const reams_residuals *given);
