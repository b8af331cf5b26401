/* One task of each step in spectral_step.h, for a crew. */
#pragma once
#include "kernels/crew_phase.h"
#include "kernels/crew_rotation.h"
#include "kernels/modulus.h"
#include "kernels/spectral_step.h"

/* Dividing, since the reciprocal of a subnormal weight would overflow where the result does not. */
FN void weigh_entry(const record *r, index64 member, index64 i, index64 j) {
    scalar z = *entry_of(r, 1, member, i, j);
    real weight = *real_entry(r, 2, member, j);
    *entry_of(r, 0, member, i, j) =
        r->whole == STEP_DIVIDE ? make_scalar(re(z) / weight, im(z) / weight) : scaled(z, weight);
}

FN void mirror_entry(const record *r, index64 member, index64 i, index64 j) {
    strided a = strided_member(r, 0, member);
    if (i < j) *element(a, i, j) = conjugate(*element(a, j, i));
    if (i == j) *element(a, i, i) = from_real(re(*element(a, i, i)));
}

FN void screen_entry(const record *r, index64 member, index64 i, index64 j) {
    if (is_nan(poisoned(0, *entry_of(r, 0, member, i, j)))) *info_of(r, member) = INFO_NOT_FINITE;
}

FN bool has_full_rank(const record *r, int divisors, index64 member) {
    return r->operand[divisors].data &&
           !is_infinite(*real_entry(r, divisors, member, r->operand[divisors].rows - 1));
}

FN void pick_entry(const record *r, index64 member, index64 i, index64 j) {
    enum { X, SUBSTITUTED, DIVISORS, ITS_INFO };
    const stack *its = &r->operand[ITS_INFO];
    if (*info_of(r, member))
        *entry_of(r, X, member, i, j) = from_real(not_a_number());
    else if (its->data && !((const int *)its->data)[member_offset(r, its, member)] &&
             has_full_rank(r, DIVISORS, member))
        *entry_of(r, X, member, i, j) = *entry_of(r, SUBSTITUTED, member, i, j);
}

FN void sum_residual(const record *r, index64 member, index64 j) {
    enum { FIT, B, RESULT, DIVISORS };
    strided fit = strided_member(r, FIT, member), b = strided_member(r, B, member);
    real sum = 0, lost = 0; /* Kahan's summation: a column may have millions of rows */
    SHARE(index64, i, 0, b.rows) {
        real term = abs2(sub(*element(b, i, j), *element(fit, i, j))) - lost, next = sum + term;
        lost = is_infinite(next) ? 0 : (next - sum) - term, sum = next;
    }
    sum = has_full_rank(r, DIVISORS, member) ? 0 : crew_sum(sum);
    if (crew_rank() == 0) *real_entry(r, RESULT, member, j) = *info_of(r, member) ? not_a_number() : sum;
}

/* atol + rtol x largest, from parameter `first` on. */
FN real threshold(const record *r, int first, real largest) {
    return (real)(r->parameter[first] +
                  (r->parameter[first + 1] > 0 ? r->parameter[first + 1] * largest : 0));
}

/* No ratio to a singular value that has overflowed means anything, so the matrix counts as not finite. */
FN int status_of_values(const record *r, int operand, index64 member) {
    return is_infinite(*real_entry(r, operand, member, 0)) ? INFO_NOT_FINITE : *info_of(r, member);
}

FN void cut_spectrum(const record *r, index64 member) {
    enum { VALUES, DIVISORS, RANK, COPY };
    int info = status_of_values(r, VALUES, member);
    bool failed = info != 0;
    real least = threshold(r, 0, *real_entry(r, VALUES, member, 0)), kept = 0;
    SHARE(index64, j, 0, r->operand[VALUES].rows) {
        real value = failed ? not_a_number() : *real_entry(r, VALUES, member, j);
        kept += value > least ? 1 : 0;
        if (r->operand[DIVISORS].data)
            *real_entry(r, DIVISORS, member, j) = value <= least ? infinity() : value;
        if (r->operand[COPY].data) *real_entry(r, COPY, member, j) = value;
    }
    kept = crew_sum(kept);
    if (crew_rank() == 0) *info_of(r, member) = info;
    const stack *rank = &r->operand[RANK];
    if (rank->data && crew_rank() == 0)
        ((index64 *)rank->data)[member_offset(r, rank, member)] = failed ? -1 : (index64)kept;
}

FN double function_at(spectral_function f, double p, double x) {
    switch (f) {
    case FUNCTION_POWER: return pow(x, p);
    case FUNCTION_SQRT: return sqrt(x);
    case FUNCTION_LOG: return log(x);
    default: return exp(x);
    }
}

