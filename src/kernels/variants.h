/* The meanings of VARIANT that the host and a GPU kernel must agree on. */
#pragma once

/* matmul_tiles: which inputs are read down their columns, and whether the sums are longer than a tile. */
enum { TILES_LEFT_DOWN = 1, TILES_RIGHT_DOWN = 2, TILES_DEEP = 4 };
