/* OP_LDL_SOLVE: a right-hand side at a time, straight from the packed factors of math/crew/ldl.h. */
#pragma once
#include "cpu/runtime/job.h"
#include "kernels/crew/crew_operations.h"

typedef struct ldl_factors {
    symmetric ld;
    index_list pivots;
} ldl_factors;

/* x <- D^-1 x for one block, as divide_by_pair() has it. Gives the row of a zero pivot, from 1; or 0. */
FN int divide_by_block(symmetric a, ldl_step step, scalar *x) {
    const int k = step.k;
    if (step.order == 1) {
        x[k] = quotient_of(x[k], *element(a.lower, k, k));
        return pivot_size_at(a, k, k) == 0 ? k + 1 : 0;
    }
    const scalar b = *element(a.lower, k + 1, k), above = across(a, b);
    const scalar p = quotient_of(*element(a.lower, k, k), above),
                 q = quotient_of(*element(a.lower, k + 1, k + 1), b);
    const scalar u = quotient_of(x[k], above), v = quotient_of(x[k + 1], b),
                 rest = add_product(constant(-1), p, q);
    const scalar t = inverse(rest);
    x[k] = mul(t, add_product(negated(v), u, q)), x[k + 1] = mul(t, add_product(negated(u), v, p));
    return rough_size(b) == 0 || rough_size(rest) == 0 ? k + 2 : 0;
}

FN int solve_by_ldl(ldl_factors f, scalar *restrict x) {
    const int n = (int)f.pivots.count;
    int singular = 0;
    for (int k = 0; k < n;) {
        const ldl_step step = step_with_pivot(k, *index_at(f.pivots, k));
        const int end = k + step.order;
        exchange(x + end - 1, x + step.row);
        for (; k < end; k++) {
            const scalar own = x[k];
            SPAN(i, end, n) x[i] = sub_product(x[i], *element(f.ld.lower, i, k), own);
        }
        const int zero = divide_by_block(f.ld, step, x);
        singular = singular ? singular : zero;
    }
    for (int end = n; end > 0;) {
        const ldl_step step = step_with_pivot(0, *index_at(f.pivots, end - 1));
        SPAN(k, end - step.order, end) {
            scalar sum = x[k];
            DOWN(i, n - 1, end) sum = sub_product(sum, across(f.ld, *element(f.ld.lower, i, k)), x[i]);
            x[k] = sum;
        }
        exchange(x + end - 1, x + step.row), end -= step.order;
    }
    return singular;
}

/* Within `width` diagonals. A Hermitian matrix's factors have a real diagonal. */
static bool are_usable(symmetric a, int width) {
    bool is_fine = true;
    EACH(i, (int)a.lower.rows) {
        SPAN(j, GREATER(i + 1 - width, 0), i + 1) is_fine &= is_finite_scalar(*element(a.lower, i, j));
        is_fine &= !a.is_hermitian || im(*element(a.lower, i, i)) == 0;
    }
    return is_fine;
}

/* A second attempt has headroom. Gives the status of a column that stays lost, but for bad factors. */
FN int solve_column(ldl_factors f, strided b, strided x, index64 col, scalar *work) {
    const int n = (int)b.rows;
    for (int attempt = 0; attempt < 2; attempt++) {
        const real growth = attempt ? HEADROOM : 1;
        bool is_given = true, is_finite = true;
        EACH(i, n) work[i] = scaled(*element(b, i, col), 1 / growth), is_given &= is_finite_scalar(work[i]);
        const int singular = solve_by_ldl(f, work);
        if (singular || !is_given) return singular ? singular : INFO_NOT_FINITE;
        EACH(i, n) is_finite &= is_finite_scalar(*element(x, i, col) = scaled(work[i], growth));
        if (is_finite) return INFO_FINE;
    }
    return INFO_OVERFLOW;
}

/* What is not finite in L spoils every solution, so only D is screened beforehand. */
FN int solve_member(ldl_factors f, strided b, strided x, scalar *work) {
    bool has_factors = are_ldl_pivots(f.pivots) && are_usable(f.ld, 2);
    int info = INFO_FINE;
    for (index64 j = 0; has_factors && j < b.cols; j++) {
        const int own = solve_column(f, b, x, j, work);
        for (index64 i = 0; own && i < x.rows; i++) *element(x, i, j) = not_a_scalar();
        if (own && (!info || info == INFO_OVERFLOW)) info = own;
    }
    if (has_factors && (!info || are_usable(f.ld, (int)b.rows))) return info;
    return spoil_entries((crew){1}, x), INFO_NOT_FINITE;
}

static void solve_ldl_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { FACTORS, PIVOTS, B, X };
    for (int64_t member = first; member < end; member++) {
        const ldl_factors f = {{crew_operand(r, FACTORS, member), r->parameter.crew.choice},
                               as_indices(crew_operand(r, PIVOTS, member))};
        store_info(r, member,
                   solve_member(f, crew_operand(r, B, member), crew_operand(r, X, member), scratch));
    }
}

/* For more, the triangular solves of the expansion repay the unpacking. */
static job plan_ldl_solve(const record *r) {
    enum { MOST_ORDER = 128, MOST_SIDES = 3 };
    const int64_t n = r->operand[0].rows, sides = r->operand[2].cols;
    return (job){r->count, 1, 20 + (double)(n * (n + 8) * sides * COMPONENTS), n * (int64_t)sizeof(scalar),
                 n <= MOST_ORDER && sides <= MOST_SIDES ? solve_ldl_members : NULL};
}
