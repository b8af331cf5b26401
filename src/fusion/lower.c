#include "fusion/lower.h"

#include "core/views.h"
#include "core/work/routes.h"
#include "fusion/links.h"
#include "fusion/member_device.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "ops/formulas.h"

#include <stdlib.h>
#include <string.h>

/* One member of a value. If it is summed over some classes, this is only that member's term. */
typedef struct member {
    view view;
    class_set summed;
} member;

typedef struct lowering {
    graph memory;
    member_device device;
    reams_context ctx;
    lowered *out;
    class_set batch;
    const group *group; /* NULL in a trial, which wants every result */
} lowering;

/* The values of one graph, which is the program's or a step's. */
typedef struct scope {
    const axes *axes;
    member **members; /* by number; NULL in a trial */
} scope;

static routine *routine_in(lowering *l) { return &l->out->routine; }
static int buffer_of(const view *v) { return place_of(v->storage->data).buffer; }

/* ---- Buffers ---- */

static reams_status new_member(lowering *l, const reams_form *form, member **out) {
    member *m = *out = NEW_IN(&l->memory, member, 1);
    storage *s = NEW_IN(&l->memory, storage, 1);
    if (!m || !s) return REAMS_ERROR_MEMORY;
    m->view = (view){s, 0, *form};
    row_major_strides(form, m->view.strides);
    *s = (storage){.device = l->ctx.device, .bytes = view_bytes(&m->view), .wrapped = true};
    return memory_allocate(&l->ctx, s->bytes, SCRATCH, (void **)&s->data);
}

static reams_status copy_of_member(lowering *l, const member *m, member **copy) {
    TRY(new_member(l, &m->view.form, copy));
    (*copy)->summed = m->summed;
    return copy_view(&l->ctx, &m->view, &(*copy)->view);
}

static bool fills_its_buffer(const view *v) { return is_row_major(v) && view_bytes(v) == v->storage->bytes; }

/* ---- Ports ---- */

/* The port of a value that `a` knows as `seen`. For a stepped port, that is one entry of it. */
static reams_status join(lowering *l, port p, binding b, const axes *a, const value *seen, const member *m) {
    const int before = b.summed + p.is_stepped;
    if (before + ndim_of(seen) > REAMS_MAX_DIMS) return refuse("a value has too many axes");
    p.dtype = dtype_of(seen), p.size = (int)form_size(&m->view.form);
    for (int k = 0; k < l->batch.count; k++) {
        const int term = place_in_set(&m->summed, l->batch.id[k]);
        b.batch_axis[k] = (int8_t)(term == NOT_BATCH ? NO_AXIS : term);
    }
    for (int32_t i = 0; i < ndim_of(seen); i++) {
        const int k = place_in_set(&l->batch, class_of(a, seen, i));
        if (k != NOT_BATCH) b.batch_axis[k] = (int8_t)(before + i);
        if (m->view.form.shape[i] > 1)
            b.member_axis[p.rank] = (int8_t)(before + i), p.extent[p.rank++] = (int)m->view.form.shape[i];
    }
    for (int k = 0; k < l->batch.count; k++) p.batch_axes |= (unsigned)(b.batch_axis[k] != NO_AXIS) << k;

    routine_step step = {p.role <= INPUT_PORT ? LOAD_STEP : STORE_STEP, .buffer = buffer_of(&m->view)};
    TRY(GROW(l->out->bindings, routine_in(l)->port_count));
    TRY(add_port(routine_in(l), &p, &step.port));
    l->out->bindings[step.port] = b;
    return add_step(routine_in(l), step);
}

/* `length` is that of binding, or 0 outside a loop. */
static reams_status load(lowering *l, const value *v, int64_t length, const axes *a, const value *seen,
                         member **out) {
    const reams_form form = member_form(a, seen);
    const port p = {v->maker->op == &number_operation ? NUMBER_PORT : INPUT_PORT, .is_stepped = length != 0};
    TRY(new_member(l, &form, out));
    return join(l, p, (binding){v, .length = length}, a, seen, *out);
}

static bool is_output(const lowering *l, const value *v) {
    for (int k = 0; l->group && k < l->group->output_count; k++)
        if (l->group->outputs[k] == v) return true;
    return !l->group;
}

static bool is_summed_along_lines(const lowering *l, const axes *a, const member *m) {
    const int last = l->batch.count - 1;
    return last >= 0 && place_in_set(&m->summed, l->batch.id[last]) != NOT_BATCH &&
           extent_of_class(a, l->batch.id[last]) >= LONG_LINE;
}

