/* LU of a tall matrix of a few columns, in the registers of a warp. A team would pad it to a square. Rows
 * stay with their threads, which only note where the swaps would have put them. */
#pragma once
#include "kernels/blocked/lu_factors.h"
#include "kernels/no_block_memory.h"
#include "math/scalar/transposition.h"
#include "math/warp/candidate.h"
#include "math/warp/group_sum.h"

enum { A, FACTORS };
enum { BLOCK = 128, BLOCK_ITEMS = BLOCK / WARP, RESIDENT_BLOCKS = 1, LINES = ROWS / WARP };

/* Step k. Gives the pivot's place. */
FN int eliminate(int k, int rows, scalar held[COLS][LINES], int *places, int *info) {
    const int place = (int)~warp_best_in_column(LINES, held[k], places, k, rows).rank;
    bool has_pivot = false;
    EACH(c, LINES) has_pivot |= places[c] == place;
    const int owner = lowest_bit(warp_ballot(has_pivot));
    scalar pivot_row[COLS];
    SPAN(j, k, COLS) {
        scalar z = held[j][0];
        SPAN(c, 1, LINES) z = choose(places[c] == place, held[j][c], z);
        pivot_row[j] = scalar_from(z, owner);
    }
    if (!*info && rough_size(pivot_row[k]) == 0) *info = k + 1;
    const divisor pivot = make_divisor(pivot_row[k]);
    EACH(c, LINES) {
        places[c] = AFTER_SWAP(places[c], k, place);
        if (places[c] <= k) continue;
        held[k][c] = divided(held[k][c], pivot);
        SPAN(j, k + 1, COLS) held[j][c] = sub_product(held[j][c], held[k][c], pivot_row[j]);
    }
    return place;
}

FN bool is_finite_matrix(int rows, int cols, scalar held[COLS][LINES], const int *places) {
    real poison = 0;
    EACH(c, LINES)
        EACH(j, COLS)
            if (places[c] < rows && j < cols) poison = poisoned(poison, held[j][c]);
    return !warp_ballot(is_nan(poison));
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 member = block * BLOCK_ITEMS + thread_index() / WARP;
    if (member >= r->count) return;
    const strided a = required_member(r, A, member);
    const lu_factors lu = factors_in(r, FACTORS, member);
    const int rows = (int)a.rows, cols = (int)a.cols;
    scalar held[COLS][LINES];
    int places[LINES], info = INFO_FINE, own_pivot = -1;
    EACH(c, LINES) {
        places[c] = c * WARP + warp_lane();
        EACH(j, COLS) held[j][c] = places[c] < rows && j < cols ? *element(a, places[c], j) : constant(0);
    }

    const bool is_finite = is_finite_matrix(rows, cols, held, places);
    EACH(k, COLS) {
        const int place = is_finite && k < cols ? eliminate(k, rows, held, places, &info) : -1;
        own_pivot = warp_lane() == k ? place : own_pivot;
    }
    if (!info && !is_finite_matrix(rows, cols, held, places))
        info = is_finite ? INFO_OVERFLOW : INFO_NOT_FINITE;

    EACH(c, LINES)
        EACH(j, COLS)
            if (lu.matrix.data && places[c] < rows && j < cols)
                *element(lu.matrix, places[c], j) = is_finite ? held[j][c] : not_a_scalar();
    if (lu.pivots && warp_lane() < cols) *pivot_at(lu, warp_lane()) = own_pivot;
    if (warp_lane() == 0) store_info(r, member, info);
}
