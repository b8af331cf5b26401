#include "fusion/axes.h"

#include "fusion/links.h"

enum { SHORT_AXIS = 32, SMALL_MEMBER = 64 };

enum {
    IS_MIXED = 1,
    IS_PINNED = 2,   /* the first batch axis of a product or a factorisation, which is never mixed */
    IS_FACTORED = 4, /* any batch axis of a factorisation */
    IS_SUMMED = 8,
    IS_INNER = 16,  /* it follows another axis in some value */
    IS_LEADING = 32 /* it is the first of an input */
};

/* One axis of one value. Those of a class form a ring, and a tree whose root has the class's size and flags.
 */
typedef struct axis {
    int parent, next, size, flags;
    const int *siblings;
    const reams_form *form;
    int64_t extent;
} axis;

/* So that a node that is refused leaves no trace. */
typedef struct change {
    int *field, old;
    struct change *earlier;
} change;

typedef struct class_pool {
    graph *memory;
    bool mixes;
    int count;
    axis *axes;
    change *changes;
} class_pool;

#define EACH_IN_CLASS(x, p, root)                                                                            \
    for (const axis *x = &(p)->axes[root]; x; x = x->next == (root) ? NULL : &(p)->axes[x->next])

/* ---- Classes ---- */

static void set(class_pool *p, int *field, int to) {
    change *c = *field == to ? NULL : NEW_IN(p->memory, change, 1);
    if (c) *c = (change){field, *field, p->changes}, p->changes = c, *field = to;
}

static void undo_to(class_pool *p, const change *kept) {
    for (; p->changes != kept; p->changes = p->changes->earlier) *p->changes->field = p->changes->old;
}

static int root_of(const class_pool *p, int id) {
    while (p->axes[id].parent != id) id = p->axes[id].parent;
    return id;
}

static bool has_flag(const class_pool *p, int id, int flags) { return p->axes[root_of(p, id)].flags & flags; }

static void add_flags(class_pool *p, int id, int flags) {
    int *own = &p->axes[root_of(p, id)].flags;
    set(p, own, *own | flags);
}

/* The elements in a member of the axis's value, if its class were mixed too. */
static double size_with(const class_pool *p, const axis *x, int root) {
    double size = 1;
    for (int32_t i = 0; i < x->form->ndim; i++) {
        const int id = x->siblings[i];
        if (id != NOT_BATCH && (root_of(p, id) == root || has_flag(p, id, IS_MIXED)))
            size *= (double)x->form->shape[i];
    }
    return size;
}

static double largest_with(const class_pool *p, int root) {
    double largest = 0;
    EACH_IN_CLASS(x, p, root) largest = fmax(largest, size_with(p, x, root));
    return largest;
}

/* This and those below give the reason why not, or NULL. */
static const char *mix(class_pool *p, int id) {
    const int root = root_of(p, id);
    if (!p->mixes || has_flag(p, root, IS_MIXED)) return NULL;
    if (has_flag(p, root, IS_PINNED)) return "it mixes the members of a batch";
    if (largest_with(p, root) > MOST_ELEMENTS)
        return "it needs a long axis whole, and a member may have only 2048 elements";
    add_flags(p, root, IS_MIXED);
    return NULL;
}

static bool share_a_value(const class_pool *p, int root, int other) {
    EACH_IN_CLASS(x, p, root)
    for (int32_t i = 0; i < x->form->ndim; i++)
        if (x->siblings[i] != NOT_BATCH && root_of(p, x->siblings[i]) == other) return true;
    return false;
}

static const char *unite(class_pool *p, int one, int other) {
    int small = root_of(p, one), large = root_of(p, other);
    if (small == large) return NULL;
    if (p->axes[small].size > p->axes[large].size) small = large, large = root_of(p, one);
    if (has_flag(p, small, IS_MIXED) || has_flag(p, large, IS_MIXED) || share_a_value(p, small, large)) {
        const char *refusal = mix(p, small);
        return refusal ? refusal : mix(p, large);
    }
    axis *branch = &p->axes[small], *root = &p->axes[large];
    const int after = branch->next;
    set(p, &branch->next, root->next), set(p, &root->next, after);
    set(p, &branch->parent, large), set(p, &root->size, root->size + branch->size);
    add_flags(p, large, branch->flags);
    return NULL;
}

