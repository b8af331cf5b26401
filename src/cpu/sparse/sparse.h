/* Sparse records share out their own parts, and so are no jobs. */
#pragma once
#include "core/backend.h"

/* sweeps.c, for one type. */
typedef void sparse_runner(const record *r, int most_threads);
