/* lstsq, a matrix at a time, with the rule of ops/least_squares. A wide A is factored as its adjoint. That
 * or its triangle is made bidiagonal, and the right-hand sides are reflected, so that no factor is formed.
 * The build defines DTYPE and PLANNER. */
#include "cpu/lapack/bidiagonal.h"
#include "cpu/lapack/qr.h"
#include "cpu/lapack/scaled_columns.h"
#include "cpu/lapack/substitute.h"
#include "kernels/steps/rank_rule.h"

enum { FIT_A, FIT_B, FIT_X, FIT_RESIDUALS, FIT_RANK, FIT_VALUES };

typedef struct fit {
    const record *r;
    index64 member;
    bool is_wide, has_triangle;
    scaled_columns tall, sides; /* the sides have room for the solutions */
    int power;                  /* the true core is 2^power times ours */
    reflectors qr;              /* of `tall` */
    bidiagonal core, spare;
    matrix before;   /* the sides as they were before a truncated solve */
    real *residuals; /* of the scaled sides */
    bidiagonal_work work;
} fit;

/* Otherwise a QR saves the reduction more than it costs. */
static bool is_nearly_square(int64_t rows, int64_t cols) { return cols > 16 && 4 * rows <= 5 * cols; }

static fit fit_in(arena *memory, const record *r) {
    const int64_t m = r->operand[FIT_A].rows, n = r->operand[FIT_A].cols, sides = r->operand[FIT_B].cols;
    const int64_t p = larger(m, n), k = smaller(m, n);
    fit f = {r, .is_wide = m < n};
    f.tall = scaled_columns_in(memory, p, k), f.sides = scaled_columns_in(memory, p, sides);
    f.sides.a.rows = m;
    f.qr = (reflectors){f.tall.a, (int)k, panel_for(p, k)};
    f.qr.t = take(memory, f.qr.panel * k, sizeof(scalar));
    f.core = bidiagonal_in(memory, is_nearly_square(p, k) ? p : k, k);
    f.spare = bidiagonal_in(memory, smaller(m, f.core.a.rows), n);
    f.before = column_major(take(memory, k * sides, sizeof(scalar)), k, sides);
    f.residuals = take(memory, sides, sizeof(real));
    f.work = bidiagonal_work_in(memory, larger(f.core.a.rows, n), k, sides);
    f.qr.work = f.work.scalars;
    return f;
}

/* ---- The rank ---- */

/* A reflection from the right mixes columns, and the larger would drown the others. */
static bool has_like_columns(const fit *f) {
    enum { MOST_DOUBLINGS = 2 };
    bool are_alike = true;
    for (index64 j = 0; j < f->tall.a.cols; j++) are_alike &= f->tall.powers[j] >= f->power - MOST_DOUBLINGS;
    return are_alike;
}

/* The tall matrix or its triangle, with the columns in their true proportions. */
static void copy_core(const fit *f, matrix to) {
    for (index64 j = 0; j < to.cols; j++) {
        const index64 count = f->has_triangle ? j + 1 : to.rows;
        scale_by_power(entry(f->tall.a, 0, j), count, f->tall.powers[j] - f->power, entry(to, 0, j));
        memset(entry(to, count, j), 0, (size_t)(to.rows - count) * sizeof(scalar));
    }
}

/* Gives the status. */
static int find_values(fit *f) {
    const int64_t p = f->tall.a.rows, k = f->tall.a.cols;
    load_columns(f->r, FIT_A, f->member, f->is_wide, f->tall.a);
    f->power = equilibrate(f->tall);
    if (f->power == NOT_FINITE) return INFO_NOT_FINITE;
    f->has_triangle = !is_nearly_square(p, k) || !has_like_columns(f);
    if (f->has_triangle) find_reflectors(f->qr), f->core.a = column_major(f->core.a.data, k, k);
    copy_core(f, f->core.a);
    const int info = reduce_to_values(&f->core, &f->work);
    return !info && is_infinite((real)ldexp(f->core.values[0], f->power)) ? INFO_NOT_FINITE : info;
}

static int count_values_above(const bidiagonal *b, double share) {
    int count = 0;
    while (count < b->order && b->values[count] > (share > 0 ? share * b->values[0] : 0)) count++;
    return count;
}

