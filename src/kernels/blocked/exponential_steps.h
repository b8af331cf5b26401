/* The steps between the products of a large matrix's exponential. See math/scalar/exponential.h. */
#pragma once

enum {
    EXPONENT,     /* A */
    EXPONENTIAL,  /* F, and in the end the result */
    POWERS,       /* B, B^2 and B^3, one below another */
    SPARE_SQUARE, /* G, as a product is added to it; later F^2 */
    STEP_LENGTHS, /* h: a real for each member */
    REMARKS       /* a real for each entry of D, and then these: */
};
enum { GAIN_REMARK, FINITE_REMARK, TRIANGULAR_REMARK, OTHER_REMARKS };
enum { ENTRIES_IN_BLOCK = 1024 };

typedef enum exponential_step {
    /* A block for each member. */
    SURVEY_EXPONENT,
    SURVEY_POWERS,
    SPLIT_DIAGONAL,
    DOUBLE_AND_SPLIT,
    FINISH_EXPONENTIAL,
    /* A thread for each entry. */
    SCALE_EXPONENT,
    WEIGH_POWERS, /* into F for an even block, and into the spare square for an odd one */
    ADD_SQUARE
} exponential_step;
