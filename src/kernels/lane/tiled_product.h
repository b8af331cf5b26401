/* Products of square matrices in a CPU's lanes, by tiles that fill its registers. */
#pragma once
#include "kernels/lane/transpose.h"

enum { PRODUCT_TILE = 4 }; /* the most rows or columns of one */

/* gcc would read it again for each product, and so wait for the cache. */
FN scalar in_register(scalar z) {
#if defined __AVX2__ && !IS_COMPLEX
    __asm__("" : "+v"(z));
#endif
    return z;
}

/* The sums are those of lane_product(). At an edge, tiles move back and repeat some work. */
static __attribute__((noinline)) void multiply_squares_by_tiles(int n, const scalar *a, const scalar *b,
                                                                scalar *c) {
    enum { TALL = PRODUCT_TILE / COMPONENTS, WIDE = LANE_BYTES == 64 ? 4 : 2 };
    for (int row = 0; row < n; row += TALL)
        for (int col = 0; col < n; col += WIDE) {
            const long top = LESSER(row, n - TALL), left = LESSER(col, n - WIDE);
            const scalar *x = a + top * n, *y = b + left;
            scalar sum[TALL * WIDE];
            IN_REGISTERS for (int t = 0; t < TALL * WIDE; t++) sum[t] = mul(x[t / WIDE * n], y[t % WIDE]);
            for (int k = 1; k < n; k++) {
                x++, y += n;
                IN_REGISTERS for (int i = 0; i < TALL; i++) {
                    const scalar factor = in_register(x[i * n]);
                    IN_REGISTERS for (int j = 0; j < WIDE; j++) sum[i * WIDE + j] =
                        add_product(sum[i * WIDE + j], factor, y[j]);
                }
            }
            IN_REGISTERS for (int t = 0; t < TALL * WIDE; t++) c[(top + t / WIDE) * n + left + t % WIDE] =
                sum[t];
        }
}
