/* Checking a call against its operation's signature, which gives the forms of its results. */
#pragma once
#include "graph/operation.h"

reams_status check_call(call *c);

/* ---- For an operation's own `check` ---- */

#define refuse_shape(...) fail(REAMS_ERROR_SHAPE, __VA_ARGS__)

/* An axis of the signature. One that is missing has extent 1. */
static inline int64_t extent_of(const call *c, char axis) {
    if (c->known_axes >> (axis - 'a') & 1) return c->extent[axis - 'a'];
    return axis == 'k' ? smaller(c->extent['m' - 'a'], c->extent['n' - 'a']) : 1;
}

static inline void set_extent(call *c, char axis, int64_t extent) {
    c->extent[axis - 'a'] = extent, c->known_axes |= 1U << (axis - 'a');
}

reams_status expect_square(const call *c, int k);

/* Gives its form to each result whose shape the signature says. check_call() ends with this. */
reams_status declare_results(call *c);
