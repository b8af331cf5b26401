/* The tasks of spectral_step.h that lead from singular values to a rank and a solution, for a crew. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/steps/rank_rule.h"
#include "kernels/warp/crew.h"
#include "math/scalar/scaling.h"

FN void screen_entry(const record *r, index64 member, index64 i, index64 j) {
    if (!is_finite_scalar(*entry_of(r, 0, member, i, j))) *info_of(r, member) = INFO_NOT_FINITE;
}

FN bool has_full_rank(const record *r, int divisors, index64 member) {
    return r->operand[divisors].data &&
           *real_entry(r, divisors, member, r->operand[divisors].rows - 1) < infinity();
}

FN bool picks_substituted(const record *r, index64 member) {
    enum { DIVISORS = 2, ITS_INFO };
    const stack *its = &r->operand[ITS_INFO];
    const bool is_singular = ((const int *)its->data)[member_offset(r, its, member)] > 0;
    return !is_singular && has_full_rank(r, DIVISORS, member);
}

FN void pick_entry(const record *r, index64 member, index64 i, index64 j) {
    enum { X, SUBSTITUTED };
    if (picks_substituted(r, member)) *entry_of(r, X, member, i, j) = *entry_of(r, SUBSTITUTED, member, i, j);
}

/* For data of single precision in double, whose squares stay in range. */
FN void scale_column_to_unit(const record *r, index64 member, index64 j) {
    const strided a = strided_member(r, 0, member), to = strided_member(r, 1, member);
    real square = 0;
    SHARE(index64, i, 0, a.rows) square += abs2(*element(a, i, j));
    square = crew_sum(square);
    const real over = square > 0 ? 1 / root(square) : 0;
    SHARE(index64, i, 0, a.rows) *element(to, i, j) = scaled(*element(a, i, j), over);
}

/* Kahan's summation: a column may have millions of rows. */
typedef struct compensated_sum {
    real sum, lost;
} compensated_sum;

FN void add_term(compensated_sum *s, real x) {
    const real term = x - s->lost, next = s->sum + term;
    s->lost = is_infinite(next) ? 0 : (next - s->sum) - term, s->sum = next;
}

FN real squared_distance(strided a, strided b, index64 j) {
    compensated_sum total = {0, 0};
    SHARE(index64, i, 0, b.rows) add_term(&total, abs2(sub(*element(b, i, j), *element(a, i, j))));
    return crew_sum(total.sum);
}

FN void store_residual(const record *r, index64 member, index64 j, real sum) {
    enum { DIVISORS = 2, RESULT };
    if (crew_rank() == 0) *real_entry(r, RESULT, member, j) = has_full_rank(r, DIVISORS, member) ? 0 : sum;
}

FN void sum_residual(const record *r, index64 member, index64 j) {
    store_residual(r, member, j,
                   squared_distance(strided_member(r, 0, member), strided_member(r, 1, member), j));
}

/* NaN if the column is not finite, and otherwise 0. */
FN real poison_of_column(strided x, index64 j) {
    real poison = 0;
    SHARE(index64, i, 0, x.rows) poison = poisoned(poison, *element(x, i, j));
    return crew_sum(poison);
}

FN void spoil_column(strided x, index64 j) {
    SHARE(index64, i, 0, x.rows) *element(x, i, j) = not_a_scalar();
}

/* Gives whether the column is lost, by that poison or by its residual. If so, the residual and status say it.
 */
FN bool report_column(const record *r, index64 member, index64 j, real poison) {
    enum { RESIDUALS = 1 };
    real *residual = r->operand[RESIDUALS].data ? real_entry(r, RESIDUALS, member, j) : (real *)0;
    if (!is_nan(poison) && !(residual && is_nan(*residual))) return false;
    crew_sync();
    if (crew_rank() != 0) return true;
    if (residual) *residual = not_a_number();
    if (*info_of(r, member) == INFO_FINE) *info_of(r, member) = INFO_OVERFLOW;
    return true;
}

FN void settle_column(const record *r, index64 member, index64 j) {
    const strided x = strided_member(r, 0, member);
    if (report_column(r, member, j, poison_of_column(x, j))) spoil_column(x, j);
}

/* No ratio to a singular value that has overflowed means anything, so the matrix counts as not finite. */
FN int status_of_values(const record *r, int operand, index64 member) {
    return is_infinite(*real_entry(r, operand, member, 0)) ? INFO_NOT_FINITE : *info_of(r, member);
}

FN index64 count_above(const record *r, int operand, index64 member, double atol, double rtol) {
    const real least = (real)(atol + (rtol > 0 ? rtol * *real_entry(r, operand, member, 0) : 0));
    real count = 0;
    SHARE(index64, j, 0, r->operand[operand].rows)
        count += *real_entry(r, operand, member, j) > least ? 1 : 0;
    return (index64)crew_sum(count);
}

/* A dropped value's divisor is infinite. A right-hand side that has failed leaves the divisors to the others.
 */
FN void cut_spectrum(const record *r, index64 member) {
    enum { VALUES, UNIT_VALUES, DIVISORS, RANK, COPY };
    const rank_parameters *rule = &r->parameter.spectral.rank;
    const int info = status_of_values(r, VALUES, member);
    const bool has_values = *real_entry(r, VALUES, member, 0) < infinity();
    index64 kept = count_above(r, VALUES, member, rule->atol, rule->rtol);
    if (r->operand[UNIT_VALUES].data)
        kept = rank_from_counts(rule->columns, kept, count_above(r, UNIT_VALUES, member, 0, rule->unit_rtol),
                                count_above(r, VALUES, member, 0, rule->rtol * RESOLVED_SHARE));
    SHARE(index64, j, 0, r->operand[VALUES].rows) {
        const real value = *real_entry(r, VALUES, member, j);
        if (r->operand[DIVISORS].data)
            *real_entry(r, DIVISORS, member, j) = !has_values ? not_a_number()
                                                  : j < kept  ? value
                                                              : infinity();
        if (r->operand[COPY].data) *real_entry(r, COPY, member, j) = info ? not_a_number() : value;
    }
    if (crew_rank() != 0) return;
    const stack *rank = &r->operand[RANK];
    if (rank->data) ((index64 *)rank->data)[member_offset(r, rank, member)] = info ? -1 : kept;
    *info_of(r, member) = info;
}
