/* For an m x n matrix with m >= n: A = Q B P^H by Householder reflections with a row in each line, B = X S
 * Y^T by divide and conquer, and U = Q X and V = P Y with a column in each line. A thread has one line. A
 * takes the m lines and positions from `first` on, and has zeros before them and past its last column, at
 * `end`. */
#pragma once
#include "math/team/bidiagonal.h"
#include "math/team/divide.h"
#include "math/team/phase.h"
#include "math/team/tile.h"

typedef struct svd_memory {
    bidiagonal b;
    reduction_memory reduction; /* these two overlap */
    divide_memory divide;
    real *slots[2];
} svd_memory;

#define SVD_WORK_BYTES(order, parts, with_vectors)                                                           \
    (((with_vectors) ? 2 : 1) * REFLECTORS_BYTES(order, parts) + 2 * ROOM(real, order) +                     \
     2 * ROOM(real, WARPS_OF((order) * (parts))) +                                                           \
     GREATER(REDUCTION_WORK_BYTES(order, parts), DIVIDE_WORK_BYTES(order, true, with_vectors)))

FN svd_memory take_svd_memory(team t, bool with_vectors, char **work) {
    svd_memory m;
    m.b.q = take_reflectors(t, work);
    m.b.p = with_vectors ? take_reflectors(t, work) : m.b.q;
    m.b.d = TAKE(work, real, t.order);
    m.b.e = TAKE(work, real, t.order);
    m.slots[0] = TAKE(work, real, t.warps);
    m.slots[1] = TAKE(work, real, t.warps);
    char *same = *work;
    m.reduction = take_reduction_memory(t, work);
    m.divide = take_divide_memory(t, true, with_vectors, &same);
    *work = GREATER(*work, same);
    return m;
}

/* What a line's singular vectors are made from. */
typedef struct triplet {
    merge how;
    solution found;
    scalar phase; /* of the side that went first */
} triplet;

/* B's entries may be n times A's, which is more than the squares in the secular equation have room for. */
FN scaling rescale_bidiagonal(team t, const bidiagonal *b, real *slots) {
    int i = own_line(t);
    real d = b->d[i], e = b->e[i];
    scaling scale = unit_scaling(team_max(t, greater(greater(magnitude(d), magnitude(e)), 1), slots));
    if (own_part(t) == 0) b->d[i] = d * scale.factor, b->e[i] = e * scale.factor;
    team_sync(t);
    return scale;
}

/* Takes the line's row of A. */
FN line_value find_singular_value(team t, int first, int end, scalar *line, triplet *own,
                                  const svd_memory *m) {
    const int i = own_line(t);
    const real largest = scale_lines(t, line, m->slots[0]);
    bidiagonalize_lines(t, first, end, line, &m->reduction, &m->b);
    const real size = rescale_bidiagonal(t, &m->b, m->slots[1]).size;

    own->phase = constant(1);
    divide_and_conquer(t, m->b.d, m->b.e, &m->divide, &own->how, &own->found);
    const int place = place_in_order(t, -own->found.value, i >= first && i < end, m->b.d);

    line_value s;
    s.info = is_infinite(largest) ? INFO_NOT_FINITE : INFO_FINE;
    s.place = s.info || i >= end ? i - first : place;
    s.value = s.info ? not_a_number() : scale_back(unit_scaling(largest), own->found.value * size);
    return s;
}

/* Leaves the line's column of U or V in it. The side that `leads` sets the phase, and must go first. Columns
 * of U past n have no partner, and set their own. */
FN void find_singular_vector(team t, int first, int end, int side, bool leads, bool failed, scalar *line,
                             triplet *own, const svd_memory *m) {
    const bool has_partner = own_line(t) < end;
    /* Chosen whole, they would no longer be known to lie in shared memory. */
    const reflectors all = {side == LEFT_SIDE ? m->b.q.packed : m->b.p.packed,
                            side == LEFT_SIDE ? m->b.q.tau : m->b.p.tau};
    real z[MOST_OWN];
    merge_vectors(t, t.order / 2, side, &m->divide, &own->how, &own->found, z);
    EACH(e, t.own) line[e] = scaled(has_partner ? own->phase : constant(1), z[e]);
    reflect_back(t, line, all, first + side, end);
    if (leads || warp_ballot(!has_partner)) {
        const scalar phase = fix_line_phase(t, line, leads || !has_partner, failed);
        if (leads) own->phase = phase;
    }
}

/* For rows >= cols. `with_vectors` (a constant) turns `a` into U, and vh, cols x cols, into V^H. Returns the
 * status. */
FN int team_svd(team t, int rows, int cols, bool with_vectors, tile a, real *values, tile vh, char *work) {
    const svd_memory m = take_svd_memory(t, with_vectors, &work);
    const int first = t.order - rows, end = first + cols, i = own_line(t) - first;
    const bool has_value = i >= 0 && i < cols;
    scalar line[MOST_OWN];
    triplet own;
    team_sync(t);
    EACH(e, t.own) {
        const int j = position(t, e) - first;
        line[e] = i >= 0 && j >= 0 && j < cols ? *cell(a, i, j) : constant(0);
    }
    const line_value s = find_singular_value(t, first, end, line, &own, &m);
    if (has_value && own_part(t) == 0) values[s.place] = s.value;
    ROLLED for (int side = LEFT_SIDE; with_vectors && side <= RIGHT_SIDE; side++) {
        find_singular_vector(t, first, end, side, side == LEFT_SIDE, s.info != INFO_FINE, line, &own, &m);
        EACH(e, t.own) {
            const int j = position(t, e) - first;
            if (!has_value || j < 0) continue;
            if (side == LEFT_SIDE)
                *cell(a, j, s.place) = line[e];
            else if (j < cols)
                *cell(vh, s.place, j) = conjugate(line[e]);
        }
    }
    team_sync(t);
    return s.info;
}
