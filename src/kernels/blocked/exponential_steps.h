/* The steps between the products of a large matrix's exponential. See math/scalar/exponential.h. */
#pragma once

enum {
    EXPONENT,     /* A */
    EXPONENTIAL,  /* F, and in the end the result */
    POWERS,       /* B, B^2 and B^3, one below another */
    SPARE_SQUARE, /* G, as a product is added to it; later F^2 */
    STEP_LENGTHS, /* h: a real for each member */
    REMARKS,      /* a real for each entry of D, and then those below */
    COLUMN_NOTES  /* two reals for each column: sums, and then the sides of A or the sums of B^3 */
};
enum { GAIN_REMARK, FINITE_REMARK, TRIANGULAR_REMARK, OTHER_REMARKS };
enum { ENTRIES_IN_BLOCK = 1024, COLUMNS_IN_BLOCK = 32 };

/* The kernel's VARIANT: what its items are. */
enum { FOR_MEMBERS, FOR_ENTRIES, FOR_COLUMNS };

typedef enum exponential_step {
    /* For members, each of which has a block. */
    SURVEY_EXPONENT,
    SURVEY_POWERS,
    SPLIT_DIAGONAL,
    DOUBLE_AND_SPLIT,
    FINISH_EXPONENTIAL,
    /* For entries. */
    SCALE_EXPONENT,
    WEIGH_POWERS, /* into F for an even block, and into the spare square for an odd one */
    ADD_SQUARE,
    /* For columns, into the notes that the surveys and the finish read. */
    SUM_EXPONENT,
    SUM_SQUARE,
    SUM_CUBE,
    SUM_EXPONENTIAL
} exponential_step;
