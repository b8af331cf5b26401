/* Levenberg-Marquardt bundle adjustment of a file in the format of "Bundle Adjustment in the Large" (Agarwal,
 * Snavely, Seitz and Szeliski, 2010):
 *
 *     bundle_adjustment PROBLEM.txt [DEVICE [STEPS]]
 *
 * The Jacobian's pattern never changes, so it is analysed once, and one solver serves every step. */
#include <math.h>
#include <reams.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAMERA = 9, POINT = 3, ROW = CAMERA + POINT };

typedef struct camera {
    double rotation[3][3], translation[3], focal, k1, k2;
} camera;

typedef struct scene {
    camera *cameras;
    double (*points)[3];
} scene;

typedef struct observation {
    int camera, point;
    double pixel[2];
} observation;

typedef struct problem {
    int cameras, points;
    int64_t observations, rows, cols;
    observation *seen;
    scene now, trial;
    double *jacobian, *errors, *damping, *step;
} problem;

static _Noreturn void quit(const char *why) {
    fprintf(stderr, "bundle_adjustment: %s\n", why);
    exit(1);
}

static void check(reams_status status) {
    if (status != REAMS_OK) quit(reams_last_error());
}

static void *zeros(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory) quit("out of memory");
    return memory;
}

/* ---- The model ---- */

