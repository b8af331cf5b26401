#include "core/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

static void *checked(void *data, int64_t bytes) {
    if (!data) set_message("out of host memory, asking for %" PRId64 " bytes", bytes);
    return data;
}

void *host_bytes(int64_t bytes) { return checked(malloc((size_t)larger(bytes, 1)), bytes); }
void *host_zeros(int64_t bytes) { return checked(calloc(1, (size_t)larger(bytes, 1)), bytes); }

void *host_buffer(int64_t bytes) {
    /* Faulting in a large result 4 KiB at a time would cost more than computing it. */
    bool huge = bytes >= 2 * (int64_t)HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, huge ? HUGE_PAGE : VECTOR_ALIGNMENT, (size_t)larger(bytes, 1))) data = NULL;
    if (data && huge) madvise(data, (size_t)bytes, MADV_HUGEPAGE);
    return checked(data, bytes);
}
