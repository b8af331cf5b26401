/* The singular values of small squares first, and the rest only for members whose rank is in doubt. */
#pragma once
#include "cuda/direct/sizes.h"

/* OP_RANK_SVD */
fit_rule rank_svd_fit;
lister list_rank_svd;

/* A matrix times a factor for each column, if there is a row of those. */
typedef struct scaled_square {
    stack matrix, factors;
} scaled_square;

typedef struct rank_svd {
    scaled_square given, unit; /* the second has columns of unit length */
    stack u, s, vh, unit_s;    /* the last may be absent */
} rank_svd;

/* The steps, in the batch and by the rule of `r`. Either of the first two gives the last its `s`. */
void add_singular_values(launch_list *l, const record *r, stack a, stack s);
void add_value_bounds(launch_list *l, const record *r, scaled_square a, stack s);
void add_doubtful_svds(launch_list *l, const record *r, const rank_svd *svd);
