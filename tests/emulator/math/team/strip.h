/* src/math/team/strip.h, on fibers. */
#pragma once
#include "math/warp/simt.h"

#define HAS_STRIPS 1

enum { STRIP_ROWS = 16, STRIP_COLS = 8 };

/* Each lane shows the others its entries. */
FN void add_strip_product(const double a[2][2], const double b[2], double sum[2][2]) {
    const double own[6] = {a[0][0], a[0][1], a[1][0], a[1][1], b[0], b[1]};
    const unsigned long long *lanes = fiber_exchange((size_t)own);
    const unsigned long long *row = lanes + warp_lane() / 4 * 4, *cols = lanes + warp_lane() % 4 * 8;
    for (int k = 0; k < 2; k++)
        for (int t = 0; t < 4; t++) {
            const double *left = (const double *)row[t] + k;
            const double first = ((const double *)cols[t])[4 + k],
                         second = ((const double *)cols[4 + t])[4 + k];
            sum[0][0] += left[0] * first, sum[0][1] += left[0] * second;
            sum[1][0] += left[2] * first, sum[1][1] += left[2] * second;
        }
    warp_sync();
}
