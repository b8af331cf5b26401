/* OP_SUBSTITUTE by BLAS. conj(A) x = b is solved as A conj(x) = conj(b). */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/matmul.h"
#include "kernels/blocked/mend_column.h"
#include "math/scalar/triangles.h"

void trsm(const char *side, const char *triangle, const char *form, const char *diagonal, const int *m,
          const int *n, const scalar *alpha, const scalar *a, const int *lda, scalar *b, const int *ldb,
          size_t, size_t, size_t, size_t) ROUTINE(strsm, dtrsm, ctrsm, ztrsm);
void trsv(const char *triangle, const char *form, const char *diagonal, const int *n, const scalar *a,
          const int *lda, scalar *x, const int *step, size_t, size_t, size_t)
    ROUTINE(strsv, dtrsv, ctrsv, ztrsv);

static int check_triangles(matrix a, int plan) {
    int info = INFO_FINE;
    for (index64 j = a.cols - 1; j >= 0; j--) {
        index64 top = plan_reads(plan, 0, 1) ? 0 : j + !plan_reads(plan, j, j);
        index64 bottom = plan_reads(plan, 1, 0) ? a.rows : j + plan_reads(plan, j, j);
        if (!all_finite(entry(a, top, j), bottom - top)) return INFO_NOT_FINITE;
        if (plan_reads(plan, j, j) && rough_size(*entry(a, j, j)) == 0) info = (int)j + 1;
    }
    return info;
}

/* False if a pivot is out of range. */
static bool swap_rows_by(const record *r, index64 member, bool backwards, matrix x) {
    const stack *s = &r->operand[2];
    if (!s->data) return true;
    const int *pivots = (const int *)s->data + member_offset(r, s, member);
    for (index64 j = 0; j < x.cols; j++)
        for (index64 step = 0; step < x.rows; step++) {
            index64 k = backwards ? x.rows - 1 - step : step, pivot = pivots[k * s->row_stride];
            if (pivot < 0 || pivot >= x.rows) return false;
            swap_if(true, entry(x, k, j), entry(x, pivot, j));
        }
    return true;
}

static void conjugate_all(matrix x) {
    for (index64 j = 0; IS_COMPLEX && j < x.cols; j++)
        for (index64 i = 0; i < x.rows; i++) *entry(x, i, j) = conjugate(*entry(x, i, j));
}

/* With the lower or upper triangle of A, or with its adjoint. */
static void solve_by_division(bool is_lower, bool is_adjoint, matrix a, matrix x) {
    bool forwards = is_lower != is_adjoint;
    if (is_adjoint) a = transposed(a), conjugate_all(x);
    for (index64 j = 0; j < x.cols; j++)
        for (index64 step = 0; step < x.rows; step++) {
            index64 k = forwards ? step : x.rows - 1 - step;
            scalar z = *entry(x, k, j) = divided(*entry(x, k, j), make_divisor(*entry(a, k, k)));
            for (index64 i = forwards ? k + 1 : 0; i < (forwards ? x.rows : k); i++)
                *entry(x, i, j) = sub_product(*entry(x, i, j), *entry(a, i, k), z);
        }
    if (is_adjoint) conjugate_all(x);
}

/* trsm, by halves: OpenBLAS runs it more slowly than products, up to a few hundred rows at a time. */
static void solve_by_halves(const char *triangle, const char *form, bool unit, matrix a, matrix x) {
    enum { LEAF = 32, FEW_SIDES = 16 };
    const int n = (int)x.rows, sides = (int)x.cols, a_step = (int)a.col_stride, x_step = (int)x.col_stride;
    const scalar one = constant(1), minus_one = constant(-1);
    if (n <= LEAF || sides < FEW_SIDES) {
        trsm("L", triangle, form, unit ? "U" : "N", &n, &sides, &one, a.data, &a_step, x.data, &x_step, 1, 1,
             1, 1);
        return;
    }
    const bool is_lower = *triangle == 'L', forwards = is_lower == (*form == 'N');
    const int half = (int)round_up(n / 2, LEAF / 2), first = forwards ? 0 : half,
              second = forwards ? half : 0;
    const int known = forwards ? half : n - half, rest = n - known;
    solve_by_halves(triangle, form, unit, part_of(a, first, first, known, known),
                    part_of(x, first, 0, known, sides));
    gemm(form, "N", &rest, &sides, &known, &minus_one, is_lower ? entry(a, half, 0) : entry(a, 0, half),
         &a_step, entry(x, first, 0), &x_step, &one, entry(x, second, 0), &x_step, 1, 1);
    solve_by_halves(triangle, form, unit, part_of(a, second, second, rest, rest),
                    part_of(x, second, 0, rest, sides));
}

