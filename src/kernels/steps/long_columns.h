/* STEP_ALIGN, STEP_RESIDUALS and STEP_SETTLE for columns that would keep one warp too long. VARIANT is the
 * turn; the items are the strips of each column, or at TURN_GATHER the columns. */
#pragma once
#define CREW 32
#include "kernels/no_block_memory.h"
#include "kernels/steps/least_squares_tasks.h"
#include "kernels/steps/spectral_step.h"
#include "kernels/warp/crew_phase.h"

enum { BLOCK = 256, BLOCK_ITEMS = BLOCK / CREW, RESIDENT_BLOCKS = 4 };

FN strided strip_of(strided a, index64 strip) {
    a.data = element(a, strip * STRIP_ROWS, 0), a.rows = LESSER(a.rows - strip * STRIP_ROWS, STRIP_ROWS);
    return a;
}

FN real *figure_of(const record *r, index64 member, index64 strip, index64 j) {
    return real_entry(r, STRIP_FIGURES, member, strip) + j * r->operand[STRIP_FIGURES].col_stride;
}

FN index64 *leader_of(const record *r, index64 member, index64 j) {
    return (index64 *)r->operand[COLUMN_LEADERS].data + member * r->operand[0].cols + j;
}

FN void survey_strip(const record *r, index64 member, index64 strip, index64 j) {
    const strided a = strip_of(strided_member(r, 0, member), strip);
    const real figure = step_in(r) == STEP_ALIGN ? largest_square(a, j)
                        : step_in(r) == STEP_SETTLE
                            ? poison_of_column(a, j)
                            : squared_distance(a, strip_of(strided_member(r, 1, member), strip), j);
    if (crew_rank() == 0) *figure_of(r, member, strip, j) = figure;
}

FN void add_up_residual(const record *r, index64 member, index64 j) {
    compensated_sum total = {0, 0};
    SHARE(index64, strip, 0, r->operand[STRIP_FIGURES].rows)
        add_term(&total, *figure_of(r, member, strip, j));
    store_residual(r, member, j, crew_sum(total.sum));
}

/* A column that is lost gets the factor NaN. */
FN void judge_column(const record *r, index64 member, index64 j) {
    real poison = 0;
    SHARE(index64, strip, 0, r->operand[STRIP_FIGURES].rows) poison += *figure_of(r, member, strip, j);
    const bool is_lost = report_column(r, member, j, crew_sum(poison));
    if (crew_rank() == 0) *entry_of(r, COLUMN_FACTORS, member, j, 0) = is_lost ? not_a_scalar() : constant(1);
}

FN void settle_strip(const record *r, index64 member, index64 strip, index64 j) {
    if (is_nan(re(*entry_of(r, COLUMN_FACTORS, member, j, 0))))
        spoil_column(strip_of(strided_member(r, 0, member), strip), j);
}

/* The leader lies in the first strip that has an entry near the largest. */
FN void find_phase(const record *r, index64 member, index64 j) {
    const index64 strips = r->operand[STRIP_FIGURES].rows;
    const strided u = strided_member(r, 0, member), v = flipped(strided_member(r, 1, member));
    real least = 0;
    index64 first = strips - 1;
    SHARE(index64, strip, 0, strips) least = greater(*figure_of(r, member, strip, j), least);
    least = crew_max(least) * LEADING_SHARE;
    SHARE(index64, strip, 0, strips)
        first = strip < first && *figure_of(r, member, strip, j) >= least ? strip : first;
    first = crew_least_index(first);
    const index64 leader = first * STRIP_ROWS + first_row_from(strip_of(u, first), j, least);
    const scalar factor = *info_of(r, member) ? from_real(not_a_number()) : phase_fix(*element(u, leader, j));
    if (crew_rank() == 0)
        *entry_of(r, COLUMN_FACTORS, member, j, 0) = factor, *leader_of(r, member, j) = leader;
    turn_column(v, v, j, conjugate(factor), -1);
}

FN void turn_strip(const record *r, index64 member, index64 strip, index64 j) {
    const strided u = strip_of(strided_member(r, 0, member), strip);
    turn_column(u, u, j, *entry_of(r, COLUMN_FACTORS, member, j, 0),
                *leader_of(r, member, j) - strip * STRIP_ROWS);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 cols = r->operand[0].cols,
                  strips = VARIANT == TURN_GATHER ? 1 : r->operand[STRIP_FIGURES].rows;
    const index64 task = block * BLOCK_ITEMS + thread_index() / CREW, line = task / cols,
                  member = line / strips;
    const index64 strip = line - member * strips, j = task - line * cols;
    if (member >= r->count) return;
    if (VARIANT == TURN_SURVEY) survey_strip(r, member, strip, j);
    if (VARIANT == TURN_GATHER && step_in(r) == STEP_ALIGN) find_phase(r, member, j);
    if (VARIANT == TURN_GATHER && step_in(r) == STEP_RESIDUALS) add_up_residual(r, member, j);
    if (VARIANT == TURN_GATHER && step_in(r) == STEP_SETTLE) judge_column(r, member, j);
    if (VARIANT == TURN_APPLY && step_in(r) == STEP_ALIGN) turn_strip(r, member, strip, j);
    if (VARIANT == TURN_APPLY && step_in(r) == STEP_SETTLE) settle_strip(r, member, strip, j);
}
