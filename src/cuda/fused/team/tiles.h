/* How the elements of a pass are dealt out: each thread takes a tile of them at a time. */
#pragma once
#include "cuda/fused/team/plan.h"

/* Along the rows or the columns; see deal_out() in kernels/fused/team_place.h. */
typedef struct tile_side {
    int extent, own, run, groups;
} tile_side;

typedef struct tiling {
    tile_side rows, cols;
    int tiles;
} tiling;

/* What one element of a pass takes, beside the terms of a product. */
typedef struct element_cost {
    int instructions, transfers, registers;
} element_cost;

tiling choose_tiling(const job *first, element_cost each, int threads);
