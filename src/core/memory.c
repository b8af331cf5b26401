#include "core/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { VECTOR_ALIGNMENT = 64, SMALL = 1024 };

static void *checked(void *data, int64_t bytes) {
    if (!data) set_message("out of host memory, asking for %" PRId64 " bytes", bytes);
    return data;
}

void *host_zeros(int64_t bytes) {
    if (bytes > SMALL) return checked(calloc(1, (size_t)bytes), bytes);
    /* glibc's calloc passes over its cache of small blocks, and the compiler would turn memset into that. */
    void *data = malloc((size_t)larger(bytes, 1));
    if (data) explicit_bzero(data, (size_t)larger(bytes, 0));
    return checked(data, bytes);
}

void *host_buffer(int64_t bytes) {
    /* Faulting in a large result 4 KiB at a time would cost more than computing it. */
    bool huge = bytes >= 2 * (int64_t)HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, huge ? HUGE_PAGE : VECTOR_ALIGNMENT, (size_t)larger(bytes, 1))) data = NULL;
    if (data && huge) madvise(data, (size_t)bytes, MADV_HUGEPAGE);
    return checked(data, bytes);
}
