/* lstsq of a tall matrix in one kernel, by the steps of ops/least_squares.c: with c = Q^H b, x is R^-1 c at
 * full rank, and V S^+ X^H c otherwise. */
#pragma once
#include "kernels/crew_tall.h"
#include "kernels/divisor.h"

enum { A, B, X, RESIDUALS, RANK, VALUES };
/* Enough for full rank, which needs no singular vectors. They spill. */
enum { RESIDENT_BLOCKS = 64 / (int)sizeof(scalar) };

/* Gives c for column j of b, scaled, and returns |b - Q c|^2. */
FN real project(strided b, index64 j, scaling scale, const tall_memory *t, scalar *c) {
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

FN void substitute_back(const tall_memory *t, const scalar *c, scaling b_scale, scalar *x) {
    DOWN(i, COLS - 1, 0) {
        scalar rest = c[i];
        SPAN(k, i + 1, COLS) rest = sub_product(rest, t->r[i][k], x[k]);
        x[i] = divided(rest, make_divisor(t->r[i][i]));
    }
    EACH(i, COLS) x[i] = scaled(x[i], ratio_of(b_scale, unit_scaling(t->largest[i])));
}

/* Returns the square of the part of c that is dropped. */
FN real solve_truncated(const lane_svd *f, int rank, const scalar *c, real ratio, scalar *x) {
    real dropped = 0;
    EACH(i, COLS) x[i] = constant(0);
    EACH(j, COLS) {
        scalar along = constant(0);
        EACH(k, COLS) along = add_product(along, conjugate(left_vector(f->z, j)[k]), c[k]);
        dropped += j < rank ? 0 : abs2(along);
        along = j < rank ? divided(along, make_divisor(from_real(f->d[j]))) : constant(0);
        EACH(i, COLS) x[i] = add_product(x[i], right_vector(f->z, j)[i], along);
    }
    if (rank > 0) /* for a matrix of zeros the ratio may overflow */
        EACH(i, COLS) x[i] = scaled(x[i], ratio);
    return dropped;
}

/* By substitution, or if `truncated` is given by that SVD. */
FN void solve_columns(const record *r, index64 member, const tall_memory *t, real largest, int rank,
                      const lane_svd *truncated) {
    strided b = strided_member(r, B, member);
    ROLLED for (index64 j = 0; j < b.cols; j++) {
        scaling scale = unit_scaling(column_largest(b, j));
        scalar c[COLS], x[COLS];
        real residual = project(b, j, scale, t, c);
        if (truncated)
            residual += solve_truncated(truncated, rank, c, ratio_of(scale, unit_scaling(largest)), x);
        else
            substitute_back(t, c, scale, x);
        if (crew_rank() != 0) continue;
        if (r->operand[X].data)
            EACH(i, COLS) *entry_of(r, X, member, i, j) = rank < 0 ? not_a_scalar() : x[i];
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
    scalar work[LANE_WORK(COLS)];
    real largest = reduce_tall(strided_member(r, A, member), true, t);
    lane_svd f = factor_triangle(t, largest, false, work);
    bool is_finite = !is_infinite(scale_back(unit_scaling(largest), f.d[0])), has_pivots = true;
    ROLLED for (index64 j = 0; j < b.cols; j++) is_finite &= !is_infinite(column_largest(b, j));
    if (!is_finite) f.info = INFO_NOT_FINITE;
    store_tall_values(r, VALUES, member, &f, unit_scaling(largest));

    int rank = 0;
    EACH(j, COLS) rank += f.d[j] > (real)(r->parameter[0] * f.d[0]), has_pivots &= re(t->r[j][j]) != 0;
    if (f.info) rank = -1;
    const stack *ranks = &r->operand[RANK];
    if (ranks->data && crew_rank() == 0) ((index64 *)ranks->data)[member_offset(r, ranks, member)] = rank;
    if (f.info || (rank == COLS && has_pivots)) {
        solve_columns(r, member, t, largest, rank, (const lane_svd *)0);
    } else {
        lane_svd whole = factor_triangle(t, largest, true, work);
        solve_columns(r, member, t, largest, rank, &whole);
    }
}
