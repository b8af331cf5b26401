/* The operations that crews run, at any size. */
#pragma once
#include "cuda/direct/sizes.h"

lister list_crews, list_unpacking_crews, list_row_gathering;

/* Several blocks share a matrix. */
bool suits_ldl_by_blocks(const gpu *g, const record *r);
fitness ldl_by_blocks_fit(const record *r);
lister list_ldl_by_blocks;
