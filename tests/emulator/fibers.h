/* Runs a block's threads as fibers, one at a time. Each warp runs as far as it can before the next starts,
 * and blocks take turns at forward and reverse order, so that a missing barrier gives a wrong answer. */
#pragma once
#include <stdbool.h>

#pragma GCC visibility push(default)
extern int fiber_thread;
void fiber_block_sync(void);

/* Waits for the warp, and gives what each of its 32 lanes passed. */
const unsigned long long *fiber_exchange(unsigned long long value);
#pragma GCC visibility pop

/* False if the threads of a warp did not all reach the same barrier. */
bool run_fibers(int threads, bool reversed, void (*body)(void *argument), void *argument);
