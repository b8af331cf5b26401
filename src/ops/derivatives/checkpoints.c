#include "ops/derivatives/checkpoints.h"

#include "ops/formulas.h"

#include <math.h>

bool needs_checkpoints(const node *y) {
    enum { MOST_HISTORY_BYTES = 1 << 30, FEWEST_STEPS = 16 };
    const scan *s = scan_of(y);
    double bytes = 0;
    for (int k = 0; k < s->carries; k++)
        bytes += (double)(form_size(form_of(y->in[k])) * reams_dtype_size(dtype_of(y->in[k])));
    return s->length >= FEWEST_STEPS && bytes * (double)s->length > MOST_HISTORY_BYTES;
}

/* ---- A first axis as two, and back ---- */

static value *in_chunks(graph *g, value *a, int64_t count, int64_t length) {
    reams_form form = *form_of(insert_axis(g, a, 0));
    form.shape[0] = count, form.shape[1] = length;
    return reshape(g, a, &form);
}

static value *end_to_end(graph *g, value *chunks) {
    reams_form form = *form_of(chunks);
    form.shape[1] *= form.shape[0], form.shape[0] = 1;
    return remove_axis(g, reshape(g, chunks, &form), 0);
}

/* ---- Parts of the scan. Each takes its inputs and gives its results, in their order. ---- */

static value **placeholders_for_step(graph *g, const scan *s, const node *y, value *const *inputs) {
    value **given = NEW_IN(g, value *, y->input_count);
    for (int k = 0; given && k < y->input_count; k++) {
        const bool is_sequence = k >= s->carries && k < s->carries + s->sequences;
        const reams_form *form = form_of(is_sequence ? select_index(g, inputs[k], 0, 0) : inputs[k]);
        given[k] = k < s->carries + s->sequences ? add_placeholder(g, form) : inputs[k];
    }
    return given;
}

static value **scan_by(graph *g, scan plan, value *const *given, value *const *outputs,
                       value *const *inputs) {
    if (g->status != REAMS_OK) return NULL;
    const function step = {plan.carries + plan.sequences, first_history(&plan), given, outputs};
    const node *y = add_scan(g, plan, &step, inputs, DROP_REPORTS);
    return g->status == REAMS_OK ? y->results : NULL;
}

static value **take_steps(graph *g, const node *y, int64_t length, value *const *inputs) {
    scan plan = *scan_of(y);
    value **given = placeholders_for_step(g, &plan, y, inputs);
    if (!given) return NULL;
    plan.length = length;
    return scan_by(g, plan, given,
                   copy_function(g, &plan.step->graph, &plan.step->function, given, DROP_REPORTS), inputs);
}

static value **take_chunks(graph *g, const node *y, int64_t count, int64_t length, value **inputs) {
    scan plan = *scan_of(y);
    for (int k = plan.carries; k < plan.carries + plan.sequences; k++)
        inputs[k] = in_chunks(g, inputs[k], count, length);
    value **given = placeholders_for_step(g, &plan, y, inputs);
    if (!given) return NULL;
    plan.length = count;
    value **chunked = scan_by(g, plan, given, take_steps(g, y, length, given), inputs);
    value **results = NEW_IN(g, value *, first_history(&plan));
    for (int k = 0; results && k < first_history(&plan); k++)
        results[k] =
            k >= plan.carries && k < plan.carries + plan.stacks ? end_to_end(g, chunked[k]) : chunked[k];
    return results;
}

/* For `count` steps after the first `taken`. */
static value **inputs_for(graph *g, const node *y, value *const *carries, int64_t taken, int64_t count) {
    const scan *s = scan_of(y);
    const int64_t start = s->reverse ? s->length - taken - count : taken;
    value **inputs = NEW_IN(g, value *, y->input_count);
    for (int k = 0; inputs && k < y->input_count; k++) {
        const bool is_cut = k < s->carries + s->sequences && count < s->length;
        inputs[k] = k < s->carries ? carries[k] : is_cut ? slice(g, y->in[k], 0, start, count) : y->in[k];
    }
    return inputs;
}

/* Chunks of sqrt(length) steps make the two histories alike, and so their sum least. */
value **restate_in_chunks(graph *g, const node *y) {
    const scan *s = scan_of(y);
    const int64_t length = (int64_t)sqrt((double)s->length), count = s->length / length,
                  left = s->length % length;
    value **inputs = inputs_for(g, y, y->in, 0, count * length);
    value **results = inputs ? take_chunks(g, y, count, length, inputs) : NULL;
    if (!results || !left) return results;

    inputs = inputs_for(g, y, results, count * length, left);
    value **last = inputs ? take_steps(g, y, left, inputs) : NULL;
    for (int k = 0; last && k < first_history(s); k++) {
        value *parts[] = {s->reverse ? last[k] : results[k], s->reverse ? results[k] : last[k]};
        results[k] = k < s->carries               ? last[k]
                     : k < s->carries + s->stacks ? concatenate(g, 0, 2, parts)
                                                  : add(g, parts[0], parts[1]);
    }
    return last ? results : NULL;
}
