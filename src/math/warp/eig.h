/* eig by a thread or a warp: balancing, the Schur form, and back substitution. */
#pragma once
#include "math/scalar/eigenvector.h"
#include "math/warp/balance.h"
#include "math/warp/schur.h"

/* The arrays are shared by the threads, and have room for n entries. */
typedef struct eigenproblem {
    schur form;
    const int *order; /* the line of A that each of T's began as */
    scalar *values;
    real *stretch, *last;
} eigenproblem;

typedef struct eig_outcome {
    int info;
    scaling scale;     /* by which the values are still scaled */
    bool is_stretched; /* balancing has changed A, so the vectors need meets_eig_bound() */
} eig_outcome;

FN scaling scale_to_unit(schur m) {
    real largest = 0;
    for (int i = 0; i < m.n; i++)
        AMONG(m.threads, j, 0, m.n) largest = greater(size_at(m, i, j), largest);
    scaling scale = unit_scaling(max_among(m.threads, largest));
    for (int i = 0; i < m.n; i++)
        AMONG(m.threads, j, 0, m.n) schur_row(m, i)[j] = scale_down(scale, schur_row(m, i)[j]);
    sync_among(m.threads);
    return scale;
}

/* Undoes the balancing. T is done with, and its row j takes eigenvector j. */
FN void restore_eigenvectors(eigenproblem p) {
    const schur m = p.form;
    AMONG(m.threads, j, 0, m.n) {
        scalar *x = schur_row(m, j);
        for (int i = 0; i < m.n; i++) x[p.order[i]] = scaled(schur_vector(m, j)[i], p.stretch[i]);
        normalize_eigenvector(m.n, x, m.is_real && im(p.values[j]) == 0);
    }
}

/* From a finite A in T's place, with its lines in `order`, of which those in the window are balanced. Leaves
 * the values in no order, and their vectors in T's rows. `own` is the thread's own room for n scalars. */
FN eig_outcome warp_eig(eigenproblem p, window lines, scalar *own) {
    const schur m = p.form;
    eig_outcome found;
    found.is_stretched = balance(m.threads, m.n, lines, m.pitch, m.t, p.stretch);
    found.scale = scale_to_unit(m);
    found.info = schur_form(m, own);
    sync_among(m.threads);
    AMONG(m.threads, j, 0, m.n) p.values[j] = schur_row(m, j)[j];
    if (!m.with_vectors || found.info) return found;
    schur_to_eigenvectors(m, p.last);
    restore_eigenvectors(p);
    return found;
}
