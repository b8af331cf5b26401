/* The arrays that pass between the stages of one run. */
#pragma once
#include "fusion/plan.h"

typedef struct run_slot {
    view view;                  /* with no storage until it has memory */
    storage scratch;            /* with no data unless that memory is its own */
    const reams_scalar *number; /* if it is one */
} run_slot;

typedef struct plan_run {
    const reams_context *ctx;
    const plan *plan;
    run_slot *slots;
    int64_t *launches;
} plan_run;

static inline run_slot *slot_for(const plan_run *r, const value *v) {
    return &r->slots[r->plan->slot_of[v->number]];
}

static inline const slot_plan *plan_for(const plan_run *r, const value *v) {
    return &r->plan->slots[r->plan->slot_of[v->number]];
}

/* Row-major. */
reams_status give_scratch(const reams_context *ctx, const reams_form *form, run_slot *s);
void free_slot(const reams_context *ctx, run_slot *s);

/* A number is put in memory when it is first needed there. */
reams_status read_slot(const plan_run *r, const value *v, const view **out);

/* Gives it scratch unless it has a destination. If nothing wants it and it `may_lack` memory, gives NULL. */
reams_status open_slot(const plan_run *r, const value *v, bool may_lack, const view **out);