static double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static double cross(const double *a, const double *b, int i) {
    return a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Turns the camera about the first three numbers, by Rodrigues' formula, and adds the other six. */
static camera moved(camera c, const double *by) {
    double angle = fmax(sqrt(dot(by, by)), 1e-300), axis[3] = {by[0] / angle, by[1] / angle, by[2] / angle};
    for (int j = 0; j < 3; j++) {
        double v[3] = {c.rotation[0][j], c.rotation[1][j], c.rotation[2][j]};
        for (int i = 0; i < 3; i++)
            c.rotation[i][j] = cos(angle) * v[i] + sin(angle) * cross(axis, v, i) +
                               (1 - cos(angle)) * dot(axis, v) * axis[i];
        c.translation[j] += by[3 + j];
    }
    c.focal += by[6], c.k1 += by[7], c.k2 += by[8];
    return c;
}

/* P = R X + t,  p = -P.xy / P.z,  pixel = f (1 + k1 |p|^2 + k2 |p|^4) p.  `rows` may be NULL. */
static void project(const camera *c, const double *point, double *pixel, double *rows) {
    double turned[3] = {dot(c->rotation[0], point), dot(c->rotation[1], point), dot(c->rotation[2], point)};
    double depth = -(turned[2] + c->translation[2]);
    double p[2] = {(turned[0] + c->translation[0]) / depth, (turned[1] + c->translation[1]) / depth};
    double n = p[0] * p[0] + p[1] * p[1], stretch = 1 + n * (c->k1 + n * c->k2),
           slope = 2 * c->k1 + 4 * n * c->k2;
    for (int i = 0; i < 2; i++) {
        pixel[i] = c->focal * stretch * p[i];
        if (!rows) continue;
        double *row = rows + i * ROW, *by_shift = row + 3;
        for (int j = 0; j < 2; j++)
            by_shift[j] = c->focal * ((i == j) * stretch + slope * p[i] * p[j]) / depth;
        by_shift[2] = by_shift[0] * p[0] + by_shift[1] * p[1];
        row[6] = stretch * p[i], row[7] = c->focal * n * p[i], row[8] = n * row[7];
        for (int j = 0; j < 3; j++) {
            row[j] = cross(turned, by_shift, j);
            row[CAMERA + j] =
                dot(by_shift, (double[]){c->rotation[0][j], c->rotation[1][j], c->rotation[2][j]});
        }
    }
}

/* Half the sum of squared errors. If asked, it also keeps the errors and their Jacobian. */
static double cost_of(const problem *p, scene s, bool linearise) {
    double cost = 0, pixel[2];
    for (int64_t k = 0; k < p->observations; k++) {
        const observation *o = &p->seen[k];
        project(&s.cameras[o->camera], s.points[o->point], pixel,
                linearise ? p->jacobian + 2 * k * ROW : NULL);
        for (int i = 0; i < 2; i++) {
            double error = o->pixel[i] - pixel[i];
            if (linearise) p->errors[2 * k + i] = error;
            cost += error * error / 2;
        }
    }
    return cost;
}

static int64_t column_of(const problem *p, int64_t entry) {
    const observation *o = &p->seen[entry / ROW / 2];
    int64_t k = entry % ROW;
    return k < CAMERA ? CAMERA * (int64_t)o->camera + k
                      : CAMERA * (int64_t)p->cameras + POINT * (int64_t)o->point + k - CAMERA;
}

/* ---- The file ---- */

static double read_number(FILE *file) {
    char word[64], *end = word;
    double number = fscanf(file, "%63s", word) == 1 ? strtod(word, &end) : NAN;
    if (!isfinite(number) || *end) quit("the file ends early, or holds a word that is not a number");
    return number;
}

static int read_whole(FILE *file, int least, int most) {
    double number = read_number(file);
    if (number < least || number > most || number != floor(number))
        quit("a count or an index is out of range");
    return (int)number;
}

static problem read_problem(const char *path) {
    enum { MOST = 80000000 }; /* so that 32-bit indices do */
    FILE *file = fopen(path, "r");
    if (!file) quit("cannot open the file");
    problem p = {0};
    p.cameras = read_whole(file, 1, MOST), p.points = read_whole(file, 1, MOST);
    p.observations = read_whole(file, 1, MOST);
    p.rows = 2 * p.observations, p.cols = CAMERA * p.cameras + POINT * p.points;
    p.seen = zeros(p.observations, sizeof *p.seen);
    p.now = (scene){zeros(p.cameras, sizeof(camera)), zeros(p.points, sizeof *p.now.points)};
    p.trial = (scene){zeros(p.cameras, sizeof(camera)), zeros(p.points, sizeof *p.now.points)};
    p.jacobian = zeros(p.rows * ROW, sizeof(double)), p.errors = zeros(p.rows, sizeof(double));
    p.damping = zeros(p.cols, sizeof(double)), p.step = zeros(p.cols, sizeof(double));

    for (observation *o = p.seen; o < p.seen + p.observations; o++) {
        o->camera = read_whole(file, 0, p.cameras - 1), o->point = read_whole(file, 0, p.points - 1);
        o->pixel[0] = read_number(file), o->pixel[1] = read_number(file);
    }
    for (int k = 0; k < p.cameras; k++) {
        double numbers[CAMERA];
        for (int i = 0; i < CAMERA; i++) numbers[i] = read_number(file);
        p.now.cameras[k] = moved((camera){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, numbers);
    }
    for (int k = 0; k < p.points; k++)
        for (int i = 0; i < POINT; i++) p.now.points[k][i] = read_number(file);
    fclose(file);
    return p;
}

/* ---- The linear problem, on the device ---- */

enum { JACOBIAN, ERRORS, DAMPING, STEP, VECTORS };

typedef struct linear_solver {
    reams_context *ctx;
    reams_sparse *jacobian;
    reams_solver *solver;
    reams_tensor *host[VECTORS], *device[VECTORS];
} linear_solver;

static reams_tensor *on_host(void *data, reams_dtype dtype, int64_t length) {
    reams_context *cpu = NULL;
    reams_tensor *vector = NULL;
    check(reams_open("cpu", &cpu));
    check(reams_wrap(cpu, data, dtype, 1, &length, NULL, NULL, &vector));
    reams_close(cpu);
    return vector;
}

static linear_solver make_solver(const problem *p, const char *device) {
    linear_solver s = {.host = {on_host(p->jacobian, REAMS_FLOAT64, p->rows * ROW),
                                on_host(p->errors, REAMS_FLOAT64, p->rows),
                                on_host(p->damping, REAMS_FLOAT64, p->cols),
                                on_host(p->step, REAMS_FLOAT64, p->cols)}};
    int32_t *offsets = zeros(p->rows + 1, sizeof *offsets), *columns = zeros(p->rows * ROW, sizeof *columns);
    int64_t blocks = p->cameras + p->points, *sizes = zeros(blocks, sizeof *sizes);
    for (int64_t i = 0; i <= p->rows; i++) offsets[i] = (int32_t)(i * ROW);
    for (int64_t entry = 0; entry < p->rows * ROW; entry++) columns[entry] = (int32_t)column_of(p, entry);
    for (int64_t k = 0; k < blocks; k++) sizes[k] = k < p->cameras ? CAMERA : POINT;

    reams_tensor *pattern[] = {on_host(offsets, REAMS_INT32, p->rows + 1),
                               on_host(columns, REAMS_INT32, p->rows * ROW)};
    reams_solver_options options = {sizeof options, .block_sizes = sizes, .block_count = blocks};
    check(reams_open(device, &s.ctx));
    check(reams_sparse_from_csr(s.ctx, p->rows, p->cols, pattern[0], pattern[1], s.host[JACOBIAN],
                                &s.jacobian));
    check(reams_solver_new(s.ctx, s.jacobian, &options, &s.solver));
    reams_release(pattern[0]), reams_release(pattern[1]);
    free(offsets), free(columns), free(sizes);
    return s;
}

/* Minimises |J step - errors|^2 + |D step|^2 roughly, where D^2 is lambda times the diagonal of J'J. */
static const reams_summary *find_step(const problem *p, linear_solver *s, double lambda) {
    memset(p->damping, 0, (size_t)p->cols * sizeof *p->damping);
    for (int64_t entry = 0; entry < p->rows * ROW; entry++)
        p->damping[column_of(p, entry)] += p->jacobian[entry] * p->jacobian[entry];
    for (int64_t j = 0; j < p->cols; j++) p->damping[j] = sqrt(lambda * fmax(p->damping[j], 1e-6));

    const reams_summary *summary = NULL;
    check(reams_sparse_set_values(s->ctx, s->jacobian, s->host[JACOBIAN]));
    check(reams_copy(s->ctx, s->host[ERRORS], &s->device[ERRORS]));
    check(reams_copy(s->ctx, s->host[DAMPING], &s->device[DAMPING]));
    reams_sparse_lstsq_options options = {sizeof options, s->device[DAMPING], .q_tolerance = 0.1,
                                          .max_iterations = 500};
    check(reams_sparse_lstsq(s->ctx, s->solver, s->device[ERRORS], &options, &s->device[STEP], &summary));
    check(reams_copy(s->ctx, s->device[STEP], &s->host[STEP]));
    return summary;
}

/* ---- Levenberg-Marquardt ---- */

static double cost_after_step(const problem *p) {
    const double *step = p->step;
    for (int k = 0; k < p->cameras; k++, step += CAMERA) p->trial.cameras[k] = moved(p->now.cameras[k], step);
    for (int k = 0; k < p->points; k++, step += POINT)
        for (int i = 0; i < POINT; i++) p->trial.points[k][i] = p->now.points[k][i] + step[i];
    return cost_of(p, p->trial, false);
}

/* Lambda follows Nielsen's rule (1999): it falls while the linear model predicts the cost well. */
static void adjust(problem *p, linear_solver *s, long steps) {
    double cost = cost_of(p, p->now, true), lambda = 1e-4, growth = 2;
    long long inner_steps = 0;
    printf("%4s %14s %10s %16s\n%4d %14.6e %10.1e %16d\n", "step", "cost", "lambda", "CG steps in all", 0,
           cost, lambda, 0);
    for (long step = 1; step <= steps; step++) {
        const reams_summary *summary = find_step(p, s, lambda);
        double predicted = cost - summary->residual_norm * summary->residual_norm / 2;
        if (!(predicted > 1e-12 * cost)) break;
        double quality = (cost - cost_after_step(p)) / predicted;
        if (quality > 1e-3) {
            scene old = p->now;
            p->now = p->trial, p->trial = old;
            cost = cost_of(p, p->now, true);
            lambda *= fmax(1.0 / 3, 1 - pow(2 * quality - 1, 3)), growth = 2;
        } else {
            lambda *= growth, growth *= 2;
        }
        inner_steps += summary->iterations;
        printf("%4ld %14.6e %10.1e %16lld\n", step, cost, lambda, inner_steps);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) quit("usage: bundle_adjustment PROBLEM.txt [DEVICE [STEPS]]");
    problem p = read_problem(argv[1]);
    linear_solver s = make_solver(&p, argc > 2 ? argv[2] : "auto");
    adjust(&p, &s, argc > 3 ? strtol(argv[3], NULL, 10) : 50);

    for (int k = 0; k < VECTORS; k++) reams_release(s.host[k]), reams_release(s.device[k]);
    reams_solver_release(s.solver), reams_sparse_release(s.jacobian), reams_close(s.ctx);
    void *const owned[] = {p.seen,     p.now.cameras, p.now.points, p.trial.cameras, p.trial.points,
                           p.jacobian, p.errors,      p.damping,    p.step};
    for (size_t k = 0; k < sizeof owned / sizeof *owned; k++) free(owned[k]);
    return 0;
}
