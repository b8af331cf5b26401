/* Creation, views, sharing and resizing. */
#include "check.h"
#include "third_party/dlpack/dlpack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static reams_tensor *t; /* the result of the call in hand */

static bool is(const reams_context *ctx, int32_t ndim, const int64_t *shape, int64_t count,
               const double *values) {
    bool right = has_shape(t, ndim, shape) && holds(ctx, t, count, values);
    drop(&t);
    return right;
}

static double at(const reams_context *ctx, const reams_tensor *a, const int64_t *index) {
    reams_scalar value;
    OK(reams_get(ctx, a, index, &value));
    return value.re;
}

static void creation(const reams_context *ctx) {
    CHECK(!reams_zeros(ctx, REAMS_FLOAT32, SHAPE(2), &t) && is(ctx, SHAPE(2), VALUES(0, 0)));
    CHECK(!reams_ones(ctx, REAMS_INT64, SHAPE(2, 1), &t) && is(ctx, SHAPE(2, 1), VALUES(1, 1)));
    CHECK(!reams_eye(ctx, REAMS_FLOAT32, SHAPE(2, 1, 2), &t) && is(ctx, SHAPE(2, 1, 2), VALUES(1, 0, 1, 0)));
    CHECK(!reams_arange(ctx, REAMS_FLOAT32, 1, 0, -0.25, &t) &&
          is(ctx, SHAPE(4), VALUES(1, 0.75, 0.5, 0.25)));
    CHECK(!reams_arange(ctx, REAMS_INT64, 5, 2, 1, &t) && is(ctx, SHAPE(0), 0, NULL));
    FAILS(reams_arange(ctx, REAMS_INT64, 0, 1, 0, &t), "in steps of 0");
    FAILS(reams_arange(ctx, REAMS_INT32, 0, 2, 0.5, &t), "each value must suit int32, got 0.5");
    FAILS(reams_arange(ctx, REAMS_INT32, 0, 3.5e9, 1e9, &t), "must suit int32, got 3000000000");
    FAILS(reams_full(ctx, REAMS_INT32, SHAPE(1), (reams_scalar){0.5}, &t), "must suit int32, got 0.5");
    FAILS(reams_full(ctx, REAMS_FLOAT32, SHAPE(1), (reams_scalar){0, 1}, &t), "must suit float32, got 0+1i");

    reams_scalar value;
    OK(reams_full(ctx, REAMS_INT64, SHAPE(2, 2), (reams_scalar){.whole = INT64_MAX}, &t));
    OK(reams_set(ctx, t, LIST(0, -1), (reams_scalar){-4}));
    OK(reams_scale(ctx, t, (reams_scalar){-1}, &t));
    CHECK(!reams_get(cpu, t, LIST(1, 1), &value) && value.whole == -INT64_MAX && at(ctx, t, LIST(0, 1)) == 4);
    FAILS(reams_get(ctx, t, LIST(0, 2), &value), "axis 1 of shape (2, 2) has no index 2");
    drop(&t);
    OK(reams_full(ctx, REAMS_COMPLEX64, 0, NULL, (reams_scalar){1, 2}, &t));
    OK(reams_scale(ctx, t, (reams_scalar){0, 1}, &t));
    CHECK(!reams_get(ctx, t, NULL, &value) && value.re == -2 && value.im == 1);
    drop(&t);
}

