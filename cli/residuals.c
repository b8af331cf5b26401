#include "residuals.h"

#include <math.h>
#include <stddef.h>

/* ---- Formulas on a graph. After the first failure they do nothing. ---- */

typedef reams_value *term;

typedef struct formula {
    reams_graph *graph;
    reams_status status;
    term inputs[4];
    int32_t input_count;
} formula;

static term apply(formula *f, reams_node step) {
    term result = NULL;
    if (f->status == REAMS_OK) f->status = reams_graph_apply(f->graph, &step, &result, NULL);
    return result;
}

#define OF(f, operation, ...) apply(f, (reams_node){operation, {__VA_ARGS__}})
#define STACK(f, ...) apply(f, (reams_node){"stack", {__VA_ARGS__}, {{"axis", NULL, -1}}})

static term sum(formula *f, term a, term b) { return OF(f, "add", a, b); }
static term difference(formula *f, term a, term b) { return OF(f, "subtract", a, b); }
static term product(formula *f, term a, term b) { return OF(f, "multiply", a, b); }

static term number(formula *f, double value) {
    return apply(
        f, (reams_node){"full", .arguments = {{"shape", ""}, {"dtype", "float64"}, {"value", NULL, value}}});
}

/* `count` members of `size` numbers, or of `size` x `size`. */
static term input(formula *f, int32_t ndim, int64_t count, int64_t size) {
    term *place = &f->inputs[f->input_count++];
    if (f->status == REAMS_OK)
        f->status = reams_graph_input(f->graph, REAMS_FLOAT64, ndim, (int64_t[]){count, size, size}, place);
    return *place;
}

static term column(formula *f, term a, int index) {
    return apply(f, (reams_node){"select", {a}, {{"axis", NULL, -1}, {"index", NULL, index}}});
}

static term columns(formula *f, term a, int start, int count) {
    return apply(
        f, (reams_node){"slice", {a}, {{"axis", NULL, -1}, {"start", NULL, start}, {"count", NULL, count}}});
}

/* ---- Vectors, and numbers that keep a last axis of 1 to broadcast with them ---- */

static term dot(formula *f, term a, term b) {
    return apply(f, (reams_node){"sum", {product(f, a, b)}, {{"axes", "-1"}, {"keep_axes", "yes"}}});
}

static term cross(formula *f, term a, term b) {
    term parts[3];
    for (int k = 0; k < 3; k++) {
        const int i = (k + 1) % 3, j = (k + 2) % 3;
        parts[k] = difference(f, product(f, column(f, a, i), column(f, b, j)),
                              product(f, column(f, a, j), column(f, b, i)));
    }
    return STACK(f, parts[0], parts[1], parts[2]);
}

typedef struct quaternion {
    term v, w;
} quaternion;

static quaternion rotation_of(formula *f, term pose) {
    return (quaternion){columns(f, pose, 3, 3), columns(f, pose, 6, 1)};
}
static quaternion inverse(formula *f, quaternion q) { return (quaternion){OF(f, "negative", q.v), q.w}; }

static quaternion compose(formula *f, quaternion a, quaternion b) {
    return (quaternion){sum(f, sum(f, product(f, a.w, b.v), product(f, b.w, a.v)), cross(f, a.v, b.v)),
                        difference(f, product(f, a.w, b.w), dot(f, a.v, b.v))};
}

/* x + w t + v x t, where t = 2 v x x */
static term rotate(formula *f, quaternion q, term x) {
    term t = product(f, number(f, 2), cross(f, q.v, x));
    return sum(f, sum(f, x, product(f, q.w, t)), cross(f, q.v, t));
}

