/* The inverse from Cholesky's factor, and Q from reflectors, for real matrices in lanes. Each works in place,
 * by rows, and gives the lanes in which it was sound. */
#pragma once
#include "cpu/quick/pivoted.h"

/* Row i of X = L^-1 needs the rows of X above it, and row i of X^T X those from i on. */
FN mask quick_cholesky_inverse(int n, real *a, real *restrict sum) {
    const mask is_finite = is_finite_triangle(n, a);
    EACH(i, n) {
        const real over = 1 / a[i * n + i];
        EACH(k, i) {
            sum[k] = splat(0);
            EACH(j, k + 1) sum[j] += a[i * n + k] * a[k * n + j];
        }
        EACH(j, i) a[i * n + j] = -sum[j] * over;
        a[i * n + i] = over;
    }
    EACH(i, n) {
        EACH(j, i + 1) sum[j] = a[i * n + i] * a[i * n + j];
        SPAN(k, i + 1, n)
            EACH(j, i + 1) sum[j] += a[k * n + i] * a[k * n + j];
        EACH(j, i + 1) a[i * n + j] = a[j * n + i] = sum[j];
    }
    return is_finite & is_finite_triangle(n, a);
}

/* From the last reflector back, each acts only on the columns after its own. */
FN mask quick_reflectors(int m, int n, int count, real *a, const real *tau, real *restrict sum) {
    EACH(i, m)
        SPAN(j, LESSER(i, count), n) a[i * n + j] = splat(i == j ? 1 : 0);
    DOWN(k, count - 1, 0) {
        SPAN(j, k + 1, n) sum[j] = splat(0);
        SPAN(i, k + 1, m)
            SPAN(j, k + 1, n) sum[j] += a[i * n + k] * a[i * n + j];
        SPAN(i, k, m) {
            const real factor = -tau[k] * a[i * n + k];
            SPAN(j, k + 1, n) a[i * n + j] += factor * sum[j];
            a[i * n + k] = i == k ? 1 + factor : factor;
        }
    }
    return poison_of(m * n, a, splat(0)) == 0;
}
