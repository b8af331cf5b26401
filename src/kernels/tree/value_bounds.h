/* Stands in for the singular values of a triangle R, where they only have to show that its rank is full. The
 * first is |R|, which is above the largest, and the others are 1 / |R^-1|, which is below the least. Out of
 * range they show nothing. Of ROWS threads, each finds a column of the inverse; the items are members. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/variants.h"
#include "math/scalar/scaling.h"
#include "math/warp/among.h"

enum { TRIANGLE, BOUNDS = 2 }; /* where an SVD has them; the triangle comes with factors for its columns */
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

/* It gives the square of the column's length. */
FN real load_column(strided a, int own, real factor, crew_memory *m) {
    enum { IN_FLIGHT = LESSER((int)ORDER, 16 / COMPONENTS) };
    real square = 0;
    ROLLED for (int top = 0; top <= own; top += IN_FLIGHT) {
        scalar held[IN_FLIGHT];
        EACH(i, IN_FLIGHT) held[i] = top + i <= own ? *element(a, top + i, own) : constant(0);
        EACH(i, IN_FLIGHT) {
            const scalar entry = scaled(held[i], factor);
            square += abs2(entry);
            if (top + i <= own) m->entries[top + i][own] = entry;
        }
    }
    m->entries[own][own] = inverse(m->entries[own][own]);
    return square;
}

/* A few rows at a time, from the last, with all threads at the same entries of R. Likewise it gives the
 * square of the column's length. */
FN real invert_column(crew_memory *m, int n, int own) {
    enum { HEIGHT = ORDER > 16 && !IS_COMPLEX ? 8 : 4 };
    scalar *x = m->entries[LESSER(own, n - 1)];
    real square = 0;
    ROLLED for (int top = (n - 1) / HEIGHT * HEIGHT; top >= 0; top -= HEIGHT) {
        if (top > own || own >= n) continue;
        scalar z[HEIGHT];
        EACH(i, HEIGHT) z[i] = constant(top + i == own ? 1 : 0);
        UNROLL_BY(2)
        for (int k = top + HEIGHT; k <= own; k++)
            EACH(i, HEIGHT) z[i] = sub_product(z[i], m->entries[top + i][k], x[k]);
        DOWN(k, HEIGHT - 1, 0) {
            if (top + k > own) continue;
            z[k] = mul(z[k], m->entries[top + k][top + k]), square += abs2(z[k]);
            EACH(i, k) z[i] = sub_product(z[i], m->entries[top + i][top + k], z[k]);
            if (top + k < own) x[top + k] = z[k];
        }
    }
    return square;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const index64 item = block * BLOCK_ITEMS + thread_index() / CREW, member = LESSER(item, r->count - 1);
    const strided a = required_member(r, TRIANGLE, member);
    const int own = rank_among(CREW), n = (int)a.rows;
    crew_memory *m = &memory->crew[thread_index() / CREW];
    const real square =
        own < n ? load_column(a, own, re(*entry_of(r, COLUMN_FACTORS_OPERAND, member, 0, own)), m) : 0;
    sync_among(CREW);
    const real largest = norm_of_all(square, m->squares[0]);
    const real least = 1 / norm_of_all(invert_column(m, n, own), m->squares[1]);
    const bool is_in_range = largest < infinity() && least < infinity();
    if (item < r->count && own < n)
        *real_entry(r, BOUNDS, member, own) = !is_in_range ? 0 : own == 0 ? largest : least;
}
