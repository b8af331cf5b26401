/* The operation VARIANT (OP_LU, OP_SOLVE or OP_DETERMINANT) on factors that never leave the chip unasked. */
#pragma once
#include "kernels/team/row_sides.h"
#include "kernels/team/row_tile.h"
#include "kernels/team/team_mend.h"
#include "math/team/lu.h"

enum { A, B, X };
enum { HAS_VECTOR = VARIANT == OP_SOLVE && SIDES == 1, HAS_MATRIX = VARIANT == OP_SOLVE && SIDES > 1 };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(FULL_TILE_BYTES(ORDER) + LU_WORK_BYTES(ORDER, PARTS))];
} block_memory;

FN void store_factors(team t, const record *r, index64 member, bool poisoned_input, const lu_memory *m) {
    enum { FACTORS = 1, PIVOTS };
    const stack *s = &r->operand[PIVOTS];
    if (r->operand[FACTORS].data) store_tile(r, FACTORS, member, poisoned_input, m->factors);
    for (int k = team_rank(t); s->data && k < s->rows; k += TEAM)
        ((int *)s->data)[member_offset(r, s, member) + k * s->row_stride] =
            poisoned_input ? -1 : m->pivots[k];
}

/* What overflows anywhere in the factors reaches their diagonal, or the edge that goes on from its end. */
FN bool have_overflowed(team t, int rows, int cols, const lu_memory *m) {
    real poison = 0;
    for (int k = team_rank(t); k < GREATER(rows, cols); k += TEAM)
        poison = poisoned(poison, *cell(m->factors, LESSER(k, rows - 1), LESSER(k, cols - 1)));
    return team_greatest(t, is_nan(poison), m->slots);
}

FN void finish_determinant(const record *r, index64 member, bool is_finite, lu_factors lu) {
    determinant d = multiply_pivots(lu);
    if (is_finite && has_overflowed(d)) {
        refactor(strided_member(r, A, member), 1 / HEADROOM, lu);
        lu.is_shrunk = true, d = multiply_pivots(lu);
    }
    store_determinant(r, 1, member, d, is_finite);
}

/* Returns NaN unless the thread's part of x is finite. */
FN real finish_vector(team t, strided out, bool stores, bool failed, const lu_memory *m) {
    share x;
    solve_eliminated_side(t, (int)out.rows, m, x);
    EACH(u, LINES)
        if (stores && row_of(t, u) < out.rows)
            *element(out, row_of(t, u), 0) = failed ? not_a_scalar() : x[u][0];
    real poison = 0;
    EACH(u, LINES) poison = poisoned(poison, x[u][0]);
    return poison;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const tile a = take_full_tile(t, &work);
    const lu_memory m = take_lu_memory(t, a, &work);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int rows = (int)r->operand[A].rows, cols = (int)r->operand[A].cols;
    const lu_factors lu = factors_in_tile(rows, a, m.pivots);

    scalar side[LINES];
    EACH(u, LINES)
        side[u] = HAS_VECTOR && row_of(t, u) < rows ? *entry_of(r, B, member, row_of(t, u), 0) : constant(0);
    bool bad = team_greatest(t, is_nan(load_tile(r, A, member, PLAN_LU, a)), m.slots);
    eliminate_tile(t, rows, cols,
                   VARIANT == OP_LU ? LAPACKS_FACTORS
                   : HAS_MATRIX     ? BOTH_FACTORS
                   : HAS_VECTOR     ? U_ALONE
                                    : U_AND_SWAPS,
                   HAS_VECTOR ? side : (scalar *)0, &m);
    if (VARIANT == OP_DETERMINANT) {
        if (!is_spare && team_rank(t) == 0) finish_determinant(r, member, !bad, lu);
        return;
    }
    int singular = first_zero_on_diagonal(t, a, LESSER(rows, cols)), info = bad ? INFO_NOT_FINITE : singular;
    if (VARIANT == OP_LU) {
        if (have_overflowed(t, rows, cols, &m) && !info) info = INFO_OVERFLOW;
        if (!is_spare) store_factors(t, r, member, bad, &m);
    } else {
        const strided x = strided_member(r, X, member);
        real poison = 0;
        if (HAS_MATRIX)
            poison =
                substitute_all(strided_member(r, B, member), x, PLAN_LU, m.pivots, !is_spare, info != 0, a);
        else if (own_warp(t) == 0)
            poison = finish_vector(t, x, !is_spare, info != 0, &m);
        const bool is_suspect = team_greatest(t, is_nan(poison), m.slots) && !info && !is_spare;
        if (warp_ballot(is_suspect)) info += team_refactor_and_mend(r, member, lu, is_suspect, m.slots);
    }
    if (!is_spare && team_rank(t) == 0) store_info(r, member, info);
}
