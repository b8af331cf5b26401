/* A graph is a list of nodes, each an operation on the values of earlier ones. It is plain data: every form
 * is known as a node is added, and nothing runs until graph/run.h is asked.
 *
 * The first failure sticks to the graph, and what is added after it gives a stand-in. So a formula is written
 * without checks, and g->status is read once at its end. */
#pragma once
#include "graph/operation.h"

struct value {
    view view;               /* its form; and its memory, for an input that is bound and during a run */
    node *maker;             /* NULL for an input */
    int index, number;       /* among the maker's results, and among the graph's values */
    value *sibling;          /* the maker's next result */
    bool is_bound;           /* it stood for an input of a scan's step, which has been taken out */
    const view *destination; /* where a run must leave it, if anywhere */

    /* During a run. */
    int last_use;    /* the number of the last node that needs its memory */
    bool is_placed;  /* its memory is a destination's */
    bool is_whole;   /* it sees each element of its owner once, and so can be written */
    value *owner;    /* the temporary whose memory it sees, or NULL */
    storage scratch; /* if it is that owner; with no data otherwise */
    bool must_free;  /* that data, which is not the graph's own */
};

struct node {
    const operation *op;
    const void *options;
    int number, input_count;
    value **in;          /* NULL for one that is absent */
    value *out[RESULTS]; /* likewise */
    value **results;     /* the same, but for a scan, which has any number */
    int result_count;
    value *first_result; /* the same, as a list */
    node *previous, *next;
    const struct procedure *body; /* of a macro */

    reams_dtype dtype;
    reams_form batch;
    int8_t input_rank[REAMS_MAX_INPUTS];
    int64_t tape_end; /* how many records the tape held after it, in the last run */
};

struct graph {
    reams_status status;
    node *first, *last;
    const node *leader; /* whose provider counts as that of the whole, if not the last node's */
    const node *failed; /* in the last run */
    int value_count;

    void *tray; /* during a run: scratch that small values share, of which so many bytes are taken */
    int64_t tray_used;

    graph *first_inner, *next_inner; /* graphs that are released with this one */
    struct block *blocks;
    char *free, *end;
};

/* A graph starts as {0}, or with `free` and `end` round some aligned memory to use first. This frees the
 * rest. */
void release_graph(graph *g);

/* Memory that lasts as long as the graph, not cleared; or NULL, and the graph has failed. */
void *graph_memory(graph *g, size_t bytes);

/* The same, cleared, for so many things of a type. */
void *graph_zeros(graph *g, int64_t count, size_t bytes);
#define NEW_IN(g, type, count) ((type *)graph_zeros(g, count, sizeof(type)))

/* Makes the status the graph's, unless that has failed before. Returns the stand-in. */
value *fail_graph(graph *g, reams_status status);

/* The view may be without storage, if the input gets that before a run. */
value *add_input(graph *g, const view *v);

/* Checks and adds a node. The options and their text are copied. */
node *add_node(graph *g, const operation *op, const void *options, int count, value *const *inputs);

/* Adds a node whose results have the given forms, with no check. */
node *add_checked_node(graph *g, const operation *op, const void *options, int count, value *const *inputs,
                       int result_count, const reams_form *forms);

/* A node's options as bytes that can be compared: with no padding, and with any text apart. */
any_options bare_options(const node *y, const char **text);

/* APPLY(g, solve, NULL, a, b)->out[0] */
#define APPLY(g, name, options, ...)                                                                         \
    add_node(g, &name##_operation, options, COUNT_OF(((value *[]){__VA_ARGS__})), (value *[]){__VA_ARGS__})

static inline node *as_leader(graph *g, node *y) { return g->leader = y, y; }

static inline const reams_form *form_of(const value *v) { return &v->view.form; }
static inline reams_dtype dtype_of(const value *v) { return v->view.form.dtype; }
static inline int32_t ndim_of(const value *v) { return v->view.form.ndim; }
static inline int64_t rows_of(const value *v) { return extent_back(&v->view, 2); }
static inline int64_t cols_of(const value *v) { return extent_back(&v->view, 1); }
