#include "graph/graph.h"

#include "graph/shapes.h"

#include <stdlib.h>
#include <string.h>

/* ---- Memory ---- */

typedef struct block {
    struct block *next;
    max_align_t room[];
} block;

static bool add_block(graph *g, size_t bytes) {
    enum { BLOCK_BYTES = 32 << 10 };
    const int64_t room = larger(BLOCK_BYTES, (int64_t)bytes);
    block *fresh = host_bytes((int64_t)sizeof *fresh + room);
    if (!fresh) return fail_graph(g, REAMS_ERROR_MEMORY), false;
    fresh->next = g->blocks, g->blocks = fresh;
    g->free = (char *)fresh->room, g->end = g->free + room;
    return true;
}

inline void *graph_memory(graph *g, size_t bytes) {
    bytes = (size_t)round_up((int64_t)bytes, _Alignof(max_align_t));
    if ((!g->free || (size_t)(g->end - g->free) < bytes) && !add_block(g, bytes)) return NULL;
    g->free += bytes;
    return g->free - bytes;
}

void *graph_zeros(graph *g, int64_t count, size_t bytes) {
    void *room = g->status == REAMS_OK ? graph_memory(g, (size_t)count * bytes) : NULL;
    return room ? memset(room, 0, (size_t)count * bytes) : NULL;
}

void release_graph(graph *g) {
    for (graph *inner = g->first_inner, *next = NULL; inner; inner = next)
        next = inner->next_inner, release_graph(inner);
    for (block *b = g->blocks, *next = NULL; b; b = next) next = b->next, free(b);
    *g = (graph){0};
}

static void *copy_of(graph *g, const void *data, size_t bytes) {
    void *copy = graph_memory(g, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

/* ---- What a failed graph gives. Nothing writes them. ---- */

static value lost_value = {{.form = {REAMS_FLOAT64, 2, {1, 1}}}};
static node lost_node = {.out = {&lost_value, &lost_value, &lost_value, &lost_value, &lost_value}};

value *fail_graph(graph *g, reams_status status) {
    if (g->status == REAMS_OK) g->status = status;
    return &lost_value;
}

/* ---- Values and nodes ---- */

static value *new_value(graph *g, node *maker, int index) {
    value *v = graph_memory(g, sizeof *v);
    if (!v) return NULL;
    v->maker = maker, v->index = index, v->number = g->value_count++;
    v->is_bound = false, v->destination = NULL;
    v->last_use = 0, v->owner = NULL, v->scratch.data = NULL;
    v->view.storage = NULL, v->view.offset = 0;
    return v;
}

value *add_input(graph *g, const view *v) {
    value *input = new_value(g, NULL, 0);
    if (!input) return &lost_value;
    copy_layout(&input->view, v);
    return input;
}

static const void *copy_options(graph *g, const operation *op, const void *options) {
    char *copy = copy_of(g, options, op->options_bytes);
    const char **text = copy ? text_in(op, copy) : NULL;
    if (text) *text = copy_of(g, *text, strlen(*text) + 1);
    return copy;
}

static void add_result(graph *g, node *y, int k, const reams_form *form) {
    value *v = y->results[k] = new_value(g, y, k);
    if (!v) return;
    copy_form(&v->view.form, form), row_major_strides(form, v->view.strides);
    v->sibling = y->first_result, y->first_result = v;
}

static reams_status find_view(graph *g, node *y) {
    view seen = {.form = *form_of(y->in[0])};
    row_major_strides(&seen.form, seen.strides);
    TRY(y->op->view(y->options, &seen));
    y->dtype = seen.form.dtype, y->batch.ndim = 0;
    add_result(g, y, 0, &seen.form);
    return REAMS_OK;
}

static reams_status find_results(graph *g, node *y) {
    call c = {y->op, y->options, y->input_count};
    for (int k = 0; k < y->input_count; k++) c.input[k] = y->in[k] ? &y->in[k]->view : NULL;
    TRY(check_call(&c));
    y->dtype = c.dtype, copy_form(&y->batch, &c.batch);
    memcpy(y->input_rank, c.input_rank, sizeof c.input_rank);
    for (int k = RESULTS - 1; k >= 0; k--) {
        const int start = y->op->output[k].updates;
        if (has_result(y->op, k) && (start == NOT_UPDATED || y->in[start]))
            add_result(g, y, k, result_form(&c, k));
    }
    return REAMS_OK;
}

static node *new_node(graph *g, const operation *op, const void *options, int count, value *const *inputs) {
    node *y = g->status == REAMS_OK ? graph_memory(g, sizeof *y) : NULL;
    if (!y) return NULL;
    y->op = op, y->options = copy_options(g, op, options), y->input_count = count;
    y->in = (value **)copy_of(g, (const void *)inputs, (size_t)count * sizeof(value *));
    y->first_result = NULL, y->body = NULL;
    y->results = (value **)memset((void *)y->out, 0, sizeof y->out), y->result_count = RESULTS;
    return g->status == REAMS_OK ? y : NULL;
}

static node *append(graph *g, node *y) {
    if (g->status != REAMS_OK) return &lost_node;
    y->number = g->last ? g->last->number + 1 : 1, y->previous = g->last, y->next = NULL;
    *(g->last ? &g->last->next : &g->first) = y;
    return g->last = y;
}

node *add_node(graph *g, const operation *op, const void *options, int count, value *const *inputs) {
    node *y = new_node(g, op, options, count, inputs);
    if (y) fail_graph(g, blame(op->about.name, op->view ? find_view(g, y) : find_results(g, y)));
    return append(g, y);
}

node *add_checked_node(graph *g, const operation *op, const void *options, int count, value *const *inputs,
                       int result_count, const reams_form *forms) {
    node *y = new_node(g, op, options, count, inputs);
    if (y) y->results = NEW_IN(g, value *, result_count), y->result_count = result_count, y->batch.ndim = 0;
    for (int k = 0; k < result_count && g->status == REAMS_OK; k++) add_result(g, y, k, &forms[k]);
    return append(g, y);
}

any_options bare_options(const node *y, const char **text) {
    any_options options = {{0}};
    if (y->op->options_bytes) memcpy(&options, y->options, y->op->options_bytes);
    for (unsigned words = y->op->padding; words; words &= words - 1)
        memset(options.bytes + (size_t)4 * __builtin_ctz(words), 0, 4);
    const char **own = text_in(y->op, (void *)y->options);
    *text = own ? *own : NULL;
    if (own) memset(options.bytes + ((const char *)own - (const char *)y->options), 0, sizeof *own);
    return options;
}
