/* An operation is a row in the table: a description, a check that gives its results' shapes, and a way to
 * turn a call into records. Everything else about a call is common to all, and lives in call.c. */
#pragma once
#include "core/submit.h"

/* The most that any row has. Every call clears arrays of these lengths, so they leave out the header's
 * headroom. */
enum { MOST_OUTPUTS = 4, MOST_PARAMETERS = RECORD_PARAMETERS };

typedef struct call call;

typedef struct operation {
    reams_operation about; /* first, so that either pointer gives the other */
    reams_status (*infer)(call *c);
    reams_status (*run)(const reams_context *ctx, call *c);
    op_code code;            /* for run_as_record */
    bool refuses_non_finite; /* with no `info`, a status of -1 is an error too */
    bool any_device;         /* inputs and outputs need not be on the context's device */
    unsigned in_place;       /* a bit for each input that an output may be, element for element */
    map_function function;   /* for an operation on each element */
    bool needs_outputs;      /* its kernels write every output, wanted or not */
} operation;

struct call {
    const operation *op;
    int input_count;
    const view *input[REAMS_MAX_INPUTS];
    double parameter[MOST_PARAMETERS]; /* a choice is its index */
    const char *text;
    int64_t whole; /* the first parameter, where it is an integer that a double might not hold */

    /* Set by `infer`. A rank counts the axes of one member. */
    reams_dtype dtype;
    reams_form batch;
    int input_rank[REAMS_MAX_INPUTS];
    reams_form result[MOST_OUTPUTS];

    /* Ready for `run`: of the right forms, and overlapping nothing. Without storage when not wanted. */
    view output[MOST_OUTPUTS], info;
};

/* The row with this name, or NULL with the message set. */
const operation *find_row(const char *name);

/* Checks the number of inputs of a call that has its row, and sets its parameters. The text is not copied. */
reams_status read_arguments(call *c, const reams_argument *given, int32_t count);

/* Checks the call, provides its outputs, runs it and reports failures. */
reams_status run_call(const reams_context *ctx, call *c, reams_tensor **const *outputs, reams_tensor **info);

/* The same for the typed functions of reams.h. Unused inputs, parameters and outputs are left zero. */
typedef struct arguments {
    const reams_tensor *input[4];
    double parameter[MOST_PARAMETERS];
    reams_tensor **output[MOST_OUTPUTS], **info;
    const char *text;
    int64_t whole;
} arguments;

reams_status run_operation(const reams_context *ctx, const operation *op, const arguments *given);

/* ---- For `infer` ---- */

const char *input_name(const call *c, int k);

/* Input k has the type of the first input that is not an index, which becomes the call's. */
reams_status expect_common_type(call *c, int k);

/* Each takes input k as a stack of members of the call's type, and joins its batch to the call's. */
reams_status expect_stack(call *c, int k, int rank);
reams_status expect_square(call *c, int k);

/* Output k has the call's batch, and then `rank` axes of the given extents. */
reams_status declare_result(call *c, int k, reams_dtype dtype, int rank, int64_t rows, int64_t cols);

/* One square input, and a result like it. */
reams_status infer_like_square(call *c);

#define SINGULAR "is singular, with a zero pivot at step"
#define refuse_shape(...) fail(REAMS_ERROR_SHAPE, __VA_ARGS__)

/* ---- For `run` ---- */

/* One record of the operation's code, whose operands are the inputs and then the outputs. */
reams_status run_as_record(const reams_context *ctx, call *c);

/* ---- The rows ---- */

extern const char *const no_or_yes[], *const lower_or_upper[];

extern const operation copy_operation, cast_operation, eigh_operation, eigvalsh_operation;
extern const operation add_operation, subtract_operation, multiply_operation, divide_operation,
    scale_operation, conjugate_operation, where_operation, sum_operation, vector_norm_operation,
    matrix_norm_operation;
extern const operation solve_operation, inv_operation, det_operation, slogdet_operation, lu_factor_operation,
    lu_solve_operation, cholesky_operation, cholesky_solve_operation, solve_triangular_operation,
    qr_operation;
extern const operation eig_operation, eigvals_operation, svd_operation, svdvals_operation, lstsq_operation,
    pinv_operation, matrix_rank_operation, cond_operation, polar_operation, nearest_rotation_operation,
    matrix_function_operation;
extern const operation matmul_operation, addmm_operation, vecdot_operation, einsum_operation;
