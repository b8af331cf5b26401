/* What the analysis of a sparse Cholesky factorisation takes, and what it foretells. */
#pragma once
#include <stdint.h>

/* A's rows, and likewise its columns, are cut into `count` runs of sizes[i] >= 0 each. Block k lies where run
 * rows[k] meets run cols[k], and is row-major from element offsets[k] of the values.
 *
 * Blocks come in any order and from either triangle. Each stands for its mirror image too, so give one of the
 * two; those in one place are summed. Of a block on the diagonal, only the lower triangle is read. */
typedef struct block_pattern {
    int32_t count;
    const int32_t *sizes;
    int64_t blocks;
    const int32_t *rows, *cols;
    const int64_t *offsets; /* or NULL, if each block follows the one before */
} block_pattern;

typedef struct cholesky_cost {
    int64_t order;   /* of A */
    int64_t entries; /* of L, with the zeros that are stored */
    double flops;    /* of one factorisation; a solve takes 4 * entries for each right-hand side */
    int64_t bytes;   /* that the first factorisation allocates */
} cholesky_cost;
