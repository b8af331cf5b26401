/* BAL and g2o files in C. tests/python/test_optimize_files.py has their odd forms and faults. */
#include "check.h"

#include <errno.h>
#include <math.h>
#include <reams/problem_files.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[] = "/tmp/reams-problem-XXXXXX";

static reams_status load(const reams_context *ctx, const char *text, reams_problem_file **out) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && !fclose(file));
    return reams_load_problem_file(ctx, path, out);
}

static bool file_says(const char *text) {
    char found[512] = "";
    FILE *file = fopen(path, "r");
    CHECK(file && fread(found, 1, sizeof found - 1, file) && !fclose(file));
    return !strcmp(found, text);
}

static void bundles(const reams_context *ctx) {
    reams_problem_file *f = NULL;
    OK(load(ctx, "1 2 2\r\n0 1 3.5 -4\r\n0 0 5 6 # 7\r\n1 2 3 4 5 6 7 8 9 # it\r\n0.0\r\n7 2e0\r\n3 4 1",
            &f));
    CHECK(f->format == REAMS_BAL && !f->poses && has_shape(f->cameras, SHAPE(1, 9)));
    CHECK(holds(cpu, f->point_of, VALUES(1, 0)) && holds(cpu, f->pixels, VALUES(3.5, -4, 5, 6)));
    CHECK(has_shape(f->points, SHAPE(2, 3)) && holds(cpu, f->points, VALUES(0, 7, 2, 3, 4, 1)));

    reams_tensor *points = tensor_of(ctx, REAMS_FLOAT32, SHAPE(2, 3), COUNTING);
    reams_tensor *lost = tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 3), VALUES(0, 0, 0, NAN, 0, 0));
    OK(reams_save_problem_file(ctx, f, (const reams_tensor *[]){f->cameras, points}, path));
    FAILS(reams_save_problem_file(ctx, f, (const reams_tensor *[]){f->cameras, lost}, path),
          "row 1 of the points is not finite");
    FAILS(reams_save_problem_file(ctx, f, (const reams_tensor *[]){points, points}, path),
          "cameras must have shape (1, 9), got (2, 3)");
    FAILS(reams_save_problem_file(ctx, f, (const reams_tensor *[]){f->cameras, points}, "/dev/full"),
          "cannot write it");
    CHECK(file_says("1 2 2\r\n0 1 3.5 -4\r\n0 0 5 6 # 7\r\n1 2 3 4 5 6 7 8 9 # it\r\n0.0\r\n1 2e0\r\n3 4 5"));

    reams_tensor *kept = reams_retain(f->camera_of);
    reams_problem_file_release(f);
    CHECK(holds(cpu, kept, VALUES(0, 0)));
    drop(&kept), drop(&points), drop(&lost);
}

static void graphs(const reams_context *ctx) {
    reams_problem_file *f = NULL;
    OK(load(
        ctx,
        "EDGE_SE2 9 5 1 2 3 4 0 0 9 0 0\nVERTEX_SE2 9 9 0 0\nVERTEX_SE2 5 5 0 0\nTAG 1\nVERTEX_SE2 -1 0 0 0\n"
        "VERTEX_SE2 20 1 0 0\nVERTEX_SE2 21 2 0 0\nFIX 21\nEDGE_SE2 20 21 0 0 0 1 1 1 1 1 1\nEDGE_X 1\n",
        &f));
    CHECK(f->format == REAMS_G2O_2D &&
          holds(cpu, f->poses, VALUES(0, 0, 0, 5, 0, 0, 9, 0, 0, 1, 0, 0, 2, 0, 0)));
    CHECK(holds(cpu, f->from, VALUES(2, 3)) && holds(cpu, f->to, VALUES(1, 4)));
    CHECK(holds(cpu, f->fixed, VALUES(1, 1, 0, 0, 1)));
    CHECK(holds(cpu, f->weights, VALUES(2, 0, 0, 0, 3, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0)));
    CHECK(f->unknown_others.count == 1 && f->unknown_others.first_line == 4);
    CHECK(f->unknown_edges.count == 1 && !strcmp(f->unknown_edges.first_word, "EDGE_X"));
    reams_problem_file_release(f);
}

/* A quaternion's words are kept only all together, since they need not have unit length. */
static void quaternions(const reams_context *ctx) {
#define EDGE "EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 1 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1\n"
    reams_problem_file *f = NULL;
    OK(load(ctx, "VERTEX_SE3:QUAT 1 0 0 0 0 0 3 4\nVERTEX_SE3:QUAT 0 0 0 0 0 0 0 2\n" EDGE, &f));
    reams_tensor *poses =
        tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 7), VALUES(0.1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0.6, 0, 0, 0.8));
    OK(reams_save_problem_file(ctx, f, (const reams_tensor *[]){poses}, path));
    CHECK(file_says("VERTEX_SE3:QUAT 1 0 0 0 0.59999999999999998 0 0 0.80000000000000004\n"
                    "VERTEX_SE3:QUAT 0 0.10000000000000001 0 0 0 0 0 2\n" EDGE));
    drop(&poses), reams_problem_file_release(f);
}

void run_tests(reams_context *ctx) {
    reams_problem_file *f = NULL;
    close(mkstemp(path));
    bundles(ctx), graphs(ctx), quaternions(ctx);
    CHECK(load(ctx, "1 1\n", &f) == REAMS_ERROR_FILE && errno == 0 && !f);
    unlink(path);
    CHECK(reams_load_problem_file(ctx, path, &f) == REAMS_ERROR_FILE && errno == ENOENT);
}
