/* A net passes through three forms. steps.c checks the names, once. plan.c binds them to a graph, and lowers
 * that to a tape of records, or has fused_steps.c make a program of it. run.c plays either, or the CUDA graph
 * made from it. */
#pragma once
#include "core/scratch_keeper.h"
#include "core/work/replay.h"
#include "core/work/tape.h"
#include "graph/graph.h"
#include "net/workspace.h"

/* A name of the workspace, or what one step wrote to a temporary. */
typedef struct net_value {
    slot *slot;        /* NULL for a temporary */
    const char *name;  /* the caller's, only while the steps are read */
    int32_t last_step; /* that uses it, or a transpose of it */
    bool written;

    value *held;  /* while a temporary is planned, or any name of a fused net */
    value *given; /* then too: the placeholder for what a name holds before the run */

    /* Set by the plan, for a name of the workspace. */
    reams_tensor *tensor; /* a reference to the workspace's */
    view view;            /* as planned, with a reference to the storage */
    const char *data;     /* where that storage's memory then was */
    bool used;            /* by a step that is planned, so that its shape is settled */
    bool made_by_net;
    enum { STAYING, ADDING, RESIZING } arrival; /* what the workspace has still to be told */
} net_value;

typedef struct net_step {
    const operation *op;
    any_options options;
    char *text; /* that the options point to */
    int32_t input_count;
    net_value *input[REAMS_MAX_INPUTS], *result[RESULTS]; /* NULL for a result that is not wanted */
    bool reports_failure; /* it names no `info`, so the net keeps one to look through */

    /* Set by the plan. */
    const node *last_node; /* while it is planned */
    int64_t tape_end;
    view statuses, fetched_statuses; /* if it reports failure: on the device, and on a GPU's host */
} net_step;

struct reams_net {
    device *device;
    reams_workspace *workspace;
    net_step *steps;
    net_value *values;
    int32_t step_count, value_count;
    bool prepared, stale, wants_fusing;
    const char *changed; /* the name that made it stale, if one did */

    /* The plan. The tape names the temporaries, whereas providers ask for their
     * scratch as they run, so the two must not share memory. */
    tape tape;
    struct fused_steps *fused; /* in place of the tape */
    scratch_keeper temporaries, scratch;
    const char *provider;
    replayable playing;
    storage_use *uses;
    int use_count;
};

/* Puts "step 3: solve: " before the message of a failure. */
reams_status blame_step(const reams_net *net, const net_step *step, reams_status status);

/* Makes a plan for what the workspace now holds. It changes the workspace only by `publish_outputs`. */
reams_status make_plan(const reams_context *ctx, reams_net *net);
void publish_outputs(reams_net *net);

/* Forgets the plan, but keeps the memory of its temporaries for the next one. */
void forget_plan(reams_net *net);

/* The same, without keeping it. */
void release_net_plan(reams_net *net);
