/* A block multiplies one tile of a CSR matrix, and visits each of its rows with the product. The order of
 * every sum is fixed by the tiles, so results repeat. SIDES is the bytes of an index. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/sparse/sweep_rows.h"

#if SIDES == 8
typedef long long sparse_index;
#else
typedef int sparse_index;
#endif

enum { BLOCK = 256, WARPS = BLOCK / WARP, THREAD_ENTRIES = TILE_ENTRIES / BLOCK, BUNDLE_DEPTH = 3 };

/* Padding keeps threads that walk rows of equal length in different banks. */
enum { BANKS = 16, PADDED_ENTRIES = SIDES ? TILE_ENTRIES + TILE_ENTRIES / BANKS : 1 };
FN unsigned padded(unsigned at) { return at + at / BANKS; }

typedef struct tile_memory {
    number values[PADDED_ENTRIES], inputs[PADDED_ENTRIES];
    double warp_sums[BUNDLE_ROWS][WARPS];
} tile_memory;

/* What a thread takes from tile to tile. */
typedef struct tile_work {
    visit_kind kind;
    const record *r;
    const solve_state *state;
    tile_memory *memory;
    double *sums;
    bool makes_pieces;
} tile_work;

FN number input_at(const tile_work *w, sparse_index column) {
    return takes_squares(w->kind) ? 0 : READ_OFTEN((const number *)w->r->operand[CSR_INPUT].data + column);
}

FN void deliver(const tile_work *w, index64 row, double product) {
    if (w->makes_pieces)
        ((double *)w->r->operand[CSR_PIECES].data)[row] = product;
    else
        visit_index(w->kind, w->r, w->state, row, product, w->sums);
}

/* Threads load the values and the inputs side by side, whatever rows they belong to. */
FN void stage_short_rows(const tile_work *w, tile t, const char *details) {
    const number *values = (const number *)w->r->operand[CSR_VALUES].data + t.first + thread_index();
    const sparse_index *list = (int)t.listed < t.count
                                   ? (const sparse_index *)(details + bytes_before_list(t.rows))
                                   : (const sparse_index *)w->r->operand[CSR_INDICES].data + t.first;
    int entries_left = t.count - thread_index(), columns_left = (int)t.listed - thread_index();
    sparse_index column[THREAD_ENTRIES];
    number value[THREAD_ENTRIES], input[THREAD_ENTRIES];
    EACH(i, THREAD_ENTRIES)
        column[i] = i * BLOCK < columns_left ? READ_ONCE(list + thread_index() + i * BLOCK) : 0;
    EACH(i, THREAD_ENTRIES) value[i] = i * BLOCK < entries_left ? READ_ONCE(values + i * BLOCK) : 0;
    EACH(i, THREAD_ENTRIES) input[i] = i * BLOCK < columns_left ? input_at(w, column[i]) : 0;
    block_sync(); /* the last tile has been read */
    EACH(i, THREAD_ENTRIES) {
        unsigned at = padded(thread_index()) + padded(i * BLOCK);
        w->memory->values[at] = value[i];
        if (i * BLOCK < columns_left) w->memory->inputs[at] = input[i];
    }
    block_sync();
}

/* Each row gets as many lanes as the block can spare. */
FN void multiply_short_rows(const tile_work *w, tile t) {
    const char *details = (const char *)w->r->operand[CSR_TILES].data + t.details;
    int rows = t.rows, shift = 0;
    while (1 << shift < WARP && rows << shift <= BLOCK / 2) shift++;
    int lanes = 1 << shift, lane = thread_index() & (lanes - 1), i = thread_index() >> shift;
    short_row row = {0};
    if (i < rows) row = ((const short_row *)details)[i];
    stage_short_rows(w, t, details);
    for (;;) {
        double sum = 0;
        UNROLL_BY_4 for (unsigned k = lane; k < row.length; k += lanes) {
            sum += product_term(w->kind, w->state, w->memory->values[padded(row.entry + k)],
                                w->memory->inputs[padded(row.column + k)]);
        }
        sum = sum_over_lanes(sum, lanes);
        if (lane == 0 && i < rows) deliver(w, t.row + i, sum);
        i += BLOCK;
        if (i >= rows) break; /* a warp parts here only with one lane a row, when it has no shuffles */
        row = ((const short_row *)details)[i];
    }
}

/* Adds up what the threads hold of each of the tile's rows. */
FN void finish_long_rows(const tile_work *w, tile t, const double *share) {
    block_sync();
    EACH(row, BUNDLE_ROWS) {
        if (row >= (int)t.rows) continue;
        double sum = sum_over_lanes(share[row], WARP);
        if (warp_lane() == 0) w->memory->warp_sums[row][thread_index() / WARP] = sum;
    }
    block_sync();
    if (thread_index() >= (int)t.rows) return;
    double sum = 0;
    EACH(warp, WARPS) sum += w->memory->warp_sums[thread_index()][warp];
    deliver(w, t.row + thread_index(), sum);
}

/* The rows share each index, and the scattered load that it leads to. */
FN void multiply_bundle(const tile_work *w, tile t, double *share) {
    const sparse_index *indices = (const sparse_index *)w->r->operand[CSR_INDICES].data + t.first;
    const number *values = (const number *)w->r->operand[CSR_VALUES].data + t.first;
    int count = t.count, rows = t.rows;
    ROLLED for (int first = thread_index(); first < count; first += BUNDLE_DEPTH * BLOCK) {
        sparse_index column[BUNDLE_DEPTH];
        number value[BUNDLE_DEPTH][BUNDLE_ROWS];
        EACH(i, BUNDLE_DEPTH)
            column[i] = first + i * BLOCK < count ? READ_ONCE(indices + first + i * BLOCK) : 0;
        EACH(i, BUNDLE_DEPTH) {
            int at = first + i * BLOCK;
            EACH(row, BUNDLE_ROWS)
                value[i][row] = at < count && row < rows ? READ_ONCE(values + row * count + at) : 0;
        }
        EACH(i, BUNDLE_DEPTH) {
            number input = first + i * BLOCK < count ? input_at(w, column[i]) : 0;
            EACH(row, BUNDLE_ROWS) share[row] += product_term(w->kind, w->state, value[i][row], input);
        }
    }
}

FN void multiply_tile(const tile_work *w, tile t) {
    if (t.kind == SHORT_ROWS) {
        multiply_short_rows(w, t);
        return;
    }
    double share[BUNDLE_ROWS] = {0};
    if (t.kind == BUNDLE)
        multiply_bundle(w, t, share);
    else
        for (index64 piece = t.first + thread_index(); piece < t.first + t.count; piece += BLOCK)
            share[0] += ((const double *)w->r->operand[CSR_PIECES].data)[piece];
    finish_long_rows(w, t, share);
}
