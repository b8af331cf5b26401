#include "fusion/groups.h"

#include "fusion/worth.h"
#include "ops/formulas.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* In the units of cost_of_record(). The first keeps a kernel's compiling to a few seconds. */
enum { GROUP_BUDGET = 10000, REPEAT_BUDGET = 2048, ARGUMENT_COST = 128 };

/* Nodes with one batch, which can run as one kernel at some point. */
typedef struct cluster {
    stage_kind kind;
    class_set batch;
    int needed_type, position, last_number;
    bool is_read; /* by another cluster, so that it can no longer be put off */
    const node *first, *last;
    struct cluster *earlier;
} cluster;

/* A node floats if the groups that need it work it out for themselves. It has a home as well if something
 * needs it in memory. */
typedef struct note {
    const char *refusal;
    class_set batch;
    trial trial;
    int64_t repeat_cost; /* with that of the nodes that would float with it */
    int least_batch;     /* the fewest batch axes of any group that needs it */
    bool is_constant, floats, needs_memory;
    cluster *home;
    const node *next_at_home;
    int visit;
} note;

typedef struct planner {
    graph *g;
    const axes *axes;
    note *notes;
    int node_count, visit, position, share_count;
    cluster *latest;
    const node **found; /* what a search has met */
    int found_count;
    share *shares;
} planner;

static note *note_of(const planner *p, const value *v) { return &p->notes[v->maker->number]; }
static bool is_given(const node *y) { return y->op == &input_operation || y->op == &number_operation; }
static bool is_free(const node *y) { return y->op->view || y->input_count == 0; }

static bool is_sequence(const node *y, int k) {
    const scan *s = scan_of(y);
    return s && k >= s->carries && k < s->carries + s->sequences;
}

static bool has_floating_input(const planner *p, const node *y, int k) {
    const note *own = &p->notes[y->number];
    return y->in[k] && note_of(p, y->in[k])->floats && !own->refusal && !is_sequence(y, k);
}

/* ---- What each node is like ---- */

static const char *lasting_message(graph *g) {
    const size_t bytes = strlen(reams_last_error()) + 1;
    char *copy = graph_memory(g, bytes);
    return copy ? memcpy(copy, reams_last_error(), bytes) : "";
}

static void try_node(planner *p, const node *y, fusing level) {
    note *own = &p->notes[y->number];
    own->least_batch = INT_MAX, own->is_constant = y->op != &input_operation;
    if (is_given(y)) return;
    own->refusal = scan_of(y) && level != FUSED ? "it does not fit one kernel" : p->axes->refusal[y->number];
    own->batch = classes_of_node(p->axes, y);
    if (!own->refusal) own->refusal = why_not_worth_fusing(p->axes, y, &own->batch);
    const reams_status status = own->refusal ? REAMS_OK : try_lowering(p->axes, y, &own->trial);
    if (status == REAMS_ERROR_MEMORY) fail_graph(p->g, status);
    if (status != REAMS_OK) own->refusal = lasting_message(p->g);

    own->repeat_cost = own->trial.cost;
    for (int k = 0; k < y->input_count; k++) {
        const note *source = y->in[k] ? note_of(p, y->in[k]) : NULL;
        if (source) own->is_constant &= source->is_constant;
        if (source && !source->is_constant && source->repeat_cost <= REPEAT_BUDGET)
            own->repeat_cost += source->repeat_cost;
    }
    own->is_constant &= !own->refusal && !scan_of(y) && !comes_late(p->axes, y->first_result);
}

/* Work that a larger batch shares is repeated by each member, if that costs less than a launch would. The CPU
 * does only once what the whole batch shares. */
static void choose_to_float(planner *p, const node *y) {
    note *own = &p->notes[y->number];
    const bool is_shared = own->least_batch > own->batch.count && !own->needs_memory && !scan_of(y) &&
                           own->repeat_cost <= (own->batch.count ? REPEAT_BUDGET / 32 : REPEAT_BUDGET) &&
                           classes_of(p->axes, RESULTS, y->out).count == own->batch.count;
    own->floats = !is_given(y) && !own->refusal && (is_free(y) || own->is_constant || is_shared);
    const bool reads_memory = own->refusal || (y->op->view && own->needs_memory);
    for (int k = 0; k < y->input_count; k++) {
        note *source = y->in[k] ? note_of(p, y->in[k]) : NULL;
        if (!source) continue;
        source->needs_memory |= reads_memory || is_sequence(y, k);
        source->least_batch =
            (int)smaller(source->least_batch, own->floats ? own->least_batch : own->batch.count);
    }
}

