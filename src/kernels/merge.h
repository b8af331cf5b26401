/* Divide and conquer joins the solutions of two neighbouring blocks of lines. tridiagonal_merge.h and
 * bidiagonal_merge.h give one line's part in that, as the same functions, to be called in this order with a
 * barrier after each of the first three:
 *
 *   pose_merge       its pole in the secular equation
 *   find_root        its root
 *   weigh_line       its share in every new vector, from exact_z
 *   settle_merge     its new value
 *   mix_entry        each entry of its new vector in the old vectors, not yet normalised */
#pragma once
#include "kernels/secular.h"

typedef struct solution {
    real value, first, last; /* the first and last entries of its vector (the right one) within its block */
    bool failed;
} solution;

/* Where a line stands. */
typedef struct merge_site {
    int line, own;   /* in the matrix, and in the merged block */
    int hinge, last; /* the last lines of the two blocks */
    bool has_null;   /* whether more lines follow */
} merge_site;

/* The hinge's row of the matrix, the `last` of its solution, and the `first` of the last line's. */
typedef struct joint {
    real d, e, upper, lower;
} joint;

/* Another line, as a term in this one's new vector. */
typedef struct old_line {
    const pole *as_pole;
    const struct merged_line *merged;
    real step; /* how far its pole's step lies above that of the root */
    bool is_own, ends_block, is_upper;
} old_line;

/* The entry of a line's old vector in the merged block's first or last row. */
FN real outer_entry(merge_site at, const solution *found) {
    return at.line <= at.hinge ? found->first : found->last;
}

/* And that next to the joint. */
FN real inner_entry(merge_site at, const solution *found) {
    return at.line <= at.hinge ? found->last : found->first;
}
