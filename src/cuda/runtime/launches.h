/* What a route does with a record, as plain data: launches in order, and the scratch that they share. A route
 * only writes this list. Running the record runs it, and preparing the record reads it.
 *
 * Nothing is added after a failure, so a route reads as a list too, with no checks between its lines. */
#pragma once
#include "cuda/runtime/handles.h"
#include "cuda/runtime/kernels.h"

/* Calls a vendor's routine, with the GPU entered and the library's handle for the context's stream. */
typedef reams_status vendor_call(const reams_context *ctx, void *handle, const record *r);

/* Changes a record for one turn of a loop, and gives the kernel's items then. */
typedef int64_t turn_rule(const gpu *g, record *r, int64_t turn);

/* Waits for the GPU, and reads from it how many turns a loop takes, which may be none. */
typedef reams_status turn_count(const reams_context *ctx, const record *r, int64_t *turns);

/* One of our kernels on so many items; or else a call, or a count for the loop that follows. */
typedef struct launch {
    kernel *kernel;
    int64_t items;
    vendor_call *call;
    vendor vendor;
    turn_count *count;
    turn_rule *rule;                /* in a loop */
    int64_t loop_start, loop_turns; /* of the loop that it ends, if any */
    bool needs_tally, starts_event;
    const char *verb, *subject; /* of the event that it ends, if any */
    record r;
} launch;

typedef struct launch_list {
    gpu *g;
    reams_status status;
    unsigned vendors; /* a bit for each that is called */
    int64_t count, room;
    launch *launches;
    /* Scratch is a stack: putting back an earlier `scratch_used` lets later launches have that memory. */
    int64_t scratch_used, scratch_bytes;
    struct tally *streams_tally; /* while it runs, if it needs one and the stream has one */
    launch few[2];               /* so that a small call allocates nothing */
} launch_list;

typedef void lister(launch_list *l, const record *r);

void open_list(launch_list *l, gpu *g);
void close_list(launch_list *l);

/* ---- Writing ---- */

void add_kernel(launch_list *l, const kernel_choice *choice, const record *r, int64_t items);
void add_call(launch_list *l, vendor which, vendor_call *call, const record *r);

/* For a kernel that fits on the chip and uses kernels/tally.h. */
void add_tallied_kernel(launch_list *l, const kernel_choice *choice, const record *r, int64_t items);

/* A loop is listed once, since a launch for each row of a matrix would make the list long, and its run late.
 * The launches from `first` on are its body. */
void add_looped_kernel(launch_list *l, const kernel_choice *choice, const record *r, turn_rule *rule);
void end_loop(launch_list *l, int64_t first, int64_t turns);

/* Gives the `first` of a loop whose turns the count decides. */
int64_t begin_counted_loop(launch_list *l, turn_count *count, const record *r);

/* A stand-in for the address, aligned to 256 bytes. It may be offset, and becomes the real one wherever it is
 * the data of a launch's operand. */
void *take_scratch(launch_list *l, int64_t bytes);

/* The launches from `first` on are one event in the device's log. */
void name_event(launch_list *l, int64_t first, const char *verb, const char *subject);

/* ---- Reading and running a list that has not failed. The first and last need the GPU entered ---- */

/* Starts the list's libraries, and adds its kernels to the set. */
reams_status gather_needs(const launch_list *l, kernel_set *set);

/* Once the kernels are loaded: all that a run allocates, but for the workspaces of cuSOLVER and cuSPARSE. */
int64_t scratch_to_run(const launch_list *l);

/* Enqueues nothing until it has all its kernels and scratch. It uses the list up. */
reams_status run_list(const reams_context *ctx, launch_list *l);
