#include "sparse/cholesky/schedule.h"

static const double TASK_FLOPS = 2e6;

/* A task is a connected part of the tree of panels. One panel that is too much for a task is sliced instead,
 * and takes two stages: one to gather and one to divide. */
typedef struct placing {
    double flops, task_flops; /* its own; with those of its descendants in its task */
    int32_t stage;
    int64_t task; /* or the first of its slices' in each stage */
    int64_t dividing_task;
    bool is_sliced, joins_parent, calls_blas;
} placing;

static placing weigh(const factor_shape *s, int32_t k) {
    const panel *p = &s->panels[k];
    placing own = {.flops = (double)p->height * p->stride * p->width};
    for (const update *u = s->updates + s->update_starts[k]; u < s->updates + s->update_starts[k + 1]; u++) {
        const panel *source = &s->panels[u->source];
        own.flops += 2.0 * (source->height - u->first) * (u->end - u->first) * source->width;
        own.calls_blas |= is_for_blas(source, u);
    }
    own.task_flops = own.flops, own.is_sliced = own.flops > TASK_FLOPS && p->height > SLICE_ROWS;
    return own;
}

/* Gives the count of stages. */
static int32_t find_stages(const factor_shape *s, placing *places) {
    int32_t count = 0;
    for (int32_t k = 0; k < s->count; k++) places[k] = weigh(s, k);
    for (int32_t k = 0; k < s->count; k++) {
        placing *own = &places[k];
        const int32_t after = own->stage + 1 + own->is_sliced;
        count = (int32_t)larger(count, after);
        if (s->panels[k].parent == NONE) continue;
        placing *parent = &places[s->panels[k].parent];
        own->joins_parent = own->task_flops + parent->task_flops <= TASK_FLOPS;
        if (own->joins_parent) parent->task_flops += own->task_flops;
        parent->stage = (int32_t)larger(parent->stage, own->joins_parent ? own->stage : after);
    }
    return count;
}

static int32_t slices_of(const panel *p, const placing *own) {
    return own->is_sliced ? (int32_t)divide_up(p->height, SLICE_ROWS) : 1;
}

/* Gives their count. */
static int64_t number_tasks(const factor_shape *s, placing *places, schedule *plan) {
    int64_t *starts = plan->task_starts;
    for (int32_t k = 0; k < s->count; k++)
        for (int half = 0; !places[k].joins_parent && half <= places[k].is_sliced; half++)
            starts[places[k].stage + half + 2] += slices_of(&s->panels[k], &places[k]);
    const int64_t count = open_lists(starts, plan->stage_count);
    for (int32_t k = 0; k < s->count; k++)
        for (int half = 0; !places[k].joins_parent && half <= places[k].is_sliced; half++) {
            int64_t *next = &starts[places[k].stage + half + 1];
            *(half ? &places[k].dividing_task : &places[k].task) = *next;
            *next += slices_of(&s->panels[k], &places[k]);
        }
    for (int32_t k = s->count - 1; k >= 0; k--) {
        const panel *p = &s->panels[k];
        placing *own = &places[k];
        if (own->joins_parent) own->task = places[p->parent].task, own->stage = places[p->parent].stage;
        plan->stages[own->stage].flops += own->flops, plan->stages[own->stage].calls_blas |= own->calls_blas;
        if (own->is_sliced) plan->stages[own->stage + 1].flops += (double)p->height * p->stride * p->width;
    }
    return count;
}

static void add_step(schedule *plan, int64_t task, step work) {
    if (plan->steps)
        plan->steps[plan->step_starts[task + 1]++] = work;
    else
        plan->step_starts[task + 2]++;
}

/* Counts them, or once there is room, lists them. */
static void visit_steps(const factor_shape *s, const placing *places, schedule *plan) {
    for (int32_t k = 0; k < s->count; k++) {
        const placing *own = &places[k];
        for (int64_t first = 0, slice = 0; first < s->panels[k].height; first += SLICE_ROWS, slice++) {
            const int32_t end = (int32_t)smaller(first + SLICE_ROWS, s->panels[k].height);
            add_step(plan, own->task + (own->is_sliced ? slice : 0),
                     (step){k, (int32_t)first, end, .gathers = true, .divides = !own->is_sliced});
            if (own->is_sliced)
                add_step(plan, own->dividing_task + slice, (step){k, (int32_t)first, end, .divides = true});
        }
    }
}

static reams_status schedule_with(const factor_shape *s, placing *places, schedule *plan,
                                  array_pile *memory) {
    *plan = (schedule){find_stages(s, places)};
    TAKE(memory, plan->stages, plan->stage_count), TAKE(memory, plan->task_starts, plan->stage_count + 2L);
    CHECK_TAKEN(memory);
    const int64_t tasks = number_tasks(s, places, plan);
    TAKE(memory, plan->step_starts, tasks + 2);
    CHECK_TAKEN(memory);
    visit_steps(s, places, plan);
    TAKE(memory, plan->steps, open_lists(plan->step_starts, tasks));
    CHECK_TAKEN(memory);
    visit_steps(s, places, plan);
    return REAMS_OK;
}

reams_status make_schedule(const factor_shape *s, schedule *plan, array_pile *memory) {
    placing *places = host_zeros(s->count * (int64_t)sizeof *places);
    reams_status status = places ? schedule_with(s, places, plan, memory) : REAMS_ERROR_MEMORY;
    free(places);
    return status;
}
