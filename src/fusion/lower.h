/* From a group of nodes to the routine that runs them for one member. */
#pragma once
#include "fusion/axes.h"
#include "routine/routine.h"

enum { NO_AXIS = -1 };

/* Which value a port is joined to, and by which of its axes. A sum over the batch goes by way of its terms,
 * which have `summed` more axes in front; for a TOTAL_PORT, one. */
typedef struct binding {
    const value *value;
    int summed;
    int64_t length; /* of its loop, if it is stepped; negative if that runs in reverse */
    int8_t batch_axis[MOST_BATCH_AXES], member_axis[REAMS_MAX_DIMS];
} binding;

/* Gives a port's array the strides with which neighbouring members lie side by side. */
void put_batch_last(const port *p, const binding *b, int batch_axes, view *v);

typedef struct group {
    int node_count;
    const node **nodes; /* in order */
    int output_count;
    value **outputs;
    class_set batch;
} group;

typedef struct lowered {
    routine routine;
    binding *bindings; /* for each port */
    index64 *words;    /* with the batch's extents and the loops' lengths filled in */
} lowered;

/* REAMS_ERROR_MEMORY is an error. Any other failure says why the group cannot be one routine. */
reams_status lower_group(const graph *g, const axes *a, const group *nodes, lowered *out);
void release_lowered(lowered *l);

/* What lowering one node alone shows. It may have at most MOST_BATCH_AXES. */
typedef struct trial {
    int64_t cost;
    int records;     /* but for copies and fills */
    int needed_type; /* see type_needed_by() */
} trial;

reams_status try_lowering(const axes *a, const node *y, trial *out);

/* Whether other nodes can have a result only once the kernel that makes it has ended. */
bool comes_late(const axes *a, const value *v);
