/* Writing a file whole or not at all: readers see the old contents or the new, never a part. */
#pragma once
#include "core/status.h"

#include <limits.h>

/* A file on its way, under another name until it is published. A pipe or a device is written directly. These
 * functions return 0, or the errno of the step that failed. */
typedef struct draft {
    int file;                                   /* -1 once it is closed */
    char target[PATH_MAX], name[PATH_MAX + 32]; /* no name: nothing to publish or remove */
} draft;

int open_draft(const char *path, draft *d);
int write_draft(draft *d, const void *data, size_t bytes);
int publish_draft(draft *d);

/* Follows every open_draft, and removes what was not published. */
void close_draft(draft *d);
