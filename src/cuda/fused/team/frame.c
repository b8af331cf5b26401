#include "cuda/fused/team/frame.h"

#include <stdlib.h>

enum { BANK_BYTES = 128 };

/* ---- Padding ---- */

/* Whether the walk has constant strides even if rows are padded. */
static bool keeps_to_rows(const walk *w, int row) {
    int least = w->start % row, most = least;
    for (int axis = 0; axis < w->rank; axis++)
        *(w->stride[axis] < 0 ? &least : &most) += w->stride[axis] % row * (w->extent[axis] - 1);
    return least >= 0 && most < row;
}

/* Rows that would start in the same few banks are moved apart. */
static void pad_rows(const team_plan *p) {
    for (team_buffer *b = p->buffers; b < p->buffers + p->buffer_count; b++)
        b->pitch = b->row + (b->row && b->row % (BANK_BYTES / 2) == 0 ? RUN_BYTES : 0);
    for (const job *j = p->jobs; j < p->jobs + p->job_count; j++)
        EACH_OPERAND(k, j->reads | j->writes) {
            team_buffer *b = &p->buffers[j->operand[k].buffer];
            if (b->row && !keeps_to_rows(&j->operand[k], b->row)) b->pitch = b->row;
        }
}

static int room_for(const team_buffer *b) { return (int)round_up(padded(b, b->bytes), RUN_BYTES); }

/* ---- Lifetimes ---- */

/* A pass goes by the number of its first job. */
typedef struct span {
    uint64_t *busy; /* a bit for each pass during which it holds something */
    int first_job;  /* that touches it, counted from 1; or 0 */
    int host;       /* the buffer whose memory it takes over, or itself */
    bool is_live, is_placed;
} span;

typedef struct layout {
    team_plan *plan;
    span *spans;
    int words; /* in each `busy` */
} layout;

static void mark_busy(span *s, int pass) { s->busy[pass / 64] |= 1ULL << pass % 64; }

static void step_back(const layout *l, int index, int pass) {
    const job *j = &l->plan->jobs[index];
    for (int k = 0; is_step(j, END_STEP) && k < l->plan->buffer_count; k++)
        if (l->plan->buffers[k].held_until == index)
            mark_busy(&l->spans[k], pass), l->spans[k].is_live = false;
    EACH_OPERAND(k, (j->reads | j->writes) & ~j->holds) {
        const walk *w = &j->operand[k];
        span *s = &l->spans[w->buffer];
        const bool replaces = is_elementwise(j) && !(j->reads >> k & 1) &&
                              elements_in(w, w->rank) * element_bytes(w) == l->plan->buffers[w->buffer].bytes;
        mark_busy(s, pass), s->is_live = !replaces && s->first_job != index + 1;
    }
}

/* From the last job to the first, and through each loop twice, since its end leads to its start. */
static void find_lifetimes(const layout *l) {
    const team_plan *p = l->plan;
    for (int index = p->job_count - 1; index >= 0; index--)
        EACH_OPERAND(k, p->jobs[index].reads | p->jobs[index].writes)
            l->spans[p->jobs[index].operand[k].buffer].first_job = index + 1;
    for (int index = p->job_count - 1, loop_end = 0, repeated = 0; index >= 0; index--) {
        int pass = index;
        while (p->jobs[pass].follows) pass--;
        for (span *s = l->spans; s < l->spans + p->buffer_count; s++)
            if (s->is_live) mark_busy(s, pass);
        step_back(l, index, pass);
        if (is_step(&p->jobs[index], END_STEP)) loop_end = index;
        if (is_step(&p->jobs[index], LOOP_STEP) && repeated != loop_end)
            repeated = loop_end, index = loop_end + 1;
    }
}

static int passes_in_common(const layout *l, int a, int b) {
    int count = 0;
    for (int word = 0; word < l->words; word++)
        count += __builtin_popcountll(l->spans[a].busy[word] & l->spans[b].busy[word]);
    return count;
}

/* ---- Updating in place ---- */

static int host_of(const layout *l, int buffer) {
    while (l->spans[buffer].host != buffer) buffer = l->spans[buffer].host;
    return buffer;
}

