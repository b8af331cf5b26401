/* Stands in for the singular values of a triangle R, where they only have to show that its rank is full. The
 * first is |R|, which is above the largest, and the others are 1 / |R^-1|, which is below the least. Out of
 * range they show nothing. Of ROWS threads, each finds a column of the inverse; the items are members. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/scalar/scaling.h"
#include "math/warp/among.h"

enum { TRIANGLE, BOUNDS };
enum { CREW = ROWS, ORDER = COLS, BLOCK = GREATER(CREW, 2 * WARP), BLOCK_ITEMS = BLOCK / CREW };
enum { RESIDENT_BLOCKS = 1024 / BLOCK, PITCH = ORDER + 1 };

/* R, with the inverses on its diagonal. Left of that, a thread's row has its column of the inverse. */
typedef struct crew_memory {
    scalar entries[ORDER][PITCH];
    real squares[2][GREATER(CREW / WARP, 1)];
} crew_memory;

typedef struct block_memory {
    crew_memory crew[BLOCK_ITEMS];
} block_memory;

FN real norm_of_all(real square, real *of_warps) {
    square = sum_among(LESSER((int)CREW, (int)WARP), square);
    if (CREW <= WARP) return root(square);
    if (warp_lane() == 0) of_warps[thread_index() / WARP] = square;
    block_sync();
    square = 0;
    EACH(warp, CREW / WARP) square += of_warps[warp];
    return root(square);
}

/* All threads are at the same entry of R at a time. It gives the square of the column's length. */
FN real invert_column(crew_memory *m, int n, int own) {
    scalar *x = m->entries[LESSER(own, n - 1)];
    real square = own < n ? abs2(x[own]) : 0;
    ROLLED for (int i = n - 2; i >= 0; i--) {
        if (i >= own || own >= n) continue;
        scalar sum = constant(0);
        UNROLL_BY_4 for (int k = i + 1; k <= own; k++) sum = sub_product(sum, m->entries[i][k], x[k]);
        x[i] = mul(sum, m->entries[i][i]), square += abs2(x[i]);
    }
    return square;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const index64 item = block * BLOCK_ITEMS + thread_index() / CREW, member = LESSER(item, r->count - 1);
    const strided a = required_member(r, TRIANGLE, member);
    const int own = rank_among(CREW), n = (int)a.rows;
    crew_memory *m = &memory->crew[thread_index() / CREW];
    real square = 0;
    UNROLL_BY_4 for (int j = 0; j < n; j++) {
        if (j < own) continue;
        const scalar entry = *element(a, own, j);
        square += abs2(entry), m->entries[own][j] = entry;
    }
    if (own < n) m->entries[own][own] = inverse(m->entries[own][own]);
    sync_among(CREW);
    const real largest = norm_of_all(square, m->squares[0]);
    const real least = 1 / norm_of_all(invert_column(m, n, own), m->squares[1]);
    const bool is_in_range = largest < infinity() && least < infinity();
    if (item < r->count && own < n)
        *real_entry(r, BOUNDS, member, own) = !is_in_range ? 0 : own == 0 ? largest : least;
}
