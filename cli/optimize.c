/* reams optimize FILE */
#include "command.h"
#include "residuals.h"

#include <inttypes.h>
#include <math.h>
#include <reams/problem.h>
#include <stdio.h>
#include <string.h>

/* The first two are in the order of the library's numbers. */
static const char *const losses[] = {"linear", "huber", "soft_l1", "cauchy", "arctan", NULL};
static const char *const solvers[] = {"auto", "dense", "sparse", "cg", NULL};
static const char *const treatments[] = {"refuse", "ignore", NULL};

enum { LOSS, LOSS_SCALE, TOLERANCE, MOST_STEPS, SOLVER, UNKNOWN_EDGES, OPTION_COUNT };

const reams_operation optimize_file = {
    "optimize",
    "the cameras and points of a BAL file, or the poses of a g2o file, that have the least cost",
    1,
    0,
    OPTION_COUNT,
    .inputs = {"FILE"},
    .parameters = {
        [LOSS] = {"loss", "of each squared residual", REAMS_CHOICE, losses},
        [LOSS_SCALE] = {"loss_scale", "the residual from which on the loss sees an outlier", REAMS_NUMBER,
                        NULL, 1},
        [TOLERANCE] = {"tol", "stop when a step gains less than this part of the cost", REAMS_NUMBER, NULL,
                       NAN},
        [MOST_STEPS] = {"maxiter", "the most trial steps", REAMS_NUMBER, NULL, 200},
        [SOLVER] = {"linear_solver", "for each step", REAMS_CHOICE, solvers},
        [UNKNOWN_EDGES] = {"unknown_edges", "g2o's edges of other kinds", REAMS_CHOICE, treatments}}};

typedef struct task {
    double settings[OPTION_COUNT];
    reams_context *cpu;
    reams_problem_file *file;
    reams_program *program;
    reams_problem *problem;
    reams_variables *variables[2]; /* cameras and points, or poses */
    reams_tensor *values[2];
} task;

/* ---- The problem ---- */

static int check_unknown_lines(const char *path, const task *t) {
    const struct reams_unknown_lines *edges = &t->file->unknown_edges, *others = &t->file->unknown_others;
    if (edges->count && t->settings[UNKNOWN_EDGES] == 0)
        return complain(EXIT_ERROR,
                        "%s: line %" PRId64 ": %s is not a kind of edge that can be optimised; add "
                        "--unknown-edges ignore to solve without such lines",
                        path, edges->first_line, edges->first_word);
    const struct reams_unknown_lines *first = edges->count ? edges : others;
    if (first->count)
        complain(0,
                 "%s: %" PRId64 " of its lines are of unknown kinds and play no part, such as line %" PRId64
                 ", %s",
                 path, edges->count + others->count, first->first_line, first->first_word);
    return 0;
}

static reams_status add_residuals(const reams_context *ctx, task *t, int32_t count,
                                  const reams_residual_argument *arguments) {
    const reams_residuals residuals = {sizeof residuals,
                                       count,
                                       arguments,
                                       t->program,
                                       .loss = (reams_loss)t->settings[LOSS],
                                       .loss_scale = t->settings[LOSS_SCALE]};
    return reams_problem_add_residuals(ctx, t->problem, &residuals);
}

static bool build_bundle(const reams_context *ctx, task *t) {
    const reams_problem_file *f = t->file;
    reams_variables **v = t->variables;
    return !reams_problem_add_variables(ctx, t->problem, f->cameras, NULL, &v[0]) &&
           !reams_problem_add_variables(ctx, t->problem, f->points, NULL, &v[1]) &&
           !add_residuals(
               ctx, t, 3,
               (reams_residual_argument[]){{v[0], f->camera_of}, {v[1], f->point_of}, {NULL, f->pixels}});
}

static bool build_graph(const reams_context *ctx, task *t) {
    const reams_problem_file *f = t->file;
    reams_variables **v = t->variables;
    const reams_variables_options options = {sizeof options,
                                             f->format == REAMS_G2O_2D ? REAMS_SE2 : REAMS_SE3, f->fixed};
    return !reams_problem_add_variables(ctx, t->problem, f->poses, &options, v) &&
           !add_residuals(ctx, t, 4,
                          (reams_residual_argument[]){
                              {*v, f->from}, {*v, f->to}, {NULL, f->measured}, {NULL, f->weights}});
}

/* ---- The result ---- */

/* The problem has wrapped their angles and normalised their quaternions, which would change their text. */
static void restore_fixed_poses(const reams_problem_file *file, reams_tensor *poses) {
    const int32_t *is_fixed = reams_data(file->fixed);
    const int64_t size = reams_shape(poses)[1];
    for (int64_t k = 0; k < reams_size(poses); k++)
        if (is_fixed[k / size])
            ((double *)reams_data(poses))[k] = ((const double *)reams_data(file->poses))[k];
}

