/* Laying a matrix out for the caches. */
#pragma once
#include "core/memory.h"

enum { CACHE_LINE = 64 };

/* In entries of that size. An odd number of cache lines, so that a walk across the columns meets every set of
 * the cache. */
static inline int64_t padded_pitch(int64_t rows, size_t entry_bytes) {
    const int64_t line = CACHE_LINE / (int64_t)entry_bytes;
    return (divide_up(rows, line) | 1) * line;
}