static reams_status store(lowering *l, const value *v, int64_t length, const axes *a, const value *seen,
                          member *m) {
    if (!is_output(l, v)) return REAMS_OK;
    if (length && m->summed.count) return refuse("its step sums over the batch");
    if (!fills_its_buffer(&m->view)) TRY(copy_of_member(l, m, &m));
    const bool is_total = m->summed.count > 0 && m->summed.count == l->batch.count;
    const port p = {is_total ? TOTAL_PORT : OUTPUT_PORT, .is_stepped = length != 0,
                    .sums_lines = !is_total && is_summed_along_lines(l, a, m)};
    return join(l, p, (binding){v, is_total ? 1 : m->summed.count, length}, a, seen, m);
}

static reams_status find_member(lowering *l, const scope *s, const value *v, member **out) {
    *out = v && s->members ? s->members[v->number] : NULL;
    if (!v || *out) return REAMS_OK;
    TRY(load(l, v, 0, s->axes, v, out));
    if (s->members) s->members[v->number] = *out;
    return REAMS_OK;
}

/* ---- Nodes ---- */

/* The view sees the whole batch, with a stride of 0, so that the shapes in its options still hold. */
static reams_status view_of_member(lowering *l, const axes *a, const node *y, member *given, member **out) {
    member *m = *out = NEW_IN(&l->memory, member, 1);
    if (!m) return REAMS_ERROR_MEMORY;
    *m = *given, m->view.form = *form_of(y->in[0]);
    for (int32_t i = 0; i < m->view.form.ndim; i++)
        if (given->view.form.shape[i] == 1) m->view.strides[i] = 0;
    const reams_status status = y->op->view(y->options, &m->view);
    const reams_form form = member_form(a, y->out[0]);
    if (status == REAMS_OK) return m->view.form = form, REAMS_OK;

    TRY(copy_of_member(l, given, out)); /* only a reshape fails, where the strides do not allow it */
    (*out)->view.form = form;
    row_major_strides(&form, (*out)->view.strides);
    return REAMS_OK;
}

static bool is_zeros(const value *v) {
    return v->maker->op == &full_operation && is_filled_with(v->maker, 0);
}

/* In a scan's step, a sum over the batch waits for the end of the kernel, which only linear nodes allow. */
static reams_status find_summed(const axes *a, const node *y, member *const *in, class_set *summed) {
    *summed = (class_set){0};
    for (int k = 0; k < y->input_count; k++)
        if (in[k]) add_classes(summed, &in[k]->summed);
    const bool chooses = y->op == &where_operation;
    const bool confines = y->op == &confine_operation;
    bool is_linear = chooses || confines || y->op->view || y->op->rule == MOVING || y->op->rule == LINEAR;
    for (int k = 0; k < (confines ? 1 : y->input_count); k++) {
        const bool is_term = in[k] && same_classes(&in[k]->summed, summed);
        is_linear &= chooses && k == 0 ? !is_term : is_term || (in[k] && is_zeros(y->in[k]));
    }
    const class_set given = classes_of(a, y->input_count, y->in), kept = classes_of(a, RESULTS, y->out);
    if (summed->count && (!is_linear || classes_outside(summed, &kept).count < summed->count))
        return refuse("its step sums over the batch, and goes on with the sum");
    const class_set lost = classes_outside(&given, &kept);
    add_classes(summed, &lost);
    return REAMS_OK;
}

static reams_status run_on_members(lowering *l, const axes *a, const node *y, const bool *is_wanted,
                                   member *const *in, member **out) {
    call c = {y->op, y->options, y->input_count, .dtype = y->dtype, .batch = y->batch};
    memcpy(c.input_rank, y->input_rank, sizeof c.input_rank);
    for (int k = 0; k < y->input_count; k++) c.input[k] = in[k] ? &in[k]->view : NULL;
    for (int k = 0; k < RESULTS; k++) {
        if (!y->out[k]) continue;
        const reams_form form = member_form(a, y->out[k]);
        const int start = y->op->output[k].updates;
        for (int32_t i = 0; i < smaller(c.batch.ndim, form.ndim); i++) c.batch.shape[i] = form.shape[i];
        if (k != INFO) c.result[k] = form;
        if (!is_wanted[k] && k != INFO && start == NOT_UPDATED && !y->op->needs_outputs) continue;
        TRY(new_member(l, &form, &out[k]));
        if (start != NOT_UPDATED) TRY(copy_view(&l->ctx, c.input[start], &out[k]->view));
        c.output[k] = &out[k]->view;
    }
    return run_checked_call(&l->ctx, &c);
}

static reams_status lower_scan(lowering *l, const scope *s, const node *y);

