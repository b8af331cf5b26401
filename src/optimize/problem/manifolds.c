/* Each manifold is some free numbers and then a sphere; either may be absent. A basis B(x) takes a step to a
 * tangent of the sphere, which is followed along a great circle. */
#include "optimize/problem/manifolds.h"

#include "ops/derivatives/rules.h"

#include <math.h>

reams_status check_manifold(reams_manifold manifold, int64_t size) {
    static const struct {
        const char *name;
        int size;
    } fixed[] = {
        [REAMS_QUATERNION] = {"a quaternion", 4}, [REAMS_SE2] = {"SE(2)", 3}, [REAMS_SE3] = {"SE(3)", 7}};
    if (manifold < REAMS_EUCLIDEAN || manifold > REAMS_SPHERE)
        return refuse("there is no manifold %d", manifold);
    if (manifold == REAMS_SPHERE)
        return size >= 2 ? REAMS_OK : refuse("a block on a sphere has 2 or more numbers, got 1");
    if (manifold == REAMS_EUCLIDEAN || size == fixed[manifold].size) return REAMS_OK;
    return refuse("a block of %s has %d numbers, got %lld", fixed[manifold].name, fixed[manifold].size,
                  (long long)size);
}

int first_curved(reams_manifold manifold, int size) {
    return manifold == REAMS_SE3 ? 3 : manifold == REAMS_QUATERNION || manifold == REAMS_SPHERE ? 0 : size;
}

int freedom_of(reams_manifold manifold, int size) { return size - (first_curved(manifold, size) < size); }

static int flat_part(reams_manifold manifold, const value *x) {
    return first_curved(manifold, (int)cols_of(x));
}
static value *from_column(graph *g, value *a, int first) {
    return slice(g, a, -1, first, cols_of(a) - first);
}

/* The first columns of `flat`, and then `rest`. */
static value *after_columns(graph *g, value *flat, int count, value *rest) {
    return count ? concatenate(g, -1, 2, (value *[]){slice(g, flat, -1, 0, count), rest}) : rest;
}

static value *square_of(graph *g, value *x) { return per_row(g, sum_along(g, multiply(g, x, x), -1)); }
static value *length_of(graph *g, value *x) { return sqrt_of(g, square_of(g, x)); }

/* ---- Bases (count, size, size - 1) ---- */

/* B step = q (step / 2, 0), as a product of quaternions. */
static value *quaternion_basis(graph *g, value *q) {
    value *half = scale(g, q, 0.5), *x = select_index(g, half, -1, 0), *y = select_index(g, half, -1, 1);
    value *z = select_index(g, half, -1, 2), *w = select_index(g, half, -1, 3);
    value *rows[4][3] = {{w, negative(g, z), y},
                         {z, w, negative(g, x)},
                         {negative(g, y), x, w},
                         {negative(g, x), negative(g, y), negative(g, z)}};
    value *stacked[4];
    for (int k = 0; k < 4; k++) stacked[k] = stack_along(g, -1, 3, rows[k]);
    return stack_along(g, -2, 4, stacked);
}

/* The other columns of the reflection I - 2 v v' / v'v that takes x to the last axis. */
static value *sphere_basis(graph *g, value *x) {
    const int last = (int)cols_of(x) - 1;
    value *unit = divide(g, x, per_row(g, vector_norm(g, x, 2, 1))), *end = from_column(g, unit, last);
    value *one = number_like(g, x, 1),
          *sign = where(g, less(g, end, number_like(g, x, 0)), negative(g, one), one);
    value *v = after_columns(g, unit, last, add(g, end, sign));
    value *scaled = divide(g, slice(g, unit, -1, 0, last), add(g, one, abs_of(g, end)));
    value *identity = eye(g, &(reams_form){dtype_of(x), 2, {last + 1, last}});
    return subtract(g, identity, multiply(g, per_row(g, v), per_column(g, scaled)));
}

static value *basis_of(graph *g, reams_manifold manifold, value *curved) {
    return (manifold == REAMS_SPHERE ? sphere_basis : quaternion_basis)(g, curved);
}

/* ---- Derivatives and moves ---- */

value *along_manifold(graph *g, reams_manifold manifold, value *x, value *jacobian) {
    if (g->status != REAMS_OK) return jacobian;
    const int flat = flat_part(manifold, x);
    if (flat == cols_of(x)) return jacobian;
    value *basis = basis_of(g, manifold, from_column(g, x, flat));
    return after_columns(g, jacobian, flat, matmul(g, from_column(g, jacobian, flat), basis));
}

