/* Nets, watched from inside the stand-in driver. */
#include "check.h"
#include "emulator/emulator.h"
#include "emulator/graphs.h"

#include <limits.h>

/* pinv is a composite, with temporaries of its own. */
static const reams_net_step steps[] = {
    {"pinv", {"a"}, {"_x"}, "status"}, {"transpose", {"_x"}, {"_t"}}, {"add", {"_x", "_t", "a"}, {"b"}}};

typedef struct fixture {
    reams_workspace *workspace;
    reams_net *net;
    reams_tensor *a, *b;
} fixture;

static fixture set_up(const reams_context *ctx, int32_t count, const reams_net_step *given) {
    fixture f = {.a = tensor_of(ctx, REAMS_FLOAT32, SHAPE(3, 3), VALUES(1, 0, 0, 0, 2, 0, 0, 0, 4)),
                 .b = tensor_of(ctx, REAMS_FLOAT32, SHAPE(3, 3), COUNTING)};
    OK(reams_workspace_new(&f.workspace));
    OK(reams_workspace_put(f.workspace, "a", f.a));
    OK(reams_workspace_put(f.workspace, "b", f.b));
    OK(reams_net_new(ctx, f.workspace, count, given, &f.net));
    return f;
}

static void tear_down(fixture *f) {
    reams_net_release(f->net), reams_workspace_release(f->workspace);
    drop(&f->a), drop(&f->b);
}

static bool is_answered(const reams_context *ctx, const fixture *f) {
    return holds(ctx, f->b, VALUES(3, 0, 0, 0, 3, 0, 0, 0, 4.5));
}

/* The stand-ins count every allocation, launch and copy as a call that can fail, and memory that a graph owns
 * as a live object. */
static void a_run_is_one_launch_of_a_graph_that_owns_no_memory(const reams_context *ctx) {
    fixture f = set_up(ctx, 3, steps);
    OK(reams_net_prepare(ctx, f.net));
    CHECK(holds(ctx, f.b, VALUES(0, 1, 2, 3, 4, 5, 6, 7, 8)));
    int launches = emulator_graph_launches(), objects = emulator_live_objects();
    emulator_fail_call(INT_MAX);
    for (int i = 0; i < 3; i++) OK(reams_net_run(ctx, f.net));
    CHECK(INT_MAX - emulator_fail_call(0) == 3 && emulator_graph_launches() == launches + 3);
    CHECK(is_answered(ctx, &f) && emulator_live_objects() == objects);
    tear_down(&f);
}

static void any_step_may_fail_and_all_is_released(const reams_context *ctx) {
    int before = emulator_live_objects(), errors = 0;
    for (int step = 1, unused = 0; !unused; step++) {
        fixture f = set_up(ctx, 3, steps);
        emulator_fail_call(step);
        bool failed = reams_net_prepare(ctx, f.net) || reams_net_run(ctx, f.net);
        unused = emulator_fail_call(0), errors += failed;
        if (failed) CHECK(!reams_net_prepare(ctx, f.net) && !reams_net_run(ctx, f.net));
        CHECK(is_answered(ctx, &f));
        tear_down(&f);
        CHECK(emulator_live_objects() == before);
    }
    CHECK(errors > 10);
}

static void a_prepared_net_joins_the_callers_graph(const reams_context *plain) {
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    reams_context *ctx = NULL;
    cuCtxPushCurrent(NULL);
    CHECK(!cuStreamCreate(&stream, 0));
    OK(reams_derive(plain, &(reams_context_options){sizeof(reams_context_options), .stream = stream}, &ctx));
    fixture f = set_up(ctx, 3, steps), waiting = set_up(ctx, 1, &(reams_net_step){"pinv", {"a"}, {"b"}}),
            unprepared = set_up(ctx, 3, steps);
    OK(reams_net_prepare(ctx, f.net));
    OK(reams_net_prepare(ctx, waiting.net));
    int objects = emulator_live_objects();

    CHECK(!cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    FAILS(reams_net_run(ctx, waiting.net), "step 0: pinv: a step without `info` waits");
    FAILS(reams_net_run(ctx, unprepared.net), "only a prepared net");
    FAILS(reams_net_prepare(ctx, unprepared.net), "before your capture");
    OK(reams_net_run(ctx, f.net));
    CHECK(!cuStreamEndCapture(stream, &graph) && emulator_live_objects() == objects + 1);
    CHECK(!is_answered(ctx, &f));
    CHECK(!cuGraphInstantiateWithFlags(&executable, graph, 0) && !cuGraphLaunch(executable, stream));
    CHECK(is_answered(ctx, &f));

    cuGraphExecDestroy(executable), cuGraphDestroy(graph);
    tear_down(&f), tear_down(&waiting), tear_down(&unprepared);
    reams_close(ctx), cuStreamDestroy(stream);
}

static void what_cannot_be_captured_can_still_run_once(const reams_context *plain) {
    reams_context *ctx = NULL;
    OK(reams_derive(plain, &(reams_context_options){sizeof(reams_context_options), .provider = "cusolver"},
                    &ctx));
    fixture f = set_up(ctx, 3, steps);
    FAILS(reams_net_prepare(ctx, f.net),
          "step 0: pinv: 3 x 3 matrices go to cuSOLVER, which cannot be captured");
    CHECK(!reams_workspace_name_at(f.workspace, 2));
    OK(reams_net_run(ctx, f.net));
    CHECK(is_answered(ctx, &f));
    tear_down(&f);
    reams_close(ctx);
}

void run_tests(reams_context *ctx) {
    a_run_is_one_launch_of_a_graph_that_owns_no_memory(ctx);
    any_step_may_fail_and_all_is_released(ctx);
    a_prepared_net_joins_the_callers_graph(ctx);
    what_cannot_be_captured_can_still_run_once(ctx);
}