static reams_status lower_node(lowering *l, const scope *s, const node *y) {
    if (scan_of(y)) return lower_scan(l, s, y);
    member *in[REAMS_MAX_INPUTS] = {0}, *out[RESULTS] = {0};
    bool is_wanted[RESULTS];
    class_set summed;
    for (int k = 0; k < y->input_count; k++) TRY(find_member(l, s, y->in[k], &in[k]));
    for (int k = 0; k < RESULTS; k++) is_wanted[k] = y->out[k] && y->out[k]->last_use;
    TRY(find_summed(s->axes, y, in, &summed));
    TRY(y->op->view ? view_of_member(l, s->axes, y, in[0], out)
                    : run_on_members(l, s->axes, y, is_wanted, in, out));
    for (int k = 0; k < RESULTS; k++)
        if (out[k] && s->members) s->members[y->out[k]->number] = out[k], out[k]->summed = summed;
    return REAMS_OK;
}

/* ---- Scans ---- */

/* A buffer for each carry and total, by the step's output, and then the loop. */
static reams_status begin_loop(lowering *l, const scope *s, const node *y, const scope *step, member **kept) {
    const scan *o = scan_of(y);
    const function *f = &o->step->function;
    for (int k = 0; k < y->input_count; k++) {
        member **own = &step->members[f->inputs[k]->number];
        const bool is_carry = k < o->carries;
        if (is_carry || k >= o->carries + o->sequences) TRY(find_member(l, s, y->in[k], own));
        if (!is_carry || !*own) continue;
        TRY(copy_of_member(l, *own, &kept[k]));
        *own = kept[k];
    }
    for (int k = o->carries + o->stacks; k < f->output_count; k++) {
        const reams_form form = member_form(step->axes, f->outputs[k]);
        TRY(new_member(l, &form, &kept[k]));
        TRY(fill_view(&l->ctx, &kept[k]->view, 0));
    }
    for (int k = 0; k < f->output_count; k++)
        if (kept[k])
            TRY(add_step(routine_in(l), (routine_step){CARRY_STEP, .buffer = buffer_of(&kept[k]->view)}));
    const member *goes_on = o->stops ? kept[0] : NULL;
    if (goes_on && form_size(&goes_on->view.form) > 1) return refuse("the parts of a member stop apart");
    return add_step(routine_in(l),
                    (routine_step){LOOP_STEP, .buffer = goes_on ? buffer_of(&goes_on->view) : 0,
                                   routine_in(l)->word_count++, o->stops});
}

static bool is_among(const member *m, member *const *kept, int count) {
    for (int k = 0; k < count; k++)
        if (m->view.storage == kept[k]->view.storage) return true;
    return false;
}

static reams_status end_loop(lowering *l, const node *y, const scope *step, member **kept) {
    const scan *o = scan_of(y);
    const function *f = &o->step->function;
    member **next = NEW_IN(&l->memory, member *, f->output_count);
    if (!next) return REAMS_ERROR_MEMORY;
    for (int k = 0; k < f->output_count; k++) {
        member *m = next[k] = step->members[f->outputs[k]->number];
        if (k < o->carries && m->summed.count) return refuse("it carries a sum over the batch");
        if (k < o->carries && is_among(m, kept, o->carries)) TRY(copy_of_member(l, m, &next[k]));
        if (k < o->carries + o->stacks) continue;
        kept[k]->summed = m->summed;
        TRY(map_view(&l->ctx, &kept[k]->view, &(mapping){MAP_ADD, &kept[k]->view, &m->view}));
    }
    for (int k = 0; k < o->carries; k++) TRY(copy_view(&l->ctx, &next[k]->view, &kept[k]->view));
    return add_step(routine_in(l), (routine_step){END_STEP});
}

static reams_status lower_step(lowering *l, const node *y, const scope *step, member *const *kept) {
    const scan *o = scan_of(y);
    const function *f = &o->step->function;
    const int64_t length = o->reverse ? -o->length : o->length;
    for (int k = o->carries; k < o->carries + o->sequences; k++)
        TRY(load(l, y->in[k], length, step->axes, f->inputs[k], &step->members[f->inputs[k]->number]));
    for (int k = 0; k < o->carries; k++)
        TRY(store(l, y->results[first_history(o) + k], length, step->axes, f->inputs[k], kept[k]));
    for (const node *x = o->step->graph.first; x; x = x->next)
        if (x->op != &input_operation) TRY(blame(x->op->about.name, lower_node(l, step, x)));
    for (int k = o->carries; k < o->carries + o->stacks; k++)
        TRY(store(l, y->results[k], length, step->axes, f->outputs[k], step->members[f->outputs[k]->number]));
    return REAMS_OK;
}

static reams_status lower_scan(lowering *l, const scope *s, const node *y) {
    const procedure *p = scan_of(y)->step;
    const scope step = {s->axes->of_step[y->number], NEW_IN(&l->memory, member *, p->graph.value_count)};
    member **kept = NEW_IN(&l->memory, member *, p->function.output_count);
    TRY(l->memory.status);
    TRY(begin_loop(l, s, y, &step, kept));
    TRY(lower_step(l, y, &step, kept));
    TRY(end_loop(l, y, &step, kept));
    for (int k = 0; s->members && k < p->function.output_count; k++)
        s->members[y->results[k]->number] = kept[k];
    return REAMS_OK;
}

