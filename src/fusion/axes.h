/* Which axes of a graph's values are the batch.
 *
 * Axes that a node walks together form a class. A class that some node needs whole is mixed, and belongs to
 * the member; so do short inner ones. The classes that are left are batch axes, wherever they stand. A node
 * that would mix a long class, or the batch of a factorisation, stays out of every group. */
#pragma once
#include "graph/function.h"
#include "kernels/fused/words.h"

enum { MOST_ELEMENTS = 2048 }; /* in one member of a value */
enum { NOT_BATCH = -1 };

/* For one graph. It lies in that graph's memory. */
typedef struct axes {
    struct class_pool *pool;
    int (*of_value)[REAMS_MAX_DIMS];
    const char **refusal;  /* by node number: why it stays out, or NULL */
    struct axes **of_step; /* by node number, for a scan */
} axes;

/* Both give NULL if the graph has failed. The second mixes nothing, and so only says which axes are alike. */
axes *find_batch_axes(graph *g);
axes *find_alike_axes(graph *g);

int class_of(const axes *a, const value *v, int32_t axis);
int64_t extent_of_class(const axes *a, int id);

/* With extent 1 on each batch axis. */
reams_form member_form(const axes *a, const value *v);

/* ---- Sets of classes, in the order in which they were met ---- */

typedef struct class_set {
    int count; /* past MOST_BATCH_AXES it only says that there are too many */
    int id[MOST_BATCH_AXES + 1];
} class_set;

int place_in_set(const class_set *set, int id); /* or NOT_BATCH */
void add_classes(class_set *set, const class_set *more);
class_set classes_of(const axes *a, int count, value *const *values);
class_set classes_outside(const class_set *set, const class_set *other);

static inline bool same_classes(const class_set *a, const class_set *b) {
    return a->count == b->count && classes_outside(a, b).count == 0;
}

/* Of its inputs and results; for a scan, of all that its step has. */
class_set classes_of_node(const axes *a, const node *y);
