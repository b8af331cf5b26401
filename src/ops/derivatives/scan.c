/* The derivative of a scan is a scan the other way. Its step works the forward step out again from the
 * history, and sweeps back through that:
 *
 *   forward                               backward
 *   carries                               their cotangents are carried
 *   stacks and history                    their cotangents are sequences, beside the history and the
 * sequences totals                                their cotangents are constants sequences their gradients
 * are stacked constants                             their gradients are totals
 *
 * A reach goes the same way as its cotangent. But to carry it costs as much as the gradient does, so the
 * carries count as wholly in reach unless something may have left a member out: the loss, or a `where` in the
 * step. */
#include "ops/derivatives/checkpoints.h"
#include "ops/derivatives/rules.h"
#include "ops/derivatives/sweep.h"

extern operation where_operation;

void mark_scan(graph *g, const node *y, slot *inputs, slot *results) {
    const scan *s = scan_of(y);
    for (bool has_grown = true; has_grown && g->status == REAMS_OK;) {
        mark_outputs(g, s->step, inputs, results);
        has_grown = false;
        for (int k = 0; k < s->carries; k++)
            has_grown |= results[k].marks & ~inputs[k].marks, inputs[k].marks |= results[k].marks;
    }
    for (int k = 0; k < s->carries; k++)
        results[k].marks = results[first_history(s) + k].marks = inputs[k].marks;
}

/* ---- What is carried back ---- */

static bool leads_to_any(graph *g, const node *y, int carry, const bool *has_cotangent) {
    const scan *s = scan_of(y);
    slot *inputs = NEW_IN(g, slot, y->input_count + first_history(s));
    if (!inputs) return false;
    slot *outputs = inputs + y->input_count;
    inputs[carry].marks = IS_WANTED;
    mark_outputs(g, s->step, inputs, outputs);
    for (int k = 0; k < first_history(s); k++)
        if (has_cotangent[k] && outputs[k].marks & IS_WANTED) return true;
    return false;
}

/* Which of the step's outputs may have a cotangent at some step. */
static const bool *find_cotangents(graph *g, const node *y, const slot *inputs, const slot *results) {
    const scan *s = scan_of(y);
    bool *has_cotangent = NEW_IN(g, bool, first_history(s));
    for (int k = 0; has_cotangent && k < first_history(s); k++)
        has_cotangent[k] = results[k].bar || (k < s->carries && results[first_history(s) + k].bar);
    for (bool has_grown = has_cotangent; has_grown;) {
        has_grown = false;
        for (int k = 0; k < s->carries; k++)
            if (!has_cotangent[k] && inputs[k].marks & IS_WANTED && leads_to_any(g, y, k, has_cotangent))
                has_cotangent[k] = has_grown = true;
    }
    return has_cotangent;
}

static bool chooses(const scan *s) {
    for (const node *y = s->step->graph.first; y; y = y->next)
        if (y->op == &where_operation || (scan_of(y) && chooses(scan_of(y)))) return true;
    return false;
}

static bool carries_reach(const node *y, const slot *results) {
    for (int k = 0; k < y->result_count; k++)
        if (results[k].reach) return true;
    return chooses(scan_of(y));
}

/* ---- The backward scan, as it is put together ---- */

typedef struct reversal {
    graph *g;
    const node *forward;
    bool carries_reach;

    scan plan;
    int input_count, output_count;
    value **inputs, **step_inputs, **step_outputs;
    value ***homes; /* for each result, where it is to go */
} reversal;

static value *take_carry(reversal *r, value *first) {
    r->plan.carries++, r->inputs[r->input_count] = first;
    return r->step_inputs[r->input_count++] = add_placeholder(r->g, form_of(first));
}

static value *take_sequence(reversal *r, value *sequence, const value *entry) {
    r->plan.sequences++, r->inputs[r->input_count] = sequence;
    return r->step_inputs[r->input_count++] = add_placeholder(r->g, form_of(entry));
}

static void give(reversal *r, value *output, value **home) {
    r->step_outputs[r->output_count] = output, r->homes[r->output_count++] = home;
}

/* The step cannot see how a reach from outside was made. */
static value *as_known(graph *g, value *reach, const value *outside) {
    return is_guessed(outside) ? nonzeros(g, reach) : reach;
}

static void take_carried_cotangent(reversal *r, const slot *last, const value *carry, slot *seed) {
    graph *g = r->g;
    seed->bar = take_carry(r, or_zeros(g, last->bar, carry));
    if (!r->carries_reach) return;
    value *reach = last->reach ? last->reach : full(g, form_of(carry), last->bar != NULL);
    seed->reach = take_carry(r, reach);
}

static void take_stacked_cotangent(reversal *r, const slot *stack, const value *entry, slot *seed) {
    if (stack->bar) seed->bar = take_sequence(r, stack->bar, entry);
    if (stack->reach) seed->reach = take_sequence(r, stack->reach, entry);
}

/* The cotangents of one step's outputs, and then of the carries that it was given. */
static void take_seeds(reversal *r, const bool *has_cotangent, const slot *results, slot *seeds) {
    const scan *s = scan_of(r->forward);
    value *const *outputs = s->step->function.outputs;
    for (int k = 0; k < r->forward->result_count; k++) {
        if (k < s->carries) {
            if (has_cotangent[k]) take_carried_cotangent(r, &results[k], outputs[k], &seeds[k]);
        } else if (k < s->carries + s->stacks) {
            take_stacked_cotangent(r, &results[k], outputs[k], &seeds[k]);
        } else if (k < first_history(s)) {
            seeds[k] = results[k];
        } else {
            take_stacked_cotangent(r, &results[k], outputs[k - first_history(s)], &seeds[k]);
        }
        seeds[k].reach = as_known(r->g, seeds[k].reach, results[k].reach);
    }
}

