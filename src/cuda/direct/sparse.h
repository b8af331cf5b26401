/* Our kernels for sparse records. */
#pragma once
#include "cuda/runtime/launches.h"

lister list_sweep, list_gather, list_gram, list_blocks;
