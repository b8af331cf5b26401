/* exponential_steps.h on a GPU. VARIANT says that the items are entries, and not members. */
#pragma once
#include "kernels/blocked/exponential_steps.h"
#include "kernels/member_matrix.h"
#include "math/crew/exponential.h"

enum { BLOCK = VARIANT ? 256 : 512, BLOCK_ITEMS = VARIANT ? ENTRIES_IN_BLOCK : 1, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    real slots[WARP];
} block_memory;

FN strided power_of(const record *r, index64 member, int k) {
    strided all = strided_member(r, POWERS, member);
    all.rows = all.cols, all.data += (k - 1) * all.rows * all.row_stride;
    return all;
}

FN void survey_exponent(crew c, strided a, real *step, real *d) {
    const exponential_state s = start_exponential(c, a);
    real *remarks = d + a.rows;
    AMONG(c.threads, i, 0, (int)a.rows) d[i] = 1;
    if (is_first(c))
        *step = s.step, remarks[FINITE_REMARK] = s.is_finite, remarks[TRIANGULAR_REMARK] = s.is_triangular;
}

/* Every thread has read the step before the first barrier, and the first thread changes it after that. */
FN void step_for_member(crew c, const record *r, index64 member) {
    const strided a = strided_member(r, EXPONENT, member), f = strided_member(r, EXPONENTIAL, member);
    real *step = real_entry(r, STEP_LENGTHS, member, 0), *d = real_entry(r, REMARKS, member, 0),
         *remarks = d + a.rows;
    const int which = r->launch.exponential.step;
    if (which == SURVEY_EXPONENT) {
        survey_exponent(c, a, step, d);
        return;
    }
    exponential_state s = {*step, remarks[FINITE_REMARK] != 0, remarks[TRIANGULAR_REMARK] != 0};
    if (which == SURVEY_POWERS) {
        int sides = 0;
        const real of_square = norm_in(c, power_of(r, member, 2), &sides);
        const real gain = gain_in_step(s.step, of_square, norm_in(c, power_of(r, member, 3), &sides));
        if (is_first(c)) remarks[GAIN_REMARK] = gain, *step = s.step * gain;
    } else if (which == FINISH_EXPONENTIAL) {
        const int info = finish_exponential(c, s, d, f);
        if (is_first(c)) store_info(r, member, info);
    } else {
        if (which == DOUBLE_AND_SPLIT) s.step *= 2;
        split_diagonals(c, s, a, d, f);
        if (is_first(c)) *step = s.step;
    }
}

FN void step_for_entry(const record *r, index64 member, index64 i, index64 j) {
    const real step = *real_entry(r, STEP_LENGTHS, member, 0), *d = real_entry(r, REMARKS, member, 0);
    const int which = r->launch.exponential.step, block = r->launch.exponential.block;
    const index64 n = r->operand[EXPONENT].rows;
    scalar *f = entry_of(r, EXPONENTIAL, member, i, j), *spare = entry_of(r, SPARE_SQUARE, member, i, j);
    scalar *first = entry_of(r, POWERS, member, i, j);
    if (which == SCALE_EXPONENT) *first = scaled(*entry_of(r, EXPONENT, member, i, j), step);
    if (which == WEIGH_POWERS)
        *(block % 2 ? spare : f) =
            taylor_block(weights_in_block(block, d[n + GAIN_REMARK]), *first, first[n * n], first[2 * n * n]);
    if (which == ADD_SQUARE && step < 1) *f = add(*spare, scaled(*f, d[i] + d[j]));
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const crew c = {BLOCK, memory->slots};
    const unsigned n = (unsigned)r->operand[EXPONENT].rows, blocks = (n * n + BLOCK_ITEMS - 1) / BLOCK_ITEMS;
    if (!VARIANT) step_for_member(c, r, block);
    EACH(turn, BLOCK_ITEMS / BLOCK) {
        const unsigned x = (unsigned)(block % blocks) * BLOCK_ITEMS + turn * BLOCK + thread_index();
        if (x < n * n) step_for_entry(r, block / blocks, x / n, x % n);
    }
}