/* Whether the pass reaches the memory of `host` only as the walk reaches its own buffer. */
static bool walks_alike(const layout *l, const job *first, int host, walk w) {
    for (const job *j = first, *end = end_of_pass(l->plan, first); j < end; j++)
        EACH_OPERAND(k, j->reads | j->writes) {
            w.buffer = j->operand[k].buffer;
            if (host_of(l, w.buffer) == host && !same_walk(&w, &j->operand[k])) return false;
        }
    return true;
}

static void try_in_place(const layout *l, const job *first, const walk *result, const walk *given) {
    const int own = host_of(l, result->buffer), other = host_of(l, given->buffer);
    const team_buffer *a = &l->plan->buffers[own], *b = &l->plan->buffers[other];
    if (a->is_passing || b->is_passing || a->is_common != b->is_common || own == other) return;
    if (a->bytes != b->bytes || padded(a, a->bytes) != padded(b, b->bytes)) return;
    if (passes_in_common(l, own, other) > 1 || !walks_alike(l, first, own, *result) ||
        !walks_alike(l, first, other, *result))
        return;
    l->spans[own].host = other;
    for (int word = 0; word < l->words; word++) l->spans[other].busy[word] |= l->spans[own].busy[word];
}

/* A thread reads all its elements of a pass before it writes any. */
static void update_in_place(const layout *l) {
    const team_plan *p = l->plan;
    for (const job *first = p->jobs, *end = NULL; first < p->jobs + p->job_count; first = end) {
        end = end_of_pass(p, first);
        for (const job *writer = first; is_elementwise(first) && writer < end; writer++)
            for (const job *reader = first; !(writer->holds & writer->writes) && reader < end; reader++)
                EACH_OPERAND(k, reader->reads & ~reader->holds)
                    try_in_place(l, first, writer->operand, &reader->operand[k]);
    }
}

/* ---- Offsets ---- */

static int largest_unplaced(const layout *l) {
    const team_buffer *all = l->plan->buffers;
    int best = -1;
    for (int k = 0; k < l->plan->buffer_count; k++) {
        const span *s = &l->spans[k];
        if (s->first_job && s->host == k && !s->is_placed && !all[k].is_passing &&
            (best < 0 || room_for(&all[k]) > room_for(&all[best])))
            best = k;
    }
    return best;
}

/* At the lowest offset that is free for all its life. */
static void place_buffer(const layout *l, int index) {
    team_plan *p = l->plan;
    team_buffer *b = &p->buffers[index];
    for (int k = 0; k < p->buffer_count; k++) {
        const team_buffer *other = &p->buffers[k];
        if (l->spans[k].is_placed && other->is_common == b->is_common &&
            b->offset < other->offset + room_for(other) && other->offset < b->offset + room_for(b) &&
            passes_in_common(l, index, k))
            b->offset = other->offset + room_for(other), k = -1;
    }
    int *end = b->is_common ? &p->common_bytes : &p->frame_bytes;
    *end = (int)larger(*end, b->offset + room_for(b)), l->spans[index].is_placed = true;
}

static void place_buffers(const layout *l) {
    team_plan *p = l->plan;
    for (int k = largest_unplaced(l); k >= 0; k = largest_unplaced(l)) place_buffer(l, k);
    for (int k = 0; k < p->buffer_count; k++) p->buffers[k].offset = p->buffers[host_of(l, k)].offset;
    const int stagger = p->threads * 4 % BANK_BYTES; /* the teams of a warp start in different banks */
    if (stagger)
        p->frame_bytes = (int)round_up(larger(p->frame_bytes - stagger, 0), 2 * (int64_t)stagger) + stagger;
}

reams_status lay_out_frame(team_plan *p) {
    const layout l = {p, host_zeros(p->buffer_count * (int64_t)sizeof(span)), p->job_count / 64 + 1};
    uint64_t *bits = host_zeros((int64_t)p->buffer_count * l.words * (int64_t)sizeof *bits);
    const bool has_memory = l.spans && bits;
    if (has_memory) {
        for (int k = 0; k < p->buffer_count; k++)
            l.spans[k] = (span){bits + (ptrdiff_t)k * l.words, .host = k};
        pad_rows(p), find_lifetimes(&l), update_in_place(&l), place_buffers(&l);
    }
    free(l.spans), free(bits);
    return has_memory ? REAMS_OK : REAMS_ERROR_MEMORY;
}
