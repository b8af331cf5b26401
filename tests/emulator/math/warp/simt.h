/* src/math/warp/simt.h, on fibers. */
#pragma once
#include "fibers.h"
#include "math/scalar/scalar.h"

enum { WARP = 32 };

FN int thread_index(void) { return fiber_thread; }
FN int warp_lane(void) { return fiber_thread % WARP; }
FN void block_sync(void) { fiber_block_sync(); }
FN void warp_sync(void) { fiber_exchange(0); }
FN int count_in(int *counter) { return (*counter)++; }
FN void raise_to(unsigned *word, unsigned least) { *word = GREATER(*word, least); }
FN void device_fence(void) {}
FN void await_other_blocks(int round) { (void)round, fiber_await_other_blocks(); }
FN void prefetch(const void *address) { (void)address; }
FN int lowest_bit(unsigned bits) { return __builtin_ffs((int)bits) - 1; }

FN unsigned warp_ballot(bool vote) {
    const unsigned long long *votes = fiber_exchange(vote);
    unsigned bits = 0;
    EACH(lane, WARP) bits |= (unsigned)votes[lane] << lane;
    return bits;
}

FN unsigned group_max(unsigned x, int size) {
    const unsigned long long *group = fiber_exchange(x) + warp_lane() / size * size;
    EACH(lane, size) x = GREATER(x, (unsigned)group[lane]);
    return x;
}

FN index64 shuffle_index(index64 x, int lane) {
    return (index64)fiber_exchange((unsigned long long)x)[lane & (WARP - 1)];
}

FN number shuffle(number x, int lane) {
    index64 bits = 0;
    memcpy(&bits, &x, sizeof x);
    bits = shuffle_index(bits, lane);
    memcpy(&x, &bits, sizeof x);
    return x;
}

FN number shuffle_across(number x, int flip) { return shuffle(x, warp_lane() ^ flip); }