static void random_values_are_seeded_and_the_same_everywhere(const reams_context *ctx) {
    enum { COUNT = 20000 };
    for (reams_distribution kind = REAMS_UNIFORM; kind <= REAMS_NORMAL; kind++) {
        reams_tensor *same = NULL, *other = NULL;
        OK(reams_random(ctx, REAMS_FLOAT32, SHAPE(COUNT / 4, 4), kind, 7, &t));
        OK(reams_random(cpu, REAMS_FLOAT32, SHAPE(COUNT), kind, 7, &same));
        OK(reams_random(cpu, REAMS_FLOAT32, SHAPE(COUNT), kind, 8, &other));
        reams_tensor *fetched = fetch(ctx, t);
        const float *x = reams_data(same), *y = reams_data(other);
        double mean = kind == REAMS_UNIFORM ? 0.5 : 0, variance = kind == REAMS_UNIFORM ? 1.0 / 12 : 1;
        double sum = 0, squares = 0, products = 0;
        for (int i = 0; i < COUNT; i++) {
            CHECK(cabs(((double complex *)reams_data(fetched))[i] - x[i]) <= 1e-6 * kind);
            sum += x[i] - mean, squares += (x[i] - mean) * (x[i] - mean),
                products += (x[i] - mean) * (y[i] - mean);
        }
        CHECK(fabs(sum / COUNT) < 0.03 * sqrt(variance) && fabs(squares / COUNT / variance - 1) < 0.04);
        CHECK(fabs(products / COUNT / variance) < 0.03);
        drop(&t), drop(&same), drop(&other), drop(&fetched);
    }
}

static void views(const reams_context *ctx) {
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT32, SHAPE(2, 3), COUNTING), *flipped = NULL;
    CHECK(!reams_view(a, SHAPE(-1, 1, 2), &t) && is(ctx, SHAPE(3, 1, 2), VALUES(0, 1, 2, 3, 4, 5)));
    CHECK(!reams_permute(a, (int32_t[]){-1, 0}, &t) && is(ctx, SHAPE(3, 2), VALUES(0, 3, 1, 4, 2, 5)));
    CHECK(!reams_slice(a, 1, 1, INT64_MAX, 1, &t) && is(ctx, SHAPE(2, 2), VALUES(1, 2, 4, 5)));
    CHECK(!reams_slice(a, -1, INT64_MAX, INT64_MIN, -2, &t) && is(ctx, SHAPE(2, 2), VALUES(2, 0, 5, 3)));
    CHECK(!reams_slice(a, 1, -1, 0, INT64_MIN, &t) && is(ctx, SHAPE(2, 1), VALUES(2, 5)));
    CHECK(!reams_slice(a, 0, 7, 9, 1, &t) && is(ctx, SHAPE(0, 3), 0, NULL));
    CHECK(!reams_select(a, 1, -1, &t) && is(ctx, SHAPE(2), VALUES(2, 5)));
    CHECK(!reams_expand(a, SHAPE(2, 2, 3), &t) &&
          is(ctx, SHAPE(2, 2, 3), VALUES(0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5)));
    CHECK(!reams_diagonal(a, 1, 0, 1, &t) && is(ctx, SHAPE(2), VALUES(1, 5)));
    CHECK(!reams_diagonal(a, 1, 1, 0, &t) && is(ctx, SHAPE(1), VALUES(3)));
    CHECK(!reams_diagonal(a, INT64_MIN, 0, 1, &t) && is(ctx, SHAPE(0), 0, NULL));
    CHECK(!reams_as_strided(a, SHAPE(2, 2), LIST(-1, 2), 3, &t) && is(ctx, SHAPE(2, 2), VALUES(3, 5, 2, 4)));

    OK(reams_transpose(a, 0, 1, &flipped));
    CHECK(reams_data(flipped) == reams_data(a) && !reams_is_contiguous(flipped));
    FAILS(reams_view(flipped, SHAPE(6), &t), "(3, 2) with strides (1, 3) cannot be seen as (6,)");
    CHECK(!reams_reshape(ctx, flipped, SHAPE(6), &t) && is(ctx, SHAPE(6), VALUES(0, 3, 1, 4, 2, 5)));
    CHECK(!reams_reshape(ctx, flipped, SHAPE(3, 1, 2), &t) && reams_data(t) == reams_data(a));
    drop(&t);
    CHECK(!reams_contiguous(ctx, flipped, &t) && reams_is_contiguous(t) &&
          is(ctx, SHAPE(3, 2), VALUES(0, 3, 1, 4, 2, 5)));

    FAILS(reams_view(a, SHAPE(4, -1), &t), "the 6 elements of shape (2, 3) do not fill shape (4, -1)");
    FAILS(reams_as_strided(a, SHAPE(2, 2), LIST(3, 2), 1, &t),
          "(2, 2) with strides (3, 2) at offset 1 passes the storage");
    FAILS(reams_as_strided(a, SHAPE(2), LIST(-1), 0, &t), "passes the storage");
    FAILS(reams_as_strided(a, SHAPE(3), LIST(INT64_MAX), 0, &t), "passes the storage");
    FAILS(reams_expand(a, SHAPE(2, 4), &t), "(2, 3) does not broadcast to (2, 4)");
    FAILS(reams_permute(a, (int32_t[]){1, -1}, &t), "axis 1 is named twice");
    FAILS(reams_select(a, 2, 0, &t), "(2, 3) has no axis 2");
    FAILS(reams_slice(a, 0, 0, 1, 0, &t), "step");
    CHECK(!t);
    drop(&a), drop(&flipped);
}

