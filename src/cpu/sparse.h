/* The provider of sparse records on the CPU. */
#pragma once
#include "core/backend.h"

extern const provider sparse_provider;

/* cpu/sweeps.c, for one type. */
typedef void sparse_runner(const record *r, int most_threads);
