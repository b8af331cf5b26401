/* Products in float64 by tensor cores, which round as fused multiply-adds do. A warp has a strip of 16 rows.
 * Of each 8 columns, thread 4 g + t has the two from 2 t on, in rows g and g + 8. Like simt.h, the tests
 * swap this file. */
#pragma once
#include "math/warp/simt.h"

#define HAS_STRIPS (__CUDA_ARCH__ >= 800) /* older cards have no such cores */

enum { STRIP_ROWS = 16, STRIP_COLS = 8 };

/* sum += a b for 8 rows and 4 terms. The thread has a[g][t] and b[t][g]. */
FN void add_quarter_product(double a, double b, double *sum) {
#if HAS_STRIPS
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sum[0]), "+d"(sum[1])
        : "d"(a), "d"(b));
#else
    __trap();
#endif
}

/* sum += a b, where b is 8 x 8 and the thread has b[2 t][g] and b[2 t + 1][g]. The hardware takes those as
 * terms t and t + 4. So the order of the terms is another, and one product's sum can be the next one's a. */
FN void add_strip_product(const double a[2][2], const double b[2], double sum[2][2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(sum[0][0]), "+d"(sum[0][1]), "+d"(sum[1][0]), "+d"(sum[1][1])
        : "d"(a[0][0]), "d"(a[1][0]), "d"(a[0][1]), "d"(a[1][1]), "d"(b[0]), "d"(b[1]));
#else
    EACH(k, 2)
        EACH(i, 2) add_quarter_product(a[i][k], b[k], sum[i]);
#endif
}
