/* A record is one checked piece of work, as plain data: an operation, a type, strided stacks of matrices and
 * parameters. It is all that a back end sees, and the one argument of every GPU kernel, so this file is also
 * compiled by NVRTC and includes nothing. */
#pragma once

typedef long long index64;

enum { RECORD_BATCH_DIMS = 16, RECORD_OPERANDS = 8, RECORD_PARAMETERS = 4 };
enum { INFO_OPERAND = RECORD_OPERANDS - 1 }; /* where an operation with a status writes it */

/* What each operation does, as: operands (inputs -> outputs); parameters. */
typedef enum op_code {
    OP_MAP,           /* the result first, then what it is made of; map_function, and a scalar */
    OP_FIRST_FAILURE, /* info -> int64 list, whose least is the first failed member; whether -1 counts */
    OP_SUM,           /* a -> for each column, the sum of each `whole` rows in turn; reduction, p */
    OP_MATMUL,        /* a, b -> c = alpha a b + beta c; alpha, beta, and their imaginary parts */
    OP_EIGH,          /* a -> w, v; upper */
    OP_LU,            /* a -> factors, pivots; whether they are only a step towards another result */
    OP_CHOLESKY,      /* a's lower triangle -> l */
    OP_QR,            /* a -> q, r; r has as many rows as q has columns */
    OP_SUBSTITUTE,    /* triangles, b, pivots or none -> x; `whole` is a plan */
    OP_PIVOT_PRODUCT, /* factors, pivots -> determinant, sign, logarithm */
    OP_SOLVE,         /* a, b -> x. This and the next two are fused, and a back end may lack them */
    OP_INVERSE,       /* a -> x */
    OP_DETERMINANT,   /* a -> determinant, sign, logarithm */
    OP_SPARSE_GATHER, /* see kernels/sparse.h */
    OP_SPARSE_GRAM,   /* see kernels/block_jacobi.h */
    OP_SWEEP,         /* see kernels/solve_state.h */
    OP_SVD,           /* a with m >= n -> u, s, vh; whether the right vectors set the phases */
    OP_POLAR,         /* square a, n <= 4 -> u, p; whether u must be a rotation */
    OP_TALL_SVD,      /* OP_SVD, fused with the QR before it */
    OP_TALL_LSTSQ,    /* a with m > n, b -> x, residuals, rank, s; rcond */
    OP_EIG,           /* a -> w, v, whose complex type is the record's */
    OP_SPECTRAL,      /* see kernels/spectral_step.h */
    OP_COUNT
} op_code;

#define is_sparse(op) ((op) >= OP_SPARSE_GATHER && (op) <= OP_SWEEP)

typedef enum map_function {
    MAP_COPY, /* a, converted from its own type */
    MAP_FILL, /* the scalar */
    MAP_ADD,
    MAP_SUBTRACT,
    MAP_MULTIPLY,
    MAP_DIVIDE,
    MAP_SCALE, /* the scalar times a */
    MAP_CONJUGATE,
    MAP_WHERE,   /* b where a, of any type, is not zero; c elsewhere */
    MAP_ARANGE,  /* parameter 1 plus the element's offset times parameter 2 */
    MAP_UNIFORM, /* random, from the element's offset and the seed in `whole` */
    MAP_NORMAL,
} map_function;

/* A plan of substitution solves with the lower triangle of a matrix, and then with the upper. */
enum {
    PLAN_LOWER = 1,
    PLAN_UPPER = 2,
    PLAN_LOWER_UNIT = 4, /* its diagonal is taken as ones */
    PLAN_UPPER_UNIT = 8,
    PLAN_MIRROR = 16,         /* the upper triangle is the adjoint of the lower */
    PLAN_CONJUGATE = 32,      /* of the whole matrix */
    PLAN_SWAPS_LAST = 64,     /* the pivots' swaps are undone on x, not made on b */
    PLAN_REAL_DIAGONAL = 128, /* for reading a Hermitian matrix */
    PLAN_LU = PLAN_LOWER | PLAN_LOWER_UNIT | PLAN_UPPER
};

/* The two lengths of OP_SUM: what one GPU thread adds, and what a group of 16 does. */
enum { SUM_SHORT = 16, SUM_LONG = 256 };

/* The status of one matrix, when it is not the step that failed. */
enum { INFO_FINE = 0, INFO_NOT_FINITE = -1 };

/* Strides count elements. A vector is one column, and a scalar is 1 x 1. */
typedef struct stack {
    void *data; /* NULL for an output that is not wanted */
    int dtype;
    index64 rows, cols, row_stride, col_stride;
    index64 batch_stride[RECORD_BATCH_DIMS];
} stack;

typedef struct record {
    op_code op;
    int dtype;
    int batch_dims; /* at least 1; axes that step as one are merged */
    index64 count;  /* members in all */
    index64 batch[RECORD_BATCH_DIMS];
    double parameter[RECORD_PARAMETERS];
    index64 whole;       /* an integer parameter, which a double might not hold */
    index64 first_block; /* set at each GPU launch: one grid may not hold all the blocks */
    void *scratch;       /* likewise: stands in for shared memory where the chip has too little */
    stack operand[RECORD_OPERANDS];
} record;
