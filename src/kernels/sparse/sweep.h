/* A sweep on a GPU. VARIANT is its visit, or VISIT_NOTHING to read that from the record. SIDES is the bytes
 * of the matrix's indices, or 0 without a matrix. The items are the parts that the work is shared out
 * in.
 *
 * Each block leaves its part of each sum in memory. If the sweep adds up, the block that finishes last adds
 * the parts in a fixed order, and concludes. */
#pragma once
#include "kernels/sparse/sparse_tiles.h"

enum { BLOCK_ITEMS = 1, RESIDENT_BLOCKS = SIDES || VARIANT == VISIT_NOTHING ? 4 : 8 };
enum { STATE_WORDS = sizeof(solve_state) / sizeof(index64) };

typedef struct block_memory {
    union {
        solve_state state;
        index64 words[STATE_WORDS];
    };
    double warp_sums[SUMS][WARPS];
    tile_memory tile;
    bool is_last;
} block_memory;

FN void leave_part(const record *r, int made, const double *sums, index64 part, block_memory *memory) {
    EACH(sum, SUMS) {
        if (!(made >> sum & 1)) continue;
        double warp_sum = sum_over_lanes(sums[sum], WARP);
        if (warp_lane() == 0) memory->warp_sums[sum][thread_index() / WARP] = warp_sum;
    }
    block_sync();
    int sum = thread_index() / WARP;
    if (!(made >> sum & 1)) return;
    double *partial = memory->state.partial + sum * MOST_PARTS, own = 0;
    EACH(warp, WARPS) own += memory->warp_sums[sum][warp];
    for (index64 at = part + warp_lane() * r->launch.parts; at < MOST_PARTS; at += WARP * r->launch.parts)
        partial[at] = at == part ? own : 0; /* an earlier sweep may have had more parts */
}

/* A sum a warp. */
FN void add_up(solve_state *k) {
    int sum = thread_index() / WARP;
    if (sum >= SUMS) return;
    const double *partial = k->partial + sum * MOST_PARTS + warp_lane();
    double total = 0;
    EACH(i, MOST_PARTS / WARP) total += READ_FROM_OTHER_BLOCKS(partial + i * WARP);
    total = sum_over_lanes(total, WARP);
    if (warp_lane() == 0) k->total[sum] = total;
}

FN void conclude_in_last_block(const record *r, block_memory *memory) {
    solve_report *report = (solve_report *)r->operand[CSR_STATE].data;
    unsigned parts = (unsigned)r->launch.parts;
    block_sync();
    if (thread_index() == 0) memory->is_last = count_block(&report->parts_done, parts) == parts - 1;
    block_sync();
    if (!memory->is_last) return;
    if (has_flag(r, ADD_UP)) add_up(&memory->state);
    block_sync();
    if (thread_index() == 0) conclude(r, &memory->state);
    block_sync();
    if (thread_index() < STATE_WORDS) ((index64 *)report)[thread_index()] = memory->words[thread_index()];
}

FN void run_block(const record *r, index64 part, block_memory *memory) {
    const index64 *state = (const index64 *)r->operand[CSR_STATE].data;
    const tile *tiles = (const tile *)r->operand[CSR_TILES].data;
    index64 tile_count = r->operand[CSR_TILES].rows;
    if (SIDES && part < tile_count) prefetch(tiles + part);
    if (state && thread_index() < STATE_WORDS) memory->words[thread_index()] = state[thread_index()];
    block_sync();
    if (has_flag(r, WHILE_RUNNING) && memory->state.reason != RUNNING) return;

    visit_kind kind = (visit_kind)(VARIANT == VISIT_NOTHING ? r->parameter.sweep.visit : VARIANT);
    double sums[SUMS] = {0};
    bool makes_pieces = has_flag(r, MAKE_PIECES);
    if (SIDES) {
        const tile_work work = {kind, r, &memory->state, &memory->tile, sums, makes_pieces};
        for (index64 i = part; i < tile_count; i += r->launch.parts) {
            tile now = tiles[i];
            if (i + r->launch.parts < tile_count) prefetch(tiles + i + r->launch.parts);
            multiply_tile(&work, now);
        }
    } else {
        for (index64 i = part * BLOCK + thread_index(); i < r->operand[CSR_OUTPUT].rows;
             i += r->launch.parts * BLOCK)
            visit_index(kind, r, &memory->state, i, stored_product(kind, r, i), sums);
    }
    if (makes_pieces || !state) return;
    if (sums_made_by(kind)) leave_part(r, sums_made_by(kind), sums, part, memory);
    if (may_conclude(kind) && (has_flag(r, ADD_UP) || r->parameter.sweep.conclusion != CONCLUDE_NOTHING))
        conclude_in_last_block(r, memory);
}
