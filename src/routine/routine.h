/* A routine is what a fused group does for one member of its batch, as plain data: a list of steps on small
 * buffers of its own, which ports join to whole arrays. Each back end translates it. */
#pragma once
#include "core/backend.h"
#include "core/form.h"
#include "kernels/fused/words.h"

typedef enum port_role {
    NUMBER_PORT, /* its words are the number's parts, each a double or an integer */
    INPUT_PORT,
    OUTPUT_PORT,
    TOTAL_PORT /* an output that is summed over the batch: each of its elements has a row, of sums over parts
                */
} port_role;

enum { LONG_LINE = 128 };

typedef struct port {
    port_role role;
    reams_dtype dtype;
    int word;                               /* the first of its own */
    unsigned batch_axes;                    /* a bit for each that it has; the stride of the others is 0 */
    bool is_stepped;                        /* each turn of its loop sees another entry */
    int size, rank, extent[REAMS_MAX_DIMS]; /* of a member, which is row-major in its buffer */

    /* An output whose terms are then summed along the last batch axis, which is at least LONG_LINE long. A
     * back end may write the sums of parts of each such line in their place. */
    bool sums_lines;
} port;

typedef enum step_kind {
    LOAD_STEP,   /* fills a buffer from a port */
    STORE_STEP,  /* the reverse */
    RECORD_STEP, /* its operands lie in buffers: see place_of() */
    CARRY_STEP,  /* just before a loop: a buffer, filled by then, that the loop changes */
    LOOP_STEP,   /* the steps up to END_STEP are taken as often as its word says; loops do not nest */
    END_STEP
} step_kind;

typedef struct routine_step {
    step_kind kind;
    int port, buffer, word;
    bool stops; /* a loop, which may end for a member once its buffer, an int32 that it carries, is zero */
    record *record;
} routine_step;

/* But for the carries and what a record updates in place, each element of a buffer is written once. */
struct routine {
    int batch_axes, word_count;
    int step_count, port_count, buffer_count;
    routine_step *steps;
    port *ports;
    int64_t *buffer_bytes;
};

/* A record's operand has a stand-in for an address, which names a buffer and a byte in it. */
typedef struct place {
    int buffer;
    int64_t byte;
} place;

static inline char *address_of_buffer(int buffer) { return (char *)((uintptr_t)(buffer + 1) << 32); }

static inline place place_of(const void *address) {
    return (place){(int)((uintptr_t)address >> 32) - 1, (int64_t)((uintptr_t)address & UINT32_MAX)};
}

/* ---- Building. A routine starts as {0}. ---- */

reams_status add_buffer(routine *r, int64_t bytes, int *buffer);
reams_status add_port(routine *r, const port *p, int *index); /* gives it its words */
reams_status add_step(routine *r, routine_step step);         /* copies its record */

/* Drops the steps that lead to no port. */
reams_status prune_routine(routine *r);
void release_routine(routine *r);

/* Makes room for one more in a list that grows by doubling. */
reams_status grow_list(void **list, int count, size_t bytes);
#define GROW(list, count) grow_list((void **)&(list), count, sizeof *(list))

/* ---- Reading ---- */

/* A GPU kernel has the mathematics of math/ for one type alone. This is the type that a record needs, or
 * NO_TYPE if it is plain arithmetic. */
enum { NO_TYPE = -1 };
int type_needed_by(const record *r);

/* Whether it has a loop that stops. That is an iteration on data which stay on the chip, so its time goes on
 * instructions and not on memory. */
bool iterates(const routine *r);

static inline int64_t line_length(const routine *r, const index64 *words) {
    return words[EXTENT_WORDS + r->batch_axes - 1];
}

/* Of the batch, each of which gives a partial total. */
int64_t count_parts(const routine *r, const translation *t, const index64 *words);

/* Roughly what a record takes to compile, in instructions. */
int64_t cost_of_record(const record *r);