/* ---- Clusters ---- */

/* Adds to `found` the node, and those that float with it. Constants have no inputs from elsewhere. */
static void search_from(planner *p, const node *start, bool with_constants) {
    if (p->notes[start->number].visit == p->visit) return;
    p->notes[start->number].visit = p->visit, p->found[p->found_count++] = start;
    for (int next = p->found_count - 1; next < p->found_count; next++) {
        const node *y = p->found[next];
        for (int k = 0; k < y->input_count; k++) {
            note *source = has_floating_input(p, y, k) ? note_of(p, y->in[k]) : NULL;
            if (!source || source->visit == p->visit || (source->is_constant && !with_constants)) continue;
            source->visit = p->visit, p->found[p->found_count++] = y->in[k]->maker;
        }
    }
}

static void start_search(planner *p) { p->visit++, p->found_count = 0; }

#define EACH_FOUND_INPUT(y, k, p)                                                                            \
    for (const node *const *y = (p)->found; y < (p)->found + (p)->found_count; y++)                          \
        for (int k = 0; k < (*y)->input_count; k++)                                                          \
            if ((*y)->in[k])

static bool can_join(const planner *p, const cluster *c, const note *own, int needed_type) {
    if (c->kind != FUSED_STAGE || classes_outside(&own->batch, &c->batch).count > 0) return false;
    if (c->batch.count > own->batch.count && !own->floats) return false;
    if (c->needed_type != needed_type && c->needed_type != NO_TYPE && needed_type != NO_TYPE) return false;
    EACH_FOUND_INPUT(y, k, p) {
        const cluster *source = has_floating_input(p, *y, k) ? NULL : note_of(p, (*y)->in[k])->home;
        if (source == c && (is_sequence(*y, k) || comes_late(p->axes, (*y)->in[k]))) return false;
        if (source && c->is_read && source->position > c->position) return false;
    }
    return true;
}

static cluster *new_cluster(planner *p, stage_kind kind, const class_set *batch) {
    cluster *c = NEW_IN(p->g, cluster, 1);
    if (c) *c = (cluster){kind, *batch, NO_TYPE, ++p->position, .earlier = p->latest}, p->latest = c;
    return c;
}

static void add_to_cluster(planner *p, cluster *c, const node *y) {
    *(c->last ? &p->notes[c->last->number].next_at_home : &c->first) = y;
    c->last = y, c->last_number = (int)larger(c->last_number, y->number), p->notes[y->number].home = c;
}

static stage_kind kind_for(const node *y, const note *own) {
    if (y->op->view) return VIEW_STAGE;
    return !own->refusal && !own->is_constant ? FUSED_STAGE : scan_of(y) ? LOOP_STAGE : PLAIN_STAGE;
}

/* The latest cluster that can take the node does. If none reads that yet, it waits for the node's inputs. */
static void find_home(planner *p, const node *y) {
    note *own = &p->notes[y->number];
    const stage_kind kind = kind_for(y, own);
    int needed_type = NO_TYPE;
    start_search(p), search_from(p, y, false);
    if (kind == VIEW_STAGE) p->found_count = 1;
    for (int i = 0; i < p->found_count; i++)
        needed_type = (int)larger(needed_type, p->notes[p->found[i]->number].trial.needed_type);

    cluster *c = kind == FUSED_STAGE ? p->latest : NULL;
    while (c && !can_join(p, c, own, needed_type)) c = c->earlier;
    if (!c && !(c = new_cluster(p, kind, &own->batch))) return;
    if (!c->is_read) c->position = ++p->position;
    c->needed_type = (int)larger(c->needed_type, needed_type);
    add_to_cluster(p, c, y);
    EACH_FOUND_INPUT(x, k, p) {
        cluster *source = note_of(p, (*x)->in[k])->home;
        if (source && source != c && (kind == VIEW_STAGE || !has_floating_input(p, *x, k)))
            source->is_read = true;
    }
}

