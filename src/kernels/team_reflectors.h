/* A team's Householder vectors in shared memory, and their product with each thread's line. */
#pragma once
#include "kernels/reflector.h"
#include "kernels/team.h"

/* The vector that starts at position `at` is kept from the start of that stretch on, zeros included. */
typedef struct ALIGNED(16) reflectors {
    scalar packed[ORDER * (ORDER + STRETCH) / 2];
    scalar tau[ORDER];
} reflectors;

FN int stretch_start(int at) { return (int)((unsigned)at / STRETCH * STRETCH); }

/* To be indexed by position. */
FN scalar *reflector_at(reflectors *all, int at) {
    int skipped = (int)((unsigned)at / STRETCH);
    int dropped = STRETCH * (skipped * (skipped - 1) / 2) + skipped * (at - skipped * STRETCH + 1);
    return all->packed + (at * (ORDER / STRETCH) - dropped) * STRETCH;
}

/* The sum of line[j] v[j], or with `adjoint` of line[j] conj(v[j]), over the positions from `at` on. */
FN scalar line_dot(const scalar *line, const scalar *v, int at, bool adjoint) {
    scalar sum[2] = {constant(0), constant(0)};
    OWNED_FROM(t, at)
        sum[t % 2] = add_product(sum[t % 2], line[t], adjoint ? conjugate(v[position(t)]) : v[position(t)]);
    return line_sum(add(sum[0], sum[1]));
}

/* column <- (I - tau v v^H) column */
FN void reflect_column(scalar *column, const scalar *v, scalar tau, int at) {
    scalar along = mul(tau, line_dot(column, v, at, true));
    OWNED_FROM(t, at) column[t] = sub_product(column[t], along, v[position(t)]);
}
