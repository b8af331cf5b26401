/* A routine unrolled into single numbers. Each cell is worked out once, from earlier ones. Views and copies
 * have vanished by then, constants are folded, and equal cells are one. A complex number is two cells, and a
 * truth is an int32 that is not zero. */
#pragma once
#include "routine/routine.h"

typedef enum cell_op {
    CELL_CONSTANT,
    CELL_RESULT,  /* one of those that follow a load or a call, which is its operand */
    CELL_CARRIED, /* its first operand before a loop, and its second after each turn */

    CELL_CONVERT, /* from its operand's type, which may be its own; to an integer it saturates */
    CELL_NEGATE,
    CELL_ABS,
    CELL_SQRT,
    CELL_POWER_BELOW, /* see math/scalar/scaling.h */
    CELL_ADD,
    CELL_SUBTRACT,
    CELL_MULTIPLY,
    CELL_DIVIDE,
    CELL_MIN, /* NaN wins */
    CELL_MAX,
    CELL_LESS, /* from here on the result is 0 or 1 */
    CELL_AT_MOST,
    CELL_EQUAL,
    CELL_UNEQUAL,
    CELL_AND,
    CELL_OR,
    CELL_SELECT, /* by a truth, the second operand or the third */
    CELL_DOT,    /* the sum of the products of each two operands */

    /* These have no value. */
    CELL_LOAD,  /* a result for each part of each element of a port */
    CELL_STORE, /* an operand for each */
    CELL_CALL,  /* likewise for a record's operands, in their order */
    CELL_LOOP,  /* if it stops, its operand is the truth that it goes on */
    CELL_END
} cell_op;

typedef struct cell {
    cell_op op;
    reams_dtype type; /* never complex */
    int first, count; /* of its operands, in the list of all */
    int results;      /* how many follow it */
    int detail;       /* a port; a loop's word; for a call, a bit for each operand that it reads */
    union {
        double real;
        int64_t whole;
        const record *record; /* of one member, row-major. Its addresses only say what is there. */
    };
    bool is_uniform; /* the same for every member and every turn */
    bool is_hidden;  /* from what comes later, since its loop has ended */
    int last_use;    /* see find_uses() */
} cell;

/* The first failure sticks, and whatever is added after it is cell 0. */
typedef struct cells {
    reams_status status;
    int count, operand_count, record_count;
    cell *all;
    int *operands, *table, table_size;
    record **records;
} cells;

static inline int operand_of(const cells *c, const cell *x, int k) { return c->operands[x->first + k]; }
static inline int parts_in(reams_dtype dtype) { return 1 + is_complex(dtype); }
static inline int cells_in(const stack *s) {
    return s->data ? (int)(s->rows * s->cols) * parts_in(s->dtype) : 0;
}

/* ---- Building ---- */

void open_cells(cells *c);
void release_cells(cells *c);

/* As it is given, but an equal one that is there already will do unless it has effects. */
int add_cell(cells *c, cell x, int count, const int *operands);

/* Keeps a loop's cells from serving what comes after it. */
void hide_cells_from(cells *c, int start);

/* A copy that lasts as long as the cells, and is the same for equal records. */
const record *intern_record(cells *c, const record *r);

/* These fold what they can, but never so as to lose a NaN. */
int real_cell(cells *c, reams_dtype type, double x);
int whole_cell(cells *c, reams_dtype type, int64_t x);
int convert_cell(cells *c, reams_dtype type, int a);
int unary_cell(cells *c, cell_op op, int a);
int binary_cell(cells *c, cell_op op, int a, int b);
int select_cell(cells *c, int truth, int a, int b);
int dot_cell(cells *c, int terms, int *pairs); /* which it overwrites */

/* ---- Reading ---- */

enum { UNUSED_CELL = 0 };

/* A product's cells come a tile at a time, so that neighbours share their operands. */
enum { TILE_ROWS = 2, TILE_COLS = 4 };

/* Gives each cell the number of the last that needs it, and UNUSED_CELL to those that lead to no store. What
 * a loop reads from before it is needed until its end. */
void find_uses(cells *c);
