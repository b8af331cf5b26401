/* Messages between blocks that run at once. Each number carries its own stamp, so a reader needs no barrier
 * and no fence: it reads until the stamp is that of its step. A box is used at every other step, and a writer
 * is never further ahead than that, so one bit tells new from old. That bit is the top one of the exponent,
 * which a power of two keeps free: nothing that is sent reaches 2^34, and what underflows is far below eps^4.
 */
#pragma once
#include "math/scalar/real.h"
#include "math/warp/simt.h"

#define STAMP_BIT ((real_bits)1 << (8 * NUMBER_BYTES - 2))
#define MAIL_SHRINK ((number)0x1p-33)

FN real_bits stamp_of(int step) { return step & 2 ? 0 : STAMP_BIT; }

FN void post(scalar *slot, int step, scalar z) {
    EACH(k, COMPONENTS)
        ((volatile real_bits *)slot)[k] =
            (to_bits((k ? im(z) : re(z)) * MAIL_SHRINK) & ~STAMP_BIT) | stamp_of(step);
}

typedef struct letter {
    const scalar *slot;
    bool is_due; /* or else it reads as zero */
    real_bits bits[COMPONENTS];
} letter;

FN letter letter_at(const scalar *slot, bool is_due) {
    letter l = {slot, is_due};
    return l;
}

/* For the whole warp. */
FN void await_letters(int count, letter *letters, int step) {
    EACH(i, count)
        EACH(k, COMPONENTS) letters[i].bits[k] = stamp_of(step);
    ROLLED for (int round = 0;; round++) {
        real_bits stale = 0;
        EACH(i, count)
            EACH(k, COMPONENTS)
                if (letters[i].is_due) letters[i].bits[k] = ((const volatile real_bits *)letters[i].slot)[k];
        EACH(i, count)
            EACH(k, COMPONENTS) stale |= letters[i].bits[k] ^ stamp_of(step);
        if (!warp_ballot((stale & STAMP_BIT) != 0)) return;
        await_other_blocks(round);
    }
}

FN scalar opened(letter l) {
    return scaled(
        make_scalar(from_bits(l.bits[0] & ~STAMP_BIT), from_bits(l.bits[COMPONENTS - 1] & ~STAMP_BIT)),
        1 / MAIL_SHRINK);
}
