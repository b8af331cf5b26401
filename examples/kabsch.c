/* Kabsch alignment: the rotation R that best takes centred points P onto centred points Q, as rows, is the
 * one nearest to Q^T P. Here each of many copies of a molecule is turned at random and shaken, and aligned
 * back.
 *
 * usage: kabsch [COPIES [DEVICE]] */
#include <math.h>
#include <reams.h>
#include <stdio.h>
#include <stdlib.h>

enum { ATOMS = 24 };
static const double SHAKE = 0.02; /* the width of the noise in each coordinate */

typedef struct molecule {
    double atom[ATOMS][3];
} molecule;

static void centre(molecule *m) {
    for (int axis = 0; axis < 3; axis++) {
        double mean = 0;
        for (int i = 0; i < ATOMS; i++) mean += m->atom[i][axis] / ATOMS;
        for (int i = 0; i < ATOMS; i++) m->atom[i][axis] -= mean;
    }
}

static molecule helix(void) {
    molecule m;
    for (int i = 0; i < ATOMS; i++)
        m.atom[i][0] = cos(1.7 * i), m.atom[i][1] = sin(1.7 * i), m.atom[i][2] = 0.2 * i;
    centre(&m);
    return m;
}

static molecule tumbled(molecule m) {
    for (int axis = 0; axis < 3; axis++) {
        double angle = 2 * M_PI * drand48();
        for (int i = 0; i < ATOMS; i++) {
            double *x = &m.atom[i][axis], *y = &m.atom[i][(axis + 1) % 3], kept = *x;
            *x = cos(angle) * kept - sin(angle) * *y, *y = sin(angle) * kept + cos(angle) * *y;
        }
    }
    for (int i = 0; i < 3 * ATOMS; i++) m.atom[i / 3][i % 3] += SHAKE * (drand48() - 0.5);
    centre(&m);
    return m;
}

static double root_mean_square_distance(const molecule *copies, int64_t count, const molecule *reference) {
    double sum = 0;
    for (const molecule *m = copies; m < copies + count; m++)
        for (int i = 0; i < 3 * ATOMS; i++)
            sum += pow(m->atom[i / 3][i % 3] - reference->atom[i / 3][i % 3], 2);
    return sqrt(sum / (double)count / ATOMS);
}

static void check(reams_status status) {
    if (status == REAMS_OK) return;
    fprintf(stderr, "kabsch: %s\n", reams_last_error());
    exit(1);
}

/* The copies on the host are replaced by their aligned selves. */
static void align(const reams_context *ctx, const reams_tensor *reference, reams_tensor *copies) {
    reams_tensor *p = NULL, *q = NULL, *q_transposed = NULL, *covariance = NULL, *rotation = NULL,
                 *aligned = NULL;
    check(reams_copy(ctx, reference, &p));
    check(reams_copy(ctx, copies, &q));
    check(reams_transpose(q, -2, -1, &q_transposed));
    check(reams_matmul(ctx, q_transposed, p, &covariance));
    check(reams_nearest_rotation(ctx, covariance, &rotation, NULL));
    check(reams_matmul(ctx, q, rotation, &aligned));
    check(reams_copy(ctx, aligned, &copies));
    reams_release(p), reams_release(q), reams_release(q_transposed);
    reams_release(covariance), reams_release(rotation), reams_release(aligned);
}

int main(int argc, char **argv) {
    int64_t count = argc > 1 ? strtoll(argv[1], NULL, 10) : 100000;
    if (count < 1 || count > 10000000)
        return fputs("usage: kabsch [COPIES, from 1 to 10000000 [DEVICE]]\n", stderr), 2;
    molecule reference = helix(), *copies = calloc((size_t)count, sizeof *copies);
    if (!copies) return fputs("out of memory\n", stderr), 1;
    for (int64_t i = 0; i < count; i++) copies[i] = tumbled(reference);
    double before = root_mean_square_distance(copies, count, &reference);

    reams_context *cpu = NULL, *ctx = NULL;
    reams_tensor *one = NULL, *many = NULL;
    check(reams_open("cpu", &cpu));
    check(reams_open(argc > 2 ? argv[2] : "auto", &ctx));
    check(reams_wrap(cpu, &reference, REAMS_FLOAT64, 2, (int64_t[]){ATOMS, 3}, NULL, NULL, &one));
    check(reams_wrap(cpu, copies, REAMS_FLOAT64, 3, (int64_t[]){count, ATOMS, 3}, NULL, NULL, &many));
    align(ctx, one, many);
    printf("%lld copies of %d atoms, on %s\n", (long long)count, ATOMS, reams_context_device(ctx));
    printf("RMSD before: %.4f\n", before);
    printf("RMSD after: %.4f\n", root_mean_square_distance(copies, count, &reference));
    printf("RMS of the noise: %.4f\n", SHAKE / 2);
    reams_release(one), reams_release(many);
    reams_close(ctx), reams_close(cpu);
    free(copies);
    return 0;
}
