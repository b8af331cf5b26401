/* The operation VARIANT (OP_LU, OP_SOLVE or OP_DETERMINANT) on factors that never leave the chip unasked. */
#pragma once
#include "kernels/pivot_product.h"
#include "kernels/team_lu.h"
#include "kernels/team_substitute.h"

enum { A, B, X };
enum { HAS_VECTOR = VARIANT == OP_SOLVE && SIDES == 1, HAS_MATRIX = VARIANT == OP_SOLVE && SIDES > 1 };

typedef struct ALIGNED(16) team_memory {
    lu_memory lu;
    unsigned slots[TEAM_WARPS];
} team_memory;

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(team_memory)];
} block_memory;

FN void store_factors(const record *r, index64 member, bool poisoned_input, lu_memory *m) {
    enum { FACTORS = 1, PIVOTS };
    const stack *s = &r->operand[PIVOTS];
    if (r->operand[FACTORS].data) store_tile(r, FACTORS, member, poisoned_input, &m->factors);
    for (int k = team_rank(); s->data && k < s->rows; k += TEAM)
        ((int *)s->data)[member_offset(r, s, member) + k * s->row_stride] =
            poisoned_input ? -1 : m->pivots[k];
}

/* U x = y for one right-hand side, which the elimination has left beside the factors. */
FN void finish_vector(strided out, bool stores, bool failed, const lu_memory *m) {
    scalar x[LINES][SIDES];
    EACH(u, LINES)
        EACH(c, SIDES) x[u][c] = row_of(u) < out.rows ? m->side[row_of(u)] : constant(0);
    sweep_triangle((int)out.rows, &m->factors, true, PLAN_UPPER, x);
    EACH(u, LINES)
        if (stores && row_of(u) < out.rows) *element(out, row_of(u), 0) = failed ? not_a_scalar() : x[u][0];
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = (team_memory *)memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int rows = (int)r->operand[A].rows, cols = (int)r->operand[A].cols;

    scalar side[LINES];
    EACH(u, LINES)
        side[u] = HAS_VECTOR && row_of(u) < rows ? *entry_of(r, B, member, row_of(u), 0) : constant(0);
    real poison = load_tile(r, A, member, PLAN_LU, &m->lu.factors);
    EACH(u, LINES) poison = poisoned(poison, side[u]);
    if (HAS_MATRIX) poison += poison_in(strided_member(r, B, member));
    bool bad = team_greatest(is_nan(poison), m->slots);
    team_lu(rows, cols,
            VARIANT == OP_LU ? LAPACKS_FACTORS
            : HAS_MATRIX     ? BOTH_FACTORS
            : HAS_VECTOR     ? U_ALONE
                             : U_AND_SWAPS,
            HAS_VECTOR ? side : (scalar *)0, &m->lu);
    int singular =
        VARIANT == OP_DETERMINANT ? INFO_FINE : first_zero_on_diagonal(&m->lu.factors, LESSER(rows, cols));
    int info = bad ? INFO_NOT_FINITE : singular;
    if (!is_spare && team_rank() == 0) store_info(r, member, info);

    if (HAS_VECTOR && own_part() == 0)
        finish_vector(strided_member(r, X, member), !is_spare, info != 0, &m->lu);
    if (HAS_MATRIX)
        substitute_all(strided_member(r, B, member), strided_member(r, X, member), PLAN_LU, m->lu.pivots,
                       !is_spare, info != 0, &m->lu.factors);
    if (VARIANT == OP_LU && !is_spare) store_factors(r, member, bad, &m->lu);
    if (VARIANT == OP_DETERMINANT && !is_spare && team_rank() == 0) {
        determinant d = unit_determinant();
        for (int k = 0; k < rows; k++) include_pivot(&d, m->lu.factors.at[k][k], m->lu.pivots[k] != k);
        store_determinant(r, 1, member, d, bad);
    }
}
