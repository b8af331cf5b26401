#include "cuda/fused/team/jobs.h"

#include "cuda/fused/team/buffers.h"
#include "cuda/fused/team/calls.h"
#include "cuda/fused/team/passes.h"

/* ---- Walks ---- */

/* `stride` counts elements. */
static void add_axis(walk *w, int64_t extent, int64_t stride) {
    w->extent[w->rank] = (int)extent, w->stride[w->rank++] = extent > 1 ? (int)stride * element_bytes(w) : 0;
}

static walk walk_of_batch(const record *r, const stack *s) {
    walk w = {place_of(s->data).buffer, s->dtype, (int)place_of(s->data).byte};
    for (int axis = 0; axis < r->batch_dims; axis++)
        if (r->batch[axis] > 1) add_axis(&w, r->batch[axis], s->batch_stride[axis]);
    return w;
}

static walk walk_of(const record *r, const stack *s) {
    walk w = walk_of_batch(r, s);
    add_axis(&w, s->rows, s->row_stride), add_axis(&w, s->cols, s->col_stride);
    return w;
}

static walk part_of(walk w, int axis, int first, int count) {
    w.start += first * w.stride[axis], w.extent[axis] = count;
    if (count == 1) w.stride[axis] = 0;
    return w;
}

static reams_status add_team_buffer(team_plan *p, int bytes, bool is_common, int *buffer) {
    TRY(GROW(p->buffers, p->buffer_count));
    p->buffers[ *buffer = p->buffer_count++] =
        (team_buffer){bytes, .is_common = is_common, .known_as = NO_TYPE};
    return REAMS_OK;
}

/* ---- Maps and products ---- */

static void take_operands(job *j) {
    const record *r = j->step->record;
    for (int k = 0; k < RECORD_OPERANDS; k++)
        if (r->operand[k].data) j->operand[k] = walk_of(r, &r->operand[k]), j->reads |= 1U << k;
    j->writes = (unsigned)r->written;
}

static reams_status add_map(team_plan *p, job *j) {
    take_operands(j);
    j->kind = MAP_JOB, j->reads &= ~j->writes;
    EACH_OPERAND(k, j->reads) {
        if (p->buffers[j->operand[k].buffer].known_as == (int)j->operand[k].dtype) j->reads &= ~(1U << k);
    }
    return add_to_pass(p, j);
}

static reams_status add_product(team_plan *p, job *j) {
    const record *r = j->step->record;
    const stack *a = &r->operand[0], *b = &r->operand[1];
    const product_factor beta = r->parameter.product.beta;
    walk *left = &j->operand[LEFT], *right = &j->operand[RIGHT];
    j->operand[RESULT_OPERAND] = j->operand[OLD] = walk_of(r, &r->operand[2]);
    *left = walk_of_batch(r, a), *right = walk_of_batch(r, b);
    add_axis(left, a->rows, a->row_stride), add_axis(left, b->cols, 0),
        add_axis(left, a->cols, a->col_stride);
    add_axis(right, a->rows, 0), add_axis(right, b->cols, b->col_stride),
        add_axis(right, a->cols, b->row_stride);
    j->kind = PRODUCT_JOB, j->writes = 1 << RESULT_OPERAND;
    j->reads = 1 << LEFT | 1 << RIGHT | (unsigned)(beta.re != 0 || beta.im != 0) << OLD;
    return add_to_pass(p, j);
}

/* ---- Sums ---- */

static reams_status add_short_sum(team_plan *p, job j, walk to, walk from) {
    j.kind = SUM_JOB, j.operand[RESULT_OPERAND] = to, j.operand[TERMS] = from;
    j.writes = 1 << RESULT_OPERAND, j.reads = 1 << TERMS;
    return add_to_pass(p, &j);
}

