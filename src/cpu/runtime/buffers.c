#include "cpu/runtime/buffers.h"

#include "core/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { KEPT = 4, LEAST_PAGES = 2, MOST_PAGES = 128 };

/* An address, aligned to a huge page, plus its length in such pages: one word, so no lock is needed. */
static char *_Atomic kept[KEPT];
static atomic_uint next_slot;

static int64_t pages_in(const char *entry) { return (int64_t)((uintptr_t)entry % HUGE_PAGE); }
static bool is_worth_keeping(int64_t bytes) {
    return bytes >= LEAST_PAGES * HUGE_PAGE && bytes <= MOST_PAGES * HUGE_PAGE;
}

void *buffer_take(int64_t bytes) {
    if (!is_worth_keeping(bytes)) return host_buffer(bytes);
    int64_t pages = divide_up(bytes, HUGE_PAGE);
    for (int i = 0; i < KEPT; i++) {
        char *entry = kept[i];
        if (pages_in(entry) == pages && atomic_compare_exchange_strong(&kept[i], &entry, NULL))
            return entry - pages;
    }
    return host_buffer(pages * HUGE_PAGE);
}

void buffer_give_back(void *data, int64_t bytes) {
    if (is_worth_keeping(bytes)) {
        int64_t pages = divide_up(bytes, HUGE_PAGE);
        madvise(data, (size_t)(pages * HUGE_PAGE), MADV_FREE);
        char *oldest = atomic_exchange(&kept[next_slot++ % KEPT], (char *)data + pages);
        data = oldest ? oldest - pages_in(oldest) : NULL;
    }
    free(data);
}
