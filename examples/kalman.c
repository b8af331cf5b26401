/* Tracks many targets at once, each with its own Kalman filter, as one prepared net.
 *
 *   kalman [TARGETS [DEVICE]]
 *
 * A target's state x is its position and velocity in the plane, and a sensor reports only a noisy position z.
 * Every tick writes new measurements into the workspace and runs the net, which on a GPU is one launch. */
#include <reams.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TICKS = 60 };
static const double SENSOR_NOISE = 1, ACCELERATION = 0.02; /* standard deviations */

static const reams_net_step filter[] = {
    /* Predict: x = F x, P = F P F' + Q */
    {"matmul", {"F", "x"}, {"_x"}},
    {"matmul", {"F", "P"}, {"_FP"}},
    {"transpose", {"F"}, {"_F'"}},
    {"addmm", {"_FP", "_F'", "Q"}, {"_P"}},
    /* Whiten by the Cholesky factor L of S = H P H' + R: W = inv(L) H P, e = inv(L) (z - H x) */
    {"matmul", {"H", "_P"}, {"_HP"}},
    {"transpose", {"H"}, {"_H'"}},
    {"addmm", {"_HP", "_H'", "R"}, {"_S"}},
    {"cholesky", {"_S"}, {"_L"}, "status"},
    {"addmm", {"H", "_x", "z"}, {"_y"}, .arguments = {{"alpha", .number = -1}}},
    {"solve_triangular", {"_L", "_HP"}, {"_W"}, "_ignored", {{"triangle", "lower"}}},
    {"solve_triangular", {"_L", "_y"}, {"_e"}, "_ignored", {{"triangle", "lower"}}},
    /* Update: x += W' e, P -= W' W */
    {"transpose", {"_W"}, {"_W'"}},
    {"addmm", {"_W'", "_e", "_x"}, {"x"}},
    {"addmm", {"_W'", "_W", "_P"}, {"P"}, .arguments = {{"alpha", .number = -1}}},
};

static void check(reams_status status) {
    if (status == REAMS_OK) return;
    fprintf(stderr, "kalman: %s\n", reams_last_error());
    exit(1);
}

typedef struct tracker {
    reams_context *cpu, *ctx;
    reams_workspace *workspace;
} tracker;

/* Puts one matrix in the workspace: for all targets to share, or with `copies`, one for each. */
static void put_matrix(const tracker *t, const char *name, int64_t copies, int64_t rows, int64_t cols,
                       double *values) {
    reams_tensor *matrix = NULL, *repeated = NULL, *placed = NULL;
    check(reams_wrap(t->cpu, values, REAMS_FLOAT64, 2, (int64_t[]){rows, cols}, NULL, NULL, &matrix));
    check(reams_expand(matrix, 3, (int64_t[]){copies, rows, cols}, &repeated));
    check(reams_copy(t->ctx, repeated, &placed));
    check(reams_workspace_put(t->workspace, name, placed));
    reams_release(matrix), reams_release(repeated), reams_release(placed);
}

static void put_model(const tracker *t, int64_t targets) {
    const double q = ACCELERATION * ACCELERATION, r = SENSOR_NOISE * SENSOR_NOISE, vague = 1e4;
    put_matrix(t, "F", 1, 4, 4, (double[]){1, 0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1});
    put_matrix(t, "Q", 1, 4, 4, (double[16]){[10] = q, [15] = q});
    put_matrix(t, "H", 1, 2, 4, (double[]){1, 0, 0, 0, 0, 1, 0, 0});
    put_matrix(t, "R", 1, 2, 2, (double[]){r, 0, 0, r});
    put_matrix(t, "x", targets, 4, 1, (double[4]){0});
    put_matrix(t, "P", targets, 4, 4, (double[16]){[0] = vague, [5] = vague, [10] = vague, [15] = vague});
    put_matrix(t, "z", targets, 2, 1, (double[2]){0});
}

