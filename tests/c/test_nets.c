/* Workspaces and nets. */
#include "check.h"

#include <string.h>

#define STEPS(...)                                                                                           \
    (int32_t)(sizeof((reams_net_step[]){__VA_ARGS__}) / sizeof(reams_net_step)), (reams_net_step[]) {        \
        __VA_ARGS__                                                                                          \
    }

static reams_workspace *ws;

/* Takes the tensor over. */
static void put(const char *name, reams_tensor *a) {
    OK(reams_workspace_put(ws, name, a));
    reams_release(a);
}

/* Borrowed from the workspace. */
static reams_tensor *named(const char *name) {
    reams_tensor *a = NULL;
    OK(reams_workspace_get(ws, name, &a));
    reams_release(a);
    return a;
}

static bool lacks(const char *name) {
    return fails_with(reams_workspace_get(ws, name, &(reams_tensor *){NULL}), "has no");
}

static reams_tensor *square(const reams_context *ctx, int64_t count, const double *values) {
    return tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2), count, values);
}

static reams_net *net_of(const reams_context *ctx, int32_t count, const reams_net_step *steps) {
    reams_net *net = NULL;
    OK(reams_net_new(ctx, ws, count, steps, &net));
    return net;
}

static reams_status run_once(const reams_context *ctx, int32_t count, const reams_net_step *steps) {
    reams_net *net = NULL;
    reams_net_new(ctx, ws, count, steps, &net);
    reams_status status = reams_net_run(ctx, net);
    reams_net_release(net);
    return status;
}

static void a_workspace_shares_writes_and_resizes(const reams_context *ctx) {
    reams_tensor *own = square(ctx, COUNTING);
    OK(reams_workspace_put(ws, "a", own));
    put("b", square(ctx, COUNTING));
    OK(reams_set(ctx, own, LIST(0, 1), (reams_scalar){7}));
    OK(reams_set(ctx, named("a"), LIST(1, 1), (reams_scalar){9}));
    CHECK(holds(ctx, named("a"), VALUES(0, 7, 2, 9)) && holds(ctx, own, VALUES(0, 7, 2, 9)));
    OK(reams_resize(ctx, own, SHAPE(3, 5), REAMS_KEEP));
    CHECK(has_shape(named("a"), SHAPE(3, 5)));
    OK(reams_resize(ctx, named("a"), SHAPE(2), REAMS_KEEP));
    CHECK(has_shape(own, SHAPE(2)) && holds(ctx, own, VALUES(0, 7)));

    CHECK(!strcmp(reams_workspace_name_at(ws, 1), "b") && !reams_workspace_name_at(ws, 2));
    OK(reams_workspace_remove(ws, "a"));
    CHECK(!strcmp(reams_workspace_name_at(ws, 0), "b") && lacks("a") && holds(ctx, own, VALUES(0, 7)));
    FAILS(reams_workspace_remove(ws, "a"), "has no \"a\"");
    FAILS(reams_workspace_put(ws, "_a", own), "underscore");
    FAILS(reams_workspace_put(ws, "", own), "empty");
    drop(&own);
}

static void a_sum_of_many_may_write_any_of_them(const reams_context *ctx) {
    reams_tensor *alias = NULL;
    put("a", square(ctx, COUNTING));
    put("row", tensor_of(ctx, REAMS_FLOAT64, SHAPE(2), VALUES(10, 20)));
    OK(reams_alias(named("a"), &alias));
    put("c", alias);
    OK(run_once(ctx, STEPS({"add", {"row", "row", "a", "c"}, {"d"}}, {"add", {"row", "a", "c"}, {"c"}})));
    CHECK(holds(ctx, named("d"), VALUES(20, 42, 24, 46)) && holds(ctx, named("a"), VALUES(10, 22, 14, 26)));
}

