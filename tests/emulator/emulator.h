/* Stand-ins for the NVIDIA driver, NVRTC and the numerical libraries. With their folder on LD_LIBRARY_PATH
 * the unchanged GPU back end runs on the CPU. These functions let a test watch them and make them fail.
 *
 * The environment describes the machine:
 *   EMULATOR_GPUS          how many cards there are: 2
 *   EMULATOR_ARCHITECTURE  90
 *   EMULATOR_SHARED_LIMIT  a block's shared memory: 227 KiB
 *   EMULATOR_POOLS         whether there are memory pools: 1
 *   EMULATOR_DRIVER        its version: 13000
 * The libraries are CUDA 13.0's. Those in the folder cuda12 are CUDA 12.6.0's. */
#pragma once
#include <stdbool.h>

#pragma GCC visibility push(default)
/* The `count`th call from now that can fail, does; 0 for none. Returns what was left of the last count. */
int emulator_fail_call(int count);

/* Contexts, pools, streams, events, modules, allocations and vendor handles that are not yet released. */
int emulator_live_objects(void);

/* The launches since the recording of the last event that a stream waited for. */
int emulator_launches_not_awaited(void);

/* The launches so far whose blocks shared global memory, for want of room on the chip. */
int emulator_launches_off_chip(void);

/* For the stand-ins themselves. They fail whatever the real ones would round to TF32. */
bool emulator_forces_tf32(void);
bool emulator_call_fails(void);
void emulator_count_objects(int change);
#pragma GCC visibility pop
