/* lstsq of a tall matrix in one kernel, by the steps of ops/least_squares.c: with c = Q^H b, x is R^-1 c at
 * full rank, and V S^+ X^H c otherwise. */
#pragma once
#include "kernels/crew_tall.h"
#include "kernels/divisor.h"

enum { A, B, X, RESIDUALS, RANK, VALUES };
enum { RESIDENT_BLOCKS = 64 / (int)sizeof(scalar) };

/* The largest entry of column j, or infinity if one is not finite. */
FN real column_largest(strided a, index64 j) {
    survey seen = survey_begin();
    ROLLED SHARE(int, i, 0, a.rows) survey_add(&seen, *element(a, i, j));
    return crew_max(survey_result(seen));
}

/* Gives c for column j of b, scaled, and returns |b - Q c|^2. */
FN real project(strided b, index64 j, scaling scale, const crew_qr *t, scalar *c) {
    EACH(k, COLS) c[k] = constant(0);
    ROLLED SHARE(int, i, 0, b.rows) {
        scalar entry = scale_down(scale, *element(b, i, j));
        EACH(k, COLS) c[k] = add_product(c[k], conjugate(t->q[k][i]), entry);
    }
    EACH(k, COLS) c[k] = crew_sum_scalar(c[k]);
    real outside = 0;
    ROLLED SHARE(int, i, 0, b.rows) {
        scalar rest = scale_down(scale, *element(b, i, j));
        EACH(k, COLS) rest = sub_product(rest, t->q[k][i], c[k]);
        outside += abs2(rest);
    }
    return crew_sum(outside);
}

FN void substitute_back(const crew_qr *t, const scalar *c, scaling b_scale, scalar *x) {
    DOWN(i, COLS - 1, 0) {
        scalar rest = c[i];
        SPAN(k, i + 1, COLS) rest = sub_product(rest, t->r[i][k], x[k]);
        x[i] = divided(rest, make_divisor(t->r[i][i]));
    }
    EACH(i, COLS) x[i] = scaled(x[i], ratio_of(b_scale, unit_scaling(t->largest[i])));
}

/* Returns the square of the part of c that is dropped. */
FN real solve_truncated(const tall_memory *t, const real *s, int rank, const scalar *c, real ratio,
                        scalar *x) {
    real dropped = 0;
    EACH(i, COLS) x[i] = constant(0);
    ROLLED for (int j = 0; j < COLS; j++) {
        scalar along = constant(0);
        real value = s[0];
        EACH(k, COLS) along = add_product(along, conjugate(t->x[k][j]), c[k]), value = k <= j ? s[k] : value;
        dropped += j < rank ? 0 : abs2(along);
        along = j < rank ? divided(along, make_divisor(from_real(value))) : constant(0);
        EACH(i, COLS) x[i] = add_product(x[i], t->v[i][j], along);
    }
    if (rank > 0) /* for a matrix of zeros the ratio may overflow */
        EACH(i, COLS) x[i] = scaled(x[i], ratio);
    return dropped;
}

FN void solve_columns(const record *r, index64 member, const tall_memory *t, const real *s, real largest,
                      int rank) {
    strided b = strided_member(r, B, member), solutions = strided_member(r, X, member);
    bool substitutes = rank == COLS;
    EACH(j, COLS) substitutes &= re(t->qr.r[j][j]) != 0;
    ROLLED for (index64 j = 0; j < b.cols; j++) {
        scaling scale = unit_scaling(column_largest(b, j));
        scalar c[COLS], x[COLS];
        real residual = project(b, j, scale, &t->qr, c);
        if (substitutes)
            substitute_back(&t->qr, c, scale, x);
        else
            residual += solve_truncated(t, s, rank, c, ratio_of(scale, unit_scaling(largest)), x);
        if (crew_rank() != 0) continue;
        if (solutions.data)
            EACH(i, COLS) *element(solutions, i, j) = rank < 0 ? not_a_scalar() : x[i];
        if (r->operand[RESIDUALS].data)
            *real_entry(r, RESIDUALS, member, j) =
                rank < 0 ? not_a_number() : scale_back(scale, scale_back(scale, residual));
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    tall_memory *t = &memory->crew[thread_index() / CREW];
    index64 member = block * BLOCK_ITEMS + thread_index() / CREW;
    if (member >= r->count) return;
    strided b = strided_member(r, B, member);
    real largest = load_columns(strided_member(r, A, member), COLS, &t->qr);
    triangularize_columns((int)b.rows, COLS, &t->qr);
    form_columns((int)b.rows, COLS, &t->qr);
    tall_values f = factor_triangle(t, largest, true);
    bool is_finite = !is_infinite(scale_back(unit_scaling(largest), f.s[0]));
    ROLLED for (index64 j = 0; j < b.cols; j++) is_finite &= !is_infinite(column_largest(b, j));
    if (!is_finite) f.info = INFO_NOT_FINITE;
    store_tall_values(r, VALUES, member, &f, unit_scaling(largest));

    int rank = 0;
    EACH(j, COLS) rank += f.s[j] > (real)(r->parameter[0] * f.s[0]);
    if (f.info) rank = -1;
    const stack *ranks = &r->operand[RANK];
    if (ranks->data && crew_rank() == 0) ((index64 *)ranks->data)[member_offset(r, ranks, member)] = rank;
    solve_columns(r, member, t, f.s, largest, rank);
}
