/* Compiled kernels on disk. The cache is only ever a short cut: whatever goes wrong with it, we compile. */
#pragma once
#include "cuda/compiler.h"

/* Names all that a binary depends on. Not NVRTC's version: asking for it would cost more than the cache
 * saves. */
uint64_t cache_key(const char *source, int architecture);

/* Its folder, which this makes; or why nothing can be kept there. */
void describe_cache(reams_library *out);

/* False if the entry is missing, cut short or damaged. */
bool cache_read(uint64_t key, binary *out);
void cache_write(uint64_t key, const binary *b);