/* A reshaped view holds what a reshaped copy does, whatever the strides. */
static void random_reshapes(void) {
    static const int64_t shapes[][3] = {{2, 3, 4}, {6, 4, 1}, {2, 12, 1}, {1, 24, 1},
                                        {4, 3, 2}, {3, 1, 8}, {2, 2, 6}};
    reams_tensor *memory = tensor_of(cpu, REAMS_INT32, SHAPE(2000), COUNTING);
    int viewed = 0;
    for (int trial = 0; trial < 3000; trial++) {
        const int64_t *from = shapes[lrand48() % 7], *to = shapes[lrand48() % 7];
        int64_t strides[3] = {0, 0, lrand48() % 5 - 2};
        for (int i = 1; i >= 0; i--)
            strides[i] = lrand48() % 3 ? strides[i + 1] * from[i + 1] : lrand48() % 9 - 4;
        reams_tensor *a = NULL;
        OK(reams_as_strided(memory, 3, from, strides, 1000, &a));
        OK(reams_reshape(cpu, a, 3, to, &t));
        reams_tensor *before = fetch(cpu, a), *after = fetch(cpu, t);
        for (int i = 0; i < 24; i++)
            CHECK(((double complex *)reams_data(before))[i] == ((double complex *)reams_data(after))[i]);
        viewed += reams_data(t) == reams_data(a);
        drop(&a), drop(&t), drop(&before), drop(&after);
    }
    CHECK(viewed > 1500 && viewed < 3000);
    drop(&memory);
}

