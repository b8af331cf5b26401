/* The records of block-sparse least squares. This file has no scalar type, so the host includes it too.
 *
 * A record visits `count` items. Its operands are plain arrays, in which every block is row-major. No two
 * items write one place, so every sum has a fixed order. */
#pragma once
#include "kernels/addressing.h"

/* What each visit does with an item, where f is the record's factor and a missing base is zero. */
typedef enum block_visit {
    BLOCK_GATHER,  /* a row of out = the row of left that its place names */
    BLOCK_HOLD,    /* in a block of out, zeros for the columns where the input is not zero */
    BLOCK_SCATTER, /* an element of a block of left is added to the dense out, at its place */
    BLOCK_MERGE,   /* an element of a run's target = base + the sum of earlier partial sums */

    /* From here on, a kernel is compiled for the sizes of the blocks. */
    BLOCK_MULTIPLY,      /* out = base + f left input, for one block */
    BLOCK_MULTIPLY_BACK, /* a run's target = base + f sum of left' input; with no input, of left's squares */
    BLOCK_PAIRS,         /* a run's target = base + the sum of left' (I - Q Q') right, where Q is the input */
    BLOCK_INVERT,        /* a block of out becomes K = L^-1, where L L' = out + diag(input) */
    BLOCK_DIVIDE,        /* out = K' K input, for a block K of left */
    BLOCK_WHITEN,        /* out = left K', for the block K of right that its place names */

    /* Sweeps go over the entries of vectors, and may end in one sum. See block_vectors.h. */
    SWEEP_PRODUCT,
    SWEEP_WEIGH,
    SWEEP_DAMP,
    SWEEP_COUNT_FADED,
    SWEEP_CG_START,
    SWEEP_CG_TURN,
    SWEEP_CG_DIRECTION,
    SWEEP_CG_LENGTH,
    SWEEP_CG_MOVE
} block_visit;

enum { BLOCK_OUT, BLOCK_BASE, BLOCK_LEFT, BLOCK_RIGHT, BLOCK_INPUT, BLOCK_LIST, BLOCK_RUNS, BLOCK_PARTIAL };

/* A sweep has up to four vectors, then these. */
enum { SWEEP_STATE = 4, SWEEP_PARTS };

/* Vector loads may pass the end of an array by this many bytes. What they find there is not used. */
enum { BLOCK_PADDING = 64 };

/* Where a block lies: its first row, and its number among the blocks of columns. */
typedef struct ALIGNED(8) block_site {
    int row, column;
} block_site;

/* A block as a term of a sum: its number, and its first row. BLOCK_PAIRS has one of left and then one of
 * right, or a single one for both. */
typedef struct ALIGNED(8) block_term {
    int block, row;
} block_term;

/* Neighbouring terms of one sum. A long sum has several runs, whose targets are ~(a partial sum's number). */
typedef struct term_run {
    int first, count, target;
} term_run;

/* On a GPU, a thread of BLOCK_PAIRS has so many rows and columns of a target. */
enum { PAIR_LINES = 3, PAIR_COLUMNS = 12 };

FN int pair_tiles(int cols, int right_cols) {
    return (cols + PAIR_LINES - 1) / PAIR_LINES * ((right_cols + PAIR_COLUMNS - 1) / PAIR_COLUMNS);
}

enum { SWEEP_TOTALS = 12, MOST_SWEEP_PARTS = 1024 };

typedef enum cg_phase { CG_RUNNING, CG_SETTLED, CG_BROKEN } cg_phase;

/* What sweeps leave on the device. */
typedef struct sweep_state {
    double total[SWEEP_TOTALS];
    double gamma, first_gamma, alpha, beta, gain;
    int steps, phase;
    unsigned parts_done;
} sweep_state;
