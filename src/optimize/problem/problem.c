/* Making and releasing a problem. */
#include "optimize/problem/system.h"

#include <stdlib.h>

reams_status reams_problem_new(const reams_context *ctx, reams_dtype dtype, reams_problem **out) {
    if (!ctx) return null_handle("problem_new");
    REQUIRE("problem_new", out);
    TRY(blame("problem_new", check_dtype(dtype)));
    if (dtype != REAMS_FLOAT32 && dtype != REAMS_FLOAT64)
        return refuse("problem_new: a problem is float32 or float64, got %s", reams_dtype_name(dtype));
    reams_problem *p = host_zeros(sizeof *p);
    if (!p) return blame("problem_new", REAMS_ERROR_MEMORY);
    p->device = device_retain(ctx->device), p->dtype = dtype;
    return *out = p, REAMS_OK;
}

void reams_problem_release(reams_problem *problem) {
    if (!problem) return;
    forget_system(problem);
    for (residual_group *g = problem->groups, *next = NULL; g; g = next) next = g->next, release_group(g);
    for (reams_variables *v = problem->variables, *next = NULL; v; v = next)
        next = v->next, release_variables(v);
    device_release(problem->device);
    free(problem->history), free(problem);
}

const char *reams_linear_solver_name(reams_linear_solver solver) {
    static const char *const names[] = {"auto", "dense", "sparse", "cg"};
    return solver >= 0 && solver < COUNT_OF(names) ? names[solver] : NULL;
}
