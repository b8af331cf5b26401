/* How a team of threads takes a routine. A member's buffers lie in its frame, which is shared memory. The
 * steps become jobs, and the jobs go in passes, with a barrier after each. */
#pragma once
#include "routine/cells.h"

enum { MOST_AXES = RECORD_BATCH_DIMS + 4 };
enum { LONGEST_PASS = 48, MOST_TERMS = 32 }; /* in jobs; and of a sum, for one thread */
enum { RUN_BYTES = 16 };                     /* the most that a thread loads at once */

/* A walk through a buffer. All is in bytes, as if no row were padded, and an axis of extent 1 has stride 0.
 */
typedef struct walk {
    int buffer;
    reams_dtype dtype;
    int start, rank, extent[MOST_AXES], stride[MOST_AXES];
} walk;

/* The first three work out each element of their result by itself. The result is then operand 0, with at
 * least two axes. The other operands have the same axes, and one more if the job sums over it. */
typedef enum job_kind {
    MAP_JOB,
    SUM_JOB,
    PRODUCT_JOB,
    CALL_JOB, /* any other record: each operand has its batch axes, its rows and its columns */
    STEP_JOB  /* a step with no record */
} job_kind;

enum { RESULT_OPERAND = 0, WORK_OPERAND = RECORD_OPERANDS, JOB_OPERANDS };
enum { TERMS = 1, LEFT = 1, RIGHT, OLD }; /* of a sum; and of a product */

typedef struct job {
    job_kind kind;
    const routine_step *step;
    walk operand[JOB_OPERANDS];
    unsigned reads, writes; /* a bit for each operand */
    unsigned negates;       /* likewise, for those whose negatives it takes */
    unsigned holds;         /* and for those that stay in registers through its loop */
    bool sums_parts;        /* it finishes a sum that an earlier job began */
    bool is_common;         /* the block does it once for all its members, before any other kind */
    bool follows;           /* it is a map in the pass of the job before it, on the same elements */
} job;

typedef struct team_buffer {
    int bytes, row, pitch; /* a row takes up a pitch; both are 0 if it has none */
    int writers;
    bool is_common; /* it is the same for every member and turn, and lies beside the frames */
    int known_as;   /* the type in which each of its elements has the parts `value`; or NO_TYPE */
    cell value[2];
    bool is_carry;
    bool is_passing; /* it never leaves the registers of one pass */
    int held_until;  /* the job that ends a loop through which it stays in registers; or 0 */
    int offset;
} team_buffer;

typedef struct team_plan {
    const routine *routine;
    int threads; /* of a team */
    int job_count, buffer_count;
    job *jobs;
    team_buffer *buffers;
    int frame_bytes, common_bytes;
    int held_registers; /* the most in any loop */
} team_plan;

static inline bool is_elementwise(const job *j) { return j->kind <= PRODUCT_JOB; }
static inline bool is_step(const job *j, step_kind kind) { return j->step->kind == kind; }
static inline int element_bytes(const walk *w) { return (int)reams_dtype_size(w->dtype); }

#define EACH_OPERAND(k, bits)                                                                                \
    for (int k = 0; k < JOB_OPERANDS; k++)                                                                   \
        if ((bits) >> k & 1)

/* The job after the last of a pass. */
static inline job *end_of_pass(const team_plan *p, const job *first) {
    job *end = p->jobs + (first - p->jobs) + 1;
    while (end < p->jobs + p->job_count && end->follows) end++;
    return end;
}

/* Of its first `axes`. */
static inline int elements_in(const walk *w, int axes) {
    int count = 1;
    for (int axis = 0; axis < axes; axis++) count *= w->extent[axis];
    return count;
}

static inline bool same_walk(const walk *a, const walk *b) {
    bool is_same =
        a->buffer == b->buffer && a->dtype == b->dtype && a->start == b->start && a->rank == b->rank;
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = a->extent[axis] == b->extent[axis] && a->stride[axis] == b->stride[axis];
    return is_same;
}

/* Where a byte, or a stride, falls once the rows are padded. */
static inline int padded(const team_buffer *b, int bytes) {
    return b->row ? bytes + bytes / b->row * (b->pitch - b->row) : bytes;
}
