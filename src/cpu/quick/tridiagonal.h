/* Real tridiagonal systems. math/crew/tridiagonal.h has the same method, with every care. */
#pragma once
#include "cpu/quick/panels.h"

/* Each has n entries, of which the outer bands' last is zero. They become the bands of U. */
typedef struct bands {
    real *diagonal, *above, *below;
} bands;

/* A swap fills a second band above the diagonal, which takes the place of the one below. Gives the lanes
 * whose pivots are finite; whatever else is wrong shows in x. */
FN mask quick_tridiagonal(bands a, lane_matrix x) {
    const int n = x.rows;
    real poison = splat(0);
    for (int i = 0; i + 1 < n; i++) {
        const mask swaps = magnitude(a.below[i]) > magnitude(a.diagonal[i]);
        real pivot = a.diagonal[i], next = a.above[i], beyond = splat(0);
        real other[] = {a.below[i], a.diagonal[i + 1], a.above[i + 1]};
        swap_if(swaps, &pivot, &other[0]), swap_if(swaps, &next, &other[1]),
            swap_if(swaps, &beyond, &other[2]);
        const real factor = other[0] / pivot;
        a.diagonal[i] = pivot, a.above[i] = next, a.below[i] = beyond, poison += 0 * pivot;
        a.diagonal[i + 1] = other[1] - factor * next, a.above[i + 1] = other[2] - factor * beyond;
        for (int c = 0; c < x.cols; c++) {
            swap_if(swaps, entry(x, i, c), entry(x, i + 1, c));
            *entry(x, i + 1, c) -= factor * *entry(x, i, c);
        }
    }
    for (int c = 0; c < x.cols; c++) {
        real next = splat(0), beyond = splat(0);
        for (int i = n - 1; i >= 0; i--) {
            const real found = (*entry(x, i, c) - a.below[i] * beyond - a.above[i] * next) / a.diagonal[i];
            beyond = next, *entry(x, i, c) = next = found;
        }
    }
    return poison + 0 * a.diagonal[n - 1] == 0;
}
