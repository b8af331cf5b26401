/* Contexts, handles, outputs, errors and DLPack. */
#include "check.h"
#include "third_party/dlpack/dlpack.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static reams_tensor *two_by_two(const reams_context *ctx) {
    return tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2), VALUES(5, 0, 0, 3));
}

static void *solve_and_check(void *barrier) {
    reams_context *ctx = NULL;
    reams_tensor *w = NULL;
    pthread_barrier_wait(barrier);
    OK(reams_open(device_name, &ctx));
    reams_tensor *a = two_by_two(ctx);
    OK(reams_eigvalsh(ctx, a, REAMS_LOWER, &w, NULL));
    CHECK(holds(ctx, w, VALUES(3, 5)));
    reams_close(ctx);
    drop(&a), drop(&w);
    return NULL;
}

static void racing_first_calls_start_the_device_once(const reams_context *ctx) {
    enum { THREADS = 16 };
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    reams_event events[256];
    for (int32_t i = reams_read_events(ctx, events, 256); i--;)
        CHECK(!strstr(events[i].name, "primary context"));
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, solve_and_check, &barrier);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    int starts = 0;
    for (int32_t i = reams_read_events(ctx, events, 256); i--;)
        starts += strstr(events[i].name, "primary context") != NULL;
    CHECK(starts == (strcmp(device_name, "cpu") != 0));
}

static void a_null_handle_keeps_the_earlier_message(const reams_context *ctx) {
    reams_tensor *a = NULL, *w = NULL;
    CHECK(reams_load(ctx, "/no/such.npy", &a) == REAMS_ERROR_FILE);
    FAILS(reams_eigvalsh(ctx, a, REAMS_LOWER, &w, NULL), "/no/such.npy");
    FAILS(reams_save(ctx, w, "never.npy"), "/no/such.npy");
    FAILS(reams_alias(a, NULL), "/no/such.npy");
    CHECK(!a && !w && reams_ndim(NULL) == 0);
}

static void any_other_null_is_named(const reams_context *ctx) {
    reams_tensor *a = two_by_two(ctx), *t = NULL;
    reams_request request = {"inv", (const reams_tensor *[]){a}, .input_count = 1};
    FAILS(reams_load(ctx, NULL, &t), "load: `path` is NULL");
    FAILS(reams_permute(a, NULL, &t), "permute: `axes` is NULL");
    FAILS(reams_reshape(ctx, a, 1, NULL, &t), "reshape: the shape of 1 axes is NULL");
    FAILS(reams_reshape(ctx, a, SHAPE(4), NULL), "reshape: `out` is NULL");
    FAILS(reams_infer(&request, NULL, NULL), "infer: `outputs` is NULL");
    FAILS(reams_call(ctx, &request, NULL, NULL), "call: `outputs` is NULL");
    FAILS(reams_open(NULL, &(reams_context *){NULL}), "open: `device` is NULL");
    drop(&a);
}

static void a_norm_is_its_own_number(void) {
    reams_tensor *a = tensor_of(cpu, REAMS_FLOAT64, SHAPE(2, 2), VALUES(3, 4, -8, 6)), *norm = NULL;
    const reams_norm norms[] = {1, -1, 2, -2, REAMS_NORM_INF, REAMS_NORM_MINUS_INF, REAMS_NORM_NUCLEAR};
    const double expected[] = {11, 10, 10, 5, 14, 7, 15};
    reams_scalar found;
    for (int i = 0; i < 7; i++) {
        OK(reams_matrix_norm(cpu, a, norms[i], &norm) || reams_get(cpu, norm, NULL, &found));
        CHECK(fabs(found.re - expected[i]) < 1e-13);
    }
    OK(reams_cond(cpu, a, -2, &norm, NULL) || reams_get(cpu, norm, NULL, &found));
    CHECK(fabs(found.re - 0.5) < 1e-14);
    FAILS(reams_matrix_norm(cpu, a, 0, &norm), "0 is not a reams_norm");
    drop(&a), drop(&norm);
}

static void an_integer_scalar_is_exact_or_refused(void) {
    reams_tensor *a = tensor_of(cpu, REAMS_INT64, SHAPE(1, 1), VALUES(1));
    reams_scalar read, large = {.whole = ((int64_t)1 << 53) + 1};
    OK(reams_get(cpu, a, LIST(0, 0), &read));
    OK(reams_set(cpu, a, LIST(0, 0), read));
    read.re = 0;
    FAILS(reams_set(cpu, a, LIST(0, 0), read), "re = 0 but whole = 1");
    FAILS(reams_scale(cpu, a, read, &a), "re = 0 but whole = 1");
    FAILS(reams_addmm(cpu, a, a, a, large, (reams_scalar){2, .whole = 1}, &a), "beta has re = 2");
    FAILS(reams_addmm(cpu, a, a, a, large, (reams_scalar){0}, &a), "alpha must be below 2^53");
    OK(reams_scale(cpu, a, large, &a) || reams_get(cpu, a, LIST(0, 0), &read));
    CHECK(read.whole == large.whole);
    drop(&a);
}

