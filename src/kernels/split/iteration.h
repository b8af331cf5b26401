/* What the host and iteration_step.h agree on. The steps stand around the products of
 * cuda/blocked/iterates.c. */
#pragma once

typedef enum iteration_step {
    ITERATION_MEASURE, /* source -> its sums of squares, in parts */
    ITERATION_WEIGH,   /* those -> sizes: the Frobenius norm, or infinity if the member is not for us */
    ITERATION_JUDGE,   /* those; sizes, which become infinite where the norm exceeds the tolerance */
    ITERATION_SCALE, /* source -> result: times the factor and a power of its size, plus the shift times I */
    ITERATION_REPORT /* sizes -> result, an int32 mask of the infinite ones */
} iteration_step;

/* With the sizes of kernels/blocked/passing_over.h. The squares are float64. */
enum { ITERATION_SOURCE, ITERATION_RESULT, ITERATION_SQUARES };

/* What the source is: the caller's matrix or the symmetric one of its lower triangle, and then the result is
 * kept; or else a kept matrix or its symmetric part. float32 is kept split, and float64 as it is. */
enum { READS_ALL, READS_LOWER, READS_KEPT, READS_KEPT_MEAN };

enum {
    ITERATION_WARPS = 8,
    ITERATION_SQUARES_HELD = 4
}; /* a warp has so many of split.h's squares at a time */
