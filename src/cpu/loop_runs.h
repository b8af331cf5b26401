/* Runs of elements at any step and of any type, as plain arrays. */
#pragma once
#include "core/backend.h"
#include "kernels/elements/convert.h"

static void load_run(const stack *s, index64 at, index64 step, int count, scalar *restrict to) {
    const scalar *same = (const scalar *)s->data;
    if (s->dtype == DTYPE && step == 1)
        memcpy(to, same + at, (size_t)count * sizeof *to);
    else if (step == 0 && s->dtype == DTYPE)
        EACH(i, count) to[i] = same[at];
    else if (s->dtype == DTYPE)
        EACH(i, count) to[i] = same[at + i * step];
    else if (s->dtype == REAMS_INT32) /* a mask */
        EACH(i, count) to[i] = converted(REAMS_INT32, s->data, at + i * step);
    else
        EACH(i, count) to[i] = converted(s->dtype, s->data, at + i * step);
}