/* ---- What each node asks ---- */

typedef struct meeting {
    int first[MOST_AXIS_LABELS];
    bool is_kept[MOST_AXIS_LABELS];
    const char *refusal;
} meeting;

static void meet(const axes *a, const value *v, const int8_t *labels, bool is_result, meeting *m) {
    for (int32_t i = 0; v && i < ndim_of(v) && !m->refusal; i++) {
        const int id = a->of_value[v->number][i], label = (int)labels[i];
        if (id == NOT_BATCH) continue;
        if (label != MIXED && m->first[label] == NOT_BATCH) m->first[label] = id;
        m->refusal = label == MIXED ? mix(a->pool, id) : unite(a->pool, m->first[label], id);
        if (label != MIXED) m->is_kept[label] |= is_result;
    }
    if (v && form_size(form_of(v)) == 0) m->refusal = "it has an empty operand";
}

static const char *follow_links(const axes *a, const node *y) {
    axis_links links;
    meeting m = {.refusal = NULL};
    find_links(y, &links);
    for (int label = 0; label < MOST_AXIS_LABELS; label++) m.first[label] = NOT_BATCH;
    for (int k = 0; k < y->input_count; k++) meet(a, y->in[k], links.in[k], false, &m);
    for (int k = 0; k < RESULTS; k++) meet(a, y->out[k], links.out[k], true, &m);
    for (int label = 0; label < MOST_AXIS_LABELS; label++)
        if (m.first[label] != NOT_BATCH && !m.is_kept[label]) add_flags(a->pool, m.first[label], IS_SUMMED);

    int flags = y->op->about.has_info ? IS_PINNED | IS_FACTORED : y->op == &matmul_operation ? IS_PINNED : 0;
    for (int label = 0; flags && label < y->batch.ndim; label++)
        if (m.first[label] != NOT_BATCH && !has_flag(a->pool, m.first[label], IS_MIXED))
            add_flags(a->pool, m.first[label], flags), flags &= ~IS_PINNED;
    return m.refusal;
}

static const char *unite_values(const axes *outer, const value *v, const axes *inner, const value *w) {
    const char *refusal = form_size(form_of(v)) == 0 ? "it has an empty operand" : NULL;
    for (int32_t i = 0; i < ndim_of(v) && !refusal; i++)
        if (outer->of_value[v->number][i] != NOT_BATCH)
            refusal = unite(outer->pool, outer->of_value[v->number][i], inner->of_value[w->number][i]);
    return refusal;
}

static const char *follow_node(const axes *a, const node *y);

/* Sequences and stacks pass through memory, so their axes are tied to none of the step's. */
static const char *follow_scan(const axes *a, const node *y) {
    const scan *s = scan_of(y);
    const function *f = &s->step->function;
    const axes *step = a->of_step[y->number];
    const char *refusal = s->length == 0 ? "it has no steps" : NULL;
    for (int k = 0; k < y->input_count && !refusal; k++)
        if (k < s->carries || k >= s->carries + s->sequences)
            refusal = unite_values(a, y->in[k], step, f->inputs[k]);
    for (const node *x = s->step->graph.first; x && !refusal; x = x->next)
        refusal = scan_of(x) && a->pool->mixes ? "its step holds another scan" : follow_node(step, x);
    for (int k = 0; k < s->carries && !refusal; k++) refusal = unite_values(a, y->in[k], step, f->outputs[k]);
    for (int k = 0; k < f->output_count && !refusal; k++)
        if (k < s->carries || k >= s->carries + s->stacks)
            refusal = unite_values(a, y->results[k], step, f->outputs[k]);
    return refusal;
}