static void sharing_and_resizing(const reams_context *ctx) {
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT32, SHAPE(5, 5), COUNTING), *owner = reams_retain(a),
                 *alias = NULL, *last_row = NULL;
    OK(reams_alias(a, &alias));
    OK(reams_select(a, 0, 4, &last_row));
    void *first_home = reams_data(a);
    OK(reams_resize(ctx, owner, SHAPE(4, 4), REAMS_KEEP));
    CHECK(has_shape(a, SHAPE(4, 4)) && has_shape(alias, SHAPE(5, 5)) && reams_data(a) == first_home &&
          at(ctx, a, LIST(3, 3)) == 15);

    OK(reams_resize(ctx, a, SHAPE(6, 6), REAMS_KEEP));
    CHECK(has_shape(owner, SHAPE(6, 6)) && at(ctx, owner, LIST(4, 0)) == 24 &&
          holds(ctx, last_row, VALUES(20, 21, 22, 23, 24)));
    OK(reams_set(ctx, alias, LIST(1, 1), (reams_scalar){-1}));
    CHECK(at(ctx, owner, LIST(1, 0)) == -1);

    OK(reams_resize(ctx, a, SHAPE(9, 9), REAMS_DISCARD));
    OK(reams_fill(ctx, a, (reams_scalar){3}));
    CHECK(holds(ctx, last_row, VALUES(3, 3, 3, 3, 3)) && reams_data(alias) == reams_data(a));

    struct DLManagedTensor *exported = NULL;
    OK(reams_to_dlpack_legacy(ctx, alias, &exported));
    FAILS(reams_resize(ctx, a, SHAPE(99), REAMS_KEEP), "exported memory cannot grow");
    exported->deleter(exported);
    OK(reams_resize(ctx, a, SHAPE(99), REAMS_KEEP));
    OK(reams_wrap(ctx, reams_data(a), REAMS_FLOAT32, SHAPE(4), NULL, NULL, &t));
    FAILS(reams_resize(ctx, t, SHAPE(5), REAMS_KEEP), "wrapped memory cannot grow");
    CHECK(!reams_resize(ctx, t, SHAPE(1, 2), REAMS_KEEP) && is(ctx, SHAPE(1, 2), VALUES(3, 3)));
    OK(reams_transpose(alias, 0, 1, &t));
    FAILS(reams_resize(ctx, t, SHAPE(5), REAMS_KEEP), "must be contiguous");
    drop(&t), drop(&a), drop(&owner), drop(&alias), drop(&last_row);
}

static void printing(const reams_context *ctx) {
    char text[64];
    int64_t length = 0;
    OK(reams_arange(ctx, REAMS_INT32, 0, 2000, 1, &t));
    CHECK(!reams_format(ctx, t, text, sizeof text, NULL) &&
          !strcmp(text, "[0, 1, 2, ..., 1997, 1998, 1999]"));
    CHECK(!reams_format(ctx, t, text, 5, &length) && !strcmp(text, "[0, ") && length == 32);
    drop(&t);
}

/* Exact in integers, on sizes that end each kernel's last block early. */
static void products_and_sums(const reams_context *ctx, reams_dtype dtype) {
    static const int64_t sizes[][4] = {
        {37, 3, 2, 4}, {9, 5, 7, 6}, {2, 35, 33, 34}, {5, 21, 19, 1}, {2, 3, 2, 301}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        int64_t count = sizes[i][0], m = sizes[i][1], k = sizes[i][2], n = sizes[i][3];
        reams_tensor *a = NULL, *b = NULL, *c = NULL;
        OK(reams_ones(ctx, dtype, SHAPE(count, m, k), &a));
        OK(reams_full(ctx, dtype, SHAPE(count, k, n), (reams_scalar){2}, &b));
        OK(reams_matmul(ctx, a, b, &c));
        OK(reams_addmm(ctx, a, b, c, (reams_scalar){3}, (reams_scalar){-1}, &c));
        CHECK(!reams_sum(ctx, c, 0, NULL, false, &t) &&
              is(ctx, 0, LIST(0), VALUES(4.0 * (double)(count * m * k * n))));
        OK(reams_einsum(ctx, "bmk,bkn,bmn->", 3, (const reams_tensor *[]){a, b, c}, &t));
        CHECK(is(ctx, 0, LIST(0), VALUES(8.0 * (double)(count * m * k * k * n))));
        OK(reams_sum(ctx, b, 2, (int32_t[]){0, -2}, true, &t));
        CHECK(has_shape(t, SHAPE(1, 1, n)) && at(ctx, t, LIST(0, 0, -1)) == 2.0 * (double)(count * k));
        drop(&t), drop(&a), drop(&b), drop(&c);
    }
}

void run_tests(reams_context *ctx) {
    creation(ctx);
    random_values_are_seeded_and_the_same_everywhere(ctx);
    views(ctx);
    random_reshapes();
    sharing_and_resizing(ctx);
    printing(ctx);
    products_and_sums(ctx, REAMS_FLOAT64);
    products_and_sums(ctx, REAMS_INT64);
}
