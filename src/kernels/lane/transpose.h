/* Turning a square of a CPU's vectors about its diagonal. */
#pragma once
#include "math/scalar/real.h"

#if LANES == 2
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#elif LANES == 4
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#elif LANES == 8
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#else
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#endif

#define IN_REGISTERS _Pragma("GCC unroll 16")

/* log2(LANES) perfect shuffles transpose a square of numbers. */
FN void transpose_square(real *square) {
    IN_REGISTERS for (int span = 1; span < LANES; span *= 2) {
        real zipped[LANES];
        IN_REGISTERS for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = __builtin_shufflevector(square[i], square[i + LANES / 2], ZIP_LOW);
            zipped[2 * i + 1] = __builtin_shufflevector(square[i], square[i + LANES / 2], ZIP_HIGH);
        }
        IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] = zipped[i];
    }
}
