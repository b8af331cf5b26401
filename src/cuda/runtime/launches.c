#include "cuda/runtime/launches.h"

#include "core/cancel.h"
#include "cuda/runtime/tallies.h"

#include <stdlib.h>
#include <string.h>

/* No memory lies this high, so addresses from here on can stand for offsets into the scratch. */
static const uintptr_t STAND_INS = (uintptr_t)1 << 62;

void open_list(launch_list *l, gpu *g) {
    l->g = g, l->status = REAMS_OK, l->vendors = 0;
    l->launches = l->few, l->room = COUNT_OF(l->few);
    l->count = l->scratch_used = l->scratch_bytes = 0;
}

void close_list(launch_list *l) {
    if (l->launches != l->few) free(l->launches);
}

/* ---- Writing ---- */

static reams_status grow(launch_list *l) {
    const int64_t room = larger(64, 4 * l->room);
    launch *launches = host_bytes(room * (int64_t)sizeof *launches);
    if (!launches) return REAMS_ERROR_MEMORY;
    memcpy(launches, l->launches, (size_t)l->count * sizeof *launches);
    close_list(l);
    l->launches = launches, l->room = room;
    return REAMS_OK;
}

static void add(launch_list *l, kernel *k, int64_t items, vendor_call *call, const record *r) {
    if (l->status == REAMS_OK && l->count == l->room) l->status = grow(l);
    if (l->status != REAMS_OK) return;
    launch *next = &l->launches[l->count++];
    next->kernel = k, next->items = items, next->call = call, next->count = NULL;
    next->rule = NULL, next->loop_turns = 0, next->starts_event = false, next->verb = NULL;
    next->needs_tally = false;
    next->r = *r;
}

void add_kernel(launch_list *l, const kernel_choice *choice, const record *r, int64_t items) {
    if (l->status != REAMS_OK) return;
    kernel *k = find_kernel(l->g, choice);
    if (!k) l->status = REAMS_ERROR_MEMORY;
    add(l, k, items, NULL, r);
}

void add_tallied_kernel(launch_list *l, const kernel_choice *choice, const record *r, int64_t items) {
    add_kernel(l, choice, r, items);
    if (l->status == REAMS_OK) l->launches[l->count - 1].needs_tally = true;
}

void add_looped_kernel(launch_list *l, const kernel_choice *choice, const record *r, turn_rule *rule) {
    add_kernel(l, choice, r, INT32_MAX); /* more items than any grid off the chip has blocks for */
    if (l->status == REAMS_OK) l->launches[l->count - 1].rule = rule;
}

void end_loop(launch_list *l, int64_t first, int64_t turns) {
    if (first < l->count)
        l->launches[l->count - 1].loop_start = first, l->launches[l->count - 1].loop_turns = turns;
}

int64_t begin_counted_loop(launch_list *l, turn_count *count, const record *r) {
    add(l, NULL, 0, NULL, r);
    if (l->status == REAMS_OK) l->launches[l->count - 1].count = count;
    return l->count;
}

void add_call(launch_list *l, vendor which, vendor_call *call, const record *r) {
    l->vendors |= 1U << which;
    add(l, NULL, 0, call, r);
    if (l->status == REAMS_OK) l->launches[l->count - 1].vendor = which;
}

void *take_scratch(launch_list *l, int64_t bytes) {
    const int64_t offset = l->scratch_used;
    if (bytes < (int64_t)STAND_INS - 256 - offset)
        l->scratch_used += round_up(bytes, 256);
    else if (l->status == REAMS_OK)
        l->status =
            fail(REAMS_ERROR_MEMORY, "out of memory on %s, asking for over 2^62 bytes", l->g->base.name);
    l->scratch_bytes = larger(l->scratch_bytes, l->scratch_used);
    return (void *)(STAND_INS + (uintptr_t)offset);
}

void name_event(launch_list *l, int64_t first, const char *verb, const char *subject) {
    if (first == l->count) return;
    l->launches[first].starts_event = true;
    l->launches[l->count - 1].verb = verb, l->launches[l->count - 1].subject = subject;
}

/* ---- Reading ---- */

reams_status gather_needs(const launch_list *l, kernel_set *set) {
    if (l->vendors) {
        stream_slot *slot = NULL;
        TRY(lease_handles(set->ctx, l->vendors, &slot));
        end_lease(slot);
    }
    for (const launch *each = l->launches; each < l->launches + l->count; each++)
        if (each->kernel) TRY(want_kernel(set, (kernel_need){each->kernel}));
    return REAMS_OK;
}

