/* What lstsq, pinv and matrix_rank share: one rule for the rank, and a matrix's factors, cut off there. */
#pragma once
#include "graph/graph.h"

typedef struct rank_options {
    double atol;
    union {
        double rtol, rcond; /* negative for the default */
    };
    int hermitian;
} rank_options;

typedef struct rank_rule {
    reams_dtype dtype; /* in which to work */
    rank_parameters parameter;
} rank_rule;

#define RELATIVE(field)                                                                                      \
    NUMBER(rank_options, field,                                                                              \
           "values up to this times the largest count as zero; by default, or if negative, set by eps", -1)

rank_rule rule_for(const view *a, const rank_options *o);
reams_status check_tolerances(call *c);

enum { SMALL_ORDER = 16, LARGE_ORDER = 128 }; /* the lanes reach the first, and the teams the second */

/* What the factors are for. Solutions gain by a triangle under any rule, and derivatives read all the
 * vectors. */
typedef enum purpose { FOR_SPECTRUM, FOR_SOLUTIONS, FOR_DERIVATIVES } purpose;

typedef struct ranked_factors {
    rank_rule rule;
    value *a;            /* in the rule's type */
    value *q, *triangle; /* if they are of use: A = Q R, or if it is wide A = L Q^H */
    const node *svd;     /* of the triangle, or else of A */
    value *unit_values, *divisors;
} ranked_factors;

static inline bool is_wide(const value *a) { return rows_of(a) < cols_of(a); }

ranked_factors factor_for_rank(graph *g, value *a, const rank_options *o, purpose use);

/* Sets the divisors. The node's rank and values fail with `info`. */
const node *cut_at_rank(graph *g, ranked_factors *f, value *info);

/* After the cut. NULL stands for the identity. */
value *solve_at_rank(graph *g, const ranked_factors *f, value *b);

/* For derivatives: the pseudoinverse in the rule's type, with the factors that its own rule needs. */
node *ranked_inverse(graph *g, value *a, const rank_options *given);
