#include "sample_call.h"

#include <math.h>
#include <string.h>

static reams_tensor *dominant_stack(const reams_context *ctx, reams_dtype dtype, int64_t count, int64_t rows,
                                    int64_t cols) {
    reams_tensor *doubles = tensor_of(cpu, REAMS_FLOAT64, SHAPE(count, rows, cols), COUNTING);
    double *entry = reams_data(doubles);
    for (int64_t member = 0; member < count; member++)
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < cols; j++)
                *entry++ = i == j ? (double)(i + 2) : sin((double)(member + i * j + 1)) / (double)cols;
    reams_tensor *stack =
        tensor_of(ctx, dtype, SHAPE(count, rows, cols), reams_size(doubles), reams_data(doubles));
    drop(&doubles);
    return stack;
}

reams_tensor *as_input_of(const reams_operation *op, int k, reams_tensor *matrices) {
    if (!op->has_info || !(op->vector_inputs >> k & 1)) return matrices;
    reams_tensor *band = NULL;
    OK(reams_diagonal(matrices, !strcmp(op->inputs[k], "above") - !strcmp(op->inputs[k], "below"), 1, 2,
                      &band));
    drop(&matrices);
    return band;
}

static reams_request request_of(const sample_call *call) {
    static const reams_argument required[] = {
        {"subscripts", "...ij,...kj,...kl->...li"}, {"f", "sqrt"}, {"dtype", "float32"}};
    const reams_parameter *first = &call->op->parameters[0];
    const reams_argument *argument = required;
    while (first->required && strcmp(argument->name, first->name)) argument++;
    bool is_einsum = !strcmp(call->op->name, "einsum");
    return (reams_request){call->op->name, (const reams_tensor *const *)call->inputs, argument,
                           is_einsum ? 3 : call->op->input_count, first->required};
}

bool make_sample_call(const reams_context *ctx, const reams_operation *op, reams_dtype dtype, int64_t count,
                      int64_t rows, int64_t cols, sample_call *call) {
    *call = (sample_call){op};
    reams_request request = request_of(call);
    for (int k = 0; k < request.input_count; k++)
        call->inputs[k] = op->index_inputs >> k & 1
                              ? tensor_of(ctx, REAMS_INT32, SHAPE(cols), COUNTING)
                              : as_input_of(op, k, dominant_stack(ctx, dtype, count, rows, cols));
    reams_form forms[REAMS_MAX_OUTPUTS];
    bool is_valid = reams_infer(&request, forms, NULL) == REAMS_OK;
    CHECK(is_valid || rows != cols);
    if (!is_valid) drop_sample_call(call);
    return is_valid;
}

void drop_sample_call(sample_call *call) {
    for (int k = 0; k < 4; k++) drop(&call->inputs[k]);
}

reams_status run_sample_call(const reams_context *ctx, const sample_call *call, bool with_info,
                             reams_tensor **results) {
    reams_request request = request_of(call);
    reams_tensor **outputs[REAMS_MAX_OUTPUTS];
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) outputs[k] = &results[k];
    return reams_call(ctx, &request, outputs,
                      with_info && call->op->has_info ? &results[MOST_RESULTS - 1] : NULL);
}

void make_sample_results(const reams_context *ctx, const sample_call *call, reams_tensor **results) {
    reams_request request = request_of(call);
    reams_form forms[MOST_RESULTS];
    OK(reams_infer(&request, forms, &forms[MOST_RESULTS - 1]));
    for (int k = 0; k < MOST_RESULTS; k++)
        if (k < call->op->output_count || (k == MOST_RESULTS - 1 && call->op->has_info))
            OK(reams_zeros(ctx, forms[k].dtype, forms[k].ndim, forms[k].shape, &results[k]));
}

static const char *const result_names[MOST_RESULTS] = {"0", "1", "2", "3", "4", "5", "6", "7", "8"};

reams_status make_sample_net(const reams_context *ctx, const sample_call *call, bool with_info,
                             reams_workspace *workspace, reams_net **net) {
    reams_request request = request_of(call);
    reams_net_step step = {request.operation,
                           .info = with_info && call->op->has_info ? result_names[MOST_RESULTS - 1] : NULL};
    if (request.argument_count) step.arguments[0] = request.arguments[0];
    for (int k = 0; k < call->op->output_count; k++) step.outputs[k] = result_names[k];
    for (int k = 0; k < request.input_count; k++) {
        step.inputs[k] = (const char *[]){"a", "b", "c", "d"}[k];
        reams_status status = reams_workspace_put(workspace, step.inputs[k], call->inputs[k]);
        if (status != REAMS_OK) return status;
    }
    return reams_net_new(ctx, workspace, 1, &step, net);
}

void get_net_results(reams_workspace *workspace, reams_tensor **results) {
    for (int k = 0; k < MOST_RESULTS; k++) reams_workspace_get(workspace, result_names[k], &results[k]);
}

void drop_results(reams_tensor **results) {
    for (int k = 0; k < MOST_RESULTS; k++) drop(&results[k]);
}

static bool same_bits(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b) {
    if (reams_dtype_of(a) != reams_dtype_of(b) || !has_shape(a, reams_ndim(b), reams_shape(b))) return false;
    reams_tensor *copies[2] = {0};
    for (int k = 0; k < 2; k++) {
        OK(reams_empty(cpu, reams_dtype_of(a), reams_ndim(a), reams_shape(a), &copies[k]));
        OK(reams_copy(ctx, k ? b : a, &copies[k]));
    }
    size_t bytes = (size_t)(reams_size(a) * reams_dtype_size(reams_dtype_of(a)));
    bool same = !memcmp(reams_data(copies[0]), reams_data(copies[1]), bytes);
    drop(&copies[0]), drop(&copies[1]);
    return same;
}

bool same_results(const reams_context *ctx, reams_tensor *const *a, reams_tensor *const *b) {
    for (int k = 0; k < MOST_RESULTS; k++)
        if ((a[k] || b[k]) && !same_bits(ctx, a[k], b[k])) return false;
    return true;
}
