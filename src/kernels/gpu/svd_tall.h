/* The thin svd of a tall matrix in one kernel: U = Q X. */
#pragma once
#include "kernels/crew_tall.h"

enum { A, LEFT, VALUES, RIGHT };
enum { WITH_VECTORS = (WANTED >> LEFT | WANTED >> RIGHT) & 1, RESIDENT_BLOCKS = 1 };

FN void run_block(const record *r, index64 block, block_memory *memory) {
    tall_memory *t = &memory->crew[thread_index() / CREW];
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    strided a = strided_member(r, A, member);
    scalar work[LANE_WORK(COLS)];
    real largest = reduce_tall(a, WITH_VECTORS, t);
    lane_svd f = factor_triangle(t, largest, WITH_VECTORS, work);
    store_tall_values(r, VALUES, member, &f, unit_scaling(largest));
    if (!WITH_VECTORS) return;

    ROLLED SHARE(int, i, 0, a.rows) {
        scalar row[COLS];
        EACH(k, COLS) row[k] = t->q[k][i];
        EACH(j, COLS) {
            scalar sum = constant(0);
            EACH(k, COLS) sum = add_product(sum, row[k], left_vector(f.z, j)[k]);
            t->q[j][i] = sum;
        }
    }
    crew_sync();
    if (crew_rank() == 0) /* R is done with, and makes room for V^H */
        EACH(j, COLS)
            EACH(k, COLS) t->r[j][k] = conjugate(right_vector(f.z, j)[k]);
    crew_sync();
    singular_vectors found = {{(scalar *)t->q, a.rows, COLS, 1, ROWS}, {(scalar *)t->r, COLS, COLS, COLS, 1}};
    singular_vectors outputs = {strided_member(r, LEFT, member), strided_member(r, RIGHT, member)};
    ROLLED for (int j = 0; j < COLS; j++) align_pair(found, outputs, j, r->parameter[0] != 0, f.info != 0);
}
