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

FN int stretch_start(team t, int at) { return (int)((unsigned)at / stretch_length(t) * stretch_length(t)); }

/* To be indexed by position. */
FN scalar *reflector_at(team t, reflectors all, int at) {
    const int stretch = stretch_length(t), skipped = (int)((unsigned)at / stretch);
    const int dropped = stretch * (skipped * (skipped - 1) / 2) + skipped * (at - skipped * stretch + 1);
    return all.packed + (at * (t.order / stretch) - dropped) * stretch;
}

/* The sum of line[j] v[j], or with `adjoint` of line[j] conj(v[j]), over the positions from `at` on. */
FN scalar line_dot(team t, const scalar *line, const scalar *v, int at, bool adjoint) {
    scalar sum[2] = {constant(0), constant(0)};
    OWNED_FROM(e, t, at) {
        const scalar z = v[position(t, e)];
        sum[e % 2] = add_product(sum[e % 2], line[e], adjoint ? conjugate(z) : z);
    }
    return line_sum(t, add(sum[0], sum[1]));
}

/* Applies I - tau v v^H to a column, for the vectors that start at each position from `last` down to `first`.
 */
FN void reflect_back(team t, scalar *column, reflectors all, int first, int last) {
    ROLLED for (int at = last; at >= first; at--) {
        const scalar *v = reflector_at(t, all, at), tau = all.tau[at];
        const scalar along = mul(tau, line_dot(t, column, v, at, true));
        OWNED_FROM(e, t, at) column[e] = sub_product(column[e], along, v[position(t, e)]);
    }
}
