/* What a record says beside its operands. Like record.h, this is also compiled by NVRTC. An `int` whose
 * comment names an enum holds one that the kernels define. */
#pragma once
#include "math/scalar/codes.h"

typedef struct map_parameters {
    int function;  /* a map_function */
    double re, im; /* its scalar; for MAP_ARANGE, the start and the step */
    index64 whole; /* the scalar of an integer type, which a double might not hold; or the seed */
} map_parameters;

typedef struct product_factor {
    double re, im;
} product_factor;

/* A singular value counts if it is above atol + rtol x the largest; or, with unit columns, above unit_rtol x
 * the largest, where that is not 0. See kernels/steps/rank_rule.h. */
typedef struct rank_parameters {
    double atol, rtol, unit_rtol;
    index64 columns;
} rank_parameters;

typedef struct function_parameters {
    int f; /* a spectral_function */
    double p, atol, rtol;
} function_parameters;

typedef struct step_parameters {
    int step; /* a spectral_step */
    union {
        rank_parameters rank;         /* STEP_CUT */
        function_parameters function; /* STEP_FUNCTION */
        int least_first;              /* STEP_RATIO */
    };
} step_parameters;

/* The blocks on the left and on the right of a product, and the columns of what stands between them. */
typedef struct block_shape {
    int rows, cols, right_rows, right_cols, inner;
} block_shape;

typedef struct block_parameters {
    int visit; /* a block_visit */
    block_shape shape;
    double factor;
    int total; /* where a sweep leaves its sum */
} block_parameters;

/* One struct serves all that crews run, so that generated kernels need not tell them apart. */
typedef struct crew_parameters {
    int choice;        /* LDL: it is Hermitian. OP_UNPACK_LDL: a plan. OP_SWAP_ROWS: it undoes them. */
    double atol, rtol; /* OP_SEMIDEFINITE */
} crew_parameters;

/* The operation's own, by its op_code. The first is the largest, so that {0} clears them all. */
typedef union op_parameters {
    step_parameters spectral;
    map_parameters map;
    int counts_non_finite; /* OP_FIRST_FAILURE: whether a status of -1 is one */
    struct {
        int kind;   /* a reduction */
        int length; /* SUM_SHORT or SUM_LONG, unless the back end has its own */
        double p;
        int is_along_memory; /* the rows lie closer together than the columns, or those are few */
    } sum;
    struct {
        product_factor alpha, beta;
        int conjugates; /* a, in a dot product */
    } product;
    int seeks_least;      /* OP_ONE_NORM */
    int is_upper;         /* OP_EIGH and OP_PENCIL: the triangle that is read */
    int is_inner;         /* OP_LU: the factors are only a step towards another result */
    int plan;             /* OP_SUBSTITUTE */
    int right_leads;      /* OP_SVD: the right vectors set the phases */
    int is_rotation;      /* OP_POLAR: u, which is real, must be one */
    int goal;             /* OP_ITERATION */
    rank_parameters rank; /* OP_LSTSQ and OP_RANK_SVD */
    crew_parameters crew;
    struct {
        int visit, conclusion, flags; /* see kernels/sparse/solve_state.h */
    } sweep;
    block_parameters blocks;
} op_parameters;

/* See kernels/split/split.h. The factor includes the scales. */
typedef struct split_parameters {
    float factor;
    float left_scale, right_scale; /* of plain inputs */
    float shift;                   /* for those that are kept split */
    int is_symmetric;
} split_parameters;

/* See kernels/split/iteration.h. */
typedef struct iteration_parameters {
    int step, reads, parts;
    double factor, power, shift, tolerance;
} iteration_parameters;

/* A matrix is cut into strips of so many columns, and each of those into parts of so many rows. */
typedef struct one_norm_parameters {
    index64 cols, rows;
    int strips, stacked;
} one_norm_parameters;

/* What a GPU route tells one of its kernels, by that kernel's file. */
typedef union launch_parameters {
    struct {
        index64 first;            /* column */
        int width, before, after; /* the last two count the other columns of its group */
    } panel;
    struct {
        /* The warps that share the same lines, and the blocks of a member. As ints, these make the compiler
         * spill twice as many registers, and a large eigh up to 6% slower. */
        double sharing, blocks;
        index64 step;
    } condense;
    struct {
        int first_step, end_step, first_member;
    } resident;
    struct {
        int first_turn, last_turn;
    } divide;
    struct {
        int step, plan; /* see kernels/variants.h */
        int row_bits;   /* a tile has 2^row_bits rows */
    } staging;
    struct {
        int step, block; /* see kernels/blocked/exponential_steps.h */
    } exponential;
    struct {
        index64 first_member; /* in the batch */
        int parts, surveys;   /* see kernels/vendor/vendor_pack.h */
    } chunk;
    struct {
        int leaves, head_rows, tiles; /* see kernels/tree/tree.h */
    } tree;
    struct {
        int parts, rounds; /* of a sum, and of each part */
    } long_sum;
    one_norm_parameters one_norm;
    split_parameters split;
    iteration_parameters iteration;
    index64 first_row;  /* of a triangle, in its matrix */
    index64 reflectors; /* panel_weights: in one matrix */
    index64 row_bits;   /* gather_rows: a block has 2^row_bits rows */
    index64 teams;      /* svd_team, as OP_RANK_SVD: that the members are dealt out to */
    index64 parts;      /* that a sweep or a sum of products is shared out in */
} launch_parameters;
