/* A plan runs a function as stages, which pass whole arrays through slots. It serves every device, and any
 * number of threads at once. */
#pragma once
#include "fusion/failures.h"
#include "fusion/groups.h"

enum { MOST_FUSED_NODES = 20000 };

typedef struct plan plan;

/* How a fused stage runs on one device: by its translation, or else by another plan. */
typedef struct way {
    int32_t ordinal; /* -1 for the host */
    const char *provider;
    translation *translation;
    plan *instead;
    char refusal[200];
    struct way *next;
} way;

typedef struct stage {
    const share *share;
    const procedure *procedure; /* a copy of its nodes, with the share's inputs and outputs */
    lowered lowered;
    char *refusal; /* why it has no routine */
    way *_Atomic ways;
    int sums_slot; /* for its totals, which lasts to the end of a run */
    plan *step;    /* of a loop */
} stage;

typedef struct slot_plan {
    int last_stage;       /* that needs its memory */
    const stage *reader;  /* the first */
    bool is_view;         /* of another slot's memory */
    bool is_for_routines; /* nothing else reads it, so its layout is free */
} slot_plan;

struct plan {
    atomic_llong references;
    atomic_uint has_run_on;        /* a bit for each GPU; only a hint */
    procedure whole;               /* see rewrite.h */
    int input_count, output_count; /* the caller's, without numbers or failures */
    const check *checks;
    int stage_count, slot_count;
    stage *stages;
    int *slot_of; /* by a value's number. The inputs have the first slots. */
    slot_plan *slots;
};

/* With `raises`, its last outputs are those that raise_failure() takes, if it has checks. Otherwise its last
 * is each member's status. */
reams_status new_plan(const procedure *source, fusing level, bool raises, plan **out);
void release_plan(plan *p);

/* A plan that another function of the same structure has left, or else a new one. Numbers are no part of
 * that.
 */
reams_status find_plan(const procedure *p, fusing level, bool raises, plan **out);

/* What one run is given. */
typedef struct plan_call {
    const view *const *inputs;
    const view *const *outputs; /* for each of the whole's; NULL for one that is not wanted */
    int number_count;           /* the rest of the numbers are the plan's own */
    const reams_scalar *numbers;
    int64_t *launches; /* with a tape, this may count what a run would launch */
} plan_call;

reams_status find_way(const reams_context *ctx, const stage *s, const way **out);
