/* What the readers of BAL and g2o files share. */
#pragma once
#include "core/backend.h"
#include "io/text.h"

#include <reams/problem_files.h>

/* A number of the text that a solve may change. Those of all the variables' tensors are counted as one list.
 */
typedef struct variable_word {
    int64_t start, index;
    int32_t length;
} variable_word;

typedef struct problem_file {
    reams_problem_file contents;
    growing text, words; /* the words in the order of the text */
} problem_file;

typedef struct problem_reader {
    const reams_context *host;
    text_reader text;
    problem_file *file;
} problem_reader;

/* The next line with more than a comment. */
reams_status next_record(problem_reader *r);

reams_status next_finite(problem_reader *r, const char *what, double *out);

/* The same, and notes where it stands, as the next variable. */
reams_status next_variable(problem_reader *r, const char *what, double *out);

/* Gives the array to a tensor with so many axes, whose members have `width` or `width` x `width` elements. */
reams_status hand_over(const problem_reader *r, growing *array, reams_dtype dtype, int32_t ndim,
                       int64_t width, reams_tensor **out);
