/* What Python cannot reach in svd and its relatives: the typed functions, outputs that are not wanted, and
 * allocations that fail. Under the sanitizers this also checks the paths of rectangular matrices. */
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static reams_tensor *random_stack(const reams_context *ctx, int64_t m, int64_t n) {
    double values[3 * 20 * 20];
    for (int64_t i = 0; i < 3 * m * n; i++) values[i] = drand48() - 0.5;
    return tensor_of(ctx, REAMS_FLOAT32, SHAPE(3, m, n), 3 * m * n, values);
}

static bool is_near(const reams_context *ctx, const reams_tensor *a, int64_t count, const double *values) {
    reams_tensor *host = fetch(ctx, a);
    const double complex *got = reams_data(host);
    bool near = reams_size(host) == count;
    for (int64_t i = 0; near && i < count; i++) near = cabs(got[i] - values[i]) <= 1e-5;
    drop(&host);
    return near;
}

static bool are_near(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b) {
    reams_tensor *host = fetch(ctx, b);
    double values[3 * 20 * 20];
    for (int64_t i = 0; i < reams_size(b); i++) values[i] = creal(((double complex *)reams_data(host))[i]);
    drop(&host);
    return is_near(ctx, a, reams_size(b), values);
}

static void the_typed_functions(const reams_context *ctx) {
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT32, SHAPE(2, 2), VALUES(-1, 0, 0, 4)), *out[13] = {0};
    OK(reams_svd(ctx, a, REAMS_SVD_THIN, &out[0], NULL, &out[1], NULL));
    CHECK(is_near(ctx, out[0], VALUES(0, 1, 1, 0)) && is_near(ctx, out[1], VALUES(0, 1, -1, 0)));
    OK(reams_svdvals(ctx, a, &out[2], NULL));
    CHECK(is_near(ctx, out[2], VALUES(4, 1)));
    OK(reams_lstsq(ctx, a, out[2], 0.5, &out[3], &out[4], NULL, NULL, NULL));
    CHECK(is_near(ctx, out[3], VALUES(0, 0.25)) && is_near(ctx, out[4], VALUES(16)));
    OK(reams_pinv(ctx, a, -1, &out[5], NULL));
    CHECK(is_near(ctx, out[5], VALUES(-1, 0, 0, 0.25)));
    OK(reams_matrix_rank(ctx, a, 2, 0, &out[6], NULL));
    CHECK(holds(ctx, out[6], VALUES(1)));
    OK(reams_cond(ctx, a, REAMS_NORM_NUCLEAR, &out[7], NULL));
    CHECK(is_near(ctx, out[7], VALUES(6.25)));
    OK(reams_polar(ctx, a, NULL, &out[8], NULL));
    CHECK(is_near(ctx, out[8], VALUES(1, 0, 0, 4)));
    OK(reams_nearest_rotation(ctx, a, &out[9], NULL));
    CHECK(is_near(ctx, out[9], VALUES(1, 0, 0, 1)));
    OK(reams_eig(ctx, a, NULL, &out[10], NULL));
    OK(reams_eigvals(ctx, a, &out[11], NULL));
    CHECK(is_near(ctx, out[10], VALUES(1, 0, 0, 1)) && is_near(ctx, out[11], VALUES(-1, 4)));
    OK(reams_matrix_function(ctx, a, REAMS_POWER, -0.5, 0.125, 0.03125, &out[12], NULL));
    CHECK(is_near(ctx, out[12], VALUES(2, 0, 0, 0.5)));
    FAILS(reams_pinv(ctx, a, NAN, &out[5], NULL), "pinv: rcond cannot be NaN");
    FAILS(reams_matrix_rank(ctx, a, -1, 0, &out[6], NULL), "atol cannot be negative");
    for (int k = 0; k < 13; k++) drop(&out[k]);
    drop(&a);
}

static void each_output_alone(const reams_context *ctx, const reams_request *request) {
    reams_tensor *all[REAMS_MAX_OUTPUTS] = {0};
    OK(reams_call(ctx, request, (reams_tensor * *[]){&all[0], &all[1], &all[2], &all[3]}, NULL));
    for (int k = 0; k < reams_find_operation(request->operation)->output_count; k++) {
        reams_tensor *alone = NULL, **outputs[REAMS_MAX_OUTPUTS] = {0};
        outputs[k] = &alone;
        OK(reams_call(ctx, request, outputs, NULL));
        CHECK(are_near(ctx, alone, all[k]));
        drop(&alone), drop(&all[k]);
    }
    OK(reams_call(ctx, request, (reams_tensor * *[REAMS_MAX_OUTPUTS]){0}, NULL));
}

/* The host's memory, until `left` runs out. */
typedef struct countdown {
    int left, lent;
} countdown;

static void *lend(void *user, int64_t bytes, void *stream) {
    countdown *c = user;
    return (void)stream, c->left-- > 0 ? (c->lent++, malloc((size_t)bytes)) : NULL;
}

static void take_back(void *user, void *data, int64_t bytes, void *stream) {
    (void)bytes, (void)stream, ((countdown *)user)->lent--, free(data);
}

static void every_allocation_may_fail(const reams_request *request) {
    for (int limit = 0;; limit++) {
        countdown c = {limit};
        reams_context *own = NULL;
        reams_tensor *out[REAMS_MAX_OUTPUTS] = {0};
        OK(reams_derive(
            cpu, &(reams_context_options){sizeof(reams_context_options), .allocator = {lend, take_back, &c}},
            &own));
        reams_status status =
            reams_call(own, request, (reams_tensor * *[]){&out[0], &out[1], &out[2], &out[3]}, NULL);
        CHECK(status == REAMS_OK || (status == REAMS_ERROR_MEMORY && !out[0]));
        for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) drop(&out[k]);
        reams_close(own);
        CHECK(c.lent == 0);
        if (status == REAMS_OK) return;
    }
}

void run_tests(reams_context *ctx) {
    static const int64_t shapes[][2] = {{20, 3}, {3, 20}, {9, 13}};
    static const char *const names[] = {"svd", "lstsq", "pinv", "polar"};
    the_typed_functions(ctx);
    for (int i = 0; i < 3; i++) {
        reams_tensor *a = random_stack(ctx, shapes[i][0], shapes[i][1]),
                     *b = random_stack(ctx, shapes[i][0], 2);
        for (int k = 0; k < 4; k++) {
            reams_request request = {names[k], (const reams_tensor *[]){a, b}, NULL,
                                     reams_find_operation(names[k])->input_count};
            each_output_alone(ctx, &request);
            if (!strcmp(device_name, "cpu")) every_allocation_may_fail(&request);
        }
        drop(&a), drop(&b);
    }
}
