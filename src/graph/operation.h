/* An operation is defined once, with OPERATION. That gives it to the graph, and unless it is unlisted to
 * calls by name, the command and nets.
 *
 * Its signature, like that of a NumPy gufunc, names the operands and gives the checks, their messages and the
 * results' shapes. Axes before those in brackets are the batch, and broadcast.
 *
 *   a(n,n), b(n,r?) -> x(n,r?), info
 *
 *   r?          an axis that an input may lack; results that mark it then lack it too, and others have 1
 *   k           min(m, n), unless an input or `check` sets it
 *   a(*)        any shape, which `check` sees to
 *   a?(n)       an input that may be absent
 *   w:real(n)   another type than the call's: real, int32 or int64; for an input also any or index
 *   ...         the last input may be repeated
 *   info        each member's status
 *
 * A result with the name of an input starts as that input, and is updated in place. */
#pragma once
#include "core/work/submit.h"

/* Every call clears arrays of these lengths, so they leave out the header's headroom. */
enum { MOST_NAMED_INPUTS = 6, MOST_OUTPUTS = 4, MOST_PARAMETERS = 4 };
enum { INFO = MOST_OUTPUTS, RESULTS }; /* the status goes with the outputs, at a place of its own */

typedef struct call call;
typedef struct graph graph;
typedef struct node node;
typedef struct value value;

/* ---- Parameters are the fields of an operation's own struct of options ---- */

typedef struct parameter {
    reams_parameter about;
    size_t offset;
} parameter;

