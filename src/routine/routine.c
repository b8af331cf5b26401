#include "routine/routine.h"

#include "core/work/op_facts.h"
#include "kernels/elements/reduction.h"

#include <stdlib.h>
#include <string.h>

/* ---- Building ---- */

reams_status grow_list(void **list, int count, size_t bytes) {
    enum { LEAST = 16 };
    if (count > 0 && (count < LEAST || count & (count - 1))) return REAMS_OK;
    void *longer = realloc(*list, (size_t)larger(2 * (int64_t)count, LEAST) * bytes);
    if (!longer) return fail(REAMS_ERROR_MEMORY, "out of host memory for a fused program");
    *list = longer;
    return REAMS_OK;
}

reams_status add_buffer(routine *r, int64_t bytes, int *buffer) {
    TRY(GROW(r->buffer_bytes, r->buffer_count));
    r->buffer_bytes[ *buffer = r->buffer_count++] = bytes;
    return REAMS_OK;
}

reams_status add_port(routine *r, const port *p, int *index) {
    TRY(GROW(r->ports, r->port_count));
    port *own = &r->ports[ *index = r->port_count++];
    *own = *p, own->word = r->word_count;
    r->word_count += p->role == NUMBER_PORT  ? 1 + is_complex(p->dtype)
                     : p->role == TOTAL_PORT ? 1
                                             : STRIDE_WORDS + r->batch_axes + p->rank;
    return REAMS_OK;
}

reams_status add_step(routine *r, routine_step step) {
    TRY(GROW(r->steps, r->step_count));
    if (step.record) {
        record *copy = host_bytes(sizeof *copy);
        if (!copy) return REAMS_ERROR_MEMORY;
        *copy = *step.record, step.record = copy;
    }
    r->steps[r->step_count++] = step;
    return REAMS_OK;
}

static bool is_needed(const routine_step *step, const bool *is_read) {
    if (step->kind == LOAD_STEP || step->kind == CARRY_STEP) return is_read[step->buffer];
    for (int k = 0; step->record && k < RECORD_OPERANDS; k++)
        if (step->record->written >> k & 1 && is_read[place_of(step->record->operand[k].data).buffer])
            return true;
    return !step->record;
}

/* Gives whether that is news. */
static bool mark_read(bool *is_read, int buffer) {
    return is_read[buffer] ? false : (is_read[buffer] = true);
}

reams_status prune_routine(routine *r) {
    bool *is_read = host_zeros(r->buffer_count);
    if (!is_read) return REAMS_ERROR_MEMORY;
    for (bool has_news = true; has_news;) {
        has_news = false;
        for (int i = r->step_count - 1; i >= 0; i--) {
            const routine_step *step = &r->steps[i];
            if (step->kind == STORE_STEP || step->stops) has_news |= mark_read(is_read, step->buffer);
            for (int k = 0; step->record && k < RECORD_OPERANDS; k++)
                if (step->record->operand[k].data && is_needed(step, is_read))
                    has_news |= mark_read(is_read, place_of(step->record->operand[k].data).buffer);
        }
    }
    int kept = 0;
    for (int i = 0; i < r->step_count; i++)
        if (is_needed(&r->steps[i], is_read))
            r->steps[kept++] = r->steps[i];
        else
            free(r->steps[i].record);
    r->step_count = kept;
    free(is_read);
    return REAMS_OK;
}

void release_routine(routine *r) {
    for (int i = 0; i < r->step_count; i++) free(r->steps[i].record);
    free(r->steps), free(r->ports), free(r->buffer_bytes);
    *r = (routine){0};
}

/* ---- Reading ---- */

static bool works_on_parts(map_function function) {
    return (function <= MAP_NEGATIVE && function != MAP_DIVIDE) || function == MAP_CONFINE ||
           function == MAP_COMPLEX || (function >= MAP_REAL && function <= MAP_NOT_EQUAL) ||
           function >= MAP_LOGICAL_AND;
}

int type_needed_by(const record *r) {
    if (r->op == OP_MAP)
        return is_complex(r->dtype) && !works_on_parts(r->parameter.map.function) ? r->dtype : NO_TYPE;
    if (r->op == OP_SUM)
        return is_complex(r->operand[0].dtype) && r->parameter.sum.kind != REDUCE_SUM ? r->operand[0].dtype
                                                                                      : NO_TYPE;
    return r->op == OP_MATMUL ? NO_TYPE : r->dtype;
}

bool iterates(const routine *r) {
    for (int i = 0; i < r->step_count; i++)
        if (r->steps[i].stops) return true;
    return false;
}

/* Past order 8 the loops stay loops, but for those of substitution. Long chains of products are what NVRTC is
 * slowest at. */
int64_t cost_of_record(const record *r) {
    enum { MOST_UNROLLED = 8, ROLLED_PRODUCT = 512, ROLLED_ELEMENTS = 64, ROLLED_CREW = 128, FUNCTION = 16 };
    const stack *a = &r->operand[0], *b = &r->operand[1];
    const int64_t parts = is_complex(r->dtype) ? 3 : 1, elements = r->count * a->rows * a->cols;
    if (r->op == OP_MATMUL) return 2 * parts * smaller(elements * b->cols, ROLLED_PRODUCT);
    if (r->op == OP_MAP || r->op == OP_SUM || r->op == OP_SPECTRAL) {
        const int function = r->op == OP_MAP ? r->parameter.map.function : MAP_ADD;
        if (function <= MAP_FILL) return 0;
        const bool is_dear = r->op == OP_SPECTRAL || (function >= MAP_EXP && function <= MAP_ATAN2);
        return parts * smaller(elements, ROLLED_ELEMENTS) *
               (is_dear || function == MAP_DIVIDE || function == MAP_SQRT ? FUNCTION : 1);
    }
    if (is_for_crews(r->op)) return parts * r->count * smaller(FUNCTION * a->rows * a->cols, ROLLED_CREW);
    const int64_t rows = smaller(a->rows, MOST_UNROLLED), cols = smaller(a->cols, MOST_UNROLLED);
    const bool substitutes = r->op == OP_SUBSTITUTE || r->op == OP_SOLVE || r->op == OP_INVERSE;
    const int64_t weight = parts * larger(facts_of[r->op].compile_weight, 1);
    return r->count *
           larger(weight * rows * cols * (cols + MOST_UNROLLED), substitutes ? 3 * a->rows * a->cols : 0);
}

int64_t count_parts(const routine *r, const translation *t, const index64 *words) {
    if (!t->sums_lines) return divide_up(words[COUNT_WORD], t->members_in_part);
    const int64_t length = line_length(r, words);
    return words[COUNT_WORD] / length * divide_up(length, t->members_in_part);
}
