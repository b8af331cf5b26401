/* The svd of a tall matrix in one kernel: U = Q X, and a full U goes on with the rest of Q. */
#pragma once
#include "kernels/crew_tall.h"

enum { A, LEFT, VALUES, RIGHT };
enum { WITH_VECTORS = (WANTED >> LEFT | WANTED >> RIGHT) & 1, RESIDENT_BLOCKS = 32 / (int)sizeof(scalar) };

FN void run_block(const record *r, index64 block, block_memory *memory) {
    tall_memory *t = &memory->crew[thread_index() / CREW];
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    strided a = strided_member(r, A, member);
    const int m = (int)a.rows;
    real largest = load_columns(a, COLS, &t->qr);
    triangularize_columns(m, COLS, &t->qr);
    tall_values f = factor_triangle(t, largest, WITH_VECTORS);
    store_tall_values(r, VALUES, member, &f, unit_scaling(largest));
    if (!WITH_VECTORS) return;

    singular_vectors outputs = {strided_member(r, LEFT, member), strided_member(r, RIGHT, member)};
    store_later_columns(outputs.u, COLS, &t->qr, true, f.info != 0);
    form_columns(m, COLS, &t->qr);
    ROLLED SHARE(int, i, 0, m) {
        scalar row[COLS];
        EACH(k, COLS) row[k] = t->qr.q[k][i];
        ROLLED for (int j = 0; j < COLS; j++) {
            scalar sum = constant(0);
            EACH(k, COLS) sum = add_product(sum, row[k], t->x[k][j]);
            t->qr.q[j][i] = sum;
        }
    }
    SHARE(int, i, 0, COLS)
        EACH(j, COLS) t->v[i][j] = conjugate(t->v[i][j]);
    crew_sync();
    singular_vectors found = {{(scalar *)t->qr.q, m, COLS, 1, PITCH}, {(scalar *)t->v, COLS, COLS, 1, COLS}};
    ROLLED for (int j = 0; j < COLS; j++) align_pair(found, outputs, j, r->parameter[0] != 0, f.info != 0);
}
