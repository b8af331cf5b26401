#include "cuda/fused/team/passes.h"

#include <stdlib.h>
#include <string.h>

enum { NEAR_JOBS = 8 }; /* a map that moves further would hold its result too long */

/* ---- Axes ---- */

/* The same elements in the same order, on the axes of `shape`, each of which must lie within one of its own.
 */
static bool reshape_walk(walk *w, const walk *shape) {
    const walk old = *w;
    int own = old.rank, left = 1, stride = 0;
    for (int axis = (w->rank = shape->rank) - 1; axis >= 0; axis--) {
        const int extent = w->extent[axis] = shape->extent[axis];
        while (left == 1 && own > 0) own--, left = old.extent[own], stride = old.stride[own];
        if (left % extent) return false;
        w->stride[axis] = extent > 1 ? stride : 0, left /= extent, stride *= extent;
    }
    return left * elements_in(&old, own) == 1;
}

static bool reshape_map(job *j, const walk *shape) {
    EACH_OPERAND(k, j->reads | j->writes) {
        if (!reshape_walk(&j->operand[k], shape)) return false;
    }
    return true;
}

/* Parts the last axis where it runs over several rows of an operand, whose rows may then be padded. */
static void part_into_rows(const team_plan *p, job *j) {
    EACH_OPERAND(k, j->reads | j->writes) {
        walk shape = j->operand[k];
        const int last = shape.rank - 1, all = shape.extent[last];
        const int in_row = p->buffers[shape.buffer].row / element_bytes(&shape);
        if (shape.stride[last] != element_bytes(&shape) || in_row < 2 || all <= in_row || all % in_row)
            continue;
        if (shape.extent[last - 1] > 1) shape.rank++;
        shape.extent[shape.rank - 2] = all / in_row, shape.extent[shape.rank - 1] = in_row;
        reshape_map(j, &shape);
        return;
    }
}

/* Whether no job can move across it, coming from `later`. */
static bool is_boundary(const job *j, const job *later) {
    return is_step(j, LOOP_STEP) || is_step(j, END_STEP) || j->is_common != later->is_common;
}

/* ---- Negatives ---- */

/* The index of the last job since a boundary that writes the buffer; or -1. */
static int last_writer(const team_plan *p, const job *later, int buffer) {
    for (int index = p->job_count - 1; index >= 0 && !is_boundary(&p->jobs[index], later); index--)
        EACH_OPERAND(k, p->jobs[index].writes)
            if (p->jobs[index].operand[k].buffer == buffer) return index;
    return -1;
}

/* Whether each byte of its result comes from the same byte of its operand. */
static bool negates_in_order(const team_plan *p, const job *j) {
    walk given = j->operand[1];
    given.buffer = j->operand->buffer;
    return j->kind == MAP_JOB && j->step->record->parameter.map.function == MAP_NEGATIVE && j->reads &&
           p->buffers[given.buffer].writers == 1 && same_walk(&given, j->operand);
}

/* Gradients are full of negatives, which need no buffers of their own. */
static void read_through_negatives(const team_plan *p, job *j) {
    EACH_OPERAND(k, j->reads) {
        const int index = last_writer(p, j, j->operand[k].buffer);
        if (index < 0 || !negates_in_order(p, &p->jobs[index])) continue;
        const job *negation = &p->jobs[index];
        if (j->operand[k].dtype != negation->operand->dtype ||
            last_writer(p, j, negation->operand[1].buffer) > index)
            continue;
        j->operand[k].buffer = negation->operand[1].buffer, j->negates |= (unsigned)!negation->negates << k;
    }
}

/* ---- Joining ---- */

typedef enum dependence { INDEPENDENT, ON_OWN_ELEMENTS, ON_OTHERS } dependence;

static dependence dependence_of(const job *later, const job *earlier) {
    dependence found = INDEPENDENT;
    EACH_OPERAND(k, later->reads | later->writes) {
        EACH_OPERAND(e, earlier->writes | (later->writes >> k & 1 ? earlier->reads : 0)) {
            if (later->operand[k].buffer != earlier->operand[e].buffer) continue;
            if (!same_walk(&later->operand[k], &earlier->operand[e])) return ON_OTHERS;
            found = ON_OWN_ELEMENTS;
        }
    }
    return found;
}

static bool can_join(const team_plan *p, job *j, const job *first) {
    const job *end = end_of_pass(p, first);
    if (!is_elementwise(first) || end - first >= LONGEST_PASS || !reshape_map(j, first->operand))
        return false;
    for (const job *other = first; other < end; other++)
        if (dependence_of(j, other) == ON_OTHERS) return false;
    return true;
}

/* Gives the first job of a pass that the map can join, and its axes there. That is the last pass that it
 * depends on, or a later one of maps alone. */
static const job *find_pass(const team_plan *p, const job *j, job *joined) {
    const job *found = NULL;
    bool depends = false;
    for (int index = p->job_count - 1; index >= 0 && !is_boundary(&p->jobs[index], j); index--) {
        const job *other = &p->jobs[index];
        depends |= dependence_of(j, other) != INDEPENDENT;
        if (other->follows) continue;
        job trial = *j;
        const bool is_near = other->kind == MAP_JOB && p->job_count - index <= NEAR_JOBS && !found;
        if ((depends || is_near) && can_join(p, &trial, other)) found = other, *joined = trial;
        if (depends) break;
    }
    return found;
}

reams_status add_to_pass(team_plan *p, job *j) {
    TRY(GROW(p->jobs, p->job_count));
    if (j->kind == MAP_JOB || j->kind == PRODUCT_JOB) read_through_negatives(p, j);
    job *own = p->jobs + p->job_count, joined;
    const job *first = j->kind == MAP_JOB ? find_pass(p, j, &joined) : NULL;
    if (first) {
        own = end_of_pass(p, first), *j = joined, j->follows = true;
        memmove(own + 1, own, (size_t)(p->jobs + p->job_count - own) * sizeof *own);
    } else if (j->kind == MAP_JOB) {
        part_into_rows(p, j);
    }
    *own = *j, p->job_count++;
    return REAMS_OK;
}

/* ---- What need not be stored ---- */

static void drop_idle_passes(team_plan *p) {
    job *kept = p->jobs;
    for (job *first = p->jobs, *end = NULL; first < p->jobs + p->job_count; first = end) {
        bool is_idle = is_elementwise(first);
        end = end_of_pass(p, first);
        for (const job *j = first; is_idle && j < end; j++)
            is_idle = p->buffers[j->operand->buffer].is_passing;
        for (const job *j = first; !is_idle && j < end; j++) *kept++ = *j;
    }
    p->job_count = (int)(kept - p->jobs);
}

reams_status find_passing_buffers(team_plan *p) {
    const job **home = (const job **)host_zeros(p->buffer_count * (int64_t)sizeof(job *)), *pass = NULL;
    if (!home) return REAMS_ERROR_MEMORY;
    for (const job *j = p->jobs; j < p->jobs + p->job_count; j++) {
        if (!j->follows) pass = j;
        EACH_OPERAND(k, j->reads | j->writes) {
            const int buffer = j->operand[k].buffer;
            if (!home[buffer])
                home[buffer] = pass, p->buffers[buffer].is_passing = is_elementwise(j) && j->writes >> k & 1;
            p->buffers[buffer].is_passing &= home[buffer] == pass;
        }
    }
    free((void *)home);
    drop_idle_passes(p);
    return REAMS_OK;
}
