/* What one line knows during a merge of merge.h. */
#pragma once
#include "math/scalar/plane_rotation.h"
#include "math/team/secular.h"

typedef struct solution {
    real value, first, last; /* the first and last entries of its vector (the right one) within its block */
} solution;

/* A line's solution in a block of two, with its vector on each side. */
typedef struct pair_solution {
    real value, vector[2][2];
} pair_solution;

/* Of [a b; b c], by one rotation. It is exactly the identity if b is negligible. */
FN pair_solution solve_symmetric_pair(real a, real b, real c, bool is_second) {
    const bool idle = !(magnitude(b) > EPS / 2);
    const real tangent = idle ? 0 : jacobi_tangent(a, b, c);
    const real cosine = idle ? 1 : inverse_root(1 + tangent * tangent), sine = tangent * cosine;
    const pair_solution found = {is_second ? c + tangent * b : a - tangent * b,
                                 {{is_second ? sine : cosine, is_second ? cosine : -sine}}};
    return found;
}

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

/* What a line finds on the way. One that is not `live` has a negligible z, and no root. */
typedef struct merge {
    bool live;
    real z;
    secular_root x;
    /* The rest is for a bidiagonal matrix. */
    real d;
    rotation turn;
    real factor[2];  /* multiplies u or v, so that its squares stay in range */
    real own, cross; /* if not live: the shares of its own old right vector, and of the other null one */
} merge;

/* Another line, as a term in this one's new vector. */
typedef struct old_line {
    int line;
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
