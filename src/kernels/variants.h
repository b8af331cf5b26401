/* The meanings of VARIANT that the host and a GPU kernel must agree on. */
#pragma once

/* matmul_tiles and matmul_slices: which inputs are read down their columns, and whether the sums take many
 * steps. For the second alone: several blocks share a tile; the product lies down its columns; two warps are
 * side by side; single precision is summed in double, by tensor cores. */
enum { TILES_LEFT_DOWN = 1, TILES_RIGHT_DOWN = 2, TILES_DEEP = 4 };
enum { TILES_IN_PARTS = 8, TILES_PRODUCT_DOWN = 16, TILES_HALVED = 32 };
#define TILES_WIDENED 64 /* which the preprocessor reads too */

enum { SLICE = 8 }; /* the terms that a warp of matmul_slices takes at once */

enum { PATCHES_BLOCK = 128 }; /* the threads of matmul_patches, and so the most that share a sum */

/* matmul_rows and matmul_columns: the matrix is conjugated; each row has a vector of its own, in that column
 * of the right operand. The first alone: several blocks share a row. */
enum { ROWS_CONJUGATE = 1, ROWS_PAIRED = 2, ROWS_IN_PARTS = 4 };

/* sum, in WANTED: a result takes several rounds; there is one batch axis, one result for each column, and
 * under 2^31 results. */
enum { SUM_IN_ROUNDS = 1, SUM_IS_PLAIN = 2 };

/* one_norm: the least sum is sought; columns lie along memory; blocks share a matrix. The next two are the
 * units in which a thread's rows and columns, beyond the first, are counted. */
enum {
    ONE_NORM_LEAST = 1,
    ONE_NORM_DOWN = 2,
    ONE_NORM_IN_PARTS = 4,
    ONE_NORM_TERMS = 8,
    ONE_NORM_LINES = 256
};
enum { ONE_NORM_BLOCK = 256 };

/* ldl_by_blocks: of each row of L, whose update is put off. A thread holds as many. */
enum { LDL_PENDING_BYTES = 128 };

/* reflector_steps */
typedef enum reflector_step {
    REFLECTORS_WRITE_OUT, /* V and conj(V) diag(tau), screened */
    REFLECTORS_ADD_IDENTITY,
    REFLECTORS_SPOIL /* where Q has failed */
} reflector_step;

/* svd_team, as OP_RANK_SVD: it passes over the members whose known values show full rank. A row of real
 * factors, if given in the record's type, scales the matrix's columns first. */
enum { KNOWN_VALUES_OPERAND = 4, COLUMN_FACTORS_OPERAND };

/* The steps of staged_copy and then of staging. Each writes operand 0, from the operands named below and the
 * record's `info`. */
typedef enum staging_step {
    STAGE_SCREEN, /* only reads it, and flags `info` if what the plan reads is not finite */
    STAGE_IN,  /* that part, screened, rows in order, columns scaled; I if flagged before or with no source */
    STAGE_OUT, /* the reverse, with NaN for a failure */
    STAGE_CLEAR,    /* a status: fine */
    STAGE_ORDER,    /* the row that pivots bring to each place; flags `info` if one is out of range */
    STAGE_SINGULAR, /* a status, if fine: the first zero on the diagonal */
    STAGE_DEFINITE, /* a status, if fine: VENDORS_STATUS, or the first NaN on a Cholesky factor's diagonal */
    STAGE_STATUS,   /* a status, if fine: the vendor's */
    STAGE_PIVOTS,   /* a vendor's pivots, counted from 0 */
    STAGE_POINTERS, /* to each member, whose elements have `plan` bytes */
    STAGE_DETERMINANT /* OP_PIVOT_PRODUCT, with that record's operands */
} staging_step;

enum { STAGED_SOURCE = 1, STAGED_ORDER, STAGED_LARGEST, VENDORS_STATUS = STAGED_ORDER };
/* A tile has 2^12 elements, and no side longer than 2^8. */
enum { STAGED_TILE_BITS = 12, STAGED_MOST_BITS = 8 };

/* Beside the bits of a plan. */
enum {
    STAGE_KEEPS_SINGULAR = 1 << 16,
    STAGE_UNSCREENED = 1 << 17,  /* for STAGE_IN */
    STAGE_ONLY_FINITE = 1 << 18, /* likewise: zero takes the place of what is not */
    STAGE_FLAGS_OVERFLOW =
        1 << 19, /* for STAGE_OUT, if what it reads is not finite; that is stored as it is */
};
