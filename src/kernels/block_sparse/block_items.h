/* The visits of blocks on a GPU, an item or a tile of one in each thread. VARIANT is the visit. ROWS, COLS,
 * SIDES and WANTED hold the shape, which without COLS is read from the record. */
#pragma once
#include "kernels/block_sparse/block_singles.h"
#include "math/warp/simt.h"

enum { BLOCK = 128, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = VARIANT == BLOCK_PAIRS ? 2 : 4 };
enum { TILE_COLUMNS = GREATER(1, LESSER(VARIANT == BLOCK_PAIRS ? SIDES : COLS, (int)PAIR_COLUMNS)) };

typedef char block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const block_shape fixed = {ROWS, COLS, WANTED >> 8, SIDES, WANTED & 255};
    const block_shape s = COLS ? fixed : r->parameter.blocks.shape;
    const int tiles = VARIANT == BLOCK_PAIRS ? pair_tiles(COLS, SIDES) : 1;
    const index64 thread = block * BLOCK + thread_index(), item = thread / tiles;
    real sums[(PAIR_LINES + 1) * TILE_COLUMNS];
    if (item >= r->count) return;
    if (VARIANT == BLOCK_PAIRS) {
        const int tile = (int)(thread % tiles), down = pair_tiles(COLS, 1);
        const sum_tile t = {tile % down * PAIR_LINES, PAIR_LINES, tile / down * TILE_COLUMNS, TILE_COLUMNS};
        add_pairs(r, s, run_at(r, item), t, sums);
    } else if (VARIANT == BLOCK_MULTIPLY_BACK) {
        for (int column = 0; column < s.cols; column += TILE_COLUMNS) {
            const sum_tile t = {0, 1, column, TILE_COLUMNS};
            multiply_back(r, s, run_at(r, item), t, sums);
        }
    } else {
        visit_single((block_visit)VARIANT, r, s, item);
    }
}