static void bad_arguments_are_refused(const reams_context *ctx) {
    reams_context *other = NULL;
    reams_tensor *t = NULL, *a = two_by_two(ctx), *whole = tensor_of(ctx, REAMS_INT32, SHAPE(2, 2), COUNTING);
    FAILS(reams_open("cuda:x", &other), "got \"cuda:x\"");
    FAILS(reams_derive(ctx, &(reams_context_options){0}, &other), "size");
    FAILS(reams_empty(ctx, 17, SHAPE(1), &t), "17 is not a reams_dtype");
    FAILS(reams_empty(ctx, REAMS_FLOAT32, SHAPE(2, -1), &t), "(2, -1) has a negative extent");
    FAILS(reams_empty(ctx, REAMS_FLOAT32, SHAPE(1LL << 40, 1LL << 40), &t), "too large");
    FAILS(reams_wrap(ctx, NULL, REAMS_FLOAT32, SHAPE(2), NULL, NULL, &t), "NULL");
    FAILS(reams_wrap(ctx, (char *)reams_data(a) + 1, REAMS_FLOAT32, SHAPE(2), NULL, NULL, &t), "aligned");
    FAILS(reams_wrap(ctx, reams_data(a), REAMS_FLOAT32, SHAPE(9), LIST(INT64_MAX), NULL, &t),
          "reach too far");
    FAILS(reams_eigvalsh(ctx, a, 2, &t, NULL), "triangle must be from 0 (lower) to 1 (upper), got 2");
    FAILS(reams_eigvalsh(ctx, whole, REAMS_LOWER, &t, NULL), "got int32");
    FAILS(reams_eigh(ctx, a, REAMS_LOWER, &t, &t, NULL), "overlap");
    if (strcmp(device_name, "cpu"))
        FAILS(reams_eigvalsh(cpu, a, REAMS_LOWER, &t, NULL), "mixed devices: a is on cuda:0");
    CHECK(!t && !other);
    drop(&a), drop(&whole);
}

static void outputs_are_skipped_allocated_or_resized(const reams_context *ctx) {
    reams_tensor *a = two_by_two(ctx), *w = NULL, *v = NULL, *info = NULL;
    OK(reams_eigh(ctx, a, REAMS_UPPER, NULL, &v, &info));
    CHECK(holds(ctx, v, VALUES(0, 1, 1, 0)) && holds(ctx, info, VALUES(0)) && reams_ndim(info) == 0);
    OK(reams_empty(ctx, REAMS_FLOAT64, SHAPE(0), &w));
    reams_tensor *second_owner = reams_retain(w);
    FAILS(reams_eigh(ctx, a, REAMS_LOWER, &w, &info, NULL), "must be float64, got int32");
    CHECK(has_shape(w, SHAPE(0)));
    OK(reams_eigh(ctx, a, REAMS_LOWER, &w, &a, NULL));
    CHECK(w == second_owner && holds(ctx, w, VALUES(3, 5)) && holds(ctx, a, VALUES(0, 1, 1, 0)));
    drop(&a), drop(&w), drop(&second_owner), drop(&v), drop(&info);
}

static void the_first_failure_is_found_in_any_view(const reams_context *ctx) {
    reams_tensor *info = tensor_of(ctx, REAMS_INT32, SHAPE(2, 2), VALUES(0, 0, -1, 3)), *other = NULL;
    int64_t position = 0;
    OK(reams_first_failure(ctx, info, &position));
    CHECK(position == 2);
    OK(reams_permute(info, (const int32_t[]){1, 0}, &other));
    OK(reams_first_failure(ctx, other, &position));
    CHECK(position == 1);
    drop(&info), drop(&other);
    OK(reams_zeros(ctx, REAMS_INT32, SHAPE(5000), &info));
    OK(reams_first_failure(ctx, info, &position));
    CHECK(position == -1);
    OK(reams_set(ctx, info, LIST(4500), (reams_scalar){2}));
    OK(reams_first_failure(ctx, info, &position));
    CHECK(position == 4500);
    OK(reams_cast(ctx, info, REAMS_FLOAT32, &other));
    FAILS(reams_first_failure(ctx, other, &position), "must be int32");
    drop(&info), drop(&other);
}

