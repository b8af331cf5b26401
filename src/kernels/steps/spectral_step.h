/* The small steps that join decompositions and products into pinv, lstsq, cond and matrix functions. They are
 * the records OP_SPECTRAL. Each is listed with its operands. */
#pragma once
#include "kernels/addressing.h"

typedef enum spectral_step {
    /* For each element of the first operand. */
    STEP_WEIGH,  /* a, w, result: column j of a times w[j] */
    STEP_DIVIDE, /* a, w: row i of a over w[i], in place */
    STEP_MIRROR, /* a, size or none: a's lower triangle, times the size, makes it exactly Hermitian */
    STEP_UNIT,   /* a, its largest entry, result: a times the power of two that brings that near 1 */
    STEP_SCREEN, /* b, info: the status becomes -1 if b is not finite */
    STEP_PICK,   /* x, substituted, divisors, its status: x becomes `substituted` at full rank */
    /* For each column. */
    STEP_ALIGN,        /* u, vh, info: fixes phases in place, by the columns of u */
    STEP_UNIT_COLUMNS, /* a, result */
    STEP_RESIDUALS,    /* fit, b, divisors if m <= n, result: |b - fit|^2, or 0 at rank m */
    STEP_SETTLE,       /* x, residuals or none, info: what is not finite becomes NaN, and has overflowed */
    /* For each member. */
    STEP_CUT,      /* s, s with unit columns, divisors, rank, copy of s, info; see rank_rule.h */
    STEP_FUNCTION, /* w, v, size, info: sorted w become f(w) / size */
    STEP_TURN,     /* s, det(U V^H), vh: turns the rows of V^H so that det(U V^H) = 1 */
    STEP_RATIO,    /* s, result, info: the largest over the least, or the reverse */
    STEP_COND,     /* the norms of a and of its inverse, result, the inverse's info */
} spectral_step;

typedef enum spectral_function {
    FUNCTION_POWER,
    FUNCTION_SQRT,
    FUNCTION_LOG,
    FUNCTION_EXP
} spectral_function;

FN spectral_step step_in(const record *r) { return (spectral_step)r->parameter.spectral.step; }

/* Each member has rows x cols tasks. */
FN index64 task_rows(const record *r) { return step_in(r) < STEP_ALIGN ? r->operand[0].rows : 1; }
FN index64 task_cols(const record *r) { return step_in(r) < STEP_CUT ? r->operand[0].cols : 1; }

/* Whether a task's loops are long enough for a GPU's warp. */
FN bool is_long_task(const record *r) { return step_in(r) >= STEP_ALIGN && r->operand[0].rows > 16; }

/* For long_columns.h: its turns, and the scratch that they pass on. */
enum { TURN_SURVEY, TURN_GATHER, TURN_APPLY };
enum { STRIP_FIGURES = 4, COLUMN_FACTORS, COLUMN_LEADERS };
enum { STRIP_ROWS = 512 };

enum { BAND_COLUMNS = 32 }; /* for many_columns.h and align_bands.h */
