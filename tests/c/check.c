#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

const char *device_name;
reams_context *cpu;

void check_failed(const char *text, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text, reams_last_error());
    _Exit(1);
}

bool fails_with(reams_status status, const char *words) {
    return status != REAMS_OK && strstr(reams_last_error(), words);
}

reams_tensor *tensor_of(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        int64_t count, const double *values) {
    reams_tensor *doubles = NULL, *converted = NULL, *result = NULL;
    OK(reams_empty(cpu, REAMS_FLOAT64, ndim, shape, &doubles));
    CHECK(!values || count == reams_size(doubles));
    for (int64_t i = 0; i < reams_size(doubles); i++)
        ((double *)reams_data(doubles))[i] = values ? values[i] : (double)i;
    OK(reams_cast(cpu, doubles, dtype, &converted));
    OK(reams_copy(ctx, converted, &result));
    drop(&doubles), drop(&converted);
    return result;
}

reams_tensor *fetch(const reams_context *ctx, const reams_tensor *a) {
    reams_tensor *host = NULL;
    OK(reams_empty(cpu, REAMS_COMPLEX128, reams_ndim(a), reams_shape(a), &host));
    OK(reams_cast(ctx, a, REAMS_COMPLEX128, &host));
    return host;
}

bool holds(const reams_context *ctx, const reams_tensor *a, int64_t count, const double *values) {
    reams_tensor *host = fetch(ctx, a);
    bool same = reams_size(host) == count;
    for (int64_t i = 0; same && i < count; i++) same = ((double complex *)reams_data(host))[i] == values[i];
    drop(&host);
    return same;
}

bool has_shape(const reams_tensor *a, int32_t ndim, const int64_t *shape) {
    return reams_ndim(a) == ndim && !memcmp(reams_shape(a), shape, (size_t)ndim * sizeof *shape);
}

void drop(reams_tensor **a) {
    reams_release(*a);
    *a = NULL;
}

int main(int argc, char **argv) {
    reams_context *ctx = NULL;
    device_name = argc > 1 ? argv[1] : "cpu";
    if (reams_open(device_name, &ctx) == REAMS_ERROR_UNAVAILABLE) return puts(reams_last_error()), SKIPPED;
    OK(reams_open("cpu", &cpu));
    CHECK(ctx);
    run_tests(ctx);
    reams_close(ctx), reams_close(cpu);
    return 0;
}
