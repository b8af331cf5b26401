#include "routine/streaming.h"

#include <stdlib.h>

enum { LEAST_LONG = 12 }; /* in terms */

typedef struct note {
    int twin;
    int users;
    int terms;        /* of a dot, or of a tree of additions whose inner cells have no other user */
    int phase;        /* how many long sums must have ended, one after another, before it can start */
    bool is_inner;    /* of such a tree */
    bool feeds_a_sum; /* that is long */
} note;

typedef struct streamer {
    const cells *old;
    cells fresh;
    note *notes;
    int *operands; /* the twins of the old list's */
    int *sums;     /* room for those of one phase */
} streamer;

static bool is_long(const streamer *s, int id) {
    return s->notes[id].terms >= LEAST_LONG && !s->notes[id].is_inner;
}

/* Nothing moves past these. */
static bool is_fixed(const cell *x) {
    return x->op == CELL_CARRIED || (x->op >= CELL_LOAD && x->op != CELL_CALL);
}

static void take_notes(const streamer *s) {
    const cells *c = s->old;
    for (const cell *x = c->all; x < c->all + c->count; x++)
        for (int k = 0; x->last_use != UNUSED_CELL && k < x->count; k++)
            s->notes[operand_of(c, x, k)].users++;
    for (int id = 1, first = 0; id < c->count; id++) {
        const cell *x = &c->all[id];
        note *own = &s->notes[id];
        if (is_fixed(x)) first = id + 1;
        for (int k = 0; id >= first && x->last_use != UNUSED_CELL && k < x->count; k++) {
            const int operand = operand_of(c, x, k);
            note *source = &s->notes[operand];
            const bool joins = x->op == CELL_ADD && c->all[operand].op == CELL_ADD && source->users == 1;
            source->is_inner = joins && operand >= first;
            own->terms += x->op == CELL_DOT   ? k % 2
                          : x->op != CELL_ADD ? 0
                          : source->is_inner  ? source->terms
                                              : 1;
            if (operand >= first) own->phase = (int)larger(own->phase, source->phase + is_long(s, operand));
        }
    }
    for (int id = c->count - 1; id > 0; id--)
        for (int k = 0; !is_fixed(&c->all[id]) && k < c->all[id].count; k++)
            s->notes[operand_of(c, &c->all[id], k)].feeds_a_sum |= s->notes[id].feeds_a_sum || is_long(s, id);
}

/* Copies the cell, and first whatever it needs. */
static int twin_of(streamer *s, int id) {
    cell x = s->old->all[id];
    note *own = &s->notes[id];
    if (own->twin || !id || s->fresh.status != REAMS_OK) return own->twin;
    if (x.op == CELL_RESULT) return twin_of(s, operand_of(s->old, &x, 0)), own->twin;
    for (int k = 0; k < x.count; k++)
        s->operands[x.first + k] = twin_of(s, operand_of(s->old, &x, x.op == CELL_CARRIED ? 0 : k));
    x.last_use = UNUSED_CELL, x.is_hidden = false;
    const int before = s->fresh.count;
    own->twin = add_cell(&s->fresh, x, x.count, s->operands + x.first);
    for (int k = 1; k <= x.results; k++)
        own[k].twin = own->twin != before
                          ? own->twin + k
                          : add_cell(&s->fresh, (cell){CELL_RESULT, s->old->all[id + k].type}, 1, &own->twin);
    return own->twin;
}

static int term_of(streamer *s, int id, int term) {
    const cell *x = &s->old->all[id];
    const int *operands = s->old->operands + x->first;
    if (x->op == CELL_DOT) {
        const int a = twin_of(s, operands[2 * (ptrdiff_t)term]), b = twin_of(s, operands[2 * term + 1]);
        return binary_cell(&s->fresh, CELL_MULTIPLY, a, b);
    }
    const int left = s->notes[operands[0]].is_inner ? s->notes[operands[0]].terms : 1,
              part = operands[term >= left];
    return s->notes[part].is_inner ? term_of(s, part, term >= left ? term - left : term) : twin_of(s, part);
}

static void take_sums(streamer *s, int count) {
    for (int term = 0, is_left = true; is_left; term++) {
        is_left = false;
        for (const int *id = s->sums; id < s->sums + count; id++) {
            note *own = &s->notes[*id];
            if (term >= own->terms) continue;
            const int next = term_of(s, *id, term);
            own->twin = term ? binary_cell(&s->fresh, CELL_ADD, own->twin, next) : next, is_left = true;
        }
    }
}

/* What no long sum needs goes as early as it did, and so frees its own operands. */
static void copy_stretch(streamer *s, int first, int end) {
    for (int phase = 0, count = 1; count > 0; phase++) {
        count = 0;
        for (int id = first; id < end; id++) {
            const note *own = &s->notes[id];
            if (s->old->all[id].last_use == UNUSED_CELL || own->phase != phase || own->is_inner) continue;
            if (is_long(s, id))
                s->sums[count++] = id;
            else if (!own->feeds_a_sum)
                twin_of(s, id);
        }
        take_sums(s, count);
    }
    for (int id = first; id < end; id++)
        if (s->old->all[id].last_use != UNUSED_CELL && !s->notes[id].is_inner) twin_of(s, id);
}

/* `start` is the old loop's cell. */
static void end_loop(streamer *s, int start) {
    cells *c = &s->fresh;
    for (int id = start - 1; s->old->all[id].op == CELL_CARRIED && c->status == REAMS_OK; id--)
        if (s->notes[id].twin)
            c->operands[c->all[s->notes[id].twin].first + 1] =
                s->notes[operand_of(s->old, &s->old->all[id], 1)].twin;
    hide_cells_from(c, s->notes[start].twin);
}

static void copy_cells(streamer *s) {
    for (int id = 1, first = 1, start = 0; id < s->old->count; id++) {
        const cell *x = &s->old->all[id];
        if (!is_fixed(x)) continue;
        copy_stretch(s, first, id), first = id + 1;
        if (x->last_use != UNUSED_CELL) twin_of(s, id);
        if (x->op == CELL_LOOP) start = id;
        if (x->op == CELL_END) end_loop(s, start);
    }
}

reams_status stream_long_sums(cells *c) {
    streamer s = {c, .notes = host_zeros(c->count * (int64_t)sizeof(note)),
                  host_bytes(((int64_t)c->operand_count + c->count) * (int64_t)sizeof(int))};
    open_cells(&s.fresh);
    if (s.notes && s.operands) s.sums = s.operands + c->operand_count, take_notes(&s), copy_cells(&s);
    const reams_status status = s.notes && s.operands ? s.fresh.status : REAMS_ERROR_MEMORY;
    free(s.notes), free(s.operands);
    s.fresh.records = c->records, s.fresh.record_count = c->record_count, c->records = NULL,
    c->record_count = 0;
    release_cells(c), *c = s.fresh;
    if (status == REAMS_OK) find_uses(c);
    return status;
}
