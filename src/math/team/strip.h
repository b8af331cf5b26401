/* Products in float64 by tensor cores, which round as fused multiply-adds do. A warp has a strip of 16 rows.
 * Of each 8 columns, thread 4 g + t has the two from 2 t on, in rows g and g + 8. */
#pragma once
#include "math/warp/simt.h"

/* Older cards have no such cores. Off a GPU, as in the tests, shuffles stand in for them. */
#ifdef __CUDA_ARCH__
#define STRIP_ARCHITECTURE __CUDA_ARCH__
#define HAS_STRIPS (__CUDA_ARCH__ >= 800)
#else
#define STRIP_ARCHITECTURE 0
#define HAS_STRIPS 1
#endif

enum { STRIP_ROWS = 16, STRIP_COLS = 8 };

/* sum += a b for 8 rows and 4 terms. The thread has a[g][t] and b[t][g]. */
FN void add_quarter_product(double a, double b, double *sum) {
#if STRIP_ARCHITECTURE >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sum[0]), "+d"(sum[1])
        : "d"(a), "d"(b));
#else
    const int g = warp_lane() / 4, t = warp_lane() % 4;
    EACH(k, 4) {
        const double left = shuffle((number)a, 4 * g + k);
        EACH(j, 2) sum[j] += left * shuffle((number)b, 4 * (2 * t + j) + k);
    }
#endif
}

/* sum += a b, where b is 8 x 8 and the thread has b[2 t][g] and b[2 t + 1][g]. The hardware takes those as
 * terms t and t + 4. So the order of the terms is another, and one product's sum can be the next one's a. */
FN void add_strip_product(const double a[2][2], const double b[2], double sum[2][2]) {
#if STRIP_ARCHITECTURE >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(sum[0][0]), "+d"(sum[0][1]), "+d"(sum[1][0]), "+d"(sum[1][1])
        : "d"(a[0][0]), "d"(a[1][0]), "d"(a[0][1]), "d"(a[1][1]), "d"(b[0]), "d"(b[1]));
#else
    EACH(k, 2)
        EACH(i, 2) add_quarter_product(a[i][k], b[k], sum[i]);
#endif
}
