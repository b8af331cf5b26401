/* Balancing before eig (Parlett and Reinsch, Numer. Math. 13, 1969), by a thread or a warp, for orders up
 * to 32. Both steps are exact similarities. */
#pragma once
#include "math/warp/among.h"

enum { BALANCE_SWEEPS = 64 }; /* it takes a few, and stopping early does no harm */

/* The rows and columns that remain coupled. The other diagonal entries are eigenvalues. */
typedef struct window {
    int low, high;
} window;

/* Orders the lines so that the matrix is upper triangular outside the window. Bit j of links[i] says that
 * entry (i, j) is off the diagonal and not zero. One thread does this. */
FN window isolate_eigenvalues(int n, const unsigned *links, int *order) {
    window w = {0, n};
    unsigned left = ~0U >> (32 - n);
    for (unsigned before = 0; left != before;) {
        unsigned reached = 0;
        before = left;
        for (int i = n - 1; i >= 0; i--)
            if ((left >> i & 1) && !(links[i] & left)) order[--w.high] = i, left ^= 1U << i;
        for (int i = 0; i < n; i++) reached |= left >> i & 1 ? links[i] : 0;
        for (int i = 0; i < n; i++)
            if ((left & ~reached) >> i & 1) order[w.low++] = i, left ^= 1U << i;
    }
    for (int i = 0, at = w.low; i < n; i++)
        if (left >> i & 1) order[at++] = i;
    return w;
}

/* The power of two that brings column x f and row / f within a factor of 4, as far as so_far x f may go. */
FN real balancing_factor(real column, real row, real so_far) {
    const real limit = (real)(NUMBER_BYTES == 4 ? 0x1p100 : 0x1p900);
    real f = 1;
    if (column == 0 || row == 0) return f;
    while (4 * (column * f) < row / f && so_far * f < limit && f < limit) f *= 2;
    while (4 * (row / f) < column * f && so_far * f > 1 / limit && f > 1 / limit) f /= 2;
    return f;
}

/* A <- D^-1 A D, so that each row is about as large as its column. Sizes are largest entries, which cannot
 * overflow. They count the diagonal, so that a nearly triangular matrix is not stretched for no gain (James,
 * Langou and Lowery, On matrix balancing and eigenvector computation, 2014). Returns whether A changed. */
FN bool balance(int threads, int n, window w, int pitch, scalar *a, real *d) {
    AMONG(threads, i, 0, n) d[i] = 1;
    sync_among(threads);
    bool moved = true, changed = false;
    for (int sweep = 0; moved && sweep < BALANCE_SWEEPS; sweep++) {
        moved = false;
        for (int k = w.low; k < w.high; k++) {
            real column = 0, row = 0, so_far = d[k];
            AMONG(threads, i, 0, n) {
                column = greater(rough_size(a[i * pitch + k]), column);
                row = greater(rough_size(a[k * pitch + i]), row);
            }
            real f = balancing_factor(max_among(threads, column), max_among(threads, row), so_far);
            if (f == 1) continue;
            AMONG(threads, i, 0, n) {
                if (i == k) d[k] = so_far * f;
                if (i != k) a[i * pitch + k] = scaled(a[i * pitch + k], f);
                if (i != k) a[k * pitch + i] = scaled(a[k * pitch + i], 1 / f);
            }
            moved = changed = true;
            sync_among(threads);
        }
    }
    return changed;
}