/* One forward step, which gives its outputs and then the carries that it was given. */
static function repeat_step(reversal *r) {
    const node *y = r->forward;
    const scan *s = scan_of(y);
    const function *f = &s->step->function;
    value **given = NEW_IN(r->g, value *, y->input_count), **results = NEW_IN(r->g, value *, y->result_count);
    for (int k = 0; results && k < y->input_count; k++)
        given[k] = k < s->carries ? take_sequence(r, y->results[first_history(s) + k], f->inputs[k])
                   : k < s->carries + s->sequences ? take_sequence(r, y->in[k], f->inputs[k])
                                                   : y->in[k];
    value **outputs = results ? copy_function(r->g, &s->step->graph, f, given, DROP_REPORTS) : NULL;
    for (int k = 0; outputs && k < y->result_count; k++)
        results[k] = k < first_history(s) ? outputs[k] : given[k - first_history(s)];
    return (function){y->input_count, y->result_count, given, results};
}

/* A reach is a sum of paths, whose count would soon overflow. */
static value *next_reach(graph *g, const slot *found, const value *carry) {
    if (!found->reach) return full(g, form_of(carry), found->bar != NULL);
    return where(g, found->reach, number_like(g, carry, 1), number_like(g, carry, 0));
}

/* The step's gradients are in `inputs`, where those of the whole scan take their place. */
static void give_gradients(reversal *r, const bool *has_cotangent, slot *inputs) {
    const node *y = r->forward;
    const scan *s = scan_of(y);
    for (int k = 0; k < y->input_count; k++) {
        const slot found = inputs[k];
        inputs[k].bar = inputs[k].reach = NULL;
        if (k < s->carries && has_cotangent[k]) {
            give(r, or_zeros(r->g, found.bar, y->in[k]), &inputs[k].bar);
            if (r->carries_reach) give(r, next_reach(r->g, &found, y->in[k]), &inputs[k].reach);
        } else if (k >= s->carries && found.bar) {
            give(r, found.bar, &inputs[k].bar);
            if (found.reach) give(r, found.reach, &inputs[k].reach);
            *(k < s->carries + s->sequences ? &r->plan.stacks : &r->plan.totals) += found.reach ? 2 : 1;
        }
    }
}

/* So that the forward scan keeps no history that is not needed. */
static void drop_unread_sequences(reversal *r, const node *before) {
    bool *is_read = NEW_IN(r->g, bool, r->g->value_count);
    if (!is_read) return;
    for (int k = 0; k < r->output_count; k++) is_read[r->step_outputs[k]->number] = true;
    for (const node *y = r->g->last; y != before; y = y->previous) {
        bool is_needed = false;
        for (const value *v = y->first_result; v; v = v->sibling) is_needed |= is_read[v->number];
        for (int k = 0; is_needed && k < y->input_count; k++)
            if (y->in[k]) is_read[y->in[k]->number] = true;
    }
    int kept = r->plan.carries;
    for (int k = kept; k < r->input_count; k++)
        if (is_read[r->step_inputs[k]->number])
            r->inputs[kept] = r->inputs[k], r->step_inputs[kept++] = r->step_inputs[k];
    r->input_count = kept, r->plan.sequences = kept - r->plan.carries;
}

static void scan_back(graph *g, const node *y, slot *inputs, const slot *results) {
    const scan *s = scan_of(y);
    const int most = 2 * (y->input_count + y->result_count);
    reversal r = {g, y, carries_reach(y, results), {.length = s->length, .reverse = !s->reverse}};
    r.inputs = NEW_IN(g, value *, most), r.step_inputs = NEW_IN(g, value *, most);
    r.step_outputs = NEW_IN(g, value *, most), r.homes = NEW_IN(g, value **, most);
    slot *seeds = NEW_IN(g, slot, y->result_count), *marked = NEW_IN(g, slot, y->result_count);
    mark_scan(g, y, inputs, marked);
    const bool *has_cotangent = find_cotangents(g, y, inputs, results);
    if (g->status != REAMS_OK) return;

    take_seeds(&r, has_cotangent, results, seeds);
    const node *before = g->last;
    const function step = repeat_step(&r);
    for (int k = 0; k < s->carries + s->sequences; k++) inputs[k].marks |= IS_LOOPED;
    sweep_back(g, before, &step, inputs, seeds);
    give_gradients(&r, has_cotangent, inputs);
    drop_unread_sequences(&r, y);
    const function backward_step = {r.input_count, r.output_count, r.step_inputs, r.step_outputs};
    const node *backward = add_scan(g, r.plan, &backward_step, r.inputs, DROP_REPORTS);
    for (int k = 0; g->status == REAMS_OK && k < r.output_count; k++) *r.homes[k] = backward->results[k];
}

static bool history_is_read(const node *y, const slot *results) {
    for (int k = first_history(scan_of(y)); k < y->result_count; k++)
        if (results[k].bar) return true;
    return false;
}

void scan_backward(graph *g, const node *y, slot *inputs, const slot *results) {
    if (needs_checkpoints(y) && !history_is_read(y, results)) {
        const node *before = g->last;
        const function chunked = {y->input_count, first_history(scan_of(y)), y->in, restate_in_chunks(g, y)};
        sweep_back(g, before, &chunked, inputs, results);
    } else {
        scan_back(g, y, inputs, results);
    }
}
