/* The Householder vectors of eigh and svd in shared memory, and their product with each thread's line. */
#pragma once
#include "math/scalar/reflector.h"
#include "math/team/lines.h"

/* The vector that starts at position `at` is kept from the start of that stretch on, zeros included. */
typedef struct reflectors {
    scalar *packed, *tau;
} reflectors;

#define PACKED_ENTRIES(order, parts) ((order) * ((order) + CHUNK((order) / (parts)) * (parts)) / 2)
#define REFLECTORS_BYTES(order, parts) (ROOM(scalar, PACKED_ENTRIES(order, parts)) + ROOM(scalar, order))

FN reflectors take_reflectors(team t, char **work) {
    reflectors all;
    all.packed = TAKE(work, scalar, PACKED_ENTRIES(t.order, t.parts));
    all.tau = TAKE(work, scalar, t.order);
    return all;
}

/* To be indexed by position. */
FN scalar *reflector_at(team t, reflectors all, cursor c) {
    const int before = c.from * (int)((unsigned)(c.from + stretch_length(t)) / 2) - c.from;
    return all.packed + before + c.at * (t.order - c.from);
}

/* The sum of line[j] v[j], or with `adjoint` of line[j] conj(v[j]), from a cursor's stretch on. */
FN scalar line_dot(team t, const scalar *line, const scalar *v, cursor c, bool adjoint) {
    scalar sum[2] = {constant(0), constant(0)};
    OWNED_FROM(e, t, c) {
        const scalar z = v[position(t, e)];
        sum[e % 2] = add_product(sum[e % 2], line[e], adjoint ? conjugate(z) : z);
    }
    return line_sum(t, add(sum[0], sum[1]));
}

/* Applies I - tau v v^H to a column, for the vectors that start from `first` to before `end`, last first. */
FN void reflect_back(team t, scalar *column, reflectors all, int first, int end) {
    RETREAT(c, t, first, end) {
        const scalar *v = reflector_at(t, all, c), tau = all.tau[c.at];
        const scalar along = mul(tau, line_dot(t, column, v, c, true));
        OWNED_FROM(e, t, c) column[e] = sub_product(column[e], along, v[position(t, e)]);
    }
}
