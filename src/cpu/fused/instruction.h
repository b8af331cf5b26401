/* The CPU interprets a routine's cells over a pack of members. A cell is then a row of the pack's frame, with
 * a number for each member, so an instruction's overhead is shared by several vectors. */
#pragma once
#include "cpu/runtime/job.h"
#include "routine/cells.h"

enum { PACK_GRAIN = 16, WIDEST_PACK = 128 };

typedef struct pack {
    char *frame;
    int count, width; /* the second is whole grains; the places past the count repeat the last member */
    index64 first, turn;
    const routine *routine;
    const index64 *words;

    /* The parts of the batch, which each give a partial total. A pack has several, from `part` on; but if its
     * routine sums lines, it is one part of one line. */
    index64 part, parts, members_in_part, parts_in_line;
} pack;

typedef struct instruction instruction;
typedef void instruction_runner(const instruction *i, const pack *p);

/* Rows are named by their first bytes in the frame. */
struct instruction {
    /* NULL for a loop, whose word is `a`, and which holds the next `count`. If `c` is set, it stops once row
     * `b` is zero; see stragglers.h. */
    instruction_runner *run;
    int to, a, b, c;
    int count;
    const int *rows; /* that many more */
    union {
        double real;
        int64_t whole;
        const port *port;
        const struct packed_call *call;
    };
};

/* For the floating and the integer type of one width, on one kind of vectors. */
typedef struct instruction_set {
    instruction_runner *real[CELL_LOAD], *whole[CELL_LOAD];                   /* by the operands' type */
    instruction_runner *to_real[REAMS_INT64 + 1], *to_whole[REAMS_INT64 + 1]; /* by the type that it was */
    instruction_runner *tile[TILE_ROWS][TILE_COLS]; /* by its last row and column; see dot_tiles.h */
    instruction_runner *load, *store, *total[2], *line_total[2]; /* of reals, and of integers */
} instruction_set;
