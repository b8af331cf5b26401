/* Sparse nonlinear least squares, such as bundle adjustment and pose graphs. See docs/problems.md.
 *
 * A problem has blocks of variables, and blocks of residuals r that each depend on a few of them. Its cost is
 * half the sum of loss(|r|^2) over the residual blocks. The rules of reams.h hold here too.
 *
 * A problem lives on one device, and serves one thread at a time. It copies whatever it is given, from any
 * device. Every call on it waits for the GPU. */
#ifndef REAMS_PROBLEM_H
#define REAMS_PROBLEM_H

#include <reams.h>
#include <reams/fit.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The type is float32 or float64. */
typedef struct reams_problem reams_problem;
reams_status reams_problem_new(const reams_context *ctx, reams_dtype dtype, reams_problem **out);
void reams_problem_release(reams_problem *problem);

/* ---- Variables ---------------------------------------------------------------------------------------- */

/* Blocks of one size and kind. They belong to their problem, and last as long. */
typedef struct reams_variables reams_variables;

/* A block's `size` numbers move in `freedom` directions. Quaternions are normalised when they are given. */
typedef int32_t reams_manifold;
enum {
    REAMS_EUCLIDEAN = 0,
    REAMS_QUATERNION = 1, /* x, y, z, w of unit length; 3 directions, a rotation vector in its own frame */
    REAMS_SE2 = 2,        /* x, y, and an angle that stays within a half turn; 3 */
    REAMS_SE3 = 3,        /* x, y, z, and then a quaternion; 3 + 3 */
    REAMS_SPHERE = 4      /* a vector that keeps its length; size - 1 */
};

typedef struct reams_variables_options {
    uint32_t size; /* sizeof(reams_variables_options) */
    reams_manifold manifold;

    /* Of any real or integer type, and not zero for what must not move: all blocks (), each block (count), or
     * each direction (count or 1, freedom). */
    const reams_tensor *constant;

    /* For Euclidean blocks. They broadcast to (count, size), and values outside them are moved inside. */
    const reams_tensor *lower, *upper;
} reams_variables_options;

/*   values (count, size), which are finite, and are converted to the problem's type; size <= 128 */
reams_status reams_problem_add_variables(const reams_context *ctx, reams_problem *problem,
                                         const reams_tensor *values, const reams_variables_options *options,
                                         reams_variables **out);

/* A copy of the values of the moment, as an operation's output; and new values for the next solve. */
reams_status reams_variables_get(const reams_context *ctx, const reams_variables *variables,
                                 reams_tensor **values);
reams_status reams_variables_set(const reams_context *ctx, reams_variables *variables,
                                 const reams_tensor *values);

/* ---- Residuals ---------------------------------------------------------------------------------------- */

/* One argument of a residual function. {variables, indices} gives it row indices[k] of the variables as its
 * row k, where the indices are int32 or int64 of shape (count), or NULL for every block in turn.
 * {NULL, data} gives it the data as they are. */
typedef struct reams_residual_argument {
    const reams_variables *variables;
    const reams_tensor *tensor;
} reams_residual_argument;

/* Fills `residuals` (count, rows). Unless `jacobians` is NULL, it also fills each jacobians[k] that is not
 * NULL (count, rows, size), with the derivatives by the numbers of argument k. The tensors are row-major, on
 * the context's device, and not to be kept. NaN refuses a step. A result other than 0 fails the solve. */
typedef int32_t reams_residual_function(void *user, const reams_context *ctx,
                                        const reams_tensor *const *arguments, reams_tensor *residuals,
                                        reams_tensor *const *jacobians);

typedef struct reams_residuals {
    uint32_t size; /* sizeof(reams_residuals) */
    int32_t argument_count;
    const reams_residual_argument *arguments;

    /* Either a program, made with any flags but REAMS_WITH_INFO, which Reams differentiates and fuses. It has
     * an input for each argument, (count, size) for variables, and one output (count, rows) or (count), whose
     * row k depends only on row k of the variables' inputs. */
    const reams_program *program;

    /* Or your own function. */
    reams_residual_function *function;
    void *user;
    int64_t rows;

    reams_loss loss;
    double loss_scale; /* the |r| at which the loss leaves the square; by default 1 */
} reams_residuals;

/* Adds `count` residual blocks. An index out of range is refused, and named. */
reams_status reams_problem_add_residuals(const reams_context *ctx, reams_problem *problem,
                                         const reams_residuals *residuals);

/* ---- Solving ------------------------------------------------------------------------------------------ */

/* How each step is found, once an independent set of blocks, such as a bundle's points, is eliminated. */
typedef int32_t reams_linear_solver;
enum {
    REAMS_LINEAR_AUTO = 0,
    REAMS_LINEAR_DENSE = 1,  /* Cholesky, on the device */
    REAMS_LINEAR_SPARSE = 2, /* Cholesky in a fill-reducing order, on the host */
    REAMS_LINEAR_CG = 3      /* conjugate gradients, preconditioned by blocks, on the device */
};

/* "auto", "dense", "sparse" and "cg"; NULL for any other. */
const char *reams_linear_solver_name(reams_linear_solver solver);

/* The state after one trial step. */
typedef struct reams_problem_step {
    int64_t iteration;         /* 0 is the start */
    double cost;               /* the least so far */
    double damping;            /* that the step was found with, as a part of the diagonal of J'J */
    double seconds;            /* since the call began */
    int32_t accepted;          /* the step was kept */
    int32_t linear_iterations; /* of conjugate gradients */
} reams_problem_step;

/* Since zeros mean defaults, a negative tolerance or limit asks for zero. */
typedef struct reams_problem_options {
    uint32_t size; /* sizeof(reams_problem_options) */
    reams_linear_solver linear_solver;
    int64_t max_iterations; /* trial steps; by default 200 */
    double tolerance;       /* stop when a step gains less than this part of the cost; see docs/problems.md */

    /* Called at the start and after each trial step. It may get variables. Non-zero stops the solve. */
    int32_t (*progress)(void *user, const reams_problem_step *step);
    void *user;
} reams_problem_options;

/* It belongs to the problem, and lasts until that is solved again or released. */
typedef struct reams_problem_summary {
    reams_stop reason; /* tolerance, stagnation, max_iterations or callback */
    int32_t converged; /* the tolerance was met, or only rounding error prevents more progress */
    double initial_cost, cost;
    int64_t iterations;
    const reams_problem_step *history; /* iterations + 1 of them */

    reams_linear_solver linear_solver;       /* that found the last step */
    int64_t residuals, unknowns, eliminated; /* numbers, not blocks; the last are among the unknowns */

    double analysis_seconds, residual_seconds, jacobian_seconds, linear_seconds, total_seconds;
} reams_problem_summary;

/* Levenberg-Marquardt from the variables' values, which it leaves at the least cost that it found, even if it
 * is cancelled. With `summary`, not converging is data; without it, it is REAMS_ERROR_NUMERICAL. So is always
 * a residual or a derivative that is not finite at the start, whose block is named. */
reams_status reams_problem_solve(const reams_context *ctx, reams_problem *problem,
                                 const reams_problem_options *options, const reams_problem_summary **summary);

/* The chosen diagonal blocks of (J'J)^-1 at the present values, with zeros for what is constant. The indices
 * are as for a residual's argument. If the residuals do not determine the blocks, as when a gauge is free, it
 * is REAMS_ERROR_NUMERICAL.
 *   indices (k)  ->  covariances (k, freedom, freedom) */
reams_status reams_variables_covariance(const reams_context *ctx, const reams_variables *variables,
                                        const reams_tensor *indices, reams_tensor **covariances);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