/* For an int, a double and a const char *. What may follow is the rest of a reams_parameter. */
#define CHOICE(type, field, summary, ...)                                                                    \
    { {#field, summary, REAMS_CHOICE, __VA_ARGS__}, offsetof(type, field) }
#define NUMBER(type, field, summary, ...)                                                                    \
    { {#field, summary, REAMS_NUMBER, NULL, __VA_ARGS__}, offsetof(type, field) }
#define TEXT(type, field, summary, ...)                                                                      \
    { {#field, summary, REAMS_TEXT, NULL, __VA_ARGS__}, offsetof(type, field) }

/* A reams_scalar is a NUMBER, and this. */
#define IMAGINARY_PART(type, field, summary)                                                                 \
    { {#field "_imag", summary}, offsetof(type, field) + offsetof(reams_scalar, im) }

/* Plans are found by the bytes of their nodes' options, where padding that differs would cost a new plan.
 * This marks the 4 bytes after a field as such. */
#define PADDING_AFTER(type, field) (1U << (offsetof(type, field) / 4 + 1))

/* Room for the options of any operation that has parameters. */
typedef struct any_options {
    _Alignas(double) char bytes[64];
} any_options;

extern const char *const no_or_yes[], *const lower_or_upper[];

/* ---- A signature, as it is read when the library loads ---- */

typedef enum operand_type { OWN_TYPE, REAL_TYPE, INT32_TYPE, INT64_TYPE, INDEX_TYPE, ANY_TYPE } operand_type;

enum { ANY_RANK = -1, NOT_UPDATED = -1 };

typedef struct operand_rule {
    char name[20];
    operand_type type;
    int rank;
    char axis[2];
    bool is_optional_axis[2], may_be_absent, is_status;
    int updates; /* the input that a result starts as */
} operand_rule;

/* ---- The definition ---- */

/* What a `backward` rule does to a cotangent, from which ops/derivatives/differentiate.c finds what the loss
 * depends on. */
typedef enum rule_kind {
    GENERAL,     /* anything, within each member */
    LINEAR,      /* likewise, but it reads no value, and so makes no NaN */
    MULTILINEAR, /* it multiplies by the other inputs */
    MOVING,      /* it only moves, copies and adds elements, and gives some to every element of the inputs */
    SELECTING,   /* likewise, but some elements get none */
    CONSTANT,    /* there is no rule, since the derivative is zero */
} rule_kind;

/* A label for each axis of a node's operands, from which the planner of fused programs finds the batch. Axes
 * with one label are walked together, and a label that no result has is summed over. */
enum { MIXED = -1, MOST_AXIS_LABELS = 64 }; /* the first is for an axis that the work needs whole */

typedef struct axis_links {
    int8_t in[REAMS_MAX_INPUTS][REAMS_MAX_DIMS], out[RESULTS][REAMS_MAX_DIMS];
} axis_links;

typedef struct operation {
    reams_operation about; /* filled from the rest; first, so that either pointer gives the other */

    const char *summary; /* NULL for one that only our own formulas use, which users cannot name */
    const char *signature;
    const char *failure;                  /* what a status k > 0 means, as in "the matrix <failure> k" */
    const char *(*explain)(int32_t info); /* or else that of any status, as in "the <name> <explanation>" */
    size_t options_bytes;
    unsigned padding; /* see PADDING_AFTER */
    parameter parameters[MOST_PARAMETERS];

    /* What the signature cannot say. It runs once the inputs' extents are known, and before the results' are.
     */
    reams_status (*check)(call *c);

    /* The ways to get the results. `run` submits records, and may leave the rest to run_expansion().
     * `expand` gives them by other operations, and is always valid; y->out[k] is NULL if k is not wanted, and
     * out[k] need only broadcast to its form.
     * `view` moves no element; `unview` is its inverse, if it has one. */
    reams_status (*run)(const reams_context *ctx, const call *c);
    void (*expand)(graph *g, const node *y, value **out);
    reams_status (*view)(const void *options, view *v);
    reams_status (*unview)(const void *options, view *v);

    /* The only way for a macro; see graph/function.h. It reads `in`, and only the forms of y's own values. */
    void (*write_out)(graph *g, const node *y, value *const *in, value **out);

    /* The ways to get derivatives, of which the first that is there counts; `expand` is the last.
     * `backward` goes from the cotangents of the results, some of which may be NULL, to those of the inputs.
     * It must be linear. out[k] may be left NULL, or keep the axes and the type that input k was broadcast or
     * converted to. `restate` is an expansion that serves only for derivatives, and need not give integers or
     * the status. */
    void (*backward)(graph *g, const node *y, value *const *bar, value **out);
    void (*restate)(graph *g, const node *y, value **out);
    rule_kind rule;

    /* Amends the labels that the signature gives: its number for each batch axis, and MIXED for the rest. */
    void (*link)(const node *y, axis_links *links);

    bool is_unlisted;        /* only graphs find it by name */
    bool is_literal;         /* its result follows from its options, and is compiled into a fused kernel */
    bool takes_integers;     /* the type that its inputs share may be one */
    bool refuses_non_finite; /* with no `info`, a status of -1 is an error too */
    bool any_device;         /* inputs and outputs need not be on the context's device */
    bool needs_outputs;      /* its kernels write every output, wanted or not */
    unsigned in_place;       /* a bit for each input that an output may be, element for element */
    unsigned for_lapack;     /* a bit for each output that, as a temporary on the host, goes by columns */

    operand_rule *input, *output; /* kept apart, where they take no room in the library's file */
    struct operation *next;       /* by name */
} operation;

/* OPERATION(solve) = {...}; defines solve_operation. */
#define OPERATION(name)                                                                                      \
    extern operation name##_operation;                                                                       \
    __attribute__((constructor(101))) static void enrol_##name(void) {                                       \
        static operand_rule rules[MOST_NAMED_INPUTS + RESULTS];                                              \
        enrol(&name##_operation, #name, rules);                                                              \
    }                                                                                                        \
    operation name##_operation

void enrol(operation *op, const char *name, operand_rule *rules);

/* Where the options point to text, or NULL if they have none. No operation has two such parameters. */
static inline const char **text_in(const operation *op, void *options) {
    for (const parameter *p = op->parameters; p < op->parameters + op->about.parameter_count; p++) {
        const char **text = (const char **)((char *)options + p->offset);
        if (p->about.kind == REAMS_TEXT && *text) return text;
    }
    return NULL;
}

/* Listed or not; or NULL. */
const operation *find_operation(const char *name);

/* Even one that only our own formulas use. */
const operation *find_any_operation(const char *name);

/* ---- A call: an operation on views ---- */

struct call {
    const operation *op;
    const void *options;
    int input_count;
    const view *input[REAMS_MAX_INPUTS]; /* NULL if absent */

    /* Set by check_call(). A rank counts the axes of one member. */
    reams_dtype dtype;
    reams_form batch; /* and the form of the status */
    int8_t input_rank[REAMS_MAX_INPUTS];
    reams_form result[MOST_OUTPUTS];
    uint32_t known_axes, missing_axes; /* a bit for each letter */
    int64_t extent['z' - 'a' + 1];

    /* For `run`: of the right forms, and overlapping nothing. NULL if not wanted. */
    const view *output[RESULTS];
    bool waits; /* its caller reads the status at once, so the host may as well wait on the way */
};

static inline bool has_result(const operation *op, int k) {
    return k == INFO ? op->about.has_info : k < op->about.output_count;
}

static inline const reams_form *result_form(const call *c, int k) {
    return k == INFO ? &c->batch : &c->result[k];
}

static inline const operand_rule *rule_of_input(const operation *op, int k) {
    return &op->input[smaller(k, op->about.input_count - 1)];
}