static void mistakes_name_their_step_and_nothing_runs(const reams_context *ctx) {
    put("a", square(ctx, COUNTING));
    put("none", tensor_of(ctx, REAMS_FLOAT64, SHAPE(0), COUNTING));
    put("wide", tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 3), COUNTING));
    static const struct {
        reams_net_step step;
        const char *words;
    } mistakes[] = {
        {{"add", {"a", "typo"}, {"b"}}, "step 2: add: the workspace has no \"typo\""},
        {{"add", {"a", "_typo"}, {"b"}}, "step 2: add: no earlier step writes the temporary \"_typo\""},
        {{"inv", {"wide"}, {"b"}}, "step 2: inv: a must be square in its last two axes, got shape (2, 3)"},
        {{"add", {"a", "a"}, {"wide"}}, "step 2: add: the output wide must have shape (2, 2), got (2, 3)"},
        {{"transpose", {"wide"}, {"new"}}, "step 2: transpose: the output new must have shape (3, 2)"},
        {{"transpose", {"a"}, {"_t"}, .arguments = {{"axis1", .number = 2}}}, "has no axis 2"},
        {{"sum", {"none"}, {"none"}}, "the output none must have shape (), but is already in use as (0,)"},
        {{"invert", {"a"}, {"b"}}, "step 2: there is no operation \"invert\""},
        {{NULL}, "step 2: it names no operation"},
        {{"inv", {"a", "a"}, {"b"}}, "step 2: inv: it takes 1 input, got 2"},
        {{"inv", {"a"}, {"b", "c"}}, "it has 1 output, got \"c\" too"},
        {{"inv", {"a"}}, "it names no output"},
        {{"eigh", {"a"}, {"b", "b"}}, "it writes \"b\" twice"},
        {{"add", {"a", "a"}, {"b"}, "status"}, "it has no status"},
        {{"eigh", {"a"}, {"b"}, .arguments = {{"triangle", "left"}}},
         "step 2: eigh: triangle must be one of"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        FAILS(
            run_once(ctx, STEPS({"add", {"a", "a"}, {"a"}}, {"add", {"a", "a"}, {"new"}}, mistakes[i].step)),
            mistakes[i].words);
        CHECK(holds(ctx, named("a"), VALUES(0, 1, 2, 3)) && lacks("new"));
    }
    if (!strcmp(device_name, "cpu")) return;
    put("far", square(cpu, COUNTING));
    FAILS(run_once(ctx, STEPS({"copy", {"far"}, {"b"}})), "step 0: copy: mixed devices: \"far\" is on cpu");
}

static void a_temporary_too_large_for_the_gpu_names_its_bytes(const reams_context *ctx) {
    if (!strcmp(device_name, "cpu")) return;
    reams_tensor *a = square(ctx, COUNTING), *many = NULL;
    OK(reams_expand(a, SHAPE(1LL << 35, 2, 2), &many));
    put("a", many);
    reams_net *net = net_of(ctx, STEPS({"add", {"a", "a"}, {"_t"}}, {"sum", {"_t"}, {"b"}}));
    FAILS(reams_net_prepare(ctx, net),
          "step 0: add: out of memory on cuda:0, asking for 1099511627776 bytes");
    put("a", a);
    OK(reams_net_prepare(ctx, net));
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, named("b"), VALUES(12)));
    reams_net_release(net);
}

static void a_transpose_keeps_its_values_when_its_source_changes(const reams_context *ctx) {
    put("a", square(ctx, COUNTING));
    OK(run_once(
        ctx, STEPS({"transpose", {"a"}, {"_t"}}, {"add", {"a", "a"}, {"a"}}, {"add", {"_t", "a"}, {"b"}},
                   /* The memory of _u must not go to _v while _ut still views it. */
                   {"add", {"a", "a"}, {"_u"}}, {"transpose", {"_u"}, {"_ut"}}, {"add", {"b", "b"}, {"_v"}},
                   {"add", {"_ut", "_v"}, {"c"}}, {"transpose", {"a"}, {"a"}})));
    CHECK(holds(ctx, named("b"), VALUES(0, 4, 5, 9)) && holds(ctx, named("c"), VALUES(0, 16, 14, 30)));
    CHECK(holds(ctx, named("a"), VALUES(0, 4, 2, 6)) && lacks("_t"));
}

