/* What reading and writing .npy files share. */
#pragma once
#include "io/npy_header.h"

#include <string.h>

/* How much is moved between two looks at whether to stop. */
enum { NPY_PIECE_BYTES = 16 << 20 };

static inline reams_status system_error(const char *verb, int error) {
    return fail(REAMS_ERROR_FILE, "cannot %s it: %s", verb, strerror(error));
}
