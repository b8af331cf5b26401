/* Solves with the triangles in a tile, a row a line and SIDES right-hand sides at a time. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/team_tile.h"

typedef struct ALIGNED(16) substitution_memory {
    scalar solved[2][ORDER][SIDES]; /* for each triangle */
} substitution_memory;

/* NaN unless all of a member is finite. */
FN real poison_in(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    const scalar *row = (const scalar *)s->data + member_offset(r, s, member) + own_line() * s->row_stride;
    real poison = 0;
    for (index64 j = own_part(); own_line() < s->rows && j < s->cols; j += PARTS)
        poison = poisoned(poison, row[j * s->col_stride]);
    return poison;
}

/* The row of the input that the swaps bring to this line. */
FN int swapped_in(int n, const int *pivots) {
    int row = own_line();
    UNROLL_BY_4 for (int k = n - 1; k >= 0; k--) row = row == k ? pivots[k] : row == pivots[k] ? k : row;
    return row;
}

FN void sweep_triangle(int n, const tile *a, bool upper, int plan, scalar *x, scalar (*solved)[SIDES]) {
    int i = own_line();
    bool mirrored = upper && plan & PLAN_MIRROR, unit = plan & (upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT);
    bool conjugated = mirrored != ((plan & PLAN_CONJUGATE) != 0);
    divisor d = make_divisor(conjugated ? conjugate(a->at[i][i]) : a->at[i][i]);
    UNROLL_BY_4 for (int step = 0; step < n; step++) {
        int k = upper ? n - 1 - step : step;
        scalar factor = mirrored ? a->at[k][i] : a->at[i][k];
        if (i == k && own_part() == 0)
            EACH(c, SIDES) solved[k][c] = unit ? x[c] : divided(x[c], d);
        team_sync();
        EACH(c, SIDES) x[c] = sub_product(x[c], conjugated ? conjugate(factor) : factor, solved[k][c]);
    }
    if (i < n)
        EACH(c, SIDES) x[c] = solved[i][c];
}

/* Follows a plan from operand `from` to operand `to`. `source` is swapped_in(), or with no swaps the line. */
FN void substitute_all(const record *r, index64 member, int from, int to, int plan, int source, bool stores,
                       bool failed, const tile *a, substitution_memory *m) {
    const stack *b = &r->operand[from], *out = &r->operand[to];
    int n = (int)b->rows, i = own_line();
    const scalar *given = (const scalar *)b->data + member_offset(r, b, member) +
                          (plan & PLAN_SWAPS_LAST ? i : source) * b->row_stride;
    scalar *result = (scalar *)out->data + member_offset(r, out, member) +
                     (plan & PLAN_SWAPS_LAST ? source : i) * out->row_stride;
    ROLLED for (index64 left = 0; left < b->cols; left += SIDES) {
        scalar x[SIDES];
        EACH(c, SIDES) x[c] = i < n && left + c < b->cols ? given[(left + c) * b->col_stride] : constant(0);
        if (plan & PLAN_LOWER) sweep_triangle(n, a, false, plan, x, m->solved[0]);
        if (plan & PLAN_UPPER) sweep_triangle(n, a, true, plan, x, m->solved[1]);
        EACH(c, SIDES)
            if (stores && i < n && own_part() == 0 && left + c < b->cols)
                result[(left + c) * out->col_stride] = failed ? not_a_scalar() : x[c];
        team_sync();
    }
}
