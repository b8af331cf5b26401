/* The operation VARIANT (OP_LU, OP_SOLVE or OP_DETERMINANT) on factors that never leave the chip unasked. */
#pragma once

enum { THREAD_BYTES = 512, SPARE_REGISTERS = 40, UNROLLED_BYTES = 128 };

#include "kernels/pivot_product.h"
#include "kernels/team_lu.h"
#include "kernels/team_substitute.h"

typedef struct ALIGNED(16) team_memory {
    lu_memory lu;
    substitution_memory substitution;
    warp_slots slots;
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN void store_factors(const record *r, index64 member, bool poisoned_input, lu_memory *m) {
    enum { FACTORS = 1, PIVOTS };
    const stack *s = &r->operand[PIVOTS];
    if (r->operand[FACTORS].data) store_tile(r, FACTORS, member, poisoned_input, &m->factors);
    if (s->data && team_rank() < s->rows)
        ((int *)s->data)[member_offset(r, s, member) + team_rank() * s->row_stride] =
            poisoned_input ? -1 : m->pivots[team_rank()];
}

FN scalar own_entry_of(const record *r, const stack *vector, index64 member) {
    const scalar *entries = (const scalar *)vector->data + member_offset(r, vector, member);
    return own_line() < vector->rows ? entries[own_line() * vector->row_stride] : constant(0);
}

/* U x = y for one right-hand side, which the elimination has left beside the pivots. */
FN void finish_vector(const record *r, index64 member, bool stores, bool failed, team_memory *m) {
    const stack *out = &r->operand[2];
    int n = (int)out->rows, i = own_line();
    scalar x[SIDES] = {m->lu.rows[i].side};
    sweep_triangle(n, &m->lu.factors, true, PLAN_UPPER, x, m->substitution.solved[0]);
    if (stores && i < n && own_part() == 0)
        ((scalar *)out->data)[member_offset(r, out, member) + i * out->row_stride] =
            failed ? not_a_scalar() : x[0];
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, B, X };
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int rows = (int)r->operand[A].rows, cols = (int)r->operand[A].cols;

    const bool has_vector = VARIANT == OP_SOLVE && SIDES == 1, has_matrix = VARIANT == OP_SOLVE && SIDES > 1;
    scalar side = has_vector ? own_entry_of(r, &r->operand[B], member) : constant(0);
    real poison = poisoned(load_tile(r, A, member, PLAN_LU, &m->lu.factors), side);
    bool bad = team_is_poisoned(has_matrix ? poison + poison_in(r, B, member) : poison, &m->slots);
    int info = team_lu(rows, cols,
                       VARIANT == OP_LU ? LAPACKS_FACTORS
                       : has_matrix     ? BOTH_FACTORS
                                        : U_ALONE,
                       side, &m->lu);
    if (bad || VARIANT == OP_DETERMINANT) info = bad ? INFO_NOT_FINITE : INFO_FINE;
    if (!is_spare && team_rank() == 0) store_info(r, member, info);

    if (has_vector) finish_vector(r, member, !is_spare, info != 0, m);
    if (has_matrix)
        substitute_all(r, member, B, X, PLAN_LU, swapped_in(rows, m->lu.pivots), !is_spare, info != 0,
                       &m->lu.factors, &m->substitution);
    if (VARIANT == OP_LU && !is_spare) store_factors(r, member, bad, &m->lu);
    if (VARIANT == OP_DETERMINANT && !is_spare && team_rank() == 0) {
        determinant d = unit_determinant();
        for (int k = 0; k < rows; k++) include_pivot(&d, m->lu.factors.at[k][k], m->lu.pivots[k] != k);
        store_determinant(r, 1, member, d, bad);
    }
}
