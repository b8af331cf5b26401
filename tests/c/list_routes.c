/* Prints, as a JSON object a line, each operation and the routes that its calls take, for
 * scripts/operations_page.py. It tapes calls on square matrices and asks the tables, so nothing runs. */
#include "core/tensor.h"
#include "core/work/routes.h"
#include "core/work/tape.h"
#include "cpu/routes.h"
#include "sample_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_ORDER = 17000, MANY = 1024 };

typedef struct question {
    const reams_context *ctx;
    const reams_operation *op;
    reams_dtype dtype;
    int64_t count;
} question;

typedef struct answer {
    const char *provider; /* of the first record for which there is a choice */
    bool is_capturable;
    uint64_t codes; /* a bit for each kind of record */
} answer;

static bool has_choice(const reams_context *ctx, const record *r) {
    const route_list routes = backend_of(ctx)->routes[r->op];
    for (route_list way = routes; *way; way++)
        if (strcmp((*way)->provider, routes[0]->provider)) return true;
    return false;
}

static answer read_tape(const reams_context *ctx, const tape *t) {
    answer a = {"", true};
    const record *main = t->records;
    for (int64_t i = t->count - 1; i >= 0; i--) {
        const record *r = &t->records[i];
        if (has_choice(ctx, r) || (r->op != OP_MAP && !has_choice(ctx, main))) main = r;
        a.is_capturable &= check_capturable(ctx, r) == REAMS_OK;
    }
    if (t->count) a.provider = choose_route(ctx, main, false)->provider, a.codes = (uint64_t)1 << main->op;
    return a;
}

static answer ask(const question *q, int64_t n) {
    tape t = {0};
    reams_context taping = *q->ctx;
    reams_tensor *results[MOST_RESULTS] = {0};
    sample_call call = {q->op};
    taping.tape = &t;
    for (int k = 0; k < COUNT_OF(call.inputs); k++)
        OK(q->op->index_inputs >> k & 1
               ? reams_empty(&taping, REAMS_INT32, SHAPE(n), &call.inputs[k])
               : reams_empty(&taping, q->dtype, SHAPE(q->count, n, n), &call.inputs[k]));
    for (int k = 0; k < q->op->input_count; k++)
        if (!(q->op->index_inputs >> k & 1)) call.inputs[k] = as_input_of(q->op, k, call.inputs[k]);
    const answer a =
        run_sample_call(&taping, &call, true, results) ? (answer){"none"} : read_tape(q->ctx, &t);
    drop_sample_call(&call), drop_results(results), release_tape(&t);
    return a;
}

static bool is_same(answer a, answer b) {
    return !strcmp(a.provider, b.provider) && a.is_capturable == b.is_capturable;
}

static void print_range(answer a, int64_t last_order) {
    printf("[\"%s\", %s, %lld]", a.provider, a.is_capturable ? "true" : "false", (long long)last_order);
}

/* By bisection, which sees no range that lies within another's. */
static void print_ends_between(const question *q, int64_t low, answer at_low, int64_t high, answer at_high) {
    if (is_same(at_low, at_high)) return;
    if (high == low + 1) {
        print_range(at_low, low), printf(", ");
        return;
    }
    const int64_t middle = (low + high) / 2;
    const answer at_middle = ask(q, middle);
    print_ends_between(q, low, at_low, middle, at_middle);
    print_ends_between(q, middle, at_middle, high, at_high);
}

static void print_providers(const reams_context *ctx, uint64_t codes) {
    const char *separator = "";
    for (int op = 0; op < OP_COUNT; op++)
        for (route_list way = backend_of(ctx)->routes[op]; codes >> op & 1 && *way; way++, separator = ", ")
            printf("%s\"%s\"", separator, (*way)->provider);
}

static void print_routes(const question *q) {
    printf("{\"name\": \"%s\", \"device\": \"%s\", \"type\": \"%s\", \"count\": %lld, \"ranges\": [",
           q->op->name, q->ctx->device->is_host ? "CPU" : "GPU", reams_dtype_name(q->dtype),
           (long long)q->count);
    answer before = ask(q, 2);
    uint64_t codes = before.codes;
    for (int64_t low = 2, high = 3; low < LARGEST_ORDER;
         low = high, high = smaller(high * 3 / 2, LARGEST_ORDER)) {
        const answer next = ask(q, high);
        print_ends_between(q, low, before, high, next);
        before = next, codes |= next.codes;
    }
    print_range(before, 0), printf("], \"providers\": [");
    print_providers(q->ctx, codes), puts("]}");
}

void run_tests(reams_context *ctx) {
    const reams_context *const contexts[] = {cpu, ctx};
    most_lane_bytes = 32; /* AVX2's: the page must not depend on which processor made it */

    for (int32_t i = 0; reams_operation_at(i); i++) {
        const reams_operation *op = reams_operation_at(i);
        printf("{\"name\": \"%s\", \"summary\": \"%s\", \"takes_integers\": %d, \"derivatives\": %d}\n",
               op->name, op->summary, op->takes_integers, op->derivatives);
        for (int k = 0; k < COUNT_OF(contexts); k++)
            for (reams_dtype dtype = REAMS_FLOAT32; dtype <= REAMS_COMPLEX128; dtype++) {
                print_routes(&(question){contexts[k], op, dtype, 1});
                print_routes(&(question){contexts[k], op, dtype, MANY});
            }
    }
}
