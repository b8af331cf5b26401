/* What the host and the resident kernels agree on.
 *
 * Such a kernel takes many steps of Householder's reduction in one launch, with the matrix in the registers
 * of many blocks that all run at once. A block holds a few whole lines, and its threads lie along them. A
 * step then costs the delay of a message through the L2 cache, where condense.h pays for a launch and for a
 * pass over memory.
 *
 * A block has ROWS warps and COLS lines, and a thread SIDES entries of each. VARIANT says that the lines are
 * rows in memory. */
#pragma once

enum { RESIDENT_BYTES = 512 }; /* of the matrix, in a thread's registers; more takes shelves.h's shelves */

/* On one multiprocessor. Twelve spill registers: that gains a tenth for a large batch, and loses as much for
 * one matrix. */
enum { RESIDENT_WARPS = 8 };

/* The operands are laid out as in kernels/blocked/condensed.h, and the reflectors start as zeros. */
enum {
    RESIDENT_MATRIX,
    RESIDENT_DIAGONALS,
    RESIDENT_MAIL,  /* zeros at first, with a column for each box; see mail.h */
    RESIDENT_NOTES, /* those of the left side, and then of the right */
    RESIDENT_REFLECTORS,
    RESIDENT_RIGHT_REFLECTORS,
    RESIDENT_SHELVES /* room for the lines of each block of a launch */
};

/* Each box has two columns, for even and odd steps. A bidiagonal reduction has one more for each block's
 * worth of columns. */
enum { BOX_OF_PRODUCTS, BOX_OF_ENTRIES, FIRST_BOX_OF_PARTS };

/* Every launch starts at a multiple of this, which keeps the blocks' lines and the stamps in step. */
enum { RESIDENT_STRIDE = 32 };
