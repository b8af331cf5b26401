#include "fuzz.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* A Matrix Market file of a few bytes may rightly describe a huge matrix, so large allocations fail. */
enum { LARGEST_ALLOCATION = (1 << 20) + 64 };

int real_posix_memalign(void **data, size_t alignment, size_t bytes) __asm__("__real_posix_memalign");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
int small_posix_memalign(void **data, size_t alignment, size_t bytes) __asm__("__wrap_posix_memalign");
void *small_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

int small_posix_memalign(void **data, size_t alignment, size_t bytes) {
    return bytes > LARGEST_ALLOCATION ? ENOMEM : real_posix_memalign(data, alignment, bytes);
}

void *small_calloc(size_t count, size_t size) {
    return count * size > LARGEST_ALLOCATION ? NULL : real_calloc(count, size);
}

const char *as_file(const char *data, size_t size) {
    static int file;
    static char path[32];
    if (!file) snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
    REQUIRE(!ftruncate(file, 0) && pwrite(file, data, size, 0) == (ssize_t)size);
    return path;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    static reams_context *ctx;
    if (!ctx) REQUIRE(reams_open("cpu", &ctx) == REAMS_OK);
    try_input(ctx, data, size);
    return 0;
}