/* How many values count with unit columns. Those raise no value's share by more than the ratio of the
 * columns' lengths, so often they cannot add to the `rank` as given. */
static int rank_with_unit_columns(const fit *f, int rank) {
    const double share = f->r->parameter.rank.unit_rtol;
    bidiagonal unit = f->spare;
    if (f->is_wide)
        load_columns(f->r, FIT_A, f->member, false, unit.a);
    else
        unit.a = column_major(unit.a.data, f->core.a.rows, unit.a.cols), copy_core(f, unit.a);
    real longest = 0, shortest = infinity();
    for (index64 j = 0; j < unit.a.cols; j++) {
        const real length = root(sum_of_squares(entry(unit.a, 0, j), unit.a.rows));
        if (length == 0) continue;
        longest = greater(length, longest), shortest = lesser(length, shortest);
        for (index64 i = 0; i < unit.a.rows; i++)
            *entry(unit.a, i, j) = scaled(*entry(unit.a, i, j), 1 / length);
    }
    if (f->core.values[rank] * (longest / shortest) <= share * f->core.values[0]) return rank;
    return reduce_to_values(&unit, &f->work) ? rank : count_values_above(&unit, share);
}

static int find_rank(const fit *f) {
    const rank_parameters *rule = &f->r->parameter.rank;
    const int as_given = count_values_above(&f->core, rule->rtol);
    if (NARROW == DTYPE || rule->unit_rtol == 0 || as_given == f->core.order) return as_given;
    return (int)rank_from_counts(rule->columns, as_given, rank_with_unit_columns(f, as_given),
                                 count_values_above(&f->core, rule->rtol * RESOLVED_SHARE));
}

/* ---- Solutions, in the place of the sides ---- */

/* x <- B^+ x, or with B^T. Gives the status. */
static int solve_bidiagonal(const fit *f, int rank, matrix x) {
    int info = INFO_FINE;
    if (rank == f->core.order) return substitute_bidiagonal(&f->core, f->is_wide, x), info;
    copy_matrix(x, f->before);
    if (rank == 0) {
        for (index64 j = 0; j < x.cols; j++) memset(entry(x, 0, j), 0, (size_t)x.rows * sizeof(scalar));
    } else if (!truncate_by_tree(&f->core, f->is_wide, rank, x, &f->work)) {
        copy_matrix(f->before, x);
        info = truncate_by_rotations(&f->core, f->is_wide, rank, x, f->spare.a.data, &f->work);
    }
    for (index64 j = 0; j < x.cols; j++)
        f->residuals[j] += bidiagonal_misfit(&f->core, f->is_wide, f->before, x, j);
    return info;
}

static bool can_substitute(const fit *f, int rank) {
    bool can = f->has_triangle && !f->is_wide && rank == f->core.order;
    for (int j = 0; can && j < rank; j++) can = rough_size(*entry(f->tall.a, j, j)) >= LEAST_NORMAL;
    return can;
}

/* Gives the status. A substitution is with the scaled columns, and so leaves each unknown its own power. */
static int solve_sides(const fit *f, int rank, bool substitutes) {
    const int p = (int)f->tall.a.rows, k = f->core.order, sides = (int)f->sides.a.cols;
    const matrix all = column_major(f->sides.a.data, p, sides), top = part_of(all, 0, 0, k, sides);
    if (!f->is_wide && f->has_triangle) apply_reflectors(f->qr, true, all);
    if (!substitutes) reflect(&f->core, !f->is_wide, true, all, &f->work);
    for (int j = 0; j < sides; j++) {
        if (f->is_wide) memset(entry(all, k, j), 0, (size_t)(p - k) * sizeof(scalar));
        f->residuals[j] = f->is_wide ? 0 : sum_of_squares(entry(all, k, j), p - k);
    }
    if (substitutes) {
        const scalar one = constant(1);
        trsm("L", "U", "N", "N", &k, &sides, &one, f->tall.a.data, &p, all.data, &p, 1, 1, 1, 1);
        return INFO_FINE;
    }
    const int info = solve_bidiagonal(f, rank, top);
    reflect(&f->core, f->is_wide, false, all, &f->work);
    if (f->is_wide && f->has_triangle) apply_reflectors(f->qr, false, all);
    return info;
}

