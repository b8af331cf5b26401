/* Copies to shared memory that go on in the background, and are awaited in groups. Before the A100, and off a
 * GPU, they are done at once. One that does not read writes zeros, and may be from any address. */
#pragma once
#include "math/warp/simt.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
FN void begin_entry_copy(const scalar *from, scalar *to, bool reads) {
    asm volatile(
        "{.reg .pred skips; setp.eq.u32 skips, %2, 0;"
        "cp.async.ca.shared.global [%0], [%1], %3, skips;}" ::"r"((unsigned)__cvta_generic_to_shared(to)),
        "l"(from), "r"((int)reads), "n"((int)sizeof(scalar)));
}

FN void end_copies(void) { asm volatile("cp.async.commit_group;"); }

#define AWAIT_COPIES_BUT(latest_groups)                                                                      \
    asm volatile("cp.async.wait_group %0;" ::"n"((int)(latest_groups)) : "memory")
#else
FN void begin_entry_copy(const scalar *from, scalar *to, bool reads) { *to = reads ? *from : constant(0); }
FN void end_copies(void) {}

#define AWAIT_COPIES_BUT(latest_groups)
#endif