static void cluster_for_fusing(planner *p, const function *f, fusing level) {
    for (const node *y = p->g->first; y && p->g->status == REAMS_OK; y = y->next) try_node(p, y, level);
    int widest = 0;
    for (const note *each = p->notes; each < p->notes + p->node_count; each++)
        if (!each->refusal) widest = (int)larger(widest, each->batch.count);
    for (int k = 0; k < f->output_count; k++) note_of(p, f->outputs[k])->least_batch = widest;
    for (const node *y = p->g->last; y; y = y->previous) choose_to_float(p, y);
    for (const node *y = p->g->first; y && p->g->status == REAMS_OK; y = y->next) {
        const note *own = &p->notes[y->number];
        if (!is_given(y) && (!own->floats || own->needs_memory)) find_home(p, y);
    }
    /* An output that floats rides with a larger batch, whose first member stores it. */
    for (int k = 0; k < f->output_count && p->g->status == REAMS_OK; k++)
        if (!note_of(p, f->outputs[k])->home) find_home(p, f->outputs[k]->maker);
}

/* Only scans divide the work. */
static void cluster_plainly(planner *p) {
    for (const node *y = p->g->first; y; y = y->next) {
        cluster *c = p->latest;
        if (is_given(y)) continue;
        if (!c || c->kind == LOOP_STAGE || scan_of(y))
            c = new_cluster(p, scan_of(y) ? LOOP_STAGE : PLAIN_STAGE, &(class_set){0});
        if (c) add_to_cluster(p, c, y);
    }
}

/* ---- From clusters to shares ---- */

static int64_t elements_of(const planner *p, const value *v) {
    const reams_form form = member_form(p->axes, v);
    return form_size(&form);
}

/* With that of the arguments that it adds, of which a kernel can have only so many. Even the dearest node
 * leaves room for some cheap ones. */
static int64_t cost_in_group(planner *p, const node *y, int last_number) {
    const int first = p->found_count;
    int64_t cost = 0;
    search_from(p, y, false);
    for (const node *const *x = p->found + first; x < p->found + p->found_count; x++) {
        cost += smaller(p->notes[(*x)->number].trial.cost, GROUP_BUDGET * 2 / 3);
        for (int k = 0; k < (*x)->input_count; k++) {
            note *source = (*x)->in[k] ? note_of(p, (*x)->in[k]) : NULL;
            if (!source || source->visit == p->visit) continue;
            source->visit = p->visit;
            cost += source->is_constant ? ARGUMENT_COST / 8 : ARGUMENT_COST;
        }
    }
    for (int k = 0; k < y->result_count; k++)
        cost += y->results[k] && y->results[k]->last_use > last_number ? ARGUMENT_COST : 0;
    return cost;
}

/* What would pass through memory to the rest of the cluster, if the group from `first` ended with `last`. */
static int64_t elements_across(const planner *p, const node *first, const node *last, int last_number) {
    int64_t elements = 0;
    for (const node *y = first;; y = p->notes[y->number].next_at_home) {
        for (value *const *v = y->results; v < y->results + y->result_count; v++)
            if (*v && (*v)->last_use > last->number && (*v)->last_use <= last_number)
                elements += elements_of(p, *v);
        if (y == last) return elements;
    }
}

/* A long cluster is cut where least passes on. In a loop that was unrolled, that is at the same place in each
 * group, and so they share a kernel. */
static const node *end_of_group(planner *p, const cluster *c, const node *first) {
    const node *best = first;
    int64_t cost = 0, least = INT64_MAX;
    start_search(p);
    for (const node *y = first; y; y = p->notes[y->number].next_at_home) {
        cost += cost_in_group(p, y, c->last_number);
        if (cost > GROUP_BUDGET) return best;
        const int64_t across =
            2 * cost < GROUP_BUDGET ? INT64_MAX : elements_across(p, first, y, c->last_number);
        if (across <= least) least = across, best = y;
    }
    return c->last;
}

static int by_number(const void *a, const void *b) {
    return (*(const node *const *)a)->number - (*(const node *const *)b)->number;
}

static void add_once(value **list, int *count, value *v) {
    for (int k = 0; k < *count; k++)
        if (list[k] == v) return;
    list[(*count)++] = v;
}

