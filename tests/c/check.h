/* What the C tests share. A program defines run_tests(), and its first failed check ends it. */
#pragma once
#include <reams.h>

#include <complex.h>
#include <stdbool.h>

extern const char *device_name;
extern reams_context *cpu;
void run_tests(reams_context *ctx);

_Noreturn void check_failed(const char *text, const char *file, int line);
bool fails_with(reams_status status, const char *words);

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))
#define OK(call) CHECK((call) == REAMS_OK)
#define FAILS(call, words) CHECK(fails_with(call, words))

/* SHAPE(2, 3) stands for a count and an array of extents. */
#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define SHAPE(...) (int32_t)(sizeof(LIST(__VA_ARGS__)) / sizeof(int64_t)), LIST(__VA_ARGS__)
#define VALUES(...)                                                                                          \
    (int64_t)(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), (const double[]) { __VA_ARGS__ }

/* A tensor of the given values in row-major order, or with none of 0, 1, 2, ... */
reams_tensor *tensor_of(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        int64_t count, const double *values);
#define COUNTING 0, NULL

/* A row-major complex128 copy on the host. */
reams_tensor *fetch(const reams_context *ctx, const reams_tensor *a);
bool holds(const reams_context *ctx, const reams_tensor *a, int64_t count, const double *values);
bool has_shape(const reams_tensor *a, int32_t ndim, const int64_t *shape);

/* Releases a tensor and clears the pointer. */
void drop(reams_tensor **a);
