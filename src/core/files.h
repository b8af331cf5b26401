/* Writing a file whole or not at all: readers see the old contents or the new, never a part. */
#pragma once
#include "core/status.h"

typedef struct byte_run {
    const void *data;
    size_t bytes;
} byte_run;

/* Returns 0, or the errno of the step that failed. */
int replace_file(const char *path, const byte_run *runs, int count);

/* mkdir -p. Returns 0 or an errno. */
int make_directories(const char *path);
