/* A net passes through three forms. steps.c turns names into numbered values, once. plan.c gives each value
 * memory and checks the steps into a tape of records. run.c plays the tape, or the graph made from it. */
#pragma once
#include "core/replay.h"
#include "core/scratch_keeper.h"
#include "core/tape.h"
#include "net/workspace.h"
#include "ops/operation.h"

/* A name of the workspace, or what one step wrote to a temporary. */
typedef struct net_value {
    slot *slot;        /* NULL for a temporary */
    const char *name;  /* the caller's, only while the steps are read */
    int32_t last_step; /* that uses it, or a transpose of it */
    bool written;

    /* Set by the plan. */
    reams_tensor *tensor; /* a reference to the workspace's */
    view view;            /* as planned; for a name of the workspace it holds a reference to the storage */
    const char *data;     /* where that storage's memory then was */
    bool owns_scratch;    /* a temporary that is live, and no view of another value */
    bool used;            /* by a step that is planned, so that its shape is settled */
    bool made_by_net;
    enum { STAYING, ADDING, RESIZING } arrival; /* what the workspace has still to be told */
} net_value;

enum { STEP_INFO = REAMS_MAX_OUTPUTS, STEP_RESULTS };

typedef struct net_step {
    const operation *op;
    double parameter[MOST_PARAMETERS];
    char *text;
    int32_t input_count;
    net_value *input[REAMS_MAX_INPUTS], *result[STEP_RESULTS]; /* NULL for a result that is not wanted */
    bool reports_failure; /* it names no `info`, so the net keeps one to look through */

    /* Set by the plan. */
    int64_t tape_end;
    view statuses, fetched_statuses; /* if it reports failure: on the device, and on a GPU's host */
} net_step;

struct reams_net {
    device *device;
    reams_workspace *workspace;
    net_step *steps;
    net_value *values;
    int32_t step_count, value_count;
    bool prepared, stale;
    const char *changed; /* the name that made it stale, if one did */

    /* The plan. The tape names the temporaries, whereas providers ask for their
     * scratch as they run, so the two must not share memory. */
    tape tape;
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
void release_plan(reams_net *net);
