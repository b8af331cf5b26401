/* exponential_steps.h on a GPU. */
#pragma once
#include "kernels/blocked/exponential_steps.h"
#include "kernels/member_matrix.h"
#include "math/crew/exponential.h"

enum { BLOCK = VARIANT == FOR_ENTRIES ? 256 : 512, RESIDENT_BLOCKS = 1 };
enum {
    BLOCK_ITEMS = VARIANT == FOR_ENTRIES   ? ENTRIES_IN_BLOCK
                  : VARIANT == FOR_COLUMNS ? COLUMNS_IN_BLOCK
                                           : 1
};

typedef struct block_memory {
    real slots[VARIANT == FOR_COLUMNS ? BLOCK : WARP];
    int sides[VARIANT == FOR_COLUMNS ? BLOCK : 1];
} block_memory;

FN strided power_of(const record *r, index64 member, int k) {
    strided all = strided_member(r, POWERS, member);
    all.rows = all.cols, all.data += (k - 1) * all.rows * all.row_stride;
    return all;
}

FN real *column_notes(const record *r, index64 member, int which) {
    return real_entry(r, COLUMN_NOTES, member, which * r->operand[EXPONENT].rows);
}

FN void sum_columns(const record *r, index64 member, int left, block_memory *m) {
    enum { PARTS = BLOCK / COLUMNS_IN_BLOCK };
    const int which = r->launch.exponential.step, part = thread_index() / COLUMNS_IN_BLOCK,
              own = thread_index() % COLUMNS_IN_BLOCK, j = left + own;
    const strided a = which == SUM_SQUARE || which == SUM_CUBE
                          ? power_of(r, member, which == SUM_CUBE ? 3 : 2)
                          : required_member(r, which == SUM_EXPONENT ? EXPONENT : EXPONENTIAL, member);
    int sides = 0;
    real sum = j < a.cols ? sum_down(a, part, PARTS, j, &sides) : 0;
    m->slots[thread_index()] = sum, m->sides[thread_index()] = sides;
    block_sync();
    if (part > 0 || j >= a.cols) return;
    SPAN(k, 1, PARTS)
        sum += m->slots[k * COLUMNS_IN_BLOCK + own], sides |= m->sides[k * COLUMNS_IN_BLOCK + own];
    column_notes(r, member, which == SUM_CUBE)[j] = sum;
    if (which == SUM_EXPONENT) column_notes(r, member, 1)[j] = (real)sides;
}

FN real noted_norm(crew c, const record *r, index64 member, int which) {
    real norm = 0;
    AMONG(c.threads, j, 0, (int)r->operand[EXPONENT].rows)
        norm = greater(column_notes(r, member, which)[j], norm);
    return greatest_in(c, norm);
}

FN void survey_exponent(crew c, const record *r, index64 member, real *step, real *d) {
    const int n = (int)r->operand[EXPONENT].rows;
    int sides = 0;
    AMONG(c.threads, j, 0, n) d[j] = 1, sides |= (int)column_notes(r, member, 1)[j];
    const exponential_state s = state_from_columns(c, noted_norm(c, r, member, 0), sides);
    if (is_first(c))
        *step = s.step, d[n + FINITE_REMARK] = s.is_finite, d[n + TRIANGULAR_REMARK] = s.is_triangular;
}

/* F becomes D + F, or NaN. */
FN int finish_exponential(crew c, bool is_finite, bool overflows, const real *d, strided f) {
    if (overflows || !is_finite)
        spoil_entries(c, f);
    else
        AMONG(c.threads, i, 0, (int)f.rows) *element(f, i, i) = add(*element(f, i, i), from_real(d[i]));
    return !is_finite ? INFO_NOT_FINITE : overflows ? INFO_OVERFLOW : INFO_FINE;
}

/* Every thread has read the step before the first barrier, and the first thread changes it after that. */
FN void step_for_member(crew c, const record *r, index64 member) {
    const strided a = strided_member(r, EXPONENT, member), f = strided_member(r, EXPONENTIAL, member);
    real *step = real_entry(r, STEP_LENGTHS, member, 0), *d = real_entry(r, REMARKS, member, 0),
         *remarks = d + a.rows;
    const int which = r->launch.exponential.step;
    if (which == SURVEY_EXPONENT) {
        survey_exponent(c, r, member, step, d);
        return;
    }
    exponential_state s = {*step, remarks[FINITE_REMARK] != 0, remarks[TRIANGULAR_REMARK] != 0};
    if (which == SURVEY_POWERS) {
        const real of_square = noted_norm(c, r, member, 0);
        const real gain = gain_in_step(s.step, of_square, noted_norm(c, r, member, 1));
        if (is_first(c)) remarks[GAIN_REMARK] = gain, *step = s.step * gain;
    } else if (which == FINISH_EXPONENTIAL) {
        const int info = finish_exponential(c, s.is_finite, is_infinite(noted_norm(c, r, member, 0)), d, f);
        if (is_first(c)) store_info(r, member, info);
    } else {
        if (which == DOUBLE_AND_SPLIT) s.step *= 2;
        split_diagonals(c, s, a, d, f);
        if (is_first(c)) *step = s.step;
    }
}

/* All but the exponent are packed by rows. A thread reads all that it needs before it writes. */
FN void step_for_entries(const record *r, index64 member, unsigned first) {
    enum { OWN = ENTRIES_IN_BLOCK / BLOCK };
    const real step = *real_entry(r, STEP_LENGTHS, member, 0), *d = real_entry(r, REMARKS, member, 0);
    const int which = r->launch.exponential.step, block = r->launch.exponential.block;
    const strided a = required_member(r, EXPONENT, member);
    const unsigned n = (unsigned)a.rows, entries = n * n;
    scalar *f = entry_of(r, EXPONENTIAL, member, 0, 0), *spare = entry_of(r, SPARE_SQUARE, member, 0, 0);
    scalar *powers = entry_of(r, POWERS, member, 0, 0), found[OWN];
    unsigned x[OWN];
    if (first >= entries) return;
    EACH(k, OWN) x[k] = first + k * BLOCK < entries ? first + k * BLOCK : first;
    if (which == SCALE_EXPONENT) {
        EACH(k, OWN) found[k] = scaled(*element(a, x[k] / n, x[k] % n), step);
    } else if (which == WEIGH_POWERS) {
        const taylor_weights w = weights_in_block(block, d[n + GAIN_REMARK]);
        const scalar *square = powers + entries, *cube = square + entries;
        EACH(k, OWN) found[k] = taylor_block(w, powers[x[k]], square[x[k]], cube[x[k]]);
    } else {
        if (step >= 1) return;
        EACH(k, OWN) found[k] = add(spare[x[k]], scaled(f[x[k]], d[x[k] / n] + d[x[k] % n]));
    }
    scalar *to = which == SCALE_EXPONENT ? powers : which == WEIGH_POWERS && block % 2 ? spare : f;
    EACH(k, OWN)
        if (first + k * BLOCK < entries) to[x[k]] = found[k];
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const crew c = {BLOCK, memory->slots};
    if (VARIANT == FOR_MEMBERS) {
        step_for_member(c, r, block);
        return;
    }
    const unsigned n = (unsigned)r->operand[EXPONENT].rows;
    const unsigned blocks = ((VARIANT == FOR_ENTRIES ? n * n : n) + BLOCK_ITEMS - 1) / BLOCK_ITEMS,
                   first = (unsigned)(block % blocks) * BLOCK_ITEMS;
    if (VARIANT == FOR_COLUMNS)
        sum_columns(r, block / blocks, (int)first, memory);
    else
        step_for_entries(r, block / blocks, first + thread_index());
}