static void add_share(planner *p, const cluster *c, const node *first, const node *last) {
    share *s = &p->shares[p->share_count++];
    int room = 0, working = 0;
    start_search(p);
    for (const node *y = first; y; y = y == last ? NULL : p->notes[y->number].next_at_home)
        search_from(p, y, true);
    if (c->kind == VIEW_STAGE) start_search(p), p->found[p->found_count++] = first;
    qsort((void *)p->found, (size_t)p->found_count, sizeof(node *), by_number);
    for (const node *const *y = p->found; y < p->found + p->found_count; y++)
        room += (*y)->input_count, working += scan_of(*y) ? 2
                                              : is_free(*y)
                                                  ? 0
                                                  : (int)larger(p->notes[(*y)->number].trial.records, 1);

    const stage_kind kind =
        c->kind == FUSED_STAGE && working <= 1 ? PLAIN_STAGE : c->kind; /* a tuned route */
    *s = (share){kind,
                 p->notes[first->number].refusal,
                 {p->found_count, NEW_IN(p->g, const node *, p->found_count), .batch = c->batch},
                 .inputs = NEW_IN(p->g, value *, room)};
    if (p->g->status != REAMS_OK) return;
    memcpy((void *)s->group.nodes, (const void *)p->found, (size_t)p->found_count * sizeof(node *));
    EACH_FOUND_INPUT(y, k, p) {
        value *v = (*y)->in[k];
        if (note_of(p, v)->visit != p->visit || is_sequence(*y, k)) add_once(s->inputs, &s->input_count, v);
    }
}

static int by_position(const void *a, const void *b) {
    return (*(cluster *const *)a)->position - (*(cluster *const *)b)->position;
}

/* Gives, for each node at home, its share. */
static share **add_shares(planner *p) {
    cluster **clusters = NEW_IN(p->g, cluster *, p->node_count);
    share **share_of = NEW_IN(p->g, share *, p->node_count);
    int count = 0;
    for (cluster *c = p->latest; share_of && c; c = c->earlier) clusters[count++] = c;
    if (count) qsort((void *)clusters, (size_t)count, sizeof(cluster *), by_position);
    for (cluster *const *c = clusters; c < clusters + count; c++)
        for (const node *first = (*c)->first; first && p->g->status == REAMS_OK;) {
            const node *last = (*c)->kind == FUSED_STAGE ? end_of_group(p, *c, first) : (*c)->last;
            add_share(p, *c, first, last);
            for (const node *end = p->notes[last->number].next_at_home; first != end;
                 first = p->notes[first->number].next_at_home)
                share_of[first->number] = &p->shares[p->share_count - 1];
        }
    return share_of;
}

static void ask_for(graph *g, share *const *share_of, value *v) {
    group *maker = share_of[v->maker->number] ? &share_of[v->maker->number]->group : NULL;
    if (!maker) return;
    int room = 0;
    for (int i = 0; !maker->outputs && i < maker->node_count; i++) room += maker->nodes[i]->result_count;
    if (!maker->outputs) maker->outputs = NEW_IN(g, value *, room);
    if (maker->outputs) add_once(maker->outputs, &maker->output_count, v);
}

/* A view keeps alive what it sees. */
static void find_last_uses(const graph *g, const function *f) {
    for (int k = 0; k < f->output_count; k++) f->outputs[k]->last_use = INT_MAX;
    for (const node *y = g->last; y; y = y->previous) {
        const int until = y->op->view ? y->out[0]->last_use : y->number;
        for (value *const *v = y->in; v < y->in + y->input_count; v++)
            if (*v && (*v)->last_use < until) (*v)->last_use = until;
        if (scan_of(y)) find_last_uses(&scan_of(y)->step->graph, &scan_of(y)->step->function);
    }
}

share *share_out_nodes(procedure *whole, const axes *a, fusing level, int *count) {
    graph *g = &whole->graph;
    const function *f = &whole->function;
    const int nodes = g->last ? g->last->number + 1 : 1;
    planner p = {g,
                 a,
                 NEW_IN(g, note, nodes),
                 nodes,
                 .found = NEW_IN(g, const node *, nodes),
                 .shares = NEW_IN(g, share, nodes)};
    if (g->status != REAMS_OK) return NULL;
    find_last_uses(g, f);
    level == UNFUSED ? cluster_plainly(&p) : cluster_for_fusing(&p, f, level);
    share *const *share_of = add_shares(&p);
    if (g->status != REAMS_OK) return NULL;
    for (const share *s = p.shares; s < p.shares + p.share_count; s++)
        for (int k = 0; k < s->input_count; k++) ask_for(g, share_of, s->inputs[k]);
    for (int k = 0; k < f->output_count; k++) ask_for(g, share_of, f->outputs[k]);
    *count = p.share_count;
    return g->status == REAMS_OK ? p.shares : NULL;
}