static value *move_on_sphere(graph *g, reams_manifold manifold, value *x, value *step) {
    value *tangent = sum_along(g, multiply(g, basis_of(g, manifold, x), per_column(g, step)), -1);
    value *angle = manifold == REAMS_SPHERE
                       ? length_of(g, divide(g, tangent, per_row(g, vector_norm(g, x, 2, 1))))
                       : length_of(g, tangent);
    value *moved =
        add(g, multiply(g, x, cos_of(g, angle)), multiply(g, tangent, divide(g, sin_of(g, angle), angle)));
    if (manifold != REAMS_SPHERE) moved = divide(g, moved, length_of(g, moved));
    return where(g, is_zero_at(g, angle), x, moved);
}

static value *turn_by(graph *g, value *angle, value *step) {
    value *sum = add(g, angle, step), *turns = floor_of(g, plus_number(g, scale(g, sum, 0.5 / M_PI), 0.5));
    return where(g, is_zero_at(g, step), angle, subtract(g, sum, scale(g, turns, 2 * M_PI)));
}

/* ---- Poses move by their group's exponential: as one turns, its shift bends along an arc. So a rigid turn
 * of a whole part of a graph, which is the step that graphs need most, stays rigid. ---- */

static value *rolled(graph *g, value *a, int by) {
    return concatenate(g, -1, 2, (value *[]){from_column(g, a, by), slice(g, a, -1, 0, by)});
}

static value *cross(graph *g, value *a, value *b) {
    return subtract(g, multiply(g, rolled(g, a, 1), rolled(g, b, 2)),
                    multiply(g, rolled(g, a, 2), rolled(g, b, 1)));
}

/* From the part of a shift in the plane of the turn, and that part turned by a quarter. */
static value *bend_of(graph *g, value *angle, value *in_plane, value *across) {
    value *half = sin_of(g, scale(g, angle, 0.5)),
          *sideways = divide(g, scale(g, multiply(g, half, half), 2), angle);
    value *shortfall = plus_number(g, divide(g, sin_of(g, angle), angle), -1);
    return except_where(g, is_zero_at(g, angle),
                        add(g, multiply(g, in_plane, shortfall), multiply(g, across, sideways)));
}

static value *bend_in_plane(graph *g, value *shift, value *angle) {
    value *turned[] = {negative(g, from_column(g, shift, 1)), slice(g, shift, -1, 0, 1)};
    return bend_of(g, angle, shift, concatenate(g, -1, 2, turned));
}

static value *bend_in_space(graph *g, value *shift, value *q, value *turn) {
    value *angle = length_of(g, turn), *own_axis = divide(g, turn, angle), *v = slice(g, q, -1, 0, 3);
    value *twice = scale(g, cross(g, v, own_axis), 2);
    value *axis = add(g, own_axis, add(g, multiply(g, from_column(g, q, 3), twice), cross(g, v, twice)));
    value *across = cross(g, axis, shift);
    return bend_of(g, angle, cross(g, across, axis), across);
}

value *move_on_manifold(graph *g, reams_manifold manifold, value *x, value *step) {
    if (manifold == REAMS_EUCLIDEAN || g->status != REAMS_OK) return add(g, x, step);
    if (manifold != REAMS_SE2 && manifold != REAMS_SE3) return move_on_sphere(g, manifold, x, step);
    const int flat = manifold == REAMS_SE2 ? 2 : 3;
    value *rotation = from_column(g, x, flat), *turn = from_column(g, step, flat),
          *shift = slice(g, step, -1, 0, flat);
    value *bend = flat == 2 ? bend_in_plane(g, shift, turn) : bend_in_space(g, shift, rotation, turn);
    value *place =
        add(g, slice(g, x, -1, 0, flat), except_where(g, is_zero_at(g, shift), add(g, shift, bend)));
    return after_columns(
        g, place, flat, flat == 2 ? turn_by(g, rotation, turn) : move_on_sphere(g, manifold, rotation, turn));
}

value *size_on_manifold(graph *g, reams_manifold manifold, value *x) {
    if (g->status != REAMS_OK) return x;
    const int flat = flat_part(manifold, x);
    if (flat == cols_of(x)) return abs_of(g, x);
    const reams_form form = {dtype_of(x), 2, {rows_of(x), cols_of(x) - flat - 1}};
    value *radius = per_row(g, vector_norm(g, from_column(g, x, flat), 2, 1));
    return after_columns(g, abs_of(g, x), flat, broadcast(g, radius, &form));
}
