/* What a problem keeps of its variables and residuals. */
#pragma once
#include "sparse/block/jacobian.h"

#include <reams/problem.h>

struct reams_variables {
    reams_problem *problem;
    reams_variables *next;
    holdings held;
    reams_manifold manifold;
    int64_t count;
    int size, freedom;
    view value, trial;

    /* These broadcast to (count, freedom). The mask is ones and zeros. */
    view constant, lower, upper;
    bool is_constant, has_constants, has_bounds;

    reams_program
        *move; /* value, step, lower, upper -> trial, its size_on_manifold; with bounds, the step taken */
    reams_program *hold; /* value, descent, lower, upper, constant -> a mask of what must not move now */

    int64_t first_column; /* in the system, if any of it is free */
};

typedef struct argument {
    const reams_variables *variables; /* NULL for data */
    const int32_t *indices;           /* on the host; NULL for each block in turn */
    const void *device_indices;
    view given;         /* the data, or room for the gathered blocks */
    view own_jacobian;  /* that the user's function fills */
    const strip *strip; /* in the system, if it is free */
} argument;

static inline bool is_free(const argument *a) { return a->variables && !a->variables->is_constant; }

enum { MOST_ARGUMENTS = 64, MOST_PROGRAM_INPUTS = 2 * MOST_ARGUMENTS + 1, MOST_ROWS = 1 << 20 };

/* The residual blocks of one call of reams_problem_add_residuals. */
typedef struct residual_group {
    struct residual_group *next;
    holdings held;
    int number, rows, argument_count;
    int64_t count;
    argument *arguments;

    reams_residual_function *function;
    void *user;
    view own_residuals;

    /* All take the arguments, and then what the user's function has filled. The first gives each block's
     * cost. A pass gives so many rows of the residuals and of each free argument's Jacobian, weighted for the
     * loss. */
    reams_program *cost, **passes;
    int pass_rows, pass_count;

    view costs, residuals; /* in the system */
} residual_group;

struct reams_problem {
    device *device;
    reams_dtype dtype;
    reams_variables *variables, *last_variables;
    residual_group *groups, *last_group;
    int group_count; /* with the empty ones, which are not kept */
    bool is_busy;

    struct system *system; /* from the first solve until the problem grows */
    reams_problem_summary summary;
    reams_problem_step *history;
    int64_t history_room;
};

/* That the context suits it; and if it is to be changed, that this call does not come from within another. */
reams_status check_problem(const reams_context *ctx, const reams_problem *p, bool changes);

/* Waits for the device even after a failure, whose message stays, and names the function in that. */
reams_status finish_call(const reams_context *ctx, const char *function, reams_status status);

void release_variables(reams_variables *v);
void release_group(residual_group *g);

/* A row-major copy in the host's memory, of that type. */
reams_status read_on_host(const reams_context *ctx, holdings *h, const view *from, reams_dtype dtype,
                          view *out);

/* Checks and copies indices of the variables' blocks. With no tensor, it leaves them NULL. */
reams_status read_indices(const reams_context *ctx, holdings *h, const reams_variables *v,
                          const reams_tensor *given, const int32_t **indices, int64_t *count);