/* Where f has a pole at zero, the status counts the eigenvalues that are not positive after flooring. */
FN void apply_function(const record *r, index64 member) {
    spectral_function f = (spectral_function)(int)r->parameter[0];
    index64 n = r->operand[0].rows;
    real least = threshold(r, 2, greater(*real_entry(r, 0, member, n - 1), 0)), poles = 0;
    if (least == 0 && (f == FUNCTION_LOG || (f == FUNCTION_POWER && r->parameter[1] < 0)))
        SHARE(index64, j, 0, n) poles += *real_entry(r, 0, member, j) <= 0 ? 1 : 0;
    int info = *info_of(r, member);
    poles = crew_sum(poles);
    if (!info) info = (int)poles;
    SHARE(index64, j, 0, n) {
        real *w = real_entry(r, 0, member, j), x = f == FUNCTION_EXP ? *w : greater(*w, least);
        *w = info ? not_a_number() : (real)function_at(f, r->parameter[1], x);
    }
    if (crew_rank() == 0) *info_of(r, member) = info;
}

/* The greatest or least sum of moduli down a column. */
FN real column_norm(strided a, bool is_least) {
    real sign = is_least ? -1 : 1, best = -infinity();
    SHARE(index64, j, 0, a.cols) {
        real sum = 0;
        for (index64 i = 0; i < a.rows; i++) sum += modulus(*element(a, i, j));
        best = greater(sign * (is_nan(sum) ? infinity() : sum), best);
    }
    return sign * crew_max(best);
}

/* |A| |A^-1| from the singular values, as ratios to the two ends so that no sum overflows. */
FN real spectral_condition(const record *r, int operand, index64 member, cond_norm norm) {
    index64 n = r->operand[operand].rows;
    real most = *real_entry(r, operand, member, 0), least = *real_entry(r, operand, member, n - 1);
    if (norm == NORM_MINUS_TWO) return most == 0 ? infinity() : least / most;
    if (least == 0) return infinity();
    if (norm == NORM_TWO) return most / least;
    real forward = 0, backward = 0;
    SHARE(index64, j, 0, n) {
        real down = *real_entry(r, operand, member, j) / most,
             up = least / *real_entry(r, operand, member, j);
        forward += norm == NORM_NUCLEAR ? down : down * down, backward += norm == NORM_NUCLEAR ? up : up * up;
    }
    real product = crew_sum(forward) * crew_sum(backward);
    return most / least * (norm == NORM_NUCLEAR ? product : root(product));
}

/* A matrix that had no inverse is singular, which is no failure here. */
FN void find_condition(const record *r, index64 member) {
    enum { A, INVERSE, VALUES, RESULT };
    cond_norm norm = (cond_norm)(int)r->parameter[0];
    int info = norm < NORM_ONE ? status_of_values(r, VALUES, member) : *info_of(r, member);
    real result = not_a_number();
    if (norm < NORM_ONE) {
        if (!info) result = spectral_condition(r, VALUES, member, norm);
    } else if (info > 0) {
        result = infinity(), info = INFO_FINE;
    } else if (!info) {
        strided a = strided_member(r, A, member), inverse_a = strided_member(r, INVERSE, member);
        bool by_rows = norm >= NORM_INFINITY,
             is_least = norm == NORM_MINUS_ONE || norm == NORM_MINUS_INFINITY;
        result = column_norm(by_rows ? flipped(a) : a, is_least);
        result *= column_norm(by_rows ? flipped(inverse_a) : inverse_a, is_least);
    }
    crew_sync();
    if (crew_rank() == 0 && r->operand[RESULT].data) *real_entry(r, RESULT, member, 0) = result;
    if (crew_rank() == 0) *info_of(r, member) = info;
}

FN void align_member_pair(const record *r, index64 member, index64 j) {
    singular_vectors both = {strided_member(r, 0, member), strided_member(r, 1, member)};
    align_pair(both, both, j, false, *info_of(r, member) != 0);
}

FN void run_task(const record *r, index64 member, index64 i, index64 j) {
    switch ((spectral_step)r->whole) {
    case STEP_WEIGH:
    case STEP_DIVIDE: weigh_entry(r, member, i, j); break;
    case STEP_MIRROR: mirror_entry(r, member, i, j); break;
    case STEP_SCREEN: screen_entry(r, member, i, j); break;
    case STEP_PICK: pick_entry(r, member, i, j); break;
    case STEP_ALIGN: align_member_pair(r, member, j); break;
    case STEP_RESIDUALS: sum_residual(r, member, j); break;
    case STEP_CUT: cut_spectrum(r, member); break;
    case STEP_FUNCTION: apply_function(r, member); break;
    case STEP_TURN: turn_to_rotation(r, member); break;
    case STEP_COND: find_condition(r, member); break;
    }
}