/* ---- Results ---- */

static void store_real(const fit *f, int operand, index64 i, real x) {
    const stack *s = &f->r->operand[operand];
    if (!s->data) return;
    const index64 at = member_offset(f->r, s, f->member) + i * s->row_stride;
    if (s->dtype == REAMS_FLOAT32)
        ((float *)s->data)[at] = (float)x;
    else
        ((double *)s->data)[at] = x;
}

/* Gives a solution its true size. Returns whether that is finite in the operands' type. */
static bool unscale_solution(const fit *f, scalar *x, int power, bool substitutes) {
    const stack *a = &f->r->operand[FIT_A];
    if (substitutes)
        for (index64 i = 0; i < a->cols; i++) scale_by_power(x + i, 1, power - f->tall.powers[i], x + i);
    else
        scale_by_power(x, a->cols, power - f->power, x);
    return are_finite_as(a->dtype, x, a->cols);
}

/* A side that fails has NaN for its solution and its residual. Gives whether one has overflowed. */
static bool store_solutions(const fit *f, bool has_matrix, bool substitutes) {
    matrix x = f->sides.a;
    bool overflows = false;
    x.rows = f->r->operand[FIT_A].cols;
    for (index64 j = 0; j < x.cols; j++) {
        const int power = f->sides.powers[j];
        const bool is_solved = has_matrix && power != NOT_FINITE;
        const bool is_fine = is_solved && unscale_solution(f, entry(x, 0, j), power, substitutes);
        if (!is_fine) fill_matrix(part_of(x, 0, j, x.rows, 1), not_a_scalar());
        store_real(f, FIT_RESIDUALS, j, is_fine ? (real)ldexp(f->residuals[j], 2 * power) : not_a_number());
        overflows |= is_solved && !is_fine;
    }
    if (f->r->operand[FIT_X].data) store_columns(x, f->r, FIT_X, f->member);
    return overflows;
}

static void fit_member(fit f) {
    const stack *operand = f.r->operand, *ranks = &operand[FIT_RANK];
    int of_matrix = find_values(&f);
    const int rank = of_matrix ? -1 : find_rank(&f);
    const bool solves = (operand[FIT_X].data || operand[FIT_RESIDUALS].data) && f.sides.a.cols > 0;
    const bool substitutes = can_substitute(&f, rank);
    load_columns(f.r, FIT_B, f.member, false, f.sides.a);
    const bool has_finite_sides = equilibrate(f.sides) != NOT_FINITE;
    if (solves && !of_matrix) of_matrix = solve_sides(&f, rank, substitutes);

    const int info = of_matrix ? of_matrix : has_finite_sides ? INFO_FINE : INFO_NOT_FINITE;
    for (int i = 0; i < f.core.order; i++)
        store_real(&f, FIT_VALUES, i, info ? not_a_number() : (real)ldexp(f.core.values[i], f.power));
    if (ranks->data) ((index64 *)ranks->data)[member_offset(f.r, ranks, f.member)] = info ? -1 : rank;
    const bool overflows = solves && store_solutions(&f, !of_matrix, substitutes);
    store_info(f.r, f.member, !info && overflows ? INFO_OVERFLOW : info);
}

static __attribute__((nonnull)) void fit_members(const record *r, int64_t first, int64_t end, void *scratch) {
    fit f = fit_in(&(arena){scratch, 0}, r);
    for (f.member = first; f.member < end; f.member++) fit_member(f);
}

job_planner PLANNER;

job PLANNER(const record *r) {
    arena measure = {0};
    const fit f = fit_in(&measure, r);
    const double p = (double)f.tall.a.rows, k = (double)f.tall.a.cols, sides = (double)f.sides.a.cols;
    const bool fits = fits_lapack(&r->operand[FIT_A]) && larger(f.work.size, f.work.real_size) <= INT_MAX;
    return (job){r->count, 1, 2000 + 0.02 * sizeof(scalar) * (p + 2 * k) * (k + sides) * (k + 100),
                 measure.used, fits ? fit_members : NULL};
}
