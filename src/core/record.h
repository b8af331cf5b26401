/* A record is one checked piece of work, as plain data: an operation, a type, strided stacks of matrices and
 * parameters. It is all that a back end sees, and the one argument of every GPU kernel, so this file is also
 * compiled by NVRTC and includes no system header. */
#pragma once
#include "core/parameters.h"

enum { RECORD_BATCH_DIMS = 16, RECORD_OPERANDS = 8 };
enum { INFO_OPERAND = RECORD_OPERANDS - 1 }; /* where an operation with a status writes it */

/* What each operation does, as: operands (inputs -> outputs). See also parameters.h. */
typedef enum op_code {
    OP_MAP,           /* the result first, then what it is made of */
    OP_FIRST_FAILURE, /* info -> int64 list, whose least is the first failed member */
    OP_SUM,           /* a -> for each column, the sum of each `length` rows in turn */
    OP_ONE_NORM,      /* a -> the greatest or least sum of a column's moduli; a back end may lack it */
    OP_MATMUL,        /* a, b -> c = alpha a b + beta c */
    OP_EIGH,          /* a -> w, v */
    OP_PENCIL,        /* a, b -> w, v of a v = w b v, where a back end has one kernel for that */
    OP_LU,            /* a -> factors, pivots */
    OP_REFACTOR,      /* square a; its factors, pivots and status, which are redone if they overflowed */
    OP_CHOLESKY,      /* a's lower triangle -> l */
    OP_QR,            /* a -> q, r; r has as many rows as q has columns */
    OP_SUBSTITUTE,    /* triangles, b, pivots or none -> x */
    OP_PIVOT_PRODUCT, /* factors, pivots -> determinant, sign, logarithm */
    OP_SOLVE,         /* a, b -> x. This and the next two are fused, and a back end may lack them */
    OP_INVERSE,       /* a -> x */
    OP_DETERMINANT,   /* a -> determinant, sign, logarithm */
    OP_SPARSE_GATHER, /* see kernels/sparse/sparse.h */
    OP_SPARSE_GRAM,   /* see kernels/sparse/block_jacobi.h */
    OP_SWEEP,         /* see kernels/sparse/solve_state.h */
    OP_SVD,           /* a with m >= n -> u, s, vh */
    OP_POLAR,         /* square a -> u, p */
    OP_LSTSQ,         /* a, b -> x, residuals, rank, s, perhaps narrower. Only the CPU takes a wide a */
    OP_FIT_COLUMNS,   /* see kernels/steps/fit_columns.h; a back end may lack it */
    OP_ITERATION,     /* a -> the results of a goal, with a status of 1 for members that have none */
    OP_RANK_SVD,      /* square a, it with unit columns -> u, s, vh, the latter's s; see ops/least_squares */
    OP_EIG,           /* a -> w, v, whose complex type is the record's */
    OP_SPECTRAL,      /* see kernels/steps/spectral_step.h */
    OP_BLOCKS,        /* see kernels/block_sparse/block_work.h */
    OP_EXPM,          /* a -> x */
    OP_CHOLESKY_INVERSE, /* l -> x. This and the next three are fused too */
    OP_REFLECTORS,       /* vectors, tau -> q */
    OP_LDL_SOLVE,        /* factors, pivots, b -> x */
    OP_LU_PARTS,         /* a -> p as a matrix, l, u */
    OP_LDL,              /* a's lower triangle -> factors, pivots. From here on, crews run them. */
    OP_UNPACK_LDL,       /* factors, pivots -> unpacked factors, swaps; no status */
    OP_UNPACK_LU,        /* factors, their status -> l, u */
    OP_SWAP_ROWS,        /* b, pivots -> swapped; no status */
    OP_SEMIDEFINITE,     /* a's lower triangle -> l, order, rank: Cholesky's method with pivots */
    OP_TRIDIAGONAL,      /* b, diagonal, below, above -> x */
    OP_COUNT
} op_code;

#define is_sparse(op) ((op) >= OP_SPARSE_GATHER && (op) <= OP_SWEEP)
#define is_for_crews(op) ((op) >= OP_LDL && (op) <= OP_TRIDIAGONAL)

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
    MAP_ARANGE,  /* the start plus the element's offset times the step */
    MAP_UNIFORM, /* random, from the element's offset and the seed */
    MAP_NORMAL,

    /* The rest are those of math/scalar/functions.h. The operands have the record's type, */
    MAP_NEGATIVE,
    MAP_SIGN,
    MAP_FLOOR,
    MAP_CEIL,
    MAP_SQRT,
    MAP_EXP,
    MAP_EXPM1,
    MAP_LOG,
    MAP_LOG1P,
    MAP_SIN,
    MAP_COS,
    MAP_TAN,
    MAP_ASIN,
    MAP_ACOS,
    MAP_ATAN,
    MAP_SINH,
    MAP_COSH,
    MAP_TANH,
    MAP_ASINH,
    MAP_ACOSH,
    MAP_ATANH,
    MAP_ERF,
    MAP_POWER,
    MAP_ATAN2,
    MAP_MINIMUM,
    MAP_MAXIMUM,
    MAP_CONFINE, /* but here a may be an int32 mask, */
    MAP_COMPLEX, /* here a and b are real, */
    MAP_ABS,     /* the result is real from here on, */
    MAP_REAL,
    MAP_IMAG,
    MAP_EQUAL, /* and from here on it is an int32 mask. */
    MAP_NOT_EQUAL,
    MAP_LESS,
    MAP_LESS_EQUAL,
    MAP_GREATER,
    MAP_GREATER_EQUAL,
    MAP_LOGICAL_AND,
    MAP_LOGICAL_OR,
    MAP_LOGICAL_XOR,
    MAP_LOGICAL_NOT,
    MAP_ISNAN,
    MAP_ISINF,
    MAP_ISFINITE,
} map_function;

/* What OP_ITERATION finds: u and p, or a power of the matrix whose lower triangle is given. */
typedef enum iteration_goal { GOAL_POLAR, GOAL_ROOT, GOAL_INVERSE_ROOT } iteration_goal;

/* The usual lengths of OP_SUM: across memory, which is also what one GPU thread adds, and along it. */
enum { SUM_SHORT = 16, SUM_LONG = 256 };

/* Fewer columns would leave vectors and warps mostly empty, and so are summed one by one. */
enum { SUM_FEWEST_ACROSS = 8 };

/* OP_SUBSTITUTE and OP_PIVOT_PRODUCT may have one more input, the status that OP_REFACTOR left. Where that is
 * INFO_OVERFLOW, the factors are those of the matrix over HEADROOM. */
enum { FACTOR_STATUS_OPERAND = 5 };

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
    int written;    /* a bit for each operand */
    index64 count;  /* members in all */
    index64 batch[RECORD_BATCH_DIMS];
    op_parameters parameter;
    launch_parameters launch;
    index64 first_block; /* set at each GPU launch: one grid may not hold all the blocks */
    void *scratch;       /* likewise: stands in for shared memory where the chip has too little */
    stack operand[RECORD_OPERANDS];
} record;
