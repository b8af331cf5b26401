/* lstsq of a tall matrix in one kernel, by the steps of ops/least_squares. VARIANT says that the operands
 * are in single precision, and have the rule of rank_rule.h. */
#pragma once
#include "kernels/steps/rank_rule.h"
#include "kernels/warp/stored_fit.h"
#include "kernels/warp/tall_svd_memory.h"
#include "math/warp/least_squares.h"

enum { RESIDENT_BLOCKS = 64 / (int)sizeof(scalar) };

FN real load_stored_columns(stored_matrix a, tall_qr t) {
    ROLLED AMONG(WARP, i, 0, t.rows) {
        scalar row[COLS];
        EACH(j, COLS) row[j] = fetch(a, i, j);
        EACH(j, COLS) tall_column(t, j)[i] = row[j];
    }
    return scale_columns(t);
}

/* The largest entry of column j, or infinity if one is not finite. */
FN real column_largest(stored_matrix a, index64 j) {
    survey seen = survey_begin();
    ROLLED AMONG(WARP, i, 0, a.rows) survey_add(&seen, fetch(a, i, j));
    return max_among(WARP, survey_result(seen));
}

/* Gives c for column j of b, scaled, and returns |b - Q c|^2. */
FN real project(stored_matrix b, index64 j, scaling scale, tall_qr t, scalar *c) {
    EACH(k, COLS) c[k] = constant(0);
    ROLLED AMONG(WARP, i, 0, b.rows) {
        scalar entry = scale_down(scale, fetch(b, i, j));
        EACH(k, COLS) c[k] = add_product(c[k], conjugate(tall_column(t, k)[i]), entry);
    }
    EACH(k, COLS) c[k] = scalar_sum_among(WARP, c[k]);
    real outside = 0;
    ROLLED AMONG(WARP, i, 0, b.rows) {
        scalar rest = scale_down(scale, fetch(b, i, j));
        EACH(k, COLS) rest = sub_product(rest, tall_column(t, k)[i], c[k]);
        outside += abs2(rest);
    }
    return sum_among(WARP, outside);
}

/* Returns whether x is finite as it is stored. If not, it and its residual are NaN. */
FN bool store_solution(const record *r, index64 member, index64 j, const scalar *x, real residual,
                       bool failed) {
    const stored_matrix solutions = stored_member(r, X, member),
                        residuals = stored_member(r, RESIDUALS, member);
    real poison = failed ? not_a_number() : 0;
    EACH(i, COLS) poison = poisoned(poison, as_stored(x[i]));
    if (solutions.data && warp_lane() == 0)
        EACH(i, COLS) put(solutions, i, j, add(make_scalar(poison, poison), x[i]));
    if (residuals.data && warp_lane() == 0) *stored_at(residuals, j, 0) = (stored)(poison + residual);
    return !is_nan(poison);
}

/* Returns the status of the columns. The rank is negative if the matrix has failed. */
FN int solve_columns(const record *r, index64 member, tall_svd t, const real *s, real largest, int rank) {
    const stored_matrix b = stored_member(r, B, member);
    bool substitutes = rank == COLS;
    int info = INFO_FINE;
    EACH(j, COLS) substitutes &= re(triangle_row(t.qr, j)[j]) != 0;
    ROLLED for (index64 j = 0; j < b.cols; j++) {
        const real size = column_largest(b, j);
        const scaling scale = unit_scaling(size);
        scalar c[COLS], x[COLS];
        real residual = project(b, j, scale, t.qr, c);
        if (substitutes)
            substitute_back(t.qr, c, scale, x);
        else
            residual += solve_truncated(t, s, rank, c, ratio_of(scale, unit_scaling(largest)), x);
        residual = scale_back(scale, scale_back(scale, residual));
        if (!store_solution(r, member, j, x, residual, rank < 0 || is_infinite(size)) &&
            info != INFO_NOT_FINITE)
            info = is_infinite(size) ? INFO_NOT_FINITE : INFO_OVERFLOW;
    }
    return info;
}

FN int count_above(const real *s, double rtol) {
    int count = 0;
    EACH(j, COLS) count += s[j] > (real)(rtol * s[0]);
    return count;
}

FN int find_rank(const rank_parameters *rule, tall_svd t, const real *s) {
    const int as_given = count_above(s, rule->rtol);
    if (!VARIANT || as_given == COLS) return as_given;
    real square = 0;
    EACH(i, COLS) square += abs2(triangle_row(t.qr, i)[own_column(COLS)]);
    const tall_values unit = factor_triangle(t, square > 0 ? inverse_root(square) : 0, true, false);
    return (int)rank_from_counts(COLS, as_given, count_above(unit.s, rule->unit_rtol),
                                 count_above(s, rule->rtol * RESOLVED_SHARE));
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    index64 member = block * BLOCK_ITEMS + thread_index() / WARP;
    if (member >= r->count) return;
    const tall_svd t = tall_svd_in(memory, (int)r->operand[A].rows);
    const real largest = load_stored_columns(stored_member(r, A, member), t.qr);
    triangularize_columns(t.qr);
    form_columns(t.qr);
    tall_values f = factor_triangle(t, common_scale(t, largest), !is_infinite(largest), true);
    const scaling scale = unit_scaling(largest);
    if (is_infinite(scale_back(scale, f.s[0]))) f.info = INFO_NOT_FINITE;
    const int rank = f.info ? -1 : find_rank(&r->parameter.rank, t, f.s);
    const int of_columns = solve_columns(r, member, t, f.s, largest, rank),
              info = f.info ? f.info : of_columns;
    if (warp_lane() != 0) return;

    const bool has_rank = info == INFO_FINE || info == INFO_OVERFLOW;
    const stored_matrix values = stored_member(r, VALUES, member);
    if (values.data)
        EACH(j, COLS)
            *stored_at(values, j, 0) = (stored)(has_rank ? scale_back(scale, f.s[j]) : not_a_number());
    store_rank(r, member, has_rank ? rank : -1);
    store_info(r, member, info);
}
