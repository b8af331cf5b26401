/* A valid call of any operation in the table, for tests that care less about its answer than that the answer
 * stays the same. */
#pragma once
#include "check.h"

enum { MOST_RESULTS = REAMS_MAX_OUTPUTS + 1 };

typedef struct sample_call {
    const reams_operation *op;
    reams_tensor *inputs[4];
} sample_call;

/* Every input is a stack of that shape, and positive definite if square. False if `op` takes no such. */
bool make_sample_call(const reams_context *ctx, const reams_operation *op, reams_dtype dtype, int64_t count,
                      int64_t rows, int64_t cols, sample_call *call);
/* Takes a stack of matrices. Where input k is vectors, it gives one of their diagonals. */
reams_tensor *as_input_of(const reams_operation *op, int k, reams_tensor *matrices);

void drop_sample_call(sample_call *call);

/* The results are the outputs, and last of all `info` if it is wanted. */
reams_status run_sample_call(const reams_context *ctx, const sample_call *call, bool with_info,
                             reams_tensor **results);

/* Gives each result, `info` too, a tensor of zeros. */
void make_sample_results(const reams_context *ctx, const sample_call *call, reams_tensor **results);

/* A net whose one step is the call. It names its results "0", "1" and so on, in the same order. */
reams_status make_sample_net(const reams_context *ctx, const sample_call *call, bool with_info,
                             reams_workspace *workspace, reams_net **net);
void get_net_results(reams_workspace *workspace, reams_tensor **results);

void drop_results(reams_tensor **results);

/* Bit for bit. */
bool same_results(const reams_context *ctx, reams_tensor *const *a, reams_tensor *const *b);
