/* The few words that a GPU kernel may use beyond plain C. The tests swap this file and entry.h for ones that
 * run the same kernels on fibers. Every thread of a warp must reach each warp-wide call. */
#pragma once
#include "math/scalar/scalar.h"

enum { WARP = 32 };

#ifdef __CUDACC__
FN int thread_index(void) { return (int)threadIdx.x; }
FN int warp_lane(void) { return (int)(threadIdx.x % WARP); }
FN void block_sync(void) { __syncthreads(); }
FN void warp_sync(void) { __syncwarp(); }
FN unsigned warp_ballot(bool vote) { return __ballot_sync(~0U, vote); }
FN void prefetch(const void *address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }
FN int lowest_bit(unsigned bits) { return __ffs((int)bits) - 1; }

/* Adds one, and gives what was there. */
FN int count_in(int *counter) { return atomicAdd(counter, 1); }
FN void raise_to(unsigned *word, unsigned least) { atomicMax(word, least); }
FN void device_fence(void) { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

/* In each round of a wait for another block's writes. After about a minute, a hang becomes a failed launch.
 */
FN void await_other_blocks(int round) {
    if (round == 1 << 27) __trap();
}

/* The greatest over each `size` neighbouring lanes, a power of two. */
FN unsigned group_max(unsigned x, int size) {
#if __CUDA_ARCH__ >= 800
    if (size == WARP) return __reduce_max_sync(~0U, x);
    if (size == WARP / 2) { /* unlike shuffles, these leave the path to shared memory free */
        bool is_high = warp_lane() >= size;
        unsigned low = __reduce_max_sync(~0U, is_high ? 0 : x),
                 high = __reduce_max_sync(~0U, is_high ? x : 0);
        return is_high ? high : low;
    }
#endif
    UNROLL for (int flip = 1; flip < size; flip *= 2) x = max(x, __shfl_xor_sync(~0U, x, flip));
    return x;
}

/* The value that the given lane of this warp passes, or the lane whose number differs by `flip`. */
FN number shuffle(number x, int lane) { return __shfl_sync(~0U, x, lane); }
FN number shuffle_across(number x, int flip) { return __shfl_xor_sync(~0U, x, flip); }
FN index64 shuffle_index(index64 x, int lane) { return __shfl_sync(~0U, x, lane); }

#else /* What crews use, which on a CPU are one thread. */
FN int thread_index(void) { return 0; }
FN int warp_lane(void) { return 0; }
FN void block_sync(void) {}
FN void warp_sync(void) {}
FN unsigned warp_ballot(bool vote) { return vote; }
FN number shuffle_across(number x, int flip) { return (void)flip, x; }
#endif