/* ---- Groups ---- */

static bool is_stack(const value *v) {
    const scan *o = scan_of(v->maker);
    return o && v->index >= o->carries && (v->index < o->carries + o->stacks || v->index >= first_history(o));
}

bool comes_late(const axes *a, const value *v) {
    const node *y = v->maker;
    if (scan_of(y)) return v->index >= scan_of(y)->carries;
    return classes_of_node(a, y).count > classes_of(a, RESULTS, y->out).count;
}

static reams_status lower_nodes(lowering *l, const scope *s, const group *g) {
    for (const node *const *y = g->nodes; y < g->nodes + g->node_count; y++) {
        TRY(lower_node(l, s, *y));
        for (value *const *v = (*y)->results; v < (*y)->results + (*y)->result_count; v++)
            if (*v && !is_stack(*v)) TRY(store(l, *v, 0, s->axes, *v, s->members[(*v)->number]));
    }
    return prune_routine(routine_in(l));
}

static reams_status fill_words(const axes *a, const group *g, lowered *out) {
    const routine *r = &out->routine;
    if (r->word_count > MOST_WORDS) return refuse("it has too many inputs and outputs for one kernel");
    index64 *words = out->words = host_zeros(r->word_count * (int64_t)sizeof *words);
    if (!words) return REAMS_ERROR_MEMORY;
    words[COUNT_WORD] = 1;
    for (int k = 0; k < g->batch.count; k++)
        if (__builtin_mul_overflow(words[COUNT_WORD],
                                   words[EXTENT_WORDS + k] = extent_of_class(a, g->batch.id[k]),
                                   &words[COUNT_WORD]))
            return refuse("its batch is too large");
    const node *const *y = g->nodes;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        if (step->kind != LOOP_STEP) continue;
        while (!scan_of(*y)) y++;
        words[step->word] = scan_of(*y++)->length;
    }
    return REAMS_OK;
}

static void start_lowering(lowering *l, const class_set *batch, const group *g, lowered *out) {
    *out = (lowered){{batch->count, EXTENT_WORDS + batch->count}};
    l->memory = (graph){0}, l->out = out, l->batch = *batch, l->group = g;
    l->ctx = open_member_device(&l->device, &out->routine);
}

reams_status lower_group(const graph *g, const axes *a, const group *nodes, lowered *out) {
    const char *provider = reams_last_provider();
    lowering l;
    start_lowering(&l, &nodes->batch, nodes, out);
    const scope all = {a, NEW_IN(&l.memory, member *, g->value_count)};
    reams_status status = all.members ? lower_nodes(&l, &all, nodes) : REAMS_ERROR_MEMORY;
    if (status == REAMS_OK) status = fill_words(a, nodes, out);
    release_graph(&l.memory);
    swap_last_provider(provider);
    return status;
}

void release_lowered(lowered *l) {
    release_routine(&l->routine);
    free(l->bindings), free(l->words);
    *l = (lowered){{0}};
}

static reams_status measure(const routine *r, trial *out) {
    *out = (trial){.needed_type = NO_TYPE};
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        const int type = step->record ? type_needed_by(step->record) : NO_TYPE;
        if (type != NO_TYPE && out->needed_type != NO_TYPE && type != out->needed_type)
            return refuse("it has the mathematics of both %s and %s", reams_dtype_name(out->needed_type),
                          reams_dtype_name(type));
        if (type != NO_TYPE) out->needed_type = type;
        const int64_t cost = step->record ? cost_of_record(step->record) : 0;
        out->cost += cost, out->records += cost > 0;
    }
    return REAMS_OK;
}

reams_status try_lowering(const axes *a, const node *y, trial *out) {
    const class_set batch = classes_of_node(a, y);
    const char *provider = reams_last_provider();
    lowering l;
    lowered alone;
    start_lowering(&l, &batch, NULL, &alone);
    reams_status status = lower_node(&l, &(scope){a}, y);
    if (status == REAMS_OK) status = measure(&alone.routine, out);
    release_lowered(&alone), release_graph(&l.memory);
    swap_last_provider(provider);
    return status;
}

void put_batch_last(const port *p, const binding *b, int batch_axes, view *v) {
    int64_t stride = 1;
    for (int k = batch_axes - 1; k >= 0; k--)
        if (b->batch_axis[k] != NO_AXIS)
            v->strides[b->batch_axis[k]] = stride, stride *= v->form.shape[b->batch_axis[k]];
    for (int k = p->rank - 1; k >= 0; stride *= p->extent[k--]) v->strides[b->member_axis[k]] = stride;
}
