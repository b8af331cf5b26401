#include "cuda/fused/team/held.h"

enum { LEAST_HELD = 4, MOST_HELD = 112 }; /* a thread's registers, for one carry and for all */

static bool is_touched(const job *first, const job *end, int buffer) {
    for (const job *j = first; j < end; j++)
        EACH_OPERAND(k, j->reads | j->writes)
            if (j->operand[k].buffer == buffer) return true;
    return false;
}

static void hold_in_pass(job *first, const job *end, int buffer) {
    for (job *j = first; j < end; j++)
        EACH_OPERAND(k, j->reads | j->writes) j->holds |= (unsigned)(j->operand[k].buffer == buffer) << k;
}

static void hold_in_loop(team_plan *p, job *loop, const job *loop_end) {
    int held = 0;
    for (job *first = loop, *end = NULL; first < loop_end; first = end) {
        end = end_of_pass(p, first);
        for (const job *j = first; is_elementwise(first) && j < end; j++) {
            const int buffer = j->operand->buffer;
            team_buffer *b = &p->buffers[buffer];
            const int registers = (int)divide_up(b->bytes / 4, p->threads);
            if (!b->is_carry || b->held_until || registers < LEAST_HELD || held + registers > MOST_HELD)
                continue;
            if (is_touched(loop, first, buffer) || is_touched(end, loop_end, buffer)) continue;
            hold_in_pass(first, end, buffer);
            b->held_until = (int)(loop_end - p->jobs), held += registers;
        }
    }
    p->held_registers = (int)larger(p->held_registers, held);
}

void hold_carries(team_plan *p) {
    for (job *j = p->jobs, *loop = j; j < p->jobs + p->job_count; j++) {
        if (is_step(j, LOOP_STEP)) loop = j;
        if (is_step(j, END_STEP)) hold_in_loop(p, loop, j);
    }
}
