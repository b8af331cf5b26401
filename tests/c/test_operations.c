/* Every operation on stacks in the table, on each kind of kernel, against LAPACK. Under the sanitizers this
 * is what checks the kernels' memory accesses: batches end in a part-filled block, and nothing pads a tensor.
 */
#include "sample_call.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Hermitian, with eigenvalues near 1, 2, ..., n: definite, well conditioned, and with well defined vectors.
 * Those of a metric are all near 1. */
static reams_tensor *well_behaved(reams_dtype dtype, int64_t count, int64_t n, bool is_metric) {
    reams_tensor *exact = NULL, *result = NULL;
    OK(reams_empty(cpu, REAMS_COMPLEX128, SHAPE(count, n, n), &exact));
    for (double complex *a = reams_data(exact), *end = a + count * n * n; a < end; a += n * n)
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j <= i; j++) {
                a[i * n + j] = i == j ? (double)(is_metric ? 1 : i + 1)
                                      : (drand48() - 0.5 + I * (drand48() - 0.5)) / (double)n;
                a[j * n + i] = conj(a[i * n + j]);
            }
    OK(reams_cast(cpu, exact, dtype, &result));
    drop(&exact);
    return result;
}

static reams_tensor *no_swaps(int64_t count, int64_t n) {
    reams_tensor *row = tensor_of(cpu, REAMS_INT32, SHAPE(n), COUNTING), *pivots = NULL;
    OK(reams_expand(row, SHAPE(count, n), &pivots));
    drop(&row);
    return pivots;
}

static void call_on(const reams_context *ctx, const reams_operation *op, reams_tensor *const *inputs,
                    reams_tensor **results) {
    reams_tensor *there[4] = {0}, *found[REAMS_MAX_OUTPUTS] = {0}, **outputs[REAMS_MAX_OUTPUTS];
    for (int k = 0; k < op->input_count; k++) OK(reams_copy(ctx, inputs[k], &there[k]));
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) outputs[k] = &found[k];
    reams_argument first_power[] = {{"f", "power"}, {"p", .number = 1}};
    reams_request request = {op->name, (const reams_tensor *const *)there, first_power, op->input_count,
                             strcmp(op->name, "matrix_function") ? 0 : 2};
    OK(reams_call(ctx, &request, outputs, NULL));
    for (int k = 0; k < op->input_count; k++) drop(&there[k]);
    for (int k = 0; k < op->output_count; k++) {
        OK(reams_copy(cpu, found[k], &results[k]));
        drop(&found[k]);
    }
}

static bool agree(const reams_tensor *ours, const reams_tensor *reference, double tolerance) {
    reams_tensor *a = fetch(cpu, ours), *b = fetch(cpu, reference);
    const double complex *x = reams_data(a), *y = reams_data(b);
    bool close = has_shape(a, reams_ndim(b), reams_shape(b));
    double size = 0;
    for (int64_t i = 0; i < reams_size(b); i++) size = fmax(size, cabs(y[i]));
    for (int64_t i = 0; close && i < reams_size(b); i++)
        close = x[i] == y[i] || cabs(x[i] - y[i]) <= tolerance * size;
    drop(&a), drop(&b);
    return close;
}

static void compare(const reams_context *ctx, const reams_context *lapack, const reams_operation *op,
                    reams_dtype dtype, int64_t n) {
    int64_t count = n <= 8 ? 139 : n <= 32 ? 7 : 2;
    reams_tensor *inputs[4] = {0}, *ours[REAMS_MAX_OUTPUTS] = {0}, *reference[REAMS_MAX_OUTPUTS] = {0};
    printf("%s %s %d\n", op->name, reams_dtype_name(dtype), (int)n), fflush(stdout);
    for (int k = 0; k < op->input_count; k++)
        inputs[k] =
            op->index_inputs >> k & 1
                ? no_swaps(count, n)
                : as_input_of(op, k,
                              well_behaved(dtype, count, n, k == 1 && strstr(op->name, "generalized")));
    call_on(ctx, op, inputs, ours);
    call_on(lapack, op, inputs, reference);
    for (int k = 0; k < op->output_count; k++) {
        /* Two stable algorithms' singular vectors differ by |A| / gap = n times their backward errors, which
         * outgrows the rest of the tolerance only past our own kernels. */
        double sensitivity = !strcmp(op->name, "svd") && k != 1 && n > 128 ? (double)n : 1;
        CHECK(agree(ours[k], reference[k],
                    sensitivity * 20 * fmax((double)n, 8) * (dtype % 2 ? 0x1p-52 : 0x1p-23)));
        drop(&ours[k]), drop(&reference[k]);
    }
    for (int k = 0; k < op->input_count; k++) drop(&inputs[k]);
}

void run_tests(reams_context *ctx) {
    static const struct {
        reams_dtype dtype;
        int64_t n;
    } cases[] = {{REAMS_FLOAT32, 3},
                 {REAMS_FLOAT32, 13},
                 {REAMS_COMPLEX128, 5},
                 {REAMS_COMPLEX128, 35},
                 {REAMS_FLOAT64, 129}};
    reams_context *lapack = NULL;
    OK(reams_derive(cpu, &(reams_context_options){sizeof(reams_context_options), .provider = "lapack"},
                    &lapack));
    for (int32_t i = 0; reams_operation_at(i); i++)
        for (size_t k = 0; reams_operation_at(i)->has_info && k < sizeof cases / sizeof *cases; k++)
            compare(ctx, lapack, reams_operation_at(i), cases[k].dtype, cases[k].n);
    reams_close(lapack);
}
