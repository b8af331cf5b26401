/* Whether x is right. No test of its residuals can tell: a heavy row may pass it alone, and so may an x that
 * is far off along nearly dependent columns. So the solver is put to two trials.
 *
 * The probe solves A y = 0 from a random y, which is to solve for A y and see whether y comes back. If y
 * vanishes, the rank is full and the steps reach every direction. If not, what is left must be a null vector
 * of each row by itself, however light. Otherwise some row is hidden from the steps, and x cannot be trusted.
 *
 * Refinement solves for the error of x from residuals that are taken afresh, until that is negligible.
 *
 * Both go by CGNR whatever the method. They start from the state `solved`, and overwrite the device's. */
#pragma once
#include "sparse/solver.h"

typedef struct rank_finding {
    enum {
        NOT_PROBED,
        FULL_RANK,
        LOW_RANK,        /* the steps reach all but the null space */
        LOST_DIRECTIONS, /* they do not reach everything, and what they miss may matter */
        OUT_OF_STEPS
    } kind;
    double inverse_trace; /* bounds the inverse of the preconditioned A'A + D^2, on its range */
    double a_norm;        /* the Frobenius norm of [A; D] */
    double spread; /* of the columns' norms: the product of their and their reciprocals' root mean squares */
    double null_size; /* at low rank, the norm of what is left of the probe */
} rank_finding;

/* A `scaled` probe is in the units of Jacobi's weights, where it vanishes soonest, but it cannot tell
 * LOW_RANK. Overwrites the guess. */
reams_status probe_rank(const reams_context *ctx, reams_solver *s, bool scaled, int64_t step_limit,
                        rank_finding *found);

typedef enum verdict { RIGHT, UNSURE, UNFINISHED } verdict;

/* Improves x, at FULL_RANK or LOW_RANK. */
reams_status refine(const reams_context *ctx, reams_solver *s, const rank_finding *found, verdict *result);
