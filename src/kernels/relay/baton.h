/* How a relay's blocks pass work on. A number is published with its bits flipped, over a zero. So a reader
 * needs no barrier and no fence: it reads until none is zero. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/relay/relay.h"
#include "math/warp/simt.h"

/* A GPU promises no order of blocks. Numbered as they start, each finds all before it running or done. */
FN int take_ticket_at(int *tickets, int *shared) {
    if (thread_index() == 0) *shared = count_in(tickets);
    block_sync();
    return *shared;
}

FN int take_ticket(const record *r, int *shared) {
    return take_ticket_at((int *)r->operand[RELAY_TICKETS].data, shared);
}

/* One NaN would flip to zero. Infinity spoils the results as well. */
FN void publish(scalar *slot, scalar z) {
    EACH(k, COMPONENTS) {
        const real x = k ? im(z) : re(z);
        ((volatile real_bits *)slot)[k] = ~to_bits(is_nan(x) ? infinity() : x);
    }
}

typedef struct sighting {
    real_bits bits[COMPONENTS];
} sighting;

/* A slot that is not due reads as a published zero. */
FN sighting look_at(const scalar *slot, bool is_due) {
    sighting s;
    EACH(k, COMPONENTS) s.bits[k] = is_due ? ((const volatile real_bits *)slot)[k] : -1;
    return s;
}

FN bool is_blank(sighting s) { return s.bits[0] == 0 || s.bits[COMPONENTS - 1] == 0; }
FN scalar value_of(sighting s) {
    return make_scalar(from_bits(~s.bits[0]), from_bits(~s.bits[COMPONENTS - 1]));
}