static reams_tensor *normal_numbers(const tracker *t, int64_t targets, int64_t each, uint64_t seed) {
    reams_tensor *numbers = NULL;
    check(
        reams_random(t->cpu, REAMS_FLOAT64, 3, (int64_t[]){targets, each, 1}, REAMS_NORMAL, seed, &numbers));
    return numbers;
}

/* Moves the true states on, and gives what the sensor sees of them. */
static reams_tensor *observe(const tracker *t, double (*truth)[4], int64_t targets, uint64_t tick) {
    reams_tensor *seen = normal_numbers(t, targets, 2, 2 * tick),
                 *pushes = normal_numbers(t, targets, 2, 2 * tick + 1);
    double(*z)[2] = reams_data(seen), (*push)[2] = reams_data(pushes);
    for (int64_t i = 0; i < targets; i++)
        for (int axis = 0; axis < 2; axis++) {
            truth[i][axis] += truth[i][2 + axis], truth[i][2 + axis] += ACCELERATION * push[i][axis];
            z[i][axis] = truth[i][axis] + SENSOR_NOISE * z[i][axis];
        }
    reams_release(pushes);
    return seen;
}

static reams_tensor *fetch(const tracker *t, const char *name) {
    reams_tensor *there = NULL, *here = NULL;
    check(reams_workspace_get(t->workspace, name, &there));
    check(reams_copy(t->cpu, there, &here));
    reams_release(there);
    return here;
}

static void report(const tracker *t, double (*truth)[4], int64_t targets) {
    reams_tensor *states = fetch(t, "x"), *covariances = fetch(t, "P"), *statuses = fetch(t, "status");
    double(*x)[4] = reams_data(states), (*p)[16] = reams_data(covariances), squares = 0, variance = 0;
    int64_t lost = 0;
    for (int64_t i = 0; i < targets; i++) {
        squares += pow(x[i][0] - truth[i][0], 2) + pow(x[i][1] - truth[i][1], 2),
            variance += p[i][0] + p[i][5];
        lost += ((int32_t *)reams_data(statuses))[i] != 0;
    }
    printf("%lld targets on %s after %d ticks, %lld lost\n", (long long)targets, reams_context_device(t->ctx),
           TICKS, (long long)lost);
    printf("position error: sensor %.3f, filter %.3f, expected by the filter %.3f\n", SENSOR_NOISE,
           sqrt(squares / 2 / (double)targets), sqrt(variance / 2 / (double)targets));
    reams_release(states), reams_release(covariances), reams_release(statuses);
}

int main(int argc, char **argv) {
    int64_t targets = argc > 1 ? strtoll(argv[1], NULL, 10) : 10000;
    if (targets < 1) return fprintf(stderr, "usage: kalman [TARGETS [DEVICE]]\n"), 2;
    tracker t = {0};
    reams_net *net = NULL;
    reams_tensor *z = NULL;
    check(reams_open("cpu", &t.cpu));
    check(reams_open(argc > 2 ? argv[2] : "auto", &t.ctx));
    check(reams_workspace_new(&t.workspace));
    put_model(&t, targets);
    check(reams_workspace_get(t.workspace, "z", &z));
    check(reams_net_new(t.ctx, t.workspace, sizeof filter / sizeof *filter, filter, &net));
    check(reams_net_prepare(t.ctx, net));

    reams_tensor *truth = normal_numbers(&t, targets, 4, 0);
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        reams_tensor *seen = observe(&t, reams_data(truth), targets, tick);
        check(reams_copy(t.ctx, seen, &z));
        check(reams_net_run(t.ctx, net));
        reams_release(seen);
    }
    report(&t, reams_data(truth), targets);

    reams_release(truth), reams_release(z);
    reams_net_release(net), reams_workspace_release(t.workspace);
    reams_close(t.ctx), reams_close(t.cpu);
    return 0;
}
