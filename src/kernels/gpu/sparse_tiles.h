/* A block multiplies one tile of a CSR matrix, and visits each of its rows with the product. The order of
 * every sum is fixed by the tiles, so results repeat. The including file defines `sparse_index`. */
#pragma once
#include "kernels/gpu/grid.h"
#include "kernels/sweep.h"

enum { BLOCK = 256, WARPS = BLOCK / WARP, THREAD_ENTRIES = TILE_ENTRIES / BLOCK, BUNDLE_DEPTH = 4 };

/* What a thread takes from tile to tile. */
typedef struct tile_work {
    visit_kind kind;
    const record *r;
    const solve_state *state;
    double *terms; /* shared */
    double *sums;
    bool makes_pieces;
} tile_work;

/* Padding keeps threads that walk rows of equal length in different banks. */
enum { BANKS = 16, PADDED_TERMS = TILE_ENTRIES + TILE_ENTRIES / BANKS };
FN int padded(int term) { return term + (int)((unsigned)term / BANKS); }

FN number input_at(const tile_work *w, sparse_index column) {
    return w->kind == VISIT_SQUARES ? 0 : READ_OFTEN((const number *)w->r->operand[CSR_INPUT].data + column);
}

FN void deliver(const tile_work *w, index64 row, double product) {
    if (w->makes_pieces)
        ((double *)w->r->operand[CSR_PIECES].data)[row] = product;
    else
        visit_index(w->kind, w->r, w->state, row, product, w->sums);
}

/* Threads load the entries side by side, whatever rows they are in, and then sum rows in shared memory. */
FN void multiply_short_rows(const tile_work *w, tile t) {
    const sparse_index *offsets = (const sparse_index *)w->r->operand[CSR_OFFSETS].data + t.row;
    const sparse_index *indices = (const sparse_index *)w->r->operand[CSR_INDICES].data + t.first;
    const number *values = (const number *)w->r->operand[CSR_VALUES].data + t.first;
    int count = (int)(t.end - t.first), shift = 0;
    sparse_index column[THREAD_ENTRIES];
    number value[THREAD_ENTRIES], input[THREAD_ENTRIES];
    EACH(i, THREAD_ENTRIES) {
        int at = i * BLOCK + thread_index();
        column[i] = at < count ? READ_ONCE(indices + at) : 0;
        value[i] = at < count ? READ_ONCE(values + at) : 0;
    }
    while (1 << shift < WARP && t.rows << shift <= BLOCK / 2) shift++;
    int lanes = 1 << shift, lane = thread_index() & (lanes - 1), row = thread_index() >> shift;
    sparse_index first = READ_OFTEN(offsets + LESSER(row, t.rows));
    sparse_index end = READ_OFTEN(offsets + LESSER(row + 1, t.rows));
    EACH(i, THREAD_ENTRIES) input[i] = i * BLOCK + thread_index() < count ? input_at(w, column[i]) : 0;

    block_sync(); /* the last tile's terms have been read */
    EACH(i, THREAD_ENTRIES)
        w->terms[padded(i * BLOCK + thread_index())] = product_term(w->kind, w->state, value[i], input[i]);
    block_sync();
    for (;;) {
        double sum = 0;
        UNROLL_BY_4 for (int at = (int)(first - t.first) + lane; at < (int)(end - t.first); at += lanes) sum +=
            w->terms[padded(at)];
        sum = sum_over_lanes(sum, lanes);
        if (lane == 0 && row < t.rows) deliver(w, t.row + row, sum);
        row += BLOCK;
        if (row >= t.rows) break; /* a warp parts here only with one lane a row, when it has no shuffles */
        first = offsets[row], end = offsets[row + 1];
    }
}

/* Adds up what the threads hold of each of the tile's rows. */
FN void finish_long_rows(const tile_work *w, tile t, const double *share) {
    block_sync();
    EACH(row, BUNDLE_ROWS) {
        if (row >= t.rows) continue;
        double sum = sum_over_lanes(share[row], WARP);
        if (warp_lane() == 0) w->terms[row * WARPS + thread_index() / WARP] = sum;
    }
    block_sync();
    if (thread_index() >= t.rows) return;
    double sum = 0;
    EACH(warp, WARPS) sum += w->terms[thread_index() * WARPS + warp];
    deliver(w, t.row + thread_index(), sum);
}

/* The rows share each index, and the scattered load that it leads to. */
FN void multiply_bundle(const tile_work *w, tile t, double *share) {
    const sparse_index *indices = (const sparse_index *)w->r->operand[CSR_INDICES].data + t.first;
    const number *values = (const number *)w->r->operand[CSR_VALUES].data + t.first;
    int count = (int)(t.end - t.first);
    ROLLED for (int first = thread_index(); first < count; first += BUNDLE_DEPTH * BLOCK) {
        sparse_index column[BUNDLE_DEPTH];
        number value[BUNDLE_DEPTH][BUNDLE_ROWS];
        EACH(i, BUNDLE_DEPTH) column[i] = first + i * BLOCK < count ? READ_ONCE(indices + first + i * BLOCK) : 0;
        EACH(i, BUNDLE_DEPTH) {
            int at = first + i * BLOCK;
            EACH(row, BUNDLE_ROWS)
                value[i][row] = at < count && row < t.rows ? READ_ONCE(values + row * count + at) : 0;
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
        for (index64 piece = t.first + thread_index(); piece < t.end; piece += BLOCK)
            share[0] += ((const double *)w->r->operand[CSR_PIECES].data)[piece];
    finish_long_rows(w, t, share);
}
