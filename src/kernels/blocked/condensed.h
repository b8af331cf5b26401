/* What the host and the kernels agree on for eigh and svd of matrices in global memory, which are condensed
 * to a real tridiagonal or bidiagonal matrix and then solved by divide and conquer. Every record has one
 * batch axis and the sizes of passing_over.h, and matrices are column-major unless their strides say
 * otherwise. */
#pragma once
#include "math/scalar/portable.h"

enum { CONDENSED_LARGEST = 16384 }; /* a power of two; see make_secular() */

/* ---- condense.h: VARIANT is the pass ---- */

typedef enum pass_kind { PASS_LEFT, PASS_RIGHT, PASS_HERMITIAN } pass_kind;

enum {
    PASS_MATRIX,           /* transposed for the right pass */
    PASS_DIAGONALS,        /* real: d, and then e */
    PASS_REFLECTORS,       /* a column for each step, with its 1; zeros at first */
    PASS_NOTES,            /* the columns below */
    PASS_OTHER_REFLECTORS, /* of the other side; a Hermitian matrix has only one */
    PASS_OTHER_NOTES
};
enum { NOTE_EVEN_PRODUCT, NOTE_ODD_PRODUCT, NOTE_TAU, NOTE_COUNT };

enum { PASS_WARPS = 8 };

/* The lines of one warp. The right pass has a lane for each, since they lie side by side in memory. */
#define PASS_WARP_LINES(kind) ((kind) == PASS_RIGHT ? 32 : 4)

/* The line of a member's first warp, whose loads are then aligned. */
#define PASS_FIRST_LINE(kind, step) ((kind) == PASS_RIGHT ? ((step) + 1) & -32 : (step) + 1)

/* ---- panel_weights.h ---- */

enum { PANEL = 64 };
enum { PANEL_CONJUGATES, PANEL_GRAM, PANEL_NOTES };

/* ---- divide.h: VARIANT is the number of sides ---- */

enum {
    DIVIDE_DIAGONALS,
    DIVIDE_STATE,  /* LINE_NUMBERS reals for each line, the lines rounded up to DIVIDE_LINES */
    DIVIDE_BASES,  /* real, n x n: for each side the vectors of even levels, those of odd ones, and their mix
                    */
    DIVIDE_VALUES, /* the results */
    DIVIDE_LEFT,
    DIVIDE_RIGHT,
    DIVIDE_INFO
};
enum { BASIS_EVEN, BASIS_ODD, BASIS_MIX, BASIS_COUNT };
enum { DIVIDE_LINES = 32, LINE_NUMBERS = 32 }; /* the lines of one block */

/* Level l merges blocks of 2^l lines, in the turns from l MERGE_TURNS on. */
enum { TURN_START = -1, TURN_POSE, TURN_ROOTS, TURN_WEIGH, TURN_VECTORS, MERGE_TURNS };
enum { OWN_PRODUCT_HALF = 32 }; /* larger blocks leave their mix for the host to multiply */
