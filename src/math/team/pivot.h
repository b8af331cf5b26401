/* Partial pivoting among the rows of rows.h. */
#pragma once
#include "math/scalar/divisor.h"
#include "math/team/rows.h"

FN unsigned greatest_key(team t, const bool *competes, const unsigned *key) {
    unsigned most = 0;
    EACH(u, t.lines) most = GREATER(most, competes[u] ? key[u] : 0);
    return group_max(most, t.depth);
}

/* The place of the largest in column s from place k on, and the first of equals. The bits of sizes order as
 * the sizes do. Where the pivots are not shown, their leading 12 bits or more decide, rounded up so that
 * anything beats zero, and one key holds all. */
FN int find_pivot_place(team t, share a, int s, int k, const int *place, bool exactly) {
    const unsigned place_bits = 255;
    unsigned high[MOST_LINES], low[MOST_LINES], key[MOST_LINES];
    bool competes[MOST_LINES];
    EACH(u, t.lines) {
        unsigned long long bits = (unsigned long long)to_bits(IS_COMPLEX ? pivot_size(a[u][s]) : re(a[u][s]));
        high[u] = (unsigned)(bits >> (8 * NUMBER_BYTES - 32)) & 0x7FFFFFFFU,
        low[u] = NUMBER_BYTES == 8 ? (unsigned)bits : 0;
        unsigned size = exactly ? 0 : (high[u] | (low[u] != 0)) + place_bits;
        key[u] = (size & ~place_bits) | (~(unsigned)place[u] & place_bits), competes[u] = place[u] >= k;
    }
    if (exactly) {
        unsigned most = greatest_key(t, competes, high);
        EACH(u, t.lines) competes[u] &= high[u] == most;
    }
    if (exactly && NUMBER_BYTES == 8) {
        unsigned most = greatest_key(t, competes, low);
        EACH(u, t.lines) competes[u] &= low[u] == most;
    }
    return (int)(~greatest_key(t, competes, key) & place_bits);
}