static bool needs_tally(const launch_list *l) {
    for (const launch *each = l->launches; each < l->launches + l->count; each++)
        if (each->needs_tally) return true;
    return false;
}

/* Memory that stands in for shared memory, or for the stream's tally, comes after the list's own, and every
 * kernel has the same. */
static int64_t scratch_with(const launch_list *l, bool has_own_tally) {
    int64_t off_chip = has_own_tally ? sizeof(tally) : 0;
    for (const launch *each = l->launches; each < l->launches + l->count; each++)
        if (each->kernel && !fits_on_chip(l->g, each->kernel))
            off_chip = larger(off_chip, off_chip_bytes(l->g, each->kernel, each->items));
    return l->scratch_bytes + off_chip;
}

int64_t scratch_to_run(const launch_list *l) { return scratch_with(l, needs_tally(l)); }

/* ---- Running ---- */

static void place_in_scratch(const launch_list *l, record *r, char *scratch) {
    r->scratch = scratch + l->scratch_bytes;
    for (stack *s = r->operand; s < r->operand + RECORD_OPERANDS; s++)
        if ((uintptr_t)s->data >= STAND_INS) s->data = scratch + ((uintptr_t)s->data - STAND_INS);
}

/* Moves `next` past a loop that has no turns. */
static reams_status count_turns(const reams_context *ctx, launch_list *l, const launch *counter,
                                int64_t *next) {
    launch *last = &l->launches[*next];
    while (!last->loop_turns) last++;
    TRY(counter->count(ctx, &counter->r, &last->loop_turns));
    if (!last->loop_turns) *next = last - l->launches + 1;
    return REAMS_OK;
}

static reams_status give_tally(const reams_context *ctx, const launch_list *l, record *r) {
    if (!l->streams_tally) return clear_tally(ctx, r->scratch);
    r->scratch = l->streams_tally;
    return REAMS_OK;
}

static reams_status issue(const reams_context *ctx, launch_list *l, void *const *handles, char *scratch) {
    double began = 0;
    for (int64_t next = 0, turn = 0; next < l->count;) {
        launch *each = &l->launches[next++];
        TRY(check_cancelled(ctx));
        if (each->starts_event && turn == 0) began = seconds_now();
        if (each->rule) each->items = each->rule(l->g, &each->r, turn);
        if (scratch) place_in_scratch(l, &each->r, scratch);
        if (each->needs_tally) TRY(give_tally(ctx, l, &each->r));
        TRY(each->kernel  ? launch_kernel(ctx, each->kernel, &each->r, each->items)
            : each->count ? count_turns(ctx, l, each, &next)
                          : each->call(ctx, handles[each->vendor], &each->r));
        if (each->loop_turns) turn = (turn + 1) % each->loop_turns;
        if (each->loop_turns && turn) next = each->loop_start;
        if (each->verb && turn == 0) log_event(&ctx->device->log, began, each->verb, each->subject);
    }
    return REAMS_OK;
}

static reams_status issue_with_handles(const reams_context *ctx, launch_list *l, char *scratch) {
    if (!l->vendors) return issue(ctx, l, (void *[VENDOR_COUNT]){0}, scratch);
    stream_slot *slot = NULL;
    TRY(lease_handles(ctx, l->vendors, &slot));
    reams_status status = issue(ctx, l, slot->handle, scratch);
    end_lease(slot);
    return status;
}

static bool is_loaded(const launch_list *l) {
    for (const launch *each = l->launches; each < l->launches + l->count; each++)
        if (each->kernel && !each->kernel->ready) return false;
    return true;
}

static reams_status load_list(const reams_context *ctx, const launch_list *l) {
    kernel_set missing = {ctx};
    TRY(gather_needs(l, &missing));
    return load_kernels(&missing);
}

reams_status run_list(const reams_context *ctx, launch_list *l) {
    if (!is_loaded(l)) TRY(load_list(ctx, l));
    l->streams_tally = needs_tally(l) ? tally_of_stream(ctx) : NULL;
    const int64_t bytes = scratch_with(l, needs_tally(l) && !l->streams_tally);
    if (bytes == 0) return issue_with_handles(ctx, l, NULL);
    void *scratch = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &scratch));
    reams_status status = issue_with_handles(ctx, l, scratch);
    scratch_free(ctx, scratch, bytes);
    return status;
}
