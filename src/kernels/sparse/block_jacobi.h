/* Block Jacobi: M^-1 = W G^-1 W, where G is the block diagonal of W (A'A + D^2) W. The weights W give G a
 * unit diagonal, so that one threshold tells which blocks are singular, and G = I leaves plain Jacobi. */
#pragma once
#include "kernels/sparse/krylov.h"

FN index64 block_row(block_place place) { return place.start + (index64)place.position * place.size; }

/* The entry of A' between `first` and `end` that has the given index, or 0. */
FN double find_entry(const record *r, index64 first, index64 end, index64 guess, index64 index) {
    const void *indices = r->operand[CSR_INDICES].data;
    bool wide = has_wide_indices(&r->operand[CSR_INDICES]);
    for (index64 at = LESSER(guess, end - 1); first < end; at = first + (end - first) / 2) {
        index64 found = index_at(indices, wide, at);
        if (found == index) return get(r->operand[CSR_VALUES].data, at);
        if (found < index)
            first = at + 1;
        else
            end = at;
    }
    return 0;
}

/* One lane's share of G's entry for columns i and j. Those of a block tend to have the same rows. */
FN double gram_share(const record *r, const solve_state *k, index64 i, index64 j, int lane, int lanes) {
    const void *offsets = r->operand[CSR_OFFSETS].data;
    bool wide = has_wide_indices(&r->operand[CSR_INDICES]);
    index64 first = index_at(offsets, wide, i), end = index_at(offsets, wide, i + 1);
    index64 other = index_at(offsets, wide, j), other_end = index_at(offsets, wide, j + 1);
    double sum = 0;
    for (index64 at = first + lane; at < end; at += lanes) {
        index64 row = index_at(r->operand[CSR_INDICES].data, wide, at);
        sum += k->a_scale * get(r->operand[CSR_VALUES].data, at) *
               (k->a_scale * find_entry(r, other, other_end, other + at - first, row));
    }
    return sum * get(k->weights, i) * get(k->weights, j);
}

FN void store_gram(const solve_state *k, block_place place, int position, double entry) {
    put(k->blocks, block_row(place) + position, entry);
    put(k->blocks, place.start + (index64)position * place.size + place.position, entry);
}

FN void visit_unit_diagonal(const solve_state *k, index64 j) {
    put(k->blocks, block_row(k->places[j]) + k->places[j].position, 1);
}

/* A factorisation that failed is NaN, and one that nearly did has a pivot that is rounding error. */
FN bool is_regular(const number *factor, int size) {
    for (int i = 0; i < size; i++)
        if (!(square(factor[(index64)i * size + i]) > 100.0 * size * EPS)) return false;
    return true;
}

/* Row j of G^-1, from L L' g = e_j. */
FN void invert_block_row(const solve_state *k, index64 j) {
    block_place place = k->places[j];
    const number *factor = (const number *)k->factors + place.start;
    number *g = (number *)k->blocks + block_row(place);
    index64 size = place.size;
    for (int i = 0; i < size; i++) g[i] = i == place.position ? 1 : 0;
    if (!is_regular(factor, place.size)) return;
    for (index64 i = place.position; i < size; i++) {
        double rest = g[i];
        for (index64 c = place.position; c < i; c++) rest -= (double)factor[i * size + c] * g[c];
        g[i] = (number)(rest / factor[i * size + i]);
    }
    for (index64 i = size - 1; i >= 0; i--) {
        double rest = g[i];
        for (index64 c = i + 1; c < size; c++) rest -= (double)factor[c * size + i] * g[c];
        g[i] = (number)(rest / factor[i * size + i]);
    }
}

FN void visit_invert_blocks(const solve_state *k, index64 j, double *sums) {
    invert_block_row(k, j);
    sums[SIZE_OF_INVERSES] += get(k->blocks, block_row(k->places[j]) + k->places[j].position);
}

/* Rounding error in s has no direction, so G^-1 magnifies its square by the mean of its own diagonal. */
FN void conclude_blocks(solve_state *k) {
    k->block_inverses = k->total[SIZE_OF_INVERSES];
    k->noise *= ratio_or_zero(k->block_inverses, (double)k->cols);
}

FN void visit_apply_blocks(const solve_state *k, index64 j, double *sums) {
    block_place place = k->places[j];
    index64 first = j - place.position;
    double sum = 0;
    for (int c = 0; c < place.size; c++)
        sum += get(k->blocks, block_row(place) + c) * (get(k->weights, first + c) * get(k->s, first + c));
    sums[SUM_GRADIENT] += get(k->s, j) * put(k->z, j, get(k->weights, j) * sum);
}
