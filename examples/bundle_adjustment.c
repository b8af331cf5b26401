/* bundle_adjustment PROBLEM.txt [DEVICE]: refines the cameras and points of a file in the format of "Bundle
 * Adjustment in the Large" (Agarwal, Snavely, Seitz and Szeliski, 2010). */
#include <reams/problem.h>
#include <reams/problem_files.h>
#include <stdio.h>
#include <stdlib.h>

typedef reams_value *value;
static reams_graph *graph;

static void check(reams_status status) {
    if (status != REAMS_OK) fprintf(stderr, "bundle_adjustment: %s\n", reams_last_error()), exit(1);
}

static value apply(reams_node node) {
    value result = NULL;
    return check(reams_graph_apply(graph, &node, &result, NULL)), result;
}

#define OF(name, ...) apply((reams_node){#name, {__VA_ARGS__}})
#define NUMBER(x) apply((reams_node){"number", {0}, {{"dtype", "float64"}, {"value", NULL, x}}})
#define DOT(a, b) apply((reams_node){"sum", {OF(multiply, a, b)}, {{"axes", "1"}, {"keep_axes", "yes"}}})
#define PART(a, k, n) apply((reams_node){"slice", {a}, {{"axis", 0, 1}, {"start", 0, k}, {"count", 0, n}}})
#define ROLL(a, k) PART(apply((reams_node){"concatenate", {a, a}, {{"axis", NULL, 1}}}), k, 3)

/* Rodrigues' formula. The angle is kept from zero, where its root has no derivative. */
static value rotate(value w, value x) {
    value angle = OF(sqrt, OF(add, DOT(w, w), NUMBER(1e-20))), axis = OF(divide, w, angle);
    value along = OF(multiply, axis, DOT(axis, x)), across = OF(subtract, x, along);
    value cross =
        OF(subtract, OF(multiply, ROLL(axis, 1), ROLL(x, 2)), OF(multiply, ROLL(axis, 2), ROLL(x, 1)));
    return OF(add, along, OF(add, OF(multiply, across, OF(cos, angle)), OF(multiply, cross, OF(sin, angle))));
}

/* P = R X + t,  p = -P.xy / P.z,  pixel = f (1 + k1 |p|^2 + k2 |p|^4) p */
static value reprojection(value camera, value point, value pixel) {
    value seen = OF(add, rotate(PART(camera, 0, 3), point), PART(camera, 3, 3));
    value p = OF(divide, PART(seen, 0, 2), OF(negative, PART(seen, 2, 1))), n = DOT(p, p);
    value bend = OF(multiply, n, OF(add, PART(camera, 7, 1), OF(multiply, n, PART(camera, 8, 1))));
    return OF(subtract, OF(multiply, OF(multiply, PART(camera, 6, 1), OF(add, NUMBER(1), bend)), p), pixel);
}

int main(int argc, char **argv) {
    reams_context *ctx = NULL;
    reams_problem_file *file = NULL;
    if (argc < 2) return fputs("usage: bundle_adjustment PROBLEM.txt [DEVICE]\n", stderr), 1;
    check(reams_open(argc > 2 ? argv[2] : "auto", &ctx));
    check(reams_load_problem_file(ctx, argv[1], &file));
    if (file->format != REAMS_BAL) return fputs("bundle_adjustment: that is a pose graph\n", stderr), 1;

    const int64_t shapes[3][2] = {
        {reams_size(file->point_of), 9}, {reams_size(file->point_of), 3}, {reams_size(file->point_of), 2}};
    value given[3];
    reams_program *program = NULL;
    check(reams_graph_new(&graph));
    for (int k = 0; k < 3; k++) check(reams_graph_input(graph, REAMS_FLOAT64, 2, shapes[k], &given[k]));
    value errors = reprojection(given[0], given[1], given[2]);
    check(reams_program_new(graph, &(reams_subgraph){3, given, 1, &errors}, 0, &program));

    reams_problem *problem = NULL;
    reams_variables *cameras = NULL, *points = NULL;
    const reams_problem_summary *s = NULL;
    check(reams_problem_new(ctx, REAMS_FLOAT64, &problem));
    check(reams_problem_add_variables(ctx, problem, file->cameras, NULL, &cameras));
    check(reams_problem_add_variables(ctx, problem, file->points, NULL, &points));
    reams_residual_argument of[] = {{cameras, file->camera_of}, {points, file->point_of}, {0, file->pixels}};
    check(reams_problem_add_residuals(ctx, problem,
                                      &(reams_residuals){sizeof(reams_residuals), 3, of, program}));
    check(reams_problem_solve(ctx, problem, NULL, &s));
    printf("cost %.7g -> %.7g in %d steps\n", s->initial_cost, s->cost, (int)s->iterations);

    reams_problem_release(problem), reams_program_release(program), reams_graph_release(graph);
    reams_problem_file_release(file), reams_close(ctx);
}
