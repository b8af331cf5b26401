#include "ops/derivatives/differentiate.h"

#include "graph/elements.h"
#include "ops/derivatives/shared_factors.h"
#include "ops/derivatives/sweep.h"
#include "ops/formulas.h"

#include <stdlib.h>

/* ---- Operations that steer derivatives ---- */

reams_status view_unchanged(const void *options, view *v) {
    (void)options, (void)v;
    return REAMS_OK;
}

void pass_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)g, (void)y;
    out[0] = bar[0];
}

OPERATION(alias) = {
    .summary = "the same elements as another value",
    .signature = "a(*) -> same(*)",
    .view = view_unchanged,
    .unview = view_unchanged,
    .backward = pass_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

OPERATION(stop_gradient) = {
    .summary = "the same elements, with no derivatives",
    .signature = "a(*) -> same(*)",
    .view = view_unchanged,
    .unview = view_unchanged,
    .rule = CONSTANT,
    .is_unlisted = true,
};

value *alias(graph *g, value *a) { return APPLY(g, alias, NULL, a)->out[0]; }
value *stop_gradient(graph *g, value *a) { return APPLY(g, stop_gradient, NULL, a)->out[0]; }

static void expand_nonzeros(graph *g, const node *y, value **out) {
    out[0] = where(g, y->in[0], number_like(g, y->in[0], 1), number_like(g, y->in[0], 0));
}

OPERATION(nonzeros) = {
    .signature = "a() -> reach()",
    .expand = expand_nonzeros,
    .rule = CONSTANT,
};

value *nonzeros(graph *g, value *a) { return APPLY(g, nonzeros, NULL, a)->out[0]; }

bool is_guessed(const value *reach) {
    return reach && reach->maker && reach->maker->op == &nonzeros_operation;
}

typedef struct confine_options {
    bool is_by_member;
} confine_options;

static reams_status run_confine(const reams_context *ctx, const call *c) {
    return map_view(ctx, c->output[0], &(mapping){MAP_CONFINE, c->input[1], c->input[0]});
}

/* It changes nothing that is finite, so no derivative of it can be wrong where all is finite, even if the
 * reach depends on the variables. Its own rule only narrows the reach: see narrow(). */
OPERATION(confine) = {
    .signature = "a(), reach:any() -> confined()",
    .options_bytes = sizeof(confine_options),
    .run = run_confine,
};

value *confine(graph *g, value *a, value *reach) {
    return reach ? APPLY(g, confine, &(confine_options){false}, a, reach)->out[0] : a;
}

/* ---- What a sweep knows of each value ---- */

/* Over the nodes from `first` to `last`, of which there may be none. */
typedef struct sweep {
    graph *g;
    const node *first, *last;
    const function *f;
    slot *of_inputs, of_constants;
    slot *of_results; /* for the values whose numbers are from `first_number` up to `end_number` */
    int first_number, end_number;
} sweep;

static bool is_floating(const value *v) { return v && !is_integer(dtype_of(v)); }
static bool has_derivatives(const value *v) { return is_floating(v) && !is_empty(v); }

static bool is_inside(const sweep *s, const value *v) {
    return v && v->number >= s->first_number && v->number < s->end_number;
}

static slot *slot_of(sweep *s, const value *v) {
    if (is_inside(s, v)) return &s->of_results[v->number - s->first_number];
    for (int k = 0; v && k < s->f->input_count; k++)
        if (s->f->inputs[k] == v) return &s->of_inputs[k];
    return &s->of_constants;
}

static bool is_marked(sweep *s, const value *v, unsigned mark) { return slot_of(s, v)->marks & mark; }

/* Copies of the slots of a scan's inputs and then of its results, with the cotangents only of the latter. */
static slot *slots_around(sweep *s, const node *y) {
    slot *slots = NEW_IN(s->g, slot, y->input_count + y->result_count);
    for (int k = 0; slots && k < y->input_count; k++) slots[k].marks = slot_of(s, y->in[k])->marks;
    for (int k = 0; slots && k < y->result_count; k++)
        if (!slot_of(s, y->results[k])->is_input) slots[y->input_count + k] = *slot_of(s, y->results[k]);
    return slots;
}

static void mark_result(sweep *s, const value *v, unsigned marks) {
    if (v && !slot_of(s, v)->is_input)
        slot_of(s, v)->marks = has_derivatives(v) ? marks : marks & IS_SHIFTING;
}

static void mark_node(sweep *s, const node *y) {
    unsigned any = 0;
    for (int k = 0; k < (y->op == &confine_operation ? 1 : y->input_count); k++)
        any |= slot_of(s, y->in[k])->marks;
    if (any & MOVES && y->op == &nonzeros_operation) any |= IS_SHIFTING;
    if (y->op->rule == CONSTANT) any &= IS_SHIFTING;
    slot *around = any && scan_of(y) ? slots_around(s, y) : NULL;
    if (around) mark_scan(s->g, y, around, around + y->input_count);
    for (int k = 0; any && k < y->result_count; k++)
        mark_result(s, y->results[k], around ? around[y->input_count + k].marks : any);
}

static int first_number_from(const graph *of, const node *first) {
    int least = of->value_count;
    for (const node *y = first; y && least == of->value_count; y = y->next)
        for (const value *v = y->first_result; v; v = v->sibling) least = (int)smaller(least, v->number);
    return least;
}

/* Marks what follows from the inputs. If it succeeds, free(s->of_results) ends the sweep. */
static bool start_sweep(sweep *s, graph *g, const graph *of, const node *first, const function *f,
                        slot *inputs) {
    if (g->status != REAMS_OK) return false;
    *s = (sweep){g, first, first ? of->last : NULL, f, inputs};
    s->first_number = first_number_from(of, first), s->end_number = of->value_count;
    s->of_results = host_zeros((s->end_number - s->first_number) * (int64_t)sizeof(slot));
    if (!s->of_results) return fail_graph(g, REAMS_ERROR_MEMORY), false;
    for (int k = 0; k < f->input_count; k++)
        if (is_inside(s, f->inputs[k])) *slot_of(s, f->inputs[k]) = (slot){.marks = inputs[k].marks, true};
    for (const node *y = first; y; y = y->next) mark_node(s, y);
    return true;
}

void mark_outputs(graph *g, const procedure *p, slot *inputs, slot *outputs) {
    sweep s;
    if (!start_sweep(&s, g, &p->graph, p->graph.first, &p->function, inputs)) return;
    for (int k = 0; k < p->function.output_count; k++)
        outputs[k].marks = slot_of(&s, p->function.outputs[k])->marks;
    free(s.of_results);
}

static value *in_type_of(graph *g, value *a, const value *model) {
    const bool drops_imaginary = is_complex(dtype_of(a)) && !is_complex(dtype_of(model));
    return cast(g, drops_imaginary ? real_of(g, a) : a, dtype_of(model));
}

/* The adjoint of broadcasting v, and of converting it. */
static value *fit_to(graph *g, value *a, const value *v) {
    return a ? in_type_of(g, sum_to(g, a, form_of(v)), v) : NULL;
}

static void accumulate(sweep *s, const value *v, value *bar, value *reach) {
    slot *to = slot_of(s, v);
    if (!bar || !(to->marks & IS_WANTED)) return;
    bar = fit_to(s->g, bar, v), reach = fit_to(s->g, reach, v);
    if (to->bar) {
        bar = add(s->g, to->bar, bar);
        reach = to->reach && reach ? add(s->g, to->reach, reach) : NULL;
    }
    to->bar = bar, to->reach = reach;
}

/* ---- One step back, for each kind of rule ---- */

/* The cotangents of a node's results and then their reaches, and what its inputs get. */
typedef struct step {
    value *bar[2 * RESULTS], *share[REAMS_MAX_INPUTS], *reach[REAMS_MAX_INPUTS];
} step;

static value *ones_like(graph *g, const value *v) { return broadcast(g, number_like(g, v, 1), form_of(v)); }

/* The members that have any element in reach. */
static value *reach_by_member(graph *g, const node *y, value *const *bar) {
    value *members = NULL;
    for (int k = 0; k < RESULTS; k++)
        if (bar[k] && !reach_of(bar, k)) return NULL;
    for (int k = 0; k < RESULTS; k++) {
        if (!bar[k]) continue;
        const unsigned own_axes = (1U << ndim_of(bar[k])) - (1U << y->batch.ndim);
        value *own = own_axes ? sum_over(g, reach_of(bar, k), own_axes, false) : reach_of(bar, k);
        members = members ? add(g, members, in_type_of(g, own, members)) : own;
    }
    return members;
}

/* One number for each member, as it broadcasts to a share whose members have that rank. The rule may have
 * summed those of an input that the batch shares. */
static value *beside_members(graph *g, value *members, const value *share, int rank) {
    reams_form form = *form_of(share);
    for (int k = 1; k <= rank && k <= form.ndim; k++)
        members = insert_axis(g, members, -1), form.shape[form.ndim - k] = 1;
    return sum_to(g, members, &form);
}

static value *confine_members(graph *g, value *a, value *members) {
    return APPLY(g, confine, &(confine_options){true}, a, members)->out[0];
}

static void step_by_member(sweep *s, const node *y, step *t) {
    graph *g = s->g;
    y->op->backward(g, y, t->bar, t->share);
    value *reached = reach_by_member(g, y, t->bar);
    for (int k = 0; reached && k < y->input_count; k++) {
        if (!t->share[k] || !is_marked(s, y->in[k], IS_WANTED)) continue;
        value *members = beside_members(g, reached, t->share[k], y->input_rank[k]);
        if (y->op->rule != LINEAR) t->share[k] = confine_members(g, t->share[k], members);
        t->reach[k] = broadcast(g, members, form_of(t->share[k]));
    }
}

/* A rule with no negative coefficient takes a reach where it takes a cotangent. */
static void pass_reach(graph *g, const node *y, step *t) {
    value *reach[2 * RESULTS] = {reach_of(t->bar, 0) ? reach_of(t->bar, 0) : ones_like(g, t->bar[0])};
    y->op->backward(g, y, reach, t->reach);
}

/* Not x[..., 0] where that axis has one entry. */
static bool passes_over_elements(const node *y) {
    const bool sees_all = y->op->view && form_size(form_of(y->out[0])) == form_size(form_of(y->in[0]));
    return y->op->rule == SELECTING && !sees_all;
}

static void step_by_element(sweep *s, const node *y, step *t) {
    y->op->backward(s->g, y, t->bar, t->share);
    if (reach_of(t->bar, 0) || passes_over_elements(y)) pass_reach(s->g, y, t);
}

static bool may_leave_out(sweep *s, const value *factor) {
    return !is_marked(s, factor, MOVES) && !is_nonzero_number(factor);
}

/* The zeros of a constant factor leave out what they multiply. A contraction sums as it multiplies, so there
 * it is the factors that must be confined. */
static void step_through_product(sweep *s, const node *y, step *t) {
    graph *g = s->g;
    value *factors[REAMS_MAX_INPUTS], *reach = reach_of(t->bar, 0);
    node stand_in = *y;
    stand_in.in = factors;
    bool needs_reach = reach;
    for (int k = 0; k < y->input_count; k++) needs_reach |= may_leave_out(s, y->in[k]);
    for (int k = 0; needs_reach && k < y->input_count; k++)
        factors[k] = may_leave_out(s, y->in[k]) ? nonzeros(g, y->in[k]) : ones_like(g, y->in[k]);
    if (needs_reach) pass_reach(g, &stand_in, t);

    const bool contracts = y->op->input[0].rank != 0;
    for (int k = 0; k < y->input_count; k++)
        factors[k] = reach && contracts ? confine(g, y->in[k], fit_to(g, t->reach[k], y->in[k])) : y->in[k];
    y->op->backward(g, &stand_in, t->bar, t->share);
    for (int k = 0; reach && !contracts && k < y->input_count; k++)
        t->share[k] = confine_members(g, t->share[k], reach);
}

/* What a derivative left out, those of higher order leave out too. But a shifting reach says nothing of the
 * next point: the Hessian of sum((svdvals - 1)^2) at I is not zero. It counts only for a member that has
 * failed. */
static void narrow(sweep *s, const node *y, step *t) {
    graph *g = s->g;
    value *a = y->in[0], *kept = y->in[1];
    t->share[0] = t->bar[0], t->reach[0] = reach_of(t->bar, 0);
    if (is_marked(s, kept, IS_SHIFTING)) {
        if (!((const confine_options *)y->options)->is_by_member) return;
        value *faults = cast(g, logical_not(g, isfinite_of(g, a)), dtype_of(kept));
        kept = where(g, sum_to(g, faults, form_of(kept)), kept, number_like(g, kept, 1));
    }
    t->reach[0] = where(g, kept, t->reach[0] ? t->reach[0] : ones_like(g, t->bar[0]), number_like(g, a, 0));
}

static void step_through_formula(sweep *s, const node *y, void (*formula)(graph *, const node *, value **),
                                 step *t) {
    const node *before = s->g->last;
    value *results[RESULTS] = {0};
    slot inputs[REAMS_MAX_INPUTS], seeds[RESULTS];
    formula(s->g, y, results);
    for (int k = 0; k < y->input_count; k++) inputs[k] = (slot){.marks = slot_of(s, y->in[k])->marks};
    for (int k = 0; k < RESULTS; k++) seeds[k] = (slot){t->bar[k], reach_of(t->bar, k)};
    sweep_back(s->g, before, &(function){y->input_count, RESULTS, y->in, results}, inputs, seeds);
    for (int k = 0; k < y->input_count; k++) t->share[k] = inputs[k].bar, t->reach[k] = inputs[k].reach;
}

static void step_back(sweep *s, const node *y, step *t) {
    const operation *op = y->op;
    if (op == &confine_operation)
        narrow(s, y, t);
    else if (reach_of(t->bar, 0) && is_marked(s, y->out[0], IS_LOOPED) && shares_a_small_factor(y))
        step_through_formula(s, y, restate_unshared, t);
    else if (op->backward && op->rule == MULTILINEAR)
        step_through_product(s, y, t);
    else if (op->backward && (op->rule == MOVING || op->rule == SELECTING))
        step_by_element(s, y, t);
    else if (op->backward)
        step_by_member(s, y, t);
    else if (op->restate || op->expand)
        step_through_formula(s, y, op->restate ? op->restate : op->expand, t);
    else
        fail_graph(s->g, refuse("%s has no derivative", op->about.name));
}

static void pass_node(sweep *s, const node *y) {
    step t = {{0}};
    for (int k = 0; k < RESULTS; k++) {
        const slot *result = slot_of(s, y->out[k]);
        if (!result->is_input) t.bar[k] = result->bar, t.bar[RESULTS + k] = result->reach;
    }
    step_back(s, y, &t);
    for (int k = 0; k < y->input_count; k++) accumulate(s, y->in[k], t.share[k], t.reach[k]);
}

static void pass_scan(sweep *s, const node *y) {
    slot *around = slots_around(s, y);
    if (!around) return;
    scan_backward(s->g, y, around, around + y->input_count);
    for (int k = 0; k < y->input_count; k++) accumulate(s, y->in[k], around[k].bar, around[k].reach);
}

static bool is_reached(sweep *s, const node *y) {
    for (const value *v = y->first_result; v; v = v->sibling)
        if (slot_of(s, v)->bar && !slot_of(s, v)->is_input) return true;
    return false;
}

void sweep_back(graph *g, const node *before, const function *f, slot *inputs, const slot *outputs) {
    sweep s;
    if (!start_sweep(&s, g, g, before ? before->next : g->first, f, inputs)) return;
    for (int k = 0; k < f->output_count; k++) accumulate(&s, f->outputs[k], outputs[k].bar, outputs[k].reach);
    for (const node *y = s.last; y && y != before && g->status == REAMS_OK; y = y->previous)
        if (is_reached(&s, y) && (y->body || (scan_of(y) && scan_of(y)->stops)))
            fail_graph(g, refuse("%s has no derivative", y->op->about.name));
        else if (is_reached(&s, y))
            (scan_of(y) ? pass_scan : pass_node)(&s, y);
    for (int k = 0; k < f->input_count; k++)
        if (is_inside(&s, f->inputs[k])) inputs[k] = *slot_of(&s, f->inputs[k]);
    free(s.of_results);
}

/* ---- The two directions ---- */

static const node *last_before_inputs(const graph *g, const function *f) {
    const node *before = g->last;
    for (int k = 0; before && k < f->input_count; k++) {
        const node *maker = f->inputs[k]->maker;
        if (!maker || maker->number <= before->number) before = maker ? maker->previous : NULL;
    }
    return before;
}

/* Finds the gradients of the inputs from `first_wanted` on, or NULL where nothing depends on one. A NULL seed
 * is none, and unless `are_guesses`, every element of a seed is in reach. */
static void sweep_function(graph *g, const function *f, int first_wanted, value *const *seeds,
                           bool are_guesses, value **gradients) {
    slot *inputs = NEW_IN(g, slot, f->input_count), *outputs = NEW_IN(g, slot, f->output_count);
    for (int k = first_wanted; k < f->input_count; k++) gradients[k - first_wanted] = NULL;
    if (!inputs || !outputs) return;
    for (int k = 0; k < f->input_count; k++)
        if (has_derivatives(f->inputs[k])) inputs[k].marks = k < first_wanted ? MOVES : MOVES | IS_WANTED;
    for (int k = 0; k < f->output_count; k++)
        if (seeds[k] && is_floating(f->outputs[k]))
            outputs[k] = (slot){seeds[k], are_guesses ? nonzeros(g, seeds[k]) : NULL};
    sweep_back(g, last_before_inputs(g, f), f, inputs, outputs);
    for (int k = first_wanted; k < f->input_count; k++) gradients[k - first_wanted] = inputs[k].bar;
}

static void check_seeds(graph *g, const char *name, int count, value *const *seeds, value *const *values) {
    for (int k = 0; k < count && g->status == REAMS_OK; k++)
        if (seeds[k] && is_floating(values[k]) && !same_form(form_of(seeds[k]), form_of(values[k])))
            fail_graph(g, fail(REAMS_ERROR_SHAPE, "%s %d must be %s of shape %s, got %s of shape %s", name, k,
                               reams_dtype_name(dtype_of(values[k])), shape_text(form_of(values[k])).text,
                               reams_dtype_name(dtype_of(seeds[k])), shape_text(form_of(seeds[k])).text));
}

static void fill_in_zeros(graph *g, int count, value *const *values, value **derivatives) {
    for (int k = 0; k < count; k++)
        if (!derivatives[k] && is_floating(values[k])) derivatives[k] = full(g, form_of(values[k]), 0);
}

static value **new_values(graph *g, int count) {
    return (value **)graph_memory(g, (size_t)count * sizeof(value *));
}

void pull_back(graph *g, const function *f, value *const *cotangents, value **gradients) {
    value **ones = cotangents ? NULL : new_values(g, f->output_count);
    for (int k = 0; ones && k < f->output_count; k++)
        ones[k] = is_floating(f->outputs[k]) ? ones_like(g, f->outputs[k]) : NULL;
    if (cotangents) check_seeds(g, "cotangent", f->output_count, cotangents, f->outputs);
    sweep_function(g, f, 0, cotangents ? cotangents : ones, cotangents, gradients);
    fill_in_zeros(g, f->input_count, f->inputs, gradients);
}

/* The gradients J^H u are linear in the cotangents u. So their own gradient with respect to u, with the
 * tangents t as cotangents, is J t. It does not depend on u, which may as well be zero. */
void push_forward(graph *g, const function *f, value *const *tangents, value **changes) {
    const int inputs = f->input_count, outputs = f->output_count;
    value **room = new_values(g, 2 * inputs + outputs);
    for (int k = 0; k < outputs; k++) changes[k] = NULL;
    check_seeds(g, "tangent", inputs, tangents, f->inputs);
    if (room) {
        value **gradients = room, **variables = room + inputs, **cotangents = variables + inputs;
        for (int k = 0; k < inputs; k++) variables[k] = f->inputs[k];
        for (int k = 0; k < outputs; k++) cotangents[k] = alias(g, full(g, form_of(f->outputs[k]), 0));
        sweep_function(g, f, 0, cotangents, false, gradients);
        sweep_function(g, &(function){inputs + outputs, inputs, variables, gradients}, inputs, tangents, true,
                       changes);
    }
    fill_in_zeros(g, outputs, f->outputs, changes);
}
