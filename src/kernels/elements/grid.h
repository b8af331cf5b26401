/* For kernels that stream through memory and add up sums across the whole grid. */
#pragma once
#include "math/warp/simt.h"

#ifdef __CUDACC__
/* Data that is read once leaves the cache first, and so does not push out the vectors. */
#define READ_ONCE(address) __ldcs(address)
#define READ_OFTEN(address) __ldg(address)
#define READ_FROM_OTHER_BLOCKS(address) __ldcg(address)

/* Publishes this block's writes and gives how many blocks came before. The last resets the counter. */
FN unsigned count_block(unsigned *counter, unsigned blocks) {
    __threadfence();
    unsigned before = atomicInc(counter, blocks - 1);
    __threadfence();
    return before;
}
#else
#define READ_ONCE(address) (*(address))
#define READ_OFTEN(address) (*(address))
#define READ_FROM_OTHER_BLOCKS(address) (*(address))

FN unsigned count_block(unsigned *counter, unsigned blocks) {
    unsigned before = *counter;
    *counter = (before + 1) % blocks;
    return before;
}
#endif

/* Whether all the other blocks have been here. If so, what they wrote before can be read. The flag is in the
 * block's memory. */
FN bool comes_last(unsigned *counter, int blocks, bool *flag) {
    block_sync();
    if (thread_index() == 0) *flag = count_block(counter, (unsigned)blocks) == (unsigned)blocks - 1;
    block_sync();
    return *flag;
}

/* The sum over each aligned run of `lanes` lanes, a power of two. */
FN double sum_over_lanes(double x, int lanes) {
    for (int flip = 1; flip < lanes; flip *= 2) {
        index64 bits = 0;
        double other = 0;
        memcpy(&bits, &x, sizeof x);
        bits = shuffle_index(bits, warp_lane() ^ flip);
        memcpy(&other, &bits, sizeof other);
        x += other;
    }
    return x;
}