static void copies_cross_devices_through_any_strides(const reams_context *ctx) {
    float source[] = {0, 1, 2, 3, 4, 5}, target[12] = {0};
    reams_tensor *from = NULL, *there = NULL, *flipped = NULL, *to = NULL;
    OK(reams_wrap(cpu, source + 5, REAMS_FLOAT32, SHAPE(2, 3), LIST(-1, -2), NULL, &from));
    OK(reams_copy(ctx, from, &there));
    CHECK(holds(ctx, there, VALUES(5, 3, 1, 4, 2, 0)));
    OK(reams_transpose(there, 0, 1, &flipped));
    OK(reams_wrap(cpu, target, REAMS_FLOAT32, SHAPE(3, 2), LIST(4, 2), NULL, &to));
    OK(reams_copy(ctx, flipped, &to));
    for (int i = 0; i < 6; i++) CHECK(target[2 * i] == (float)(5 - i) && target[2 * i + 1] == 0);
    drop(&from), drop(&there), drop(&flipped), drop(&to);

    reams_tensor *wild = tensor_of(ctx, REAMS_FLOAT64, SHAPE(4), VALUES(-2.7, NAN, 1e30, -INFINITY));
    OK(reams_cast(ctx, wild, REAMS_INT32, &to));
    CHECK(holds(ctx, to, VALUES(-2, 0, INT32_MAX, INT32_MIN)));
    drop(&wild), drop(&to);
}

static void count_call(void *counter) { ++*(atomic_int *)counter; }
static void *release_elsewhere(void *tensor) { return reams_release(tensor), NULL; }

static void a_deleter_runs_once_after_the_last_user(const reams_context *ctx) {
    atomic_int deleted = 0;
    reams_tensor *memory = two_by_two(ctx), *wrapped = NULL, *alias = NULL, *w = NULL, *info = NULL;
    reams_wrap_options options = {sizeof options, .deleter = count_call, .user = &deleted};
    OK(reams_wrap(ctx, reams_data(memory), REAMS_FLOAT64, SHAPE(2, 2), NULL, &options, &wrapped));
    OK(reams_alias(wrapped, &alias));
    OK(reams_eigvalsh(ctx, wrapped, REAMS_LOWER, &w, &info));
    drop(&wrapped);
    CHECK(deleted == 0);
    pthread_t thread;
    pthread_create(&thread, NULL, release_elsewhere, alias);
    pthread_join(thread, NULL);
    OK(reams_synchronize(ctx));
    CHECK(deleted == 1);
    drop(&memory), drop(&w), drop(&info);
}

/* Lends memory from tensors, so that it serves on either device. */
typedef struct lender {
    const reams_context *ctx;
    reams_tensor *loans[16];
    int made, limit;
} lender;

static void *lend(void *user, int64_t bytes, void *stream) {
    lender *l = user;
    if (l->made == l->limit) return (void)stream, NULL;
    OK(reams_empty(l->ctx, REAMS_INT32, SHAPE(bytes / 4), &l->loans[l->made]));
    return reams_data(l->loans[l->made++]);
}

static void take_back(void *user, void *data, int64_t bytes, void *stream) {
    lender *l = user;
    int i = 0;
    while (i < l->made && reams_data(l->loans[i]) != data) i++;
    CHECK(i < l->made && reams_size(l->loans[i]) == bytes / 4 && !stream);
    drop(&l->loans[i]);
}

static void the_callers_allocator_gets_everything_back(const reams_context *ctx) {
    reams_tensor *a = two_by_two(ctx);
    const int needed = strcmp(device_name, "cpu") ? 3 : 2; /* values, vectors, and on a GPU a status */
    for (int limit = 0; limit <= needed; limit++) {
        lender l = {ctx, .limit = limit};
        reams_context *own = NULL;
        reams_tensor *w = NULL, *v = NULL;
        OK(reams_derive(
            ctx, &(reams_context_options){sizeof(reams_context_options), .allocator = {lend, take_back, &l}},
            &own));
        reams_status status = reams_eigh(own, a, REAMS_LOWER, &w, &v, NULL);
        CHECK(limit < needed ? fails_with(status, "allocator refused") && !w && !v
                             : reams_data(w) == reams_data(l.loans[0]));
        reams_close(own);
        drop(&w), drop(&v);
        for (int i = 0; i < l.made; i++) CHECK(!l.loans[i]);
    }
    drop(&a);
}

