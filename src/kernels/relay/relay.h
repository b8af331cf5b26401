/* What the host and the relay kernels agree on.
 *
 * In a relay, a block holds a few columns of a matrix in its registers. It applies the steps of the blocks
 * before it as they are published, and then takes and publishes its own. So a whole factorisation is one
 * launch, and one matrix fills the card. No block waits for a later one, so they need not all run at once.
 *
 * ROWS is the number of warps in a block, and COLS that of its columns. */
#pragma once

enum {
    RELAY_MATRIX,    /* column-major, and worked on in place */
    RELAY_PUBLISHED, /* zeros at first; a column for each step, with its note in the last row */
    RELAY_TICKETS,   /* a zero at first, for the whole batch */
    RELAY_ORDER,     /* of an LU: where each row has gone */
    RELAY_PIVOTS
};

enum { RELAY_BYTES = 512, RELAY_WARPS = 8 }; /* of the matrix in one thread, and at most in a block */
enum { RELAY_NARROWEST = 64 };               /* a block's row, in bytes, in double precision */
enum { RELAY_DOUBLE_ROWS = RELAY_WARPS * 32 * RELAY_BYTES / RELAY_NARROWEST };

/* substitute_relay.h takes the record as it is, but for one more operand: zeros at first, with a column for
 * each triangle and right-hand side. The unknowns lie after a head of so many rows, and a block has so many.
 */
enum { RELAY_UNKNOWNS_FOUND = 4, RELAY_HEAD = 32, RELAY_UNKNOWNS = 32 };

/* cholesky_relay.h, whose blocks each hold a square tile of order COLS; SIDES of them share a multiprocessor.
 */
enum {
    TILES_GIVEN,
    TILES_FACTOR,
    TILES_PUBLISHED = RELAY_TICKETS + 1, /* a column for each tile of the lower triangle, row by row */
    TILES_BOARD /* int32 zeros at first: a column for each row of tiles, so that they lie apart in the cache
                 */
};

/* How many tiles of the row are published; and in the first column, why the matrix has failed. */
enum { BOARD_DONE, BOARD_NOT_FINITE, BOARD_FAILED_STEP, BOARD_TICKETS, BOARD_ROWS = 32 };
