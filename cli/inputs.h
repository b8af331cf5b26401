/* An input file of either format. */
#pragma once
#include "chunks.h"

typedef struct input {
    reams_form form;
    int64_t stored_size;  /* of an element, as reams_reader_stored_size gives it */
    reams_reader *reader; /* of a .npy file */
    reams_tensor *whole;  /* or else the dense matrix, on the CPU */
} input;

bool is_matrix_market(const char *path);

/* `in` starts as zeros, and is closed even after a failure. */
reams_status open_input(const reams_context *cpu, const char *path, input *in);
reams_status read_input(const reams_context *ctx, const input *in, const chunk *part, reams_tensor **out);
void close_input(input *in);
