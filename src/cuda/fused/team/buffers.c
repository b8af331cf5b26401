#include "cuda/fused/team/buffers.h"

#include <stdlib.h>

static team_buffer *buffer_of(const team_plan *p, const stack *s) {
    return &p->buffers[place_of(s->data).buffer];
}

#define EACH_STEP(step, p)                                                                                   \
    for (const routine_step *step = (p)->routine->steps;                                                     \
         step < (p)->routine->steps + (p)->routine->step_count; step++)

#define EACH_STACK(s, k, step)                                                                               \
    for (int k = 0; (step)->record && k < RECORD_OPERANDS; k++)                                              \
        for (const stack *s = &(step)->record->operand[k]; s && s->data; s = NULL)

/* ---- Rows ---- */

static void suggest_row(team_buffer *b, int64_t bytes) {
    if (!b->row && bytes > 0 && bytes < b->bytes && b->bytes % bytes == 0) b->row = (int)bytes;
}

/* A map has merged the axes that it could, so its result takes the rows of an operand. */
static void find_rows(const team_plan *p) {
    EACH_STEP(step, p) {
        const port *own = step->kind == LOAD_STEP ? &p->routine->ports[step->port] : NULL;
        if (own && own->rank > 1)
            suggest_row(&p->buffers[step->buffer], own->extent[own->rank - 1] * reams_dtype_size(own->dtype));
        EACH_STACK(s, k, step) {
            const int64_t down = llabs(s->row_stride), across = llabs(s->col_stride);
            if (s->rows > 1 && s->cols > 1 && smaller(down, across) == 1 && down != across)
                suggest_row(buffer_of(p, s), larger(down, across) * reams_dtype_size(s->dtype));
            team_buffer *result = buffer_of(p, step->record->operand);
            if (step->record->op == OP_MAP && result->bytes == buffer_of(p, s)->bytes)
                suggest_row(result, buffer_of(p, s)->row);
        }
    }
}

/* ---- What all members have in common ---- */

bool is_common_step(const team_plan *p, const routine_step *step) {
    if (step->kind == LOAD_STEP) return p->buffers[step->buffer].is_common;
    bool is_common = step->record;
    EACH_STACK(s, k, step) is_common &= buffer_of(p, s)->is_common;
    return is_common;
}

/* Gives whether that is news. */
static bool make_own(team_buffer *b) { return b->is_common ? !(b->is_common = false) : false; }

/* Common steps are taken first, so none may change what a member's own step has read. */
static bool rule_out(const team_plan *p, bool *is_read) {
    bool has_news = false;
    for (int k = 0; k < p->buffer_count; k++) is_read[k] = false;
    EACH_STEP(step, p) {
        const port *own = step->kind == LOAD_STEP ? &p->routine->ports[step->port] : NULL;
        if (step->kind == CARRY_STEP || (own && (own->batch_axes || own->is_stepped)))
            has_news |= make_own(&p->buffers[step->buffer]);
        if (step->kind == STORE_STEP) is_read[step->buffer] = true;
        if (!step->record) continue;
        const op_code op = step->record->op;
        const bool is_own = !is_common_step(p, step) || (op != OP_MAP && op != OP_SUM && op != OP_MATMUL);
        EACH_STACK(s, k, step) {
            bool *was_read = &is_read[place_of(s->data).buffer];
            if (step->record->written >> k & 1 && (is_own || *was_read))
                has_news |= make_own(buffer_of(p, s));
            *was_read |= is_own;
        }
    }
    return has_news;
}

static reams_status find_common(const team_plan *p) {
    bool *is_read = host_bytes(p->buffer_count);
    if (!is_read) return REAMS_ERROR_MEMORY;
    while (rule_out(p, is_read)) continue;
    free(is_read);
    return REAMS_OK;
}

/* ---- Constants ---- */

element value_of_buffer(cells *c, const team_buffer *b) {
    return (element){b->known_as, add_cell(c, b->value[0], 0, NULL), add_cell(c, b->value[1], 0, NULL)};
}

static void fold_map(const team_plan *p, const record *r, cells *c) {
    team_buffer *result = buffer_of(p, r->operand);
    element given[3];
    if (result->writers > 1 || r->parameter.map.function == MAP_ARANGE) return;
    for (int k = 0; k < COUNT_OF(given); k++) {
        const stack *s = &r->operand[k + 1];
        if (s->data && buffer_of(p, s)->known_as != s->dtype) return;
        given[k] = s->data ? value_of_buffer(c, buffer_of(p, s)) : known_element(c, r->dtype, 0, 0);
    }
    const element z = map_element(c, r, given, 0);
    if (c->status != REAMS_OK) return;
    result->value[0] = c->all[z.re], result->value[1] = c->all[z.im];
    if (c->all[z.re].op == CELL_CONSTANT && c->all[z.im].op == CELL_CONSTANT)
        result->known_as = r->operand->dtype;
}

static reams_status find_constants(const team_plan *p) {
    cells c;
    open_cells(&c);
    EACH_STEP(step, p)
        EACH_STACK(s, k, step) buffer_of(p, s)->writers += step->record->written >> k & 1;
    EACH_STEP(step, p)
        if (c.status == REAMS_OK && is_common_step(p, step) && step->record && step->record->op == OP_MAP)
            fold_map(p, step->record, &c);
    const reams_status status = c.status;
    release_cells(&c);
    return status;
}

reams_status survey_buffers(team_plan *p) {
    for (int k = 0; k < p->routine->buffer_count; k++) {
        TRY(GROW(p->buffers, k));
        p->buffers[p->buffer_count++] =
            (team_buffer){(int)p->routine->buffer_bytes[k], .is_common = true, .known_as = NO_TYPE};
    }
    EACH_STEP(step, p)
        if (step->kind == CARRY_STEP) p->buffers[step->buffer].is_carry = true;
    find_rows(p);
    TRY(find_common(p));
    return find_constants(p);
}
