/* The panels of a blocked LU or QR. A block factors one in its registers, and the rest of the matrix takes a
 * GROUP of steps in one deeper product. */
#pragma once
#include "cuda/staging/staging.h"

enum { GROUP = 128 };

typedef struct panels {
    stage stage;
    record on;
    const char *file;
    int width, thread_bytes, least_warps;
    bool keeps_warps; /* as the panels get lower */
} panels;

/* As wide as the registers allow, and so many bytes of shared memory, which hold one column more. */
int width_within(const record *r, int64_t shared_bytes);

/* `before` and `after` count the other columns of its group. */
void factor_panel(panels *p, int64_t first, int64_t width, int64_t before, int64_t after);
