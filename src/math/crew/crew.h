/* A crew works on one matrix that lies in memory, and so can follow pivots. It is one thread of either
 * device, part of a GPU's warp, or a whole block. Its size is a constant once inlined; the matrix's need not
 * be.
 *
 * The functions of this folder that start with `crew_` are whole operations. They only read their inputs,
 * work in their outputs, and give the status to every thread. The crews of one warp must meet the same
 * barriers, so a branch round one goes by any_nearby(). */
#pragma once
#include "math/scalar/scaling.h"
#include "math/scalar/strided.h"
#include "math/warp/among.h"

typedef struct crew {
    int threads;
    real *slots; /* one for each warp, if it has several */
} crew;

FN bool is_first(crew c) { return rank_among(c.threads) == 0; }
FN void meet(crew c) { sync_among(c.threads); }

/* For what the whole crew agrees on: whether it holds in any crew that shares the warp. */
FN bool any_nearby(crew c, bool holds) {
    return c.threads > 1 && c.threads < WARP ? warp_ballot(holds) : holds;
}

/* This and the next two are barriers too. No x may be NaN. */
FN real greatest_in(crew c, real x) {
    x = max_among(LESSER(c.threads, WARP), x);
    if (c.threads > WARP && warp_lane() == 0) c.slots[rank_among(c.threads) / WARP] = x;
    meet(c);
    if (c.threads <= WARP) return x;
    x = max_among(WARP, c.slots[warp_lane() % GREATER(c.threads / WARP, 1)]);
    return meet(c), x;
}

FN bool any_in(crew c, bool holds) { return greatest_in(c, holds ? 1 : 0) > 0; }

/* The first of the greatest sizes, and where it is. */
typedef struct peak {
    real size;
    int index;
} peak;

FN peak higher_peak(peak p, real size, int index) {
    p.index = size > p.size ? index : p.index, p.size = size > p.size ? size : p.size;
    return p;
}

/* A square matrix of 2^24 rows fits no memory, so a real holds the index exactly. */
FN peak highest_in(crew c, peak own) {
    if (c.threads == 1) return own;
    peak p = {greatest_in(c, own.size), 0};
    p.index = (int)-greatest_in(c, own.size == p.size ? -(real)own.index : -infinity());
    return p;
}

/* Shares out rows, and within each of them columns. A block gives a row to each warp, so that neighbouring
 * threads touch neighbouring addresses; a smaller crew has its matrix on the chip, and gives one to each
 * thread. */
FN int threads_in_row(crew c) { return c.threads > WARP ? WARP : 1; }
#define CREW_ROWS(c, i, from, to)                                                                            \
    for (int i = (from) + rank_among((c).threads) / threads_in_row(c); i < (to);                             \
         i += (c).threads / threads_in_row(c))
#define CREW_COLUMNS(c, j, from, to) AMONG(threads_in_row(c), j, from, to)

/* Shares out all entries, neighbouring columns to neighbouring threads, in a way that the shape decides. */
FN int threads_abreast(crew c, index64 cols) {
    int threads = c.threads;
    while (threads > 1 && threads / 2 >= cols) threads /= 2;
    return threads;
}

#define CREW_ENTRIES(c, i, j, a)                                                                             \
    for (index64 abreast = threads_abreast(c, (a).cols), i = rank_among((c).threads) / (int)abreast;         \
         i < (a).rows; i += (c).threads / (int)abreast)                                                      \
        for (index64 j = rank_among((c).threads) & (abreast - 1); j < (a).cols; j += abreast)

FN void exchange(scalar *a, scalar *b) { swap_if(true, a, b); }

FN void spoil_entries(crew c, strided a) { CREW_ENTRIES(c, i, j, a) * element(a, i, j) = not_a_scalar(); }
FN void spoil_indices(crew c, index_list list) {
    AMONG(c.threads, i, 0, (int)list.count) *index_at(list, i) = -1;
}

/* A barrier must come before, unless CREW_ENTRIES has written them. It ends with one. */
FN bool are_finite(crew c, strided a) {
    bool is_finite = true;
    CREW_ENTRIES(c, i, j, a) is_finite &= is_finite_scalar(*element(a, i, j));
    return !any_in(c, !is_finite);
}
