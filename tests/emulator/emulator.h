/* Stand-ins for the NVIDIA driver, NVRTC and the numerical libraries. With their folder on LD_LIBRARY_PATH
 * the unchanged GPU back end runs on the CPU. These functions let a test watch them and make them fail.
 *
 * EMULATOR_SHARED_LIMIT in the environment sets the card's shared memory; EMULATOR_GPUS, how many there are.
 */
#pragma once
#include <stdbool.h>

#pragma GCC visibility push(default)
/* The `count`th call from now that can fail, does; 0 for none. Returns what was left of the last count. */
int emulator_fail_call(int count);

/* Contexts, pools, streams, events, modules, allocations and vendor handles that are not yet released. */
int emulator_live_objects(void);

/* The launches since the recording of the last event that a stream waited for. */
int emulator_launches_not_awaited(void);

/* For the stand-ins themselves. */
bool emulator_call_fails(void);
void emulator_count_objects(int change);
#pragma GCC visibility pop