static const char *follow_node(const axes *a, const node *y) {
    return y->op == &input_operation || y->body ? NULL : scan_of(y) ? follow_scan(a, y) : follow_links(a, y);
}

/* ---- What is left to choose ---- */

static bool is_beside_a_mixed_class(const class_pool *p, int root) {
    EACH_IN_CLASS(x, p, root)
    if (size_with(p, x, root) > (double)x->extent) return true;
    return false;
}

static bool follows_a_batch_axis(const class_pool *p, int root) {
    EACH_IN_CLASS(x, p, root)
    for (const int *id = x->siblings; *id != x - p->axes; id++)
        if (*id != NOT_BATCH && !has_flag(p, *id, IS_MIXED | IS_SUMMED) &&
            (p->axes[*id].extent > SHORT_AXIS || has_flag(p, *id, IS_PINNED)))
            return true;
    return false;
}

/* The other side of a matrix goes with its member, and so does the length of a vector. */
static bool belongs_to_member(const class_pool *p, int root, bool sums_only) {
    const axis *x = &p->axes[root];
    if (x->flags & (IS_MIXED | IS_PINNED | IS_FACTORED) || !(x->flags & IS_INNER)) return false;
    if (x->flags & IS_SUMMED)
        return x->extent <= SHORT_AXIS || !(x->flags & IS_LEADING) || follows_a_batch_axis(p, root);
    return !sums_only && x->extent <= SHORT_AXIS &&
           (largest_with(p, root) <= SMALL_MEMBER || is_beside_a_mixed_class(p, root));
}

static void absorb_inner_axes(class_pool *p) {
    for (int sums_only = 1; sums_only >= 0; sums_only--)
        for (int id = p->count - 1; id >= 0; id--)
            if (p->axes[id].parent == id && belongs_to_member(p, id, sums_only)) mix(p, id);
}

/* A step has one batch. A short axis that has nothing to do with it would only repeat its work. */
static void absorb_stray_axes(const axes *a, const node *y) {
    class_pool *p = a->pool;
    const class_set batch = classes_of_node(a, y);
    int longest = batch.id[0];
    for (int k = 1; k < batch.count; k++)
        if (p->axes[batch.id[k]].extent > p->axes[longest].extent) longest = batch.id[k];
    for (const int *id = batch.id; id < batch.id + batch.count; id++)
        if (p->axes[*id].extent <= SHORT_AXIS && !has_flag(p, *id, IS_FACTORED) &&
            !share_a_value(p, *id, longest))
            mix(p, *id);
}

/* ---- A graph's axes ---- */

static int64_t count_axes(const graph *g) {
    int64_t count = 0;
    for (const node *y = g->first; y; y = y->next) {
        for (int k = 0; k < y->result_count; k++) count += y->results[k] ? ndim_of(y->results[k]) : 0;
        if (scan_of(y)) count += count_axes(&scan_of(y)->step->graph);
    }
    return count;
}

static void enrol_axes(class_pool *p, const value *v, int *ids) {
    int flags = v->maker->op == &input_operation ? IS_LEADING : 0;
    for (int32_t i = 0; i < ndim_of(v); i++) {
        const int64_t extent = form_of(v)->shape[i];
        const int id = ids[i] = extent == 1 ? NOT_BATCH : p->count++;
        if (id != NOT_BATCH)
            p->axes[id] = (axis){id, id, 1, flags, ids, form_of(v), extent}, flags = IS_INNER;
    }
}

