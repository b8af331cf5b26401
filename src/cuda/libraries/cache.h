/* Compiled kernels on disk. The cache is only ever a short cut: whatever goes wrong with it, we compile. */
#pragma once
#include "cuda/libraries/compiler.h"

uint64_t hash_of_text(const char *text);

/* Names all that a binary depends on, and its user. */
uint64_t cache_key(const compiler *c, const char *source);

/* Its folder, which this makes; or why nothing can be kept there. */
void describe_cache(reams_library *out);

/* False if the entry is missing, cut short or damaged, or if another user could have written it. */
bool cache_read(uint64_t key, binary *out);

/* Also removes the entries that have gone unused for longest, if there are too many. */
void cache_write(uint64_t key, const binary *b);
