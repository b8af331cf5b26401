/* The operations that crews run, at any size. */
#pragma once
#include "cuda/direct/sizes.h"

lister list_crews, list_unpacking_crews, list_row_gathering;
