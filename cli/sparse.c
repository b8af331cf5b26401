/* reams lstsq A.mtx b.mtx */
#include "inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STEPS_BETWEEN_LOOKS = 32 };

/* In the order of the library's numbers. */
static const char *const preconditioners[] = {"auto", "none", "jacobi", NULL};

enum { DAMPING, TOLERANCE, MOST_STEPS, PRECONDITIONER, OPTION_COUNT };

const reams_operation sparse_lstsq = {
    "lstsq",
    "the x that minimises |Ax - b|^2 + |damp x|^2 for a sparse A, by CGNR; b may be a .npy file",
    2,
    1,
    OPTION_COUNT,
    .inputs = {"A", "b"},
    .outputs = {"x"},
    .parameters = {
        {"damp", "the damping", REAMS_NUMBER},
        {"tol", "of the relative normal residual; by default, rounding error", REAMS_NUMBER, NULL, NAN},
        {"maxiter", "the most steps; by default 40 a column, and at least 1000", REAMS_NUMBER, NULL, NAN},
        {"preconditioner", "jacobi may not give the shortest x", REAMS_CHOICE, preconditioners}}};

bool asks_for_sparse_lstsq(char **words) {
    if (strcmp(*words++, sparse_lstsq.name)) return false;
    while (*words && **words == '-') { /* options may come before the first input */
        bool alone = strchr(*words, '=') || !strcmp(*words, "-v") || !strcmp(*words, "--verbose");
        words += alone || !words[1] ? 1 : 2;
    }
    return *words && is_matrix_market(*words);
}

/* ---- The problem ---- */

typedef struct problem {
    reams_solver_options solver_options;
    reams_sparse_lstsq_options options;
    double damping;
    reams_context *cpu;
    reams_sparse *a;
    reams_solver *solver;
    reams_tensor *b, *damp, *x;
} problem;

/* A float64 vector, from a file that holds a vector or a single column or row. */
static int load_vector(const reams_context *ctx, const char *path, problem *p) {
    reams_tensor *stored = NULL, *real = NULL, *flat = NULL;
    if (is_matrix_market(path) ? reams_load_matrix_market(p->cpu, path, NULL, &stored)
                               : reams_load(p->cpu, path, &stored))
        return report_file_error();
    int code = 0;
    int64_t length = reams_size(stored), rows = reams_sparse_shape(p->a)[0];
    bool is_line = reams_ndim(stored) == 1 ||
                   (reams_ndim(stored) == 2 && (reams_shape(stored)[0] == 1 || reams_shape(stored)[1] == 1));
    if (reams_dtype_of(stored) == REAMS_COMPLEX64 || reams_dtype_of(stored) == REAMS_COMPLEX128)
        code = complain(EXIT_ERROR, "%s is complex, and b must be real", path);
    else if (!is_line)
        code = complain(EXIT_ERROR, "%s must hold one right-hand side: a vector, or a single column", path);
    else if (length != rows)
        code = complain(EXIT_ERROR, "%s has %" PRId64 " entries, but A has %" PRId64 " rows", path, length,
                        rows);
    else if (reams_cast(p->cpu, stored, REAMS_FLOAT64, &real) ||
             reams_wrap(p->cpu, reams_data(real), REAMS_FLOAT64, 1, &length, NULL, NULL, &flat) ||
             reams_copy(ctx, flat, &p->b))
        code = report_error();
    reams_release(stored), reams_release(real), reams_release(flat);
    return code;
}

static reams_status place_damping(const reams_context *ctx, problem *p) {
    reams_tensor *number = NULL;
    if (p->damping == 0) return REAMS_OK;
    reams_wrap(p->cpu, &p->damping, REAMS_FLOAT64, 0, NULL, NULL, NULL, &number);
    reams_status status = reams_copy(ctx, number, &p->damp);
    reams_release(number);
    p->options.damp = p->damp;
    return status;
}

/* ---- Solving ---- */

static int32_t show_step(void *unused, int64_t iterations, const reams_iteration *step) {
    (void)unused;
    show_status("step %" PRId64 ": residual %.6g, normal residual %.1e", iterations, step->residual,
                step->normal_residual);
    return 0;
}

static reams_form form_of_x(const problem *p) {
    return (reams_form){REAMS_FLOAT64, 1, {reams_sparse_shape(p->a)[1]}};
}

static void print_solution(const reams_context *ctx, const command *c, const problem *p,
                           const reams_summary *summary) {
    const int64_t *shape = reams_sparse_shape(p->a);
    printf("lstsq on %s: %" PRId64 " x %" PRId64 " with %" PRId64 " entries\n", reams_context_device(ctx),
           shape[0], shape[1], reams_sparse_entries(p->a));
    printf("stopped by %s after %" PRId64 " steps: |Ax - b| = %.10g, normal residual %.1e\n",
           reams_stop_name(summary->reason), summary->iterations, summary->residual_norm,
           summary->normal_residual);
    reams_form form = form_of_x(p);
    print_result(ctx, c, "x", &form, p->x);
    if (!c->folder) printf("Nothing was saved: add -o DIR to keep the results.\n");
}

static int report_ending(const reams_summary *summary) {
    if (summary->converged) return 0;
    const char *cause = summary->reason == REAMS_STOP_MAX_ITERATIONS
                            ? "it ran out of steps; raise --maxiter or --tol"
                        : summary->reason == REAMS_STOP_NOT_FINITE ? "the input holds NaN or infinity"
                        : summary->reason == REAMS_STOP_STAGNATION ? "rounding error leaves x in doubt"
                                                                   : "a number left the range of float64";
    return complain(EXIT_MATRICES_FAILED, "lstsq did not converge: %s", cause);
}

static int solve(const reams_context *ctx, const command *c, problem *p) {
    double settings[OPTION_COUNT];
    if (read_settings(c, settings)) return EXIT_USAGE;
    p->damping = settings[DAMPING], p->solver_options.preconditioner = (int32_t)settings[PRECONDITIONER];
    p->options.tolerance = library_limit(settings[TOLERANCE]);
    p->options.max_iterations = (int64_t)library_limit(settings[MOST_STEPS]);
    if (reams_open("cpu", &p->cpu) || place_damping(ctx, p)) return report_error();
    if (reams_load_matrix_market(ctx, c->inputs[0], &p->a, NULL)) return report_file_error();
    reams_form form = form_of_x(p);
    if (load_vector(ctx, c->inputs[1], p) || open_results(c, &form)) return EXIT_ERROR;

    const reams_summary *summary = NULL;
    if (reams_solver_new(ctx, p->a, &p->solver_options, &p->solver)) return report_error();
    reams_status status = reams_sparse_lstsq(ctx, p->solver, p->b, &p->options, &p->x, &summary);
    clear_status();
    if (status != REAMS_OK) return report_error();
    if (write_results(ctx, &p->x) || finish_results()) return EXIT_ERROR;
    print_solution(ctx, c, p, summary);
    return report_ending(summary);
}

int solve_sparse(const reams_context *ctx, const command *c) {
    problem p = {{sizeof p.solver_options},
                 {sizeof p.options, .progress = has_status_line() ? show_step : NULL,
                  .progress_interval = STEPS_BETWEEN_LOOKS}};
    int code = solve(ctx, c, &p);
    reams_release(p.b), reams_release(p.damp), reams_release(p.x);
    reams_solver_release(p.solver), reams_sparse_release(p.a), reams_close(p.cpu);
    return code;
}
