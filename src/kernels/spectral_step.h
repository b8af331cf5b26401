/* The small steps that join decompositions and products into pinv, lstsq, cond and matrix functions. They are
 * the records OP_SPECTRAL, with the step in `whole`. Listed as: operands; parameters. */
#pragma once
#include "kernels/portable.h"

typedef enum spectral_step {
    /* For each element of the first operand. */
    STEP_WEIGH,  /* result, a, w: column j of a times w[j] */
    STEP_DIVIDE, /* the same, over w[j] */
    STEP_MIRROR, /* a, whose lower triangle makes it exactly Hermitian */
    STEP_SCREEN, /* b, info: the status becomes -1 if b is not finite */
    STEP_PICK,   /* x, substituted, divisors, its status, info: x becomes `substituted` at full rank */
    /* For each column. */
    STEP_ALIGN,     /* u, vh, info: fixes phases in place, by the columns of u */
    STEP_RESIDUALS, /* fit, b, result, divisors if m <= n, info: |b - fit|^2, or 0 at rank m */
    /* For each member. */
    STEP_CUT,      /* s, divisors, rank, copy of s, info: a dropped value's divisor is infinite; atol, rtol */
    STEP_FUNCTION, /* w, info: ascending eigenvalues become f(w); spectral_function, p, atol, rtol */
    STEP_TURN,     /* s, det(U V^H), vh: turns the rows of V^H so that det(U V^H) = 1 */
    STEP_COND,     /* a, its inverse, s, result, info; cond_norm */
} spectral_step;

typedef enum spectral_function {
    FUNCTION_POWER,
    FUNCTION_SQRT,
    FUNCTION_LOG,
    FUNCTION_EXP
} spectral_function;

/* Those from NORM_ONE on are sums along lines, and need the inverse. */
typedef enum cond_norm {
    NORM_TWO,
    NORM_MINUS_TWO,
    NORM_FROBENIUS,
    NORM_NUCLEAR,
    NORM_ONE,
    NORM_MINUS_ONE,
    NORM_INFINITY,
    NORM_MINUS_INFINITY
} cond_norm;

/* Each member has rows x cols tasks. */
FN index64 task_rows(const record *r) { return r->whole < STEP_ALIGN ? r->operand[0].rows : 1; }
FN index64 task_cols(const record *r) { return r->whole < STEP_CUT ? r->operand[0].cols : 1; }

/* Whether a task's loops are long enough for a GPU's warp. */
FN bool is_long_task(const record *r) { return r->whole >= STEP_ALIGN && r->operand[0].rows > 16; }
