/* What an iterative solve keeps on its device. This file has no scalar type, so the host includes it too.
 *
 * A solve is a sequence of sweeps. A sweep visits each index i of some vectors, perhaps with entry i of a
 * sparse product in hand, and adds to some sums. It may end in a conclusion, in which one thread turns the
 * sums into the scalars that the next sweep needs. So no number goes to the host and back. */
#pragma once
#include "kernels/sparse/sparse.h"

/* A sweep's flags. */
enum {
    WHILE_RUNNING = 1, /* does nothing once the solve has stopped */
    ADD_UP = 2,        /* brings `total` up to date with every sweep so far */
    CANCEL = 4,        /* this rank wants to stop */
    MAKE_PIECES = 8    /* a back end's own first pass, over the pieces of split rows */
};

typedef enum visit_kind {
    VISIT_NOTHING,
    VISIT_MEASURE,
    VISIT_SQUARES,
    VISIT_WEIGH,
    VISIT_UNIT_DIAGONAL,
    VISIT_INVERT_BLOCKS,
    VISIT_GUESS,
    VISIT_RESIDUAL,
    VISIT_COARSE_GRADIENT,
    VISIT_EXACT_GRADIENT,
    VISIT_DRAW_PROBE,
    VISIT_BEGIN_CORRECTION,
    VISIT_SIZES,
    VISIT_CORRECT,
    VISIT_ROW_SIZES,
    VISIT_DAMPED_ANGLE,
    VISIT_ANSWER,
    VISIT_STORE, /* this and those below are run at every step */
    VISIT_GRADIENT,
    VISIT_APPLY_BLOCKS,
    VISIT_CGNR_DIRECTION,
    VISIT_CGNR_IMAGE,
    VISIT_CGNR_MOVE,
    VISIT_LSMR_MOVE,
    VISIT_LSMR_LEFT,
    VISIT_LSMR_RIGHT
} visit_kind;

typedef enum conclusion {
    CONCLUDE_NOTHING,
    CONCLUDE_TOTALS, /* for the host to read */
    CONCLUDE_SCALES,
    CONCLUDE_BLOCKS,
    CONCLUDE_REFERENCE,
    CONCLUDE_START,
    CONCLUDE_CGNR_LENGTH,
    CONCLUDE_CGNR_STEP,
    CONCLUDE_LSMR_LEFT,
    CONCLUDE_LSMR_STEP,
    CONCLUDE_CHECK,
    CONCLUDE_ANSWER
} conclusion;

enum {
    /* Over rows, of which each rank has its own. */
    SUM_RESIDUAL, /* |r|^2 */
    SUM_IMAGE,    /* |A p|^2 */
    /* Over columns, which every rank repeats. */
    SUM_GRADIENT,    /* s' M^-1 s */
    SUM_DAMPED_X,    /* |D x|^2 */
    SUM_DAMPED_STEP, /* |D p|^2, or in LSMR |e|^2 */
    SUM_OVERLAP,     /* s' p */
    SUMS,
    /* Over ranks. */
    TOTAL_RANKS = SUMS,
    TOTAL_ROWS,
    TOTAL_CANCELS,
    TOTALS,
    /* Before and after the steps, some hold sums of magnitudes. */
    SIZE_OF_A = SUM_RESIDUAL,
    SIZE_OF_B = SUM_IMAGE,
    SIZE_OF_D = SUM_DAMPED_X,
    SIZE_OF_X = SUM_DAMPED_STEP,
    SIZE_OF_INVERSES = SUM_OVERLAP,
    /* Or those of kernels/sparse/refinement.h. */
    SUM_ROW_WEIGHTED = SUM_RESIDUAL,
    SUM_UNMET_ROWS = SUM_IMAGE,
    SUM_PLAIN = SUM_GRADIENT,
    SUM_WEIGHTED = SUM_DAMPED_X,
    SUM_NORMS = SUM_DAMPED_STEP,
    SUM_INVERSE_NORMS = SUM_OVERLAP,
    SUM_PLAIN_LEFTOVER = SUM_DAMPED_STEP,
    SUM_WEIGHTED_LEFTOVER = SUM_OVERLAP,
    SUM_DAMPING = SUM_GRADIENT
};

/* In the order of reams_stop. */
typedef enum stop_reason {
    RUNNING,
    STOP_TOLERANCE,
    STOP_MODEL,
    STOP_STAGNATION,
    STOP_LIMIT,
    STOP_CALLBACK,
    STOP_NOT_FINITE,
    STOP_BREAKDOWN
} stop_reason;

enum { MOST_PARTS = 1024 }; /* that a sweep is shared out in */
enum { RECENT_STEPS = 128 };

typedef struct step_norms {
    double residual, normal_residual;
} step_norms;

/* Where a column is in its block, and where that block's matrix starts among them all. */
typedef struct ALIGNED(16) block_place {
    index64 start;
    int size, position;
} block_place;

typedef struct cgnr_scalars {
    double gamma, alpha, beta;
    double p_squared;     /* p' M p */
    double inverse_trace; /* of the Lanczos matrix */
} cgnr_scalars;

/* Named as in the paper that kernels/sparse/lsmr.h cites. */
typedef struct lsmr_scalars {
    double alpha, beta, u_scale, v_scale, u_decay;
    double alpha_bar, zeta, zeta_bar, rho, rho_bar, c_bar, s_bar;
    double beta_dot, beta_dot_dot, rho_dot, theta_tilde, tau_tilde;
    double h_bar_decay, h_decay, length;
} lsmr_scalars;

typedef struct solve_state {
    /* Set by the host. */
    index64 rows, cols, entries, first_step, step_limit;
    double tolerance, model_tolerance;
    bool damped, guessed, jacobi;
    bool shortest;                                 /* the x of minimum norm is wanted */
    bool correcting, keeps_residual, scaled_probe; /* as in kernels/sparse/refinement.h */
    double zoom, row_tolerance, splitter;
    const void *values;
    void *b, *r, *q;                                              /* an entry a row */
    void *x, *guess, *damp, *norms, *weights, *s, *z, *p, *h, *e; /* an entry a column */
    double *squares;
    const block_place *places; /* NULL without blocks */
    void *blocks, *factors;
    double *partial; /* SUMS x MOST_PARTS */
    step_norms *recent;

    /* The solve works on 2^-a_exponent (A, D) and 2^-b_exponent b, whose entries are near 1. */
    int a_exponent, b_exponent;
    double a_scale, b_scale;

    double total[TOTALS];
    double noise;          /* the square of the relative error in s, as the preconditioner magnifies it */
    double block_inverses; /* the trace of block Jacobi's G^-1, or 1 */
    double b_squared, reference; /* |b|^2 and the normal residual at x = 0; in place of zeros, the guess's */
    bool b_is_zero;
    double a_squared; /* an estimate of |A M^-1/2|^2 in the Frobenius norm, over the steps so far */
    double residual_squared, gain; /* |r|^2 + |D x|^2, and |b|^2 less that */
    cgnr_scalars cgnr;
    lsmr_scalars lsmr;

    index64 steps;
    int reason;
    double residual_norm, damping_norm, normal_residual;
} solve_state;

/* What the host writes before a solve, and reads between runs of steps. */
typedef struct solve_report {
    solve_state state;
    unsigned parts_done;
    step_norms recent[RECENT_STEPS]; /* step k is at k % RECENT_STEPS */
} solve_report;