static void a_prepared_net_follows_rebinding_and_goes_stale(const reams_context *ctx) {
    reams_tensor *swapped = NULL, *empty = NULL;
    put("a", square(ctx, COUNTING));
    OK(reams_empty(ctx, REAMS_FLOAT64, SHAPE(0), &empty));
    OK(reams_workspace_put(ws, "given", empty));
    reams_net *net = net_of(ctx, STEPS({"add", {"a", "a"}, {"_t"}}, {"add", {"_t", "a"}, {"b"}}));
    OK(reams_net_prepare(ctx, net));
    reams_tensor *b = reams_retain(named("b"));
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, b, VALUES(0, 3, 6, 9)));
    OK(run_once(ctx, STEPS({"copy", {"b"}, {"given"}})));
    CHECK(holds(ctx, empty, VALUES(0, 3, 6, 9)));

    OK(reams_transpose(named("a"), 0, 1, &swapped));
    put("a", swapped);
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, b, VALUES(0, 6, 3, 9)));
    put("a", square(ctx, VALUES(1, 1, 2, 2)));
    OK(reams_resize(ctx, named("a"), SHAPE(1000), REAMS_KEEP)); /* other memory, and then the old shape */
    OK(reams_resize(ctx, named("a"), SHAPE(2, 2), REAMS_KEEP));
    CHECK(!reams_net_is_stale(net));
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, b, VALUES(3, 3, 6, 6)));

    OK(reams_resize(ctx, named("a"), SHAPE(3), REAMS_KEEP));
    CHECK(reams_net_is_stale(net) && reams_net_run(ctx, net) == REAMS_ERROR_STALE &&
          strstr(reams_last_error(), "\"a\""));
    OK(reams_net_prepare(ctx, net));
    CHECK(!reams_net_is_stale(net));
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, named("b"), VALUES(3, 3, 6)) && holds(ctx, b, VALUES(3, 3, 6, 6)));

    OK(reams_workspace_remove(ws, "a"));
    FAILS(reams_net_prepare(ctx, net), "step 0: add: the workspace has no \"a\"");
    CHECK(reams_net_run(ctx, net) == REAMS_ERROR_STALE);
    reams_net_release(net);
    drop(&b), drop(&empty);
}

static void failure_is_data_or_an_error_with_its_step(const reams_context *ctx) {
    put("a", tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2, 2), VALUES(2, 0, 0, 4, 1, 0, 0, 0)));
    OK(run_once(ctx, STEPS({"inv", {"a"}, {"x"}, "status"})));
    CHECK(holds(ctx, named("status"), VALUES(0, 2)));
    reams_net *net =
        net_of(ctx, STEPS({"copy", {"a"}, {"_a"}}, {"inv", {"_a"}, {"_x"}}, {"add", {"_x", "_x"}, {"y"}}));
    OK(reams_net_prepare(ctx, net));
    CHECK(reams_net_run(ctx, net) == REAMS_ERROR_NUMERICAL);
    CHECK(strstr(reams_last_error(), "net_run: step 1: inv: the matrix at batch index (1,) is singular"));
    OK(reams_set(ctx, named("a"), LIST(1, 1, 1), (reams_scalar){1}));
    OK(reams_net_run(ctx, net));
    CHECK(holds(ctx, named("y"), VALUES(1, 0, 0, 0.5, 2, 0, 0, 2)));
    reams_net_release(net);
}

static void a_net_outlives_its_workspace_and_can_be_cancelled(const reams_context *ctx) {
    reams_context *doomed = NULL;
    reams_tensor *a = square(ctx, COUNTING);
    OK(reams_workspace_put(ws, "a", a));
    reams_net *net = net_of(ctx, STEPS({"add", {"a", "a"}, {"a"}}));
    OK(reams_net_prepare(ctx, net));
    reams_workspace_release(ws), ws = NULL;
    OK(reams_derive(ctx, NULL, &doomed));
    reams_cancel(doomed);
    CHECK(reams_net_run(doomed, net) == REAMS_ERROR_CANCELLED);
    OK(reams_net_run(ctx, net));
    OK(reams_net_run(ctx, net));
    reams_net_release(net), reams_close(doomed);
    CHECK(holds(ctx, a, VALUES(0, 4, 8, 12)));
    drop(&a);
}

void run_tests(reams_context *ctx) {
    void (*const tests[])(const reams_context *) = {a_workspace_shares_writes_and_resizes,
                                                    a_sum_of_many_may_write_any_of_them,
                                                    mistakes_name_their_step_and_nothing_runs,
                                                    a_transpose_keeps_its_values_when_its_source_changes,
                                                    a_prepared_net_follows_rebinding_and_goes_stale,
                                                    failure_is_data_or_an_error_with_its_step,
                                                    a_temporary_too_large_for_the_gpu_names_its_bytes,
                                                    a_net_outlives_its_workspace_and_can_be_cancelled};
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        OK(reams_workspace_new(&ws));
        tests[i](ctx);
        reams_workspace_release(ws);
    }
}
