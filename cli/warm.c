/* reams warm: compiles, on all cores, the kernels of calls that are yet to be made. */
#include "chunks.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LISTED = 256, MOST_THREADS = 32 };

/* The choice of kernel may depend on the size of the batch, and on whether there is one right-hand side. */
static const int64_t batches[] = {1, 256, 65536};
enum { BATCHES = sizeof batches / sizeof *batches, CASES_AN_ORDER = 2 * BATCHES };

typedef struct warming {
    const reams_context *ctx;
    const command *c;
    const reams_operation *operations[MOST_LISTED];
    int64_t types[MOST_LISTED], orders[MOST_LISTED];
    reams_form given[REAMS_MAX_INPUTS];
    int operation_count, type_count, order_count;

    pthread_mutex_t lock;
    int64_t total, taken, done;
    int code;
} warming;

/* ---- What to warm ---- */

/* Numbers from 0 up with `separator` between them. Returns how many, or -1. */
static int read_numbers(const char *text, char separator, int most, int64_t *numbers) {
    for (int count = 0; count < most && *text >= '0' && *text <= '9';) {
        char *end = NULL;
        errno = 0;
        numbers[count++] = strtoll(text, &end, 10);
        if (errno || *end != separator) return errno || *end ? -1 : count;
        text = end + 1;
    }
    return -1;
}

static int read_types(const char *text, warming *w) {
    for (const char *name = text; name; name = strchr(name, ',') ? strchr(name, ',') + 1 : NULL) {
        size_t length = strcspn(name, ",");
        reams_dtype t = 0;
        while (reams_dtype_name(t) &&
               (strlen(reams_dtype_name(t)) != length || strncmp(reams_dtype_name(t), name, length)))
            t++;
        if (!reams_dtype_name(t) || w->type_count == MOST_LISTED)
            return complain(EXIT_USAGE, "--dtypes must be such as float32,complex128, got \"%s\"", text);
        w->types[w->type_count++] = t;
    }
    return 0;
}

static int read_choices(warming *w) {
    const command *c = w->c;
    if (read_types(c->types ? c->types : "float32,float64", w)) return EXIT_USAGE;
    if (c->orders && c->input_count) return complain(EXIT_USAGE, "give shapes or --orders, not both");
    w->order_count = read_numbers(c->orders ? c->orders : "2,3,4,8,16,32", ',', MOST_LISTED, w->orders);
    if (w->order_count < 0)
        return complain(EXIT_USAGE, "--orders must be such as 3,16, got \"%s\"", c->orders);
    for (int k = 0; k < c->input_count; k++) {
        w->given[k].ndim = read_numbers(c->inputs[k], 'x', REAMS_MAX_DIMS, w->given[k].shape);
        if (w->given[k].ndim < 0)
            return complain(EXIT_USAGE, "a shape must be such as 1000x3x3, got \"%s\"", c->inputs[k]);
    }
    for (int32_t i = 0; reams_operation_at(i); i++) {
        const reams_operation *op = reams_operation_at(i);
        if (c->operation ? op == c->operation : op->has_info || !strcmp(op->name, "matmul"))
            w->operations[w->operation_count++] = op;
    }
    w->total =
        (int64_t)w->operation_count * w->type_count * (c->input_count ? 1 : w->order_count * CASES_AN_ORDER);
    return 0;
}

/* ---- Warming ---- */

static reams_form square_input(const warming *w, const reams_operation *op, int k, int64_t number) {
    int64_t n = w->orders[number % w->order_count], variant = number / w->order_count,
            batch = batches[variant % BATCHES];
    const bool is_band = n > 0 && (!strcmp(op->inputs[k], "below") || !strcmp(op->inputs[k], "above"));
    if ((op->index_inputs | op->vector_inputs) >> k & 1)
        return (reams_form){.ndim = 2, .shape = {batch, n - is_band}};
    bool is_column =
        variant >= BATCHES && !strcmp(op->inputs[k], "b") && strcmp(op->outputs[0], "eigenvalues");
    return (reams_form){.ndim = 3, .shape = {batch, n, is_column ? 1 : n}};
}

/* Neighbouring cases differ in their operation, so that threads seldom wait for one kernel. */
static reams_status compile_case(const warming *w, int64_t number) {
    static const reams_argument any_function = {"f", "sqrt"};
    const command *c = w->c;
    const reams_operation *op = w->operations[number % w->operation_count];
    number /= w->operation_count;
    reams_tensor *inputs[REAMS_MAX_INPUTS] = {0};
    reams_request request = {op->name, (const reams_tensor *const *)inputs, c->arguments,
                             c->input_count ? c->input_count : op->input_count, c->argument_count};
    if (!c->argument_count && !strcmp(op->name, "matrix_function")) /* all functions share their kernels */
        request.arguments = &any_function, request.argument_count = 1;
    for (int k = 0; k < request.input_count; k++) {
        reams_form form = c->input_count ? w->given[k] : square_input(w, op, k, number / w->type_count);
        form.dtype = op->index_inputs >> k & 1 ? REAMS_INT32 : (reams_dtype)w->types[number % w->type_count];
        stand_in(w->ctx, &form, &inputs[k]);
    }
    reams_status status = reams_compile(w->ctx, &request);
    for (int k = 0; k < request.input_count; k++) reams_release(inputs[k]);
    return status;
}

static void *compile_cases(void *argument) {
    warming *w = argument;
    pthread_mutex_lock(&w->lock);
    while (w->taken < w->total && !w->code) {
        int64_t number = w->taken++;
        show_progress(w->done, w->total);
        pthread_mutex_unlock(&w->lock);
        reams_status status = compile_case(w, number);
        pthread_mutex_lock(&w->lock);
        if (status != REAMS_OK && !w->code) w->code = report_refusal(status);
        w->done++;
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static bool find_cache(const reams_context *ctx, reams_library *cache) {
    for (int32_t i = 0; i < reams_library_count(ctx); i++)
        if (!reams_describe_library(ctx, i, cache) && !strcmp(cache->name, "cache")) return true;
    return false;
}

int warm(const reams_context *ctx, const command *c) {
    warming w = {ctx, c, .lock = PTHREAD_MUTEX_INITIALIZER};
    reams_library cache;
    if (read_choices(&w)) return EXIT_USAGE;
    if (!find_cache(ctx, &cache))
        return printf("%s has no kernels to compile\n", reams_context_device(ctx)), 0;
    if (!cache.available) return complain(EXIT_ERROR, "%s", cache.detail);

    pthread_t helpers[MOST_THREADS];
    long wanted = c->options.threads ? c->options.threads : sysconf(_SC_NPROCESSORS_ONLN), count = 0;
    while (count < wanted - 1 && count < MOST_THREADS &&
           !pthread_create(&helpers[count], NULL, compile_cases, &w))
        count++;
    compile_cases(&w);
    while (count) pthread_join(helpers[--count], NULL);
    clear_status();
    if (!w.code) printf("The kernels for %s are in %s\n", reams_context_device(ctx), cache.detail);
    return w.code;
}