static int save(const reams_context *ctx, task *t) {
    for (int k = 0; k < 2 && t->variables[k]; k++) {
        reams_tensor *values = NULL;
        const bool failed =
            reams_variables_get(ctx, t->variables[k], &values) || reams_copy(t->cpu, values, &t->values[k]);
        reams_release(values);
        if (failed) return report_error();
    }
    if (t->file->poses) restore_fixed_poses(t->file, t->values[0]);
    return save_problem_result(ctx, t->file, (const reams_tensor *const *)t->values);
}

static void print_summary(const reams_context *ctx, const command *c, const reams_problem_file *f,
                          const reams_problem_summary *s) {
    printf("optimize on %s: ", reams_context_device(ctx));
    if (f->format == REAMS_BAL)
        printf("%" PRId64 " cameras, %" PRId64 " points and %" PRId64 " observations\n",
               reams_shape(f->cameras)[0], reams_shape(f->points)[0], reams_size(f->camera_of));
    else
        printf("%" PRId64 " poses in %dD and %" PRId64 " edges\n", reams_size(f->fixed),
               f->format == REAMS_G2O_2D ? 2 : 3, reams_size(f->from));
    for (const reams_problem_step *step = s->history; c->verbose && step <= s->history + s->iterations;
         step++)
        printf("step %3" PRId64 ": cost %.10g, damping %.1e, %.4f s%s\n", step->iteration, step->cost,
               step->damping, step->seconds, step->accepted || !step->iteration ? "" : ", refused");
    printf("initial cost %.10g\nfinal cost   %.10g\n", s->initial_cost, s->cost);
    printf("%s by %s after %" PRId64
           " steps and %.3g s: analysis %.2g, residuals %.2g, Jacobians %.2g, %s solver %.2g\n",
           s->converged ? "converged" : "stopped", reams_stop_name(s->reason), s->iterations,
           s->total_seconds, s->analysis_seconds, s->residual_seconds, s->jacobian_seconds,
           reams_linear_solver_name(s->linear_solver), s->linear_seconds);
    if (c->folder)
        printf("The result is in %s\n", problem_result_path());
    else
        printf("Nothing was saved: add -o DIR to keep the result.\n");
}

/* ---- Solving ---- */

static int32_t show_step(void *unused, const reams_problem_step *step) {
    (void)unused;
    show_status("step %" PRId64 ": cost %.10g", step->iteration, step->cost);
    return 0;
}

static int solve(const reams_context *ctx, const command *c, task *t) {
    if (read_settings(c, t->settings)) return EXIT_USAGE;
    if (!(t->settings[LOSS_SCALE] > 0 && isfinite(t->settings[LOSS_SCALE])))
        return complain(EXIT_USAGE, "--loss-scale must be positive and finite, got %g",
                        t->settings[LOSS_SCALE]);
    if (open_problem_result(c)) return EXIT_ERROR;
    if (reams_load_problem_file(ctx, c->inputs[0], &t->file)) return report_file_error();
    if (check_unknown_lines(c->inputs[0], t)) return EXIT_ERROR;

    const reams_problem_options options = {sizeof options, (reams_linear_solver)t->settings[SOLVER],
                                           (int64_t)library_limit(t->settings[MOST_STEPS]),
                                           library_limit(t->settings[TOLERANCE]),
                                           has_status_line() ? show_step : NULL};
    const reams_problem_summary *summary = NULL;
    if (reams_open("cpu", &t->cpu) || new_residual_program(t->file, &t->program) ||
        reams_problem_new(ctx, REAMS_FLOAT64, &t->problem) ||
        !(t->file->format == REAMS_BAL ? build_bundle : build_graph)(ctx, t) ||
        reams_problem_solve(ctx, t->problem, &options, &summary))
        return complain(EXIT_ERROR, "%s: %s", c->inputs[0], reams_last_error());
    clear_status();
    if (c->folder && save(ctx, t)) return EXIT_ERROR;
    print_summary(ctx, c, t->file, summary);
    if (summary->converged) return 0;
    return complain(EXIT_MATRICES_FAILED, "optimize did not converge: %s",
                    summary->reason == REAMS_STOP_MAX_ITERATIONS
                        ? "it ran out of steps; raise --maxiter or --tol"
                        : "no step lowers the cost, though it may not be least");
}

int optimize(const reams_context *ctx, const command *c) {
    task t = {0};
    const int code = solve(ctx, c, &t);
    reams_release(t.values[0]), reams_release(t.values[1]), reams_problem_release(t.problem);
    reams_program_release(t.program), reams_problem_file_release(t.file), reams_close(t.cpu);
    return code;
}