/* Near zero the angle has no derivative, and the series are exact to rounding. */
static quaternion from_rotation_vector(formula *f, term r) {
    term square = dot(f, r, r), is_small = OF(f, "less", square, number(f, 1e-8));
    term angle = OF(f, "sqrt", OF(f, "where", is_small, number(f, 1), square));
    term half = product(f, number(f, 0.5), angle);
    term scale = OF(f, "where", is_small, sum(f, number(f, 0.5), product(f, number(f, -1.0 / 48), square)),
                    OF(f, "divide", OF(f, "sin", half), angle));
    term cosine = OF(f, "where", is_small, sum(f, number(f, 1), product(f, number(f, -1.0 / 8), square)),
                     OF(f, "cos", half));
    return (quaternion){product(f, scale, r), cosine};
}

/* ---- The residuals ---- */

static term reprojection(formula *f, int64_t count) {
    term camera = input(f, 2, count, 9), point = input(f, 2, count, 3), pixel = input(f, 2, count, 2);
    term seen =
        sum(f, rotate(f, from_rotation_vector(f, columns(f, camera, 0, 3)), point), columns(f, camera, 3, 3));
    term p = OF(f, "divide", columns(f, seen, 0, 2), OF(f, "negative", columns(f, seen, 2, 1)));
    term square = dot(f, p, p);
    term bend =
        product(f, square, sum(f, columns(f, camera, 7, 1), product(f, square, columns(f, camera, 8, 1))));
    return difference(f, product(f, product(f, columns(f, camera, 6, 1), sum(f, number(f, 1), bend)), p),
                      pixel);
}

static term planar_error(formula *f, term a, term b, term measured) {
    term step = difference(f, b, a), x = column(f, step, 0), y = column(f, step, 1);
    term cosine = OF(f, "cos", column(f, a, 2)), sine = OF(f, "sin", column(f, a, 2));
    term ahead = sum(f, product(f, cosine, x), product(f, sine, y));
    term left = difference(f, product(f, cosine, y), product(f, sine, x));
    term angle = difference(f, column(f, step, 2), column(f, measured, 2));
    term turns = OF(f, "floor", sum(f, product(f, angle, number(f, 0.5 / M_PI)), number(f, 0.5)));
    return STACK(f, difference(f, ahead, column(f, measured, 0)), difference(f, left, column(f, measured, 1)),
                 difference(f, angle, product(f, turns, number(f, 2 * M_PI))));
}

/* q and -q are one rotation, so the sign is that which leaves the error's w positive. */
static term spatial_error(formula *f, term a, term b, term measured) {
    const quaternion turn = rotation_of(f, a), back = compose(f, inverse(f, rotation_of(f, b)), turn);
    const quaternion error = compose(f, rotation_of(f, measured), back);
    term step = rotate(f, inverse(f, turn), difference(f, columns(f, b, 0, 3), columns(f, a, 0, 3)));
    term twice = OF(f, "where", OF(f, "less", error.w, number(f, 0)), number(f, -2), number(f, 2));
    return apply(f,
                 (reams_node){"concatenate",
                              {difference(f, step, columns(f, measured, 0, 3)), product(f, twice, error.v)},
                              {{"axis", NULL, -1}}});
}

static term edge_residual(formula *f, const reams_problem_file *file) {
    const int64_t count = reams_size(file->from), size = reams_shape(file->poses)[1];
    term a = input(f, 2, count, size), b = input(f, 2, count, size), measured = input(f, 2, count, size);
    term weights = input(f, 3, count, reams_shape(file->weights)[1]);
    term error = (file->format == REAMS_G2O_2D ? planar_error : spatial_error)(f, a, b, measured);
    return column(
        f, OF(f, "matmul", weights, apply(f, (reams_node){"insert_axis", {error}, {{"axis", NULL, -1}}})), 0);
}

reams_status new_residual_program(const reams_problem_file *file, reams_program **out) {
    formula f = {0};
    f.status = reams_graph_new(&f.graph);
    term residual =
        file->format == REAMS_BAL ? reprojection(&f, reams_size(file->camera_of)) : edge_residual(&f, file);
    if (f.status == REAMS_OK)
        f.status =
            reams_program_new(f.graph, &(reams_subgraph){f.input_count, f.inputs, 1, &residual}, 0, out);
    reams_graph_release(f.graph);
    return f.status;
}
