/* Turning a square of a CPU's vectors about its diagonal. */
#pragma once
#include "math/scalar/real.h"

#define IN_REGISTERS _Pragma("GCC unroll 16")

/* Processors shuffle cheaply within blocks of 16 bytes, or by whole blocks. So numbers are zipped within
 * their blocks, and then the blocks are unzipped. */
#define BLOCK_LANES (16 / NUMBER_BYTES)
#if NUMBER_BYTES == 4
#define ZIP_BLOCK(block, half)                                                                               \
    4 * block + 2 * half, 4 * block + 2 * half + LANES, 4 * block + 2 * half + 1,                            \
        4 * block + 2 * half + 1 + LANES
#define WHOLE_BLOCK(block) 4 * (block), 4 * (block) + 1, 4 * (block) + 2, 4 * (block) + 3
#else
#define ZIP_BLOCK(block, half) 2 * block + half, 2 * block + half + LANES
#define WHOLE_BLOCK(block) 2 * (block), 2 * (block) + 1
#endif

#if LANE_BYTES == 16
#define ZIP(half) ZIP_BLOCK(0, half)
#define UNZIP(odd) WHOLE_BLOCK(odd)
#elif LANE_BYTES == 32
#define ZIP(half) ZIP_BLOCK(0, half), ZIP_BLOCK(1, half)
#define UNZIP(odd) WHOLE_BLOCK(odd), WHOLE_BLOCK(2 + odd)
#else
#define ZIP(half) ZIP_BLOCK(0, half), ZIP_BLOCK(1, half), ZIP_BLOCK(2, half), ZIP_BLOCK(3, half)
#define UNZIP(odd) WHOLE_BLOCK(odd), WHOLE_BLOCK(2 + odd), WHOLE_BLOCK(4 + odd), WHOLE_BLOCK(6 + odd)
#endif

FN void transpose_square(real *square) {
    real moved[LANES];
    IN_REGISTERS for (int span = 1; span < BLOCK_LANES; span *= 2) {
        IN_REGISTERS for (int i = 0; i < LANES; i += 2) {
            const real *pair = square + i - i % BLOCK_LANES / 2;
            moved[i] = __builtin_shufflevector(pair[0], pair[BLOCK_LANES / 2], ZIP(0));
            moved[i + 1] = __builtin_shufflevector(pair[0], pair[BLOCK_LANES / 2], ZIP(1));
        }
        IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] = moved[i];
    }
    IN_REGISTERS for (int span = BLOCK_LANES; span < LANES; span *= 2) {
        IN_REGISTERS for (int i = 0; i < LANES / 2; i++) {
            const real *pair = square + 2 * i - i % BLOCK_LANES;
            moved[i] = __builtin_shufflevector(pair[0], pair[BLOCK_LANES], UNZIP(0));
            moved[i + LANES / 2] = __builtin_shufflevector(pair[0], pair[BLOCK_LANES], UNZIP(1));
        }
        IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] = moved[i];
    }
}
