/* Our kernels for work on each element. */
#pragma once
#include "cuda/runtime/launches.h"

lister list_map, list_first_failure;
