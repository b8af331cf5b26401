/* Moving a warp's 32 members between a port and its threads' registers. They pass through a tile of shared
 * memory, so that neighbouring threads touch neighbouring addresses. Sizes count cells, of one type. */
#pragma once
#include "kernels/fused/cell_functions.h"
#include "kernels/fused/words.h"
#include "math/warp/simt.h"

typedef struct lane_place {
    index64 first; /* the warp's */
    int count;     /* up to 32; the lanes past it repeat the last member */
    void *tile;
} lane_place;

/* An odd distance between the lanes' rows of the tile puts each in its own bank. A member that is longer than
 * a row goes in several rounds. */
#define TILE_ROW(size, cell_bytes) LESSER(size, 256 / (cell_bytes))
#define LANE_TILE_BYTES(size, cell_bytes) (WARP * (TILE_ROW(size, cell_bytes) | 1) * (cell_bytes))

FN int longest_row(int type, int size) { return TILE_ROW(size, type % 2 ? 8 : 4); }
FN int round_count(int type, int size) { return (size - 1) / longest_row(type, size) + 1; }

FN lane_place find_lane_place(const index64 *words, index64 first_of_block, void *tile) {
    const index64 first = first_of_block + thread_index() / WARP * WARP;
    lane_place me = {first, (int)LESSER(words[COUNT_WORD] - first, WARP), tile};
    return me;
}

FN bool is_member(lane_place me) { return warp_lane() < me.count; }
FN index64 own_member(lane_place me) { return me.first + LESSER(warp_lane(), me.count - 1); }
FN bool is_whole_run(lane_place me, const index64 *port) { return port[IS_RUN_WORD] && me.count == WARP; }

/* `run` is the warp's first member. */
FN void fetch_run(lane_place me, int type, int size, const void *run, void *to) {
    EACH(round, round_count(type, size)) {
        const int start = round * longest_row(type, size),
                  row = LESSER(longest_row(type, size), size - start);
        const int pitch = row | 1;
        EACH(step, row) {
            const unsigned x = step * WARP + warp_lane();
            move_cell(type, to, start + step, run, start + x + x / row * (size - row));
        }
        warp_sync();
        EACH(step, row) {
            const unsigned x = step * WARP + warp_lane();
            move_cell(type, me.tile, x + x / row * (pitch - row), to, start + step);
        }
        warp_sync();
        EACH(x, row) move_cell(type, to, start + x, me.tile, warp_lane() * pitch + x);
    }
}

FN void fill_tile(lane_place me, int type, int start, int row, const void *from) {
    warp_sync();
    EACH(x, row) move_cell(type, me.tile, warp_lane() * (row | 1) + x, from, start + x);
    warp_sync();
}

FN void put_run(lane_place me, int type, int size, void *run, const void *from) {
    EACH(round, round_count(type, size)) {
        const int start = round * longest_row(type, size),
                  row = LESSER(longest_row(type, size), size - start);
        fill_tile(me, type, start, row, from);
        EACH(step, row) {
            const unsigned x = step * WARP + warp_lane();
            move_cell(type, run, start + x + x / row * (size - row), me.tile,
                      x + x / row * ((row | 1) - row));
        }
    }
}

/* Each warp is one part of the batch, and a lane adds up each column of the tile, by halves. */
FN void put_total(lane_place me, int type, int size, int parts, index64 members, void *sums,
                  const void *from) {
    EACH(round, round_count(type, size)) {
        const int start = round * longest_row(type, size),
                  row = LESSER(longest_row(type, size), size - start);
        const int pitch = row | 1;
        fill_tile(me, type, start, row, from);
        ROLLED for (int x = warp_lane(); x < row; x += WARP) {
            UNROLL for (int half = WARP / 2; half > 0; half /= 2) EACH(m, half) if (m + half < me.count)
                add_cell(type, me.tile, m * pitch + x, me.tile, (m + half) * pitch + x);
            move_cell(type, sums, place_in_total(start + x, parts, members, WARP, me.first), me.tile, x);
        }
    }
}