static axes *new_axes(class_pool *p, const graph *g) {
    const int nodes = g->last ? g->last->number + 1 : 0;
    axes *a = NEW_IN(p->memory, axes, 1);
    if (!a) return NULL;
    *a = (axes){p, graph_zeros(p->memory, g->value_count, sizeof *a->of_value),
                NEW_IN(p->memory, const char *, nodes), NEW_IN(p->memory, axes *, nodes)};
    for (const node *y = g->first; y && p->memory->status == REAMS_OK; y = y->next) {
        for (value *const *v = y->results; v < y->results + y->result_count; v++)
            if (*v) enrol_axes(p, *v, a->of_value[(*v)->number]);
        if (scan_of(y)) a->of_step[y->number] = new_axes(p, &scan_of(y)->step->graph);
    }
    return p->memory->status == REAMS_OK ? a : NULL;
}

static axes *find_axes(graph *g, bool mixes) {
    class_pool *p = NEW_IN(g, class_pool, 1);
    if (p) *p = (class_pool){g, mixes, .axes = NEW_IN(g, axis, count_axes(g))};
    axes *a = p && p->axes ? new_axes(p, g) : NULL;
    for (const node *y = g->first; a && y; y = y->next) {
        const change *before = p->changes;
        a->refusal[y->number] = follow_node(a, y);
        if (a->refusal[y->number]) undo_to(p, before);
    }
    if (a && mixes) absorb_inner_axes(p);
    for (const node *y = g->first; a && mixes && y; y = y->next)
        if (scan_of(y) && !a->refusal[y->number]) absorb_stray_axes(a, y);
    return g->status == REAMS_OK ? a : NULL;
}

axes *find_batch_axes(graph *g) { return find_axes(g, true); }
axes *find_alike_axes(graph *g) { return find_axes(g, false); }

int class_of(const axes *a, const value *v, int32_t axis) {
    const int id = a->of_value[v->number][axis];
    return id == NOT_BATCH || has_flag(a->pool, id, IS_MIXED) ? NOT_BATCH : root_of(a->pool, id);
}

int64_t extent_of_class(const axes *a, int id) { return a->pool->axes[id].extent; }

reams_form member_form(const axes *a, const value *v) {
    reams_form form = *form_of(v);
    for (int32_t i = 0; i < form.ndim; i++)
        if (class_of(a, v, i) != NOT_BATCH) form.shape[i] = 1;
    return form;
}

/* ---- Sets of classes ---- */

int place_in_set(const class_set *set, int id) {
    for (int k = 0; k < set->count; k++)
        if (set->id[k] == id) return k;
    return NOT_BATCH;
}

static void add_class(class_set *set, int id) {
    if (id != NOT_BATCH && set->count < COUNT_OF(set->id) && place_in_set(set, id) == NOT_BATCH)
        set->id[set->count++] = id;
}

/* The larger set has the better order, since more of its axes have been seen together. */
void add_classes(class_set *set, const class_set *more) {
    const class_set lesser = more->count > set->count ? *set : *more;
    if (more->count > set->count) *set = *more;
    for (int k = 0; k < lesser.count; k++) add_class(set, lesser.id[k]);
}

class_set classes_of(const axes *a, int count, value *const *values) {
    class_set all = {0};
    for (value *const *v = values; v < values + count; v++) {
        class_set own = {0};
        for (int32_t i = 0; *v && i < ndim_of(*v); i++) add_class(&own, class_of(a, *v, i));
        add_classes(&all, &own);
    }
    return all;
}

class_set classes_outside(const class_set *set, const class_set *other) {
    class_set rest = {0};
    for (int k = 0; k < set->count; k++)
        if (place_in_set(other, set->id[k]) == NOT_BATCH) add_class(&rest, set->id[k]);
    return rest;
}

class_set classes_of_node(const axes *a, const node *y) {
    class_set all = {0};
    for (const node *x = scan_of(y) ? scan_of(y)->step->graph.first : NULL; x; x = x->next) {
        const class_set own = classes_of(a->of_step[y->number], x->result_count, x->results);
        add_classes(&all, &own);
    }
    if (scan_of(y)) return all;
    all = classes_of(a, y->result_count, y->results);
    const class_set given = classes_of(a, y->input_count, y->in);
    add_classes(&all, &given);
    return all;
}
