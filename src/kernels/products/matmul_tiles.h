/* Products in tiles of ROWS x SIDES, COLS terms at a time, for any type and strides. A block takes as many
 * tiles as give each thread 4 x 4 results, so small matrices go many to a block. The items are tiles. */
#pragma once
#include "kernels/products/product.h"
#include "kernels/variants.h"
#include "math/warp/simt.h"

enum {
    BLOCK = 128,
    PATCH = 4,
    TILE_THREADS = ROWS * SIDES / (PATCH * PATCH),
    BLOCK_ITEMS = BLOCK / TILE_THREADS
};
enum { RESIDENT_BLOCKS = (VARIANT & TILES_DEEP ? 16 : 40) / (int)sizeof(scalar) };
enum { GAP = 16 / (int)sizeof(number) }; /* keeps neighbouring tiles off each other's banks */

/* A tile that is read down its columns has longer rows, which keeps the writes off each other's banks. */
enum {
    LEFT_PITCH = COLS + (VARIANT & TILES_LEFT_DOWN && COLS > 8 ? 16 / (int)sizeof(scalar) : 0),
    RIGHT_PITCH = SIDES + (VARIANT & TILES_RIGHT_DOWN && SIDES > 8 ? 16 / (int)sizeof(scalar) : 0)
};

/* A tile's first element in one operand, and how many rows and columns there are from it on. */
typedef struct ALIGNED(16) corner {
    scalar *data;
    int rows, cols;
} corner;

typedef struct ALIGNED(16) block_memory {
    scalar left[BLOCK_ITEMS][ROWS * GREATER(LEFT_PITCH, SIDES) + GAP]; /* and at the end the results */
    scalar right[BLOCK_ITEMS][COLS * RIGHT_PITCH + GAP];
    corner corners[3][BLOCK_ITEMS];
} block_memory;

FN corner corner_of(const stack *s, index64 offset, index64 top, index64 left, bool exists) {
    corner c = {(scalar *)s->data + offset + top * s->row_stride + left * s->col_stride,
                exists ? (int)LESSER(s->rows - top, 64) : 0, (int)LESSER(s->cols - left, 64)};
    return c;
}

FN void find_corners(const record *r, index64 tile, index64 term, int slot, block_memory *m) {
    index64 down = (r->operand[PRODUCT].rows + ROWS - 1) / ROWS,
            across = (r->operand[PRODUCT].cols + SIDES - 1) / SIDES;
    index64 member = tile, top = 0, left = 0, offsets[3];
    if (down * across > 1)
        member = tile / (down * across), top = tile / across % down * ROWS, left = tile % across * SIDES;
    bool exists = member < r->count;
    member_offsets(r, exists ? member : 0, 3, offsets);
    m->corners[LEFT][slot] = corner_of(&r->operand[LEFT], offsets[LEFT], top, term, exists);
    m->corners[RIGHT][slot] = corner_of(&r->operand[RIGHT], offsets[RIGHT], term, left, exists);
    m->corners[PRODUCT][slot] = corner_of(&r->operand[PRODUCT], offsets[PRODUCT], top, left, exists);
}

/* The element that this thread moves in a step. Threads follow the rows, or if `down` the columns. */
typedef struct place {
    int slot, i, j;
} place;

FN place place_of(int rows, int cols, bool down, int step) {
    unsigned size = rows * cols, start = step * BLOCK, own = thread_index() % BLOCK;
    unsigned fast = down ? rows : cols, along = own % fast, across = start % size / fast + own % size / fast;
    place p = {(int)(start / size + own / size), (int)(down ? along : across), (int)(down ? across : along)};
    return p;
}

FN void fetch(const stack *s, const corner *corners, int rows, int cols, bool down, scalar *held) {
    EACH(step, BLOCK_ITEMS * rows * cols / BLOCK) {
        place p = place_of(rows, cols, down, step);
        corner c = corners[p.slot];
        held[step] =
            p.i < c.rows && p.j < c.cols ? c.data[p.i * s->row_stride + p.j * s->col_stride] : constant(0);
    }
}

FN void stage(const scalar *held, int rows, int cols, bool down, scalar *tiles, int size, int pitch) {
    EACH(step, BLOCK_ITEMS * rows * cols / BLOCK) {
        place p = place_of(rows, cols, down, step);
        tiles[p.slot * size + p.i * pitch + p.j] = held[step];
    }
}

/* All loads are under way before the first is waited for. */
FN void load_tiles(const stack *a, const stack *b, block_memory *m) {
    const bool a_down = VARIANT & TILES_LEFT_DOWN, b_down = VARIANT & TILES_RIGHT_DOWN;
    scalar from_a[PATCH * PATCH], from_b[PATCH * PATCH];
    fetch(a, m->corners[LEFT], ROWS, COLS, a_down, from_a);
    fetch(b, m->corners[RIGHT], COLS, SIDES, b_down, from_b);
    stage(from_a, ROWS, COLS, a_down, (scalar *)m->left, sizeof m->left[0] / sizeof(scalar), LEFT_PITCH);
    stage(from_b, COLS, SIDES, b_down, (scalar *)m->right, sizeof m->right[0] / sizeof(scalar), RIGHT_PITCH);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT], *c = &r->operand[PRODUCT];
    unsigned thread = thread_index(), slot = thread / TILE_THREADS;
    /* A thread's rows are spread over the tile, and its columns adjacent. */
    unsigned top = thread % TILE_THREADS / (SIDES / PATCH), left = thread % (SIDES / PATCH) * PATCH;
    scalar sum[PATCH][PATCH];
    EACH(i, PATCH)
        EACH(j, PATCH) sum[i][j] = constant(0);

    ROLLED for (index64 term = 0; term < (VARIANT & TILES_DEEP ? a->cols : 1); term += COLS) {
        if (thread < BLOCK_ITEMS) find_corners(r, block * BLOCK_ITEMS + thread, term, (int)thread, m);
        block_sync();
        load_tiles(a, b, m);
        block_sync();
        EACH(k, COLS)
            EACH(i, PATCH)
                EACH(j, PATCH)
                    sum[i][j] =
                        add_product(sum[i][j], m->left[slot][(top + i * (ROWS / PATCH)) * LEFT_PITCH + k],
                                    m->right[slot][k * RIGHT_PITCH + left + j]);
    }

    block_sync();
    EACH(i, PATCH)
        EACH(j, PATCH) m->left[slot][(top + i * (ROWS / PATCH)) * SIDES + left + j] = sum[i][j];
    block_sync();
    weights w = weights_of(r);
    EACH(step, PATCH * PATCH) {
        place p = place_of(ROWS, SIDES, false, step);
        corner to = m->corners[PRODUCT][p.slot];
        if (p.i < to.rows && p.j < to.cols)
            store_product(w, m->left[p.slot][p.i * SIDES + p.j],
                          to.data + p.i * c->row_stride + p.j * c->col_stride);
    }
}