static void solve_triangle(const char *triangle, const char *form, bool unit, matrix a, matrix x) {
    const int n = (int)x.rows, sides = (int)x.cols, one = 1;
    if (!unit && has_subnormal_pivot(a))
        solve_by_division(*triangle == 'L', *form == 'C', a, x);
    else if (sides == 1)
        trsv(triangle, form, unit ? "U" : "N", &n, a.data, &(int){(int)a.col_stride}, x.data, &one, 1, 1, 1);
    else
        solve_by_halves(triangle, form, unit, a, x);
}

/* Returns the member's status, given that of its triangles. */
static int follow_plan(const record *r, index64 member, int info, matrix a, matrix x) {
    int plan = r->parameter.plan;
    if (!(plan & PLAN_SWAPS_LAST) && !swap_rows_by(r, member, false, x)) return INFO_NOT_FINITE;
    if (plan & PLAN_CONJUGATE) conjugate_all(x);
    if (!info && plan & PLAN_LOWER) solve_triangle("L", "N", plan & PLAN_LOWER_UNIT, a, x);
    if (!info && plan & PLAN_UPPER)
        solve_triangle(plan & PLAN_MIRROR ? "L" : "U", plan & PLAN_MIRROR ? "C" : "N", plan & PLAN_UPPER_UNIT,
                       a, x);
    if (plan & PLAN_CONJUGATE) conjugate_all(x);
    return plan & PLAN_SWAPS_LAST && !swap_rows_by(r, member, true, x) ? INFO_NOT_FINITE : info;
}

static __attribute__((cold, noinline)) int mend_solutions(const linear_system *s) {
    return mend_columns(s, 0, 1);
}

static void substitute_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, B, PIVOTS, X };
    index64 n = r->operand[A].rows, sides = r->operand[B].cols;
    arena memory = {scratch, 0};
    matrix x = column_major(take(&memory, n * sides, sizeof(scalar)), n, sides),
           a = column_major(take(&memory, 0, 0), n, n);
    const scalar *checked = NULL; /* a shared matrix is packed and checked once */
    int triangles_info = INFO_FINE;
    for (int64_t member = first; member < end; member++) {
        matrix own = member_matrix(r, A, member);
        if (own.data != checked) {
            if (is_packed(&r->operand[A]))
                a = own;
            else
                copy_matrix(own, a);
            triangles_info = check_triangles(a, r->parameter.plan), checked = own.data;
        }
        copy_matrix(member_matrix(r, B, member), x);
        int info = follow_plan(r, member, triangles_info, a, x);
        store_unless(info != 0, x, r, X, member);
        const linear_system s = system_in(r, member);
        if (info == INFO_NOT_FINITE) info = status_of_lost(s.triangles);
        if (!info && (s.owed != 1 || !all_finite(x.data, n * sides))) info = mend_solutions(&s);
        store_info(r, member, info);
    }
}

static job plan_substitute(const record *r) {
    const stack *a = &r->operand[0];
    arena measure = {0};
    take(&measure, a->rows * r->operand[1].cols, sizeof(scalar));
    take(&measure, is_packed(a) ? 0 : a->rows * a->cols, sizeof(scalar));
    job j = factor_job(r, 0.005, measure.used, substitute_members);
    j.cost *= (double)(r->operand[1].cols + 8) / (double)(larger(a->rows, r->operand[1].cols) + 8);
    return j;
}
