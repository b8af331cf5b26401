/* Runs a block's threads as fibers, one at a time. Each warp runs as far as it can before the next starts,
 * and blocks take turns at forward and reverse order, so that a missing barrier gives a wrong answer. */
#pragma once
#include <stdbool.h>

#pragma GCC visibility push(default)
extern int fiber_thread;
void fiber_block_sync(void);

/* For a whole warp. */
void fiber_await_other_blocks(void);

/* Waits for the warp, and gives what each of its 32 lanes passed. */
const unsigned long long *fiber_exchange(unsigned long long value);
#pragma GCC visibility pop

/* Runs so many blocks together: each as far as it can, in turn. False if the threads of a warp did not all
 * reach the same barrier, or if the blocks wait for each other for ever. */
bool run_fibers(int blocks, int threads, bool reversed, void (*body)(void *argument, int block),
                void *argument);