/* The terms are dealt out in turn, so that neighbouring threads read neighbouring ones, a row at a time. */
static reams_status add_sum_along(team_plan *p, job j, walk to, walk from) {
    const int axis = to.rank, terms = from.extent[axis], stride = from.stride[axis] / element_bytes(&from);
    if (terms <= MOST_TERMS) return add_short_sum(p, j, to, from);
    const int in_row = stride == 1 ? p->buffers[from.buffer].row / element_bytes(&from) : 0;
    const int parts = in_row <= MOST_TERMS && in_row * MOST_TERMS >= terms ? in_row : MOST_TERMS / 2;
    const int longer = terms % parts;

    walk partial = {.dtype = to.dtype};
    const int count = elements_in(&to, axis) * parts;
    TRY(add_team_buffer(p, count * element_bytes(&to), j.is_common, &partial.buffer));
    for (int k = 0; k < axis; k++) add_axis(&partial, to.extent[k], count / elements_in(&to, k + 1));
    add_axis(&partial, parts, 1);
    from.extent[axis] = parts;
    add_axis(&from, terms / parts + 1, (int64_t)stride * parts);
    if (longer) TRY(add_short_sum(p, j, part_of(partial, axis, 0, longer), part_of(from, axis, 0, longer)));
    from = part_of(part_of(from, axis, longer, parts - longer), axis + 1, 0, terms / parts);
    TRY(add_short_sum(p, j, part_of(partial, axis, longer, parts - longer), from));
    j.sums_parts = true;
    return add_short_sum(p, j, to, partial);
}

/* The whole runs of rows, and then the rest. */
static reams_status add_sum(team_plan *p, const job *j) {
    const record *r = j->step->record;
    const stack *a = &r->operand[0];
    const int length = r->parameter.sum.length, runs = (int)a->rows / length, rest = (int)a->rows % length;
    const walk to = walk_of(r, &r->operand[1]);
    const int axis = to.rank - 2;
    walk from = walk_of_batch(r, a);
    add_axis(&from, to.extent[axis], a->row_stride * length), add_axis(&from, a->cols, a->col_stride);
    add_axis(&from, length, a->row_stride);
    if (runs) TRY(add_sum_along(p, *j, part_of(to, axis, 0, runs), part_of(from, axis, 0, runs)));
    from = part_of(part_of(from, axis, runs, 1), to.rank, 0, rest);
    return rest ? add_sum_along(p, *j, part_of(to, axis, runs, 1), from) : REAMS_OK;
}

/* ---- The rest ---- */

static reams_status add_call(team_plan *p, job *j) {
    const int bytes = work_bytes_of_call(j->step->record, p->threads);
    take_operands(j);
    j->kind = CALL_JOB;
    if (bytes) TRY(add_team_buffer(p, bytes, false, &j->operand[WORK_OPERAND].buffer));
    if (bytes) j->writes |= 1 << WORK_OPERAND;
    return add_to_pass(p, j);
}

static reams_status add_plain_step(team_plan *p, job *j) {
    j->kind = STEP_JOB, j->operand[0].buffer = j->step->buffer;
    j->writes = is_step(j, LOAD_STEP),
    j->reads = is_step(j, STORE_STEP) || is_step(j, CARRY_STEP) || j->step->stops;
    return add_to_pass(p, j);
}

static reams_status add_jobs_of(team_plan *p, const routine_step *step, bool is_common) {
    job j = {.step = step, .is_common = is_common};
    if (!step->record) return add_plain_step(p, &j);
    switch (step->record->op) {
    case OP_MAP: return add_map(p, &j);
    case OP_SUM: return add_sum(p, &j);
    case OP_MATMUL: return add_product(p, &j);
    default: return add_call(p, &j);
    }
}

reams_status list_jobs(team_plan *p) {
    const routine *r = p->routine;
    for (int is_common = 1; is_common >= 0; is_common--)
        for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++)
            if (is_common_step(p, step) == is_common) TRY(add_jobs_of(p, step, is_common));
    return find_passing_buffers(p);
}
