/* Surface normals of a scanned point cloud. The normal at a point is the direction in which its neighbours
 * spread least: the first eigenvector of their covariance.
 *
 * usage: normals [SIDE [DEVICE]] scans a torus in SIDE x SIDE noisy points. */
#include <math.h>
#include <reams.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REACH = 2, NEIGHBOURS = (2 * REACH + 1) * (2 * REACH + 1) };

typedef struct point {
    double x[3];
} point;

static point true_normal(int side, int64_t index) {
    int64_t line = index / side;
    double around = 2 * M_PI * (double)line / side, across = 2 * M_PI * (double)(index % side) / side;
    return (point){{cos(around) * cos(across), sin(around) * cos(across), sin(across)}};
}

static void scan_torus(int side, point *cloud) {
    double spacing = 2 * M_PI / side;
    for (int64_t p = 0; p < (int64_t)side * side; p++) {
        int64_t line = p / side;
        point normal = true_normal(side, p),
              centre = {{2 * cos(spacing * (double)line), 2 * sin(spacing * (double)line), 0}};
        for (int i = 0; i < 3; i++)
            cloud[p].x[i] = centre.x[i] + normal.x[i] + 0.2 * spacing * (drand48() - 0.5);
    }
}

/* A scanner's neighbours are those on the nearest lines and columns. */
static void covariance(int side, const point *cloud, int64_t p, float *matrix) {
    double sum[3] = {0}, products[9] = {0};
    for (int down = -REACH; down <= REACH; down++)
        for (int right = -REACH; right <= REACH; right++) {
            point q = cloud[(p / side + down + side) % side * side + (p + right + side) % side];
            for (int i = 0; i < 3; i++) q.x[i] -= cloud[p].x[i], sum[i] += q.x[i];
            for (int i = 0; i < 9; i++) products[i] += q.x[i / 3] * q.x[i % 3];
        }
    for (int i = 0; i < 9; i++)
        matrix[i] = (float)((products[i] - sum[i / 3] * sum[i % 3] / NEIGHBOURS) / NEIGHBOURS);
}

static double mean_error_in_degrees(int side, const float *eigenvectors) {
    double total = 0;
    for (int64_t p = 0; p < (int64_t)side * side; p++) {
        point normal = true_normal(side, p);
        double cosine = 0;
        for (int i = 0; i < 3; i++) cosine += normal.x[i] * eigenvectors[9 * p + 3 * i];
        total += acos(fabs(cosine) > 1 ? 1 : fabs(cosine));
    }
    return total / side / side * 180 / M_PI;
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static void check(reams_status status) {
    if (status == REAMS_OK) return;
    fprintf(stderr, "normals: %s\n", reams_last_error());
    exit(1);
}

int main(int argc, char **argv) {
    int side = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1024;
    if (side < 32 || side > 8192)
        return fputs("usage: normals [SIDE, from 32 to 8192 [DEVICE]]\n", stderr), 2;
    int64_t count = (int64_t)side * side;
    point *cloud = calloc((size_t)count, sizeof *cloud);
    float *matrices = calloc((size_t)count, 9 * sizeof *matrices);
    if (!cloud || !matrices) return free(cloud), free(matrices), fputs("out of memory\n", stderr), 1;
    scan_torus(side, cloud);
    for (int64_t p = 0; p < count; p++) covariance(side, cloud, p, matrices + 9 * p);

    reams_context *cpu = NULL, *ctx = NULL;
    reams_tensor *host = NULL, *a = NULL, *v = NULL, *found = NULL;
    check(reams_open("cpu", &cpu));
    check(reams_open(argc > 2 ? argv[2] : "auto", &ctx));
    check(reams_wrap(cpu, matrices, REAMS_FLOAT32, 3, (int64_t[]){count, 3, 3}, NULL, NULL, &host));
    check(reams_copy(ctx, host, &a));
    check(reams_eigh(ctx, a, REAMS_LOWER, NULL, &v, NULL)); /* a GPU's first call compiles its kernel */
    double began = milliseconds();
    check(reams_eigh(ctx, a, REAMS_LOWER, NULL, &v, NULL));
    double took = milliseconds() - began;
    const char *provider = reams_last_provider();

    check(reams_copy(cpu, v, &found));
    printf("%lld normals of a noisy torus, on %s (%s)\n", (long long)count, reams_context_device(ctx),
           provider);
    printf("mean error: %.2f degrees\n", mean_error_in_degrees(side, reams_data(found)));
    printf("eigh: %.3f ms, %.0f million matrices a second\n", took, 1e-3 * (double)count / took);
    reams_release(host), reams_release(a), reams_release(v), reams_release(found);
    reams_close(ctx), reams_close(cpu);
    free(cloud), free(matrices);
    return 0;
}
