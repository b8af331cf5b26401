/* The svd of a tall matrix in one kernel: U = Q X, and a full U goes on with the rest of Q. */
#pragma once
#define CREW 32
#include "kernels/warp/crew_phase.h"
#include "kernels/warp/tall_svd_memory.h"

enum { A, LEFT, VALUES, RIGHT };
enum { WITH_VECTORS = (WANTED >> LEFT | WANTED >> RIGHT) & 1, RESIDENT_BLOCKS = 32 / (int)sizeof(scalar) };

FN void store_values(const record *r, index64 member, const tall_values *f, scaling scale) {
    if (r->operand[VALUES].data)
        EACH(j, COLS)
            *real_entry(r, VALUES, member, j) = f->info ? not_a_number() : scale_back(scale, f->s[j]);
    store_info(r, member, f->info);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    strided a = strided_member(r, A, member);
    const int m = (int)a.rows;
    const tall_svd t = tall_svd_in(memory, m);
    real largest = load_columns(a, t.qr);
    triangularize_columns(t.qr);
    tall_values f = factor_triangle(t, common_scale(t, largest), !is_infinite(largest), WITH_VECTORS);
    if (crew_rank() == 0) store_values(r, member, &f, unit_scaling(largest));
    if (!WITH_VECTORS) return;

    singular_vectors outputs = {strided_member(r, LEFT, member), strided_member(r, RIGHT, member)};
    store_later_columns(outputs.u, t.qr, true, f.info != 0);
    form_singular_vectors(t);
    singular_vectors found = {{t.qr.q, m, COLS, 1, PITCH}, {t.v, COLS, COLS, 1, COLS}};
    ROLLED for (int j = 0; j < COLS; j++)
        align_pair(found, outputs, j, r->parameter.right_leads, f.info != 0);
}
