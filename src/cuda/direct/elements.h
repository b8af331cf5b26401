/* Our kernels for work on each element, and for reductions. */
#pragma once
#include "cuda/runtime/launches.h"

lister list_map, list_sum, list_first_failure;