/* A system that overcommits would grant this on the CPU. */
static void a_full_gpu_names_the_bytes_and_goes_on(const reams_context *ctx) {
    if (!strcmp(device_name, "cpu")) return;
    reams_tensor *a = two_by_two(ctx), *many = NULL, *w = NULL;
    OK(reams_expand(a, SHAPE(1LL << 36, 2, 2), &many));
    CHECK(reams_eigvalsh(ctx, many, REAMS_LOWER, &w, NULL) == REAMS_ERROR_MEMORY && !w);
    CHECK(!strcmp(reams_last_error(), "eigvalsh: out of memory on cuda:0, asking for 1099511627776 bytes"));
    OK(reams_eigvalsh(ctx, a, REAMS_LOWER, &w, NULL));
    CHECK(holds(ctx, w, VALUES(3, 5)));
    drop(&a), drop(&many), drop(&w);
}

static void count_deletion(struct DLManagedTensorVersioned *self) { count_call(self->manager_ctx); }

static void dlpack_goes_out_and_in(const reams_context *ctx) {
    reams_tensor *a = two_by_two(ctx), *b = NULL, *c = NULL;
    struct DLManagedTensorVersioned *versioned = NULL;
    struct DLManagedTensor *legacy = NULL;
    OK(reams_to_dlpack(ctx, a, &versioned));
    CHECK(versioned->dl_tensor.data == reams_data(a) && versioned->dl_tensor.strides[0] == 2 &&
          !versioned->flags);
    drop(&a);
    versioned->flags = DLPACK_FLAG_BITMASK_READ_ONLY, versioned->dl_tensor.strides = NULL;

    atomic_int deleted = 0;
    struct DLManagedTensorVersioned newer = {{2, 0}, &deleted, count_deletion},
                                    half = {{1, 9}, &deleted, count_deletion, 0, versioned->dl_tensor};
    half.dl_tensor.dtype.bits = 16;
    FAILS(reams_from_dlpack(ctx, &newer, &b), "major version");
    FAILS(reams_from_dlpack(ctx, &half, &b), "16 bits");
    CHECK(deleted == 2);

    OK(reams_from_dlpack(ctx, versioned, &b));
    FAILS(reams_to_dlpack_legacy(ctx, b, &legacy), "read-only");
    OK(reams_copy(ctx, b, &a));
    FAILS(reams_copy(ctx, a, &b), "read-only");
    OK(reams_to_dlpack_legacy(ctx, a, &legacy));
    legacy->dl_tensor.byte_offset = 24, legacy->dl_tensor.ndim = 0;
    OK(reams_from_dlpack_legacy(ctx, legacy, &c));
    drop(&a), drop(&b);
    CHECK(holds(ctx, c, VALUES(3)));
    drop(&c);
}

static void the_table_infers_and_compiles(const reams_context *ctx) {
    reams_tensor *a = tensor_of(cpu, REAMS_COMPLEX64, SHAPE(7, 2, 2), COUNTING);
    reams_request request = {"eigh", (const reams_tensor *[]){a}, &(reams_argument){"triangle", "upper"}, 1,
                             1};
    reams_form outputs[2], info;
    OK(reams_infer(&request, outputs, &info));
    CHECK(outputs[0].dtype == REAMS_FLOAT32 && outputs[0].ndim == 2 && outputs[1].shape[2] == 2 &&
          info.ndim == 1 && info.shape[0] == 7);
    OK(reams_compile(ctx, &request));
    reams_event last;
    CHECK(reams_read_events(ctx, &last, 1) == 1 &&
          (!strcmp(device_name, "cpu") || strstr(last.name, "lanes complex64 2x2")));
    request.arguments = &(reams_argument){"corner", "upper"};
    FAILS(reams_infer(&request, outputs, NULL), "no parameter \"corner\"");
    request.input_count = 0;
    FAILS(reams_infer(&request, outputs, NULL), "takes 1 input, got 0");
    drop(&a);
}

void run_tests(reams_context *ctx) {
    racing_first_calls_start_the_device_once(ctx);
    a_null_handle_keeps_the_earlier_message(ctx);
    any_other_null_is_named(ctx);
    a_norm_is_its_own_number();
    an_integer_scalar_is_exact_or_refused();
    bad_arguments_are_refused(ctx);
    outputs_are_skipped_allocated_or_resized(ctx);
    the_first_failure_is_found_in_any_view(ctx);
    copies_cross_devices_through_any_strides(ctx);
    a_deleter_runs_once_after_the_last_user(ctx);
    the_callers_allocator_gets_everything_back(ctx);
    a_full_gpu_names_the_bytes_and_goes_on(ctx);
    dlpack_goes_out_and_in(ctx);
    the_table_infers_and_compiles(ctx);
}
