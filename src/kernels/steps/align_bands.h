/* STEP_ALIGN for columns that lie side by side, with the bands of many_columns.h. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/steps/spectral_step.h"
#include "math/scalar/phase.h"
#include "math/warp/simt.h"

enum {
    WARPS = 32,
    BLOCK = WARPS * WARP,
    BLOCK_ITEMS = 1,
    RESIDENT_BLOCKS = 1,
    IN_FLIGHT = sizeof(scalar) > 8 ? 4 : 8
};

typedef struct block_memory {
    real largest[WARPS][BAND_COLUMNS];
    index64 first[WARPS][BAND_COLUMNS];
} block_memory;

FN int own_warp(void) { return thread_index() / WARP; }

#define OWN_ROWS(i, a) for (index64 i = own_warp(); i < (a).rows; i += WARPS)

/* As leading_row() in crew_phase.h. Only a thread that has seen an entry near the largest looks again. */
FN index64 find_leader(strided column, block_memory *m) {
    real own = 0, least = 0;
    index64 first = column.rows - 1;
    UNROLL_BY(IN_FLIGHT) OWN_ROWS(i, column) own = greater(abs2(*element(column, i, 0)), own);
    m->largest[own_warp()][warp_lane()] = own;
    block_sync();
    EACH(warp, WARPS) least = greater(m->largest[warp][warp_lane()], least);
    least *= LEADING_SHARE;
    if (own >= least) UNROLL_BY(IN_FLIGHT)
    OWN_ROWS(i, column) first = abs2(*element(column, i, 0)) >= least ? LESSER(i, first) : first;
    m->first[own_warp()][warp_lane()] = first;
    block_sync();
    UNROLL_BY_4 for (int warp = 0; warp < WARPS; warp++) first = LESSER(m->first[warp][warp_lane()], first);
    return first;
}

FN void turn_rows(strided a, index64 j, scalar factor, index64 leader) {
    ROLLED for (index64 top = own_warp(); top < (a.data && j < a.cols ? a.rows : 0);
                top += IN_FLIGHT * WARPS) {
        scalar z[IN_FLIGHT];
        EACH(t, IN_FLIGHT) z[t] = top + t * WARPS < a.rows ? *element(a, top + t * WARPS, j) : constant(0);
        EACH(t, IN_FLIGHT)
            if (top + t * WARPS < a.rows)
                *element(a, top + t * WARPS, j) = with_phase(z[t], factor, top + t * WARPS == leader);
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 cols = r->operand[0].cols, bands = (cols + BAND_COLUMNS - 1) / BAND_COLUMNS,
                  member = block / bands;
    const index64 j = (block - member * bands) * BAND_COLUMNS + warp_lane();
    const strided u = required_member(r, 0, member);
    strided column = u;
    column.data = element(u, 0, LESSER(j, cols - 1));
    const index64 leader = find_leader(column, m);
    const scalar factor =
        *info_of(r, member) ? from_real(not_a_number()) : phase_fix(*element(column, leader, 0));
    block_sync();
    turn_rows(u, j, factor, leader);
    turn_rows(flipped(strided_member(r, 1, member)), j, conjugate(factor), -1);
}
