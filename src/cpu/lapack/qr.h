/* QR by LAPACK, a matrix at a time. geqrf and ungqr take a hundred columns or so one by one, at the pace of
 * the memory. So the reflectors are kept in panels, as I - V T V^H, and act by products. */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/matmul.h"

void geqrt(const int *m, const int *n, const int *panel, scalar *a, const int *lda, scalar *t, const int *ldt,
           scalar *work, int *info) ROUTINE(sgeqrt, dgeqrt, cgeqrt, zgeqrt);
void geqr2(const int *m, const int *n, scalar *a, const int *lda, scalar *tau, scalar *work, int *info)
    ROUTINE(sgeqr2, dgeqr2, cgeqr2, zgeqr2);
void ung2r(const int *m, const int *n, const int *k, scalar *a, const int *lda, const scalar *tau,
           scalar *work, int *info) ROUTINE(sorg2r, dorg2r, cung2r, zung2r);
void unm2r(const char *side, const char *form, const int *m, const int *n, const int *k, scalar *a,
           const int *lda, const scalar *tau, scalar *c, const int *ldc, scalar *work, int *info, size_t,
           size_t) ROUTINE(sorm2r, dorm2r, cunm2r, zunm2r);
void gemqrt(const char *side, const char *form, const int *m, const int *n, const int *k, const int *panel,
            const scalar *v, const int *ldv, const scalar *t, const int *ldt, scalar *c, const int *ldc,
            scalar *work, int *info, size_t, size_t) ROUTINE(sgemqrt, dgemqrt, cgemqrt, zgemqrt);
void larfb(const char *side, const char *form, const char *order, const char *storage, const int *m,
           const int *n, const int *k, const scalar *v, const int *ldv, const scalar *t, const int *ldt,
           scalar *c, const int *ldc, scalar *work, const int *ldwork, size_t, size_t, size_t, size_t)
    ROUTINE(slarfb, dlarfb, clarfb, zlarfb);
void trmm(const char *side, const char *triangle, const char *form, const char *diagonal, const int *m,
          const int *n, const scalar *alpha, const scalar *a, const int *lda, scalar *b, const int *ldb,
          size_t, size_t, size_t, size_t) ROUTINE(strmm, dtrmm, ctrmm, ztrmm);

enum { QR_PANEL = 32 };

/* A matrix with `count` reflectors below its diagonal. `t` has each panel's T, or with panels of 1 each tau.
 */
typedef struct reflectors {
    matrix a;
    int count, panel;
    scalar *t, *work; /* `panel` of them for each column */
} reflectors;

/* Products do not repay their packing for a few columns, or for a matrix that stays in the first cache; in
 * a further one, the narrower it is. */
static int panel_for(int64_t rows, int64_t count) {
    const int64_t least_bytes = count < 32 ? 8 << 20 : count < 48 ? 256 << 10 : 32 << 10;
    return count < 12 || rows * count * (int64_t)sizeof(scalar) < least_bytes ? 1
                                                                              : (int)smaller(count, QR_PANEL);
}

/* T, from V^H V, of which the top square of `v` is read only below its diagonal. larft would call BLAS for
 * each column, and threads queue for OpenBLAS's buffers. */
static __attribute__((noinline)) void form_triangle(matrix v, const scalar *tau, scalar *t, int t_step) {
    const int width = (int)v.cols, below = (int)v.rows - width, step = (int)v.col_stride;
    const scalar one = constant(1), zero = constant(0), *rest = v.data + width;
    gemm(ADJOINT, "N", &width, &width, &below, &one, rest, &step, rest, &step, &zero, t, &t_step, 1, 1);
    EACH(i, width) {
        scalar *own = t + i * t_step;
        const scalar *vector = entry(v, 0, i);
        EACH(j, i) {
            const scalar *other = entry(v, 0, j), *column = t + j * t_step;
            scalar overlap = add(own[j], conjugate(other[i]));
            SPAN(row, i + 1, width) overlap = add_product(overlap, conjugate(other[row]), vector[row]);
            overlap = negated(mul(tau[i], overlap)), own[j] = zero;
            EACH(row, j + 1) own[row] = add_product(own[row], column[row], overlap);
        }
        own[i] = tau[i];
    }
}

/* With its T. geqrt's recursion repays its many calls only for a panel that outgrows the cache. */
static void factor_panel(matrix v, scalar *t, int t_step, scalar *work) {
    enum { CACHED_BYTES = 1 << 20 };
    const int m = (int)v.rows, width = (int)v.cols, step = (int)v.col_stride;
    scalar tau[QR_PANEL];
    if (v.rows * width * (int64_t)sizeof(scalar) > CACHED_BYTES)
        geqrt(&m, &width, &width, v.data, &step, t, &t_step, work, &(int){0});
    else
        geqr2(&m, &width, v.data, &step, tau, work, &(int){0}), form_triangle(v, tau, t, t_step);
}

/* In place of the matrix, which keeps R above them. */
static void find_reflectors(reflectors h) {
    const int m = (int)h.a.rows, n = (int)h.a.cols;
    memset(h.t, 0, (size_t)h.panel * (size_t)h.count * sizeof(scalar));
    if (h.panel == 1) geqr2(&m, &n, h.a.data, &m, h.t, h.work, &(int){0});
    for (int k = 0; h.panel > 1 && k < h.count; k += h.panel) {
        const int rows = m - k, width = LESSER(h.panel, h.count - k), rest = n - k - width;
        scalar *t = h.t + (int64_t)k * h.panel;
        factor_panel(part_of(h.a, k, k, rows, width), t, h.panel, h.work);
        if (rest)
            larfb("L", ADJOINT, "F", "C", &rows, &rest, &width, entry(h.a, k, k), &m, t, &h.panel,
                  entry(h.a, k, k + width), &m, h.work, &rest, 1, 1, 1, 1);
    }
}

/* x <- Q x, or Q^H x. It lies by columns, for each of which there must be work too. */
FN void apply_reflectors(reflectors h, bool is_adjoint, matrix x) {
    const int m = (int)h.a.rows, sides = (int)x.cols;
    const char *form = is_adjoint ? ADJOINT : "N";
    if (h.panel == 1)
        unm2r("L", form, &m, &sides, &h.count, h.a.data, &m, h.t, x.data, &m, h.work, &(int){0}, 1, 1);
    else
        gemqrt("L", form, &m, &sides, &h.count, &h.panel, h.a.data, &m, h.t, &h.panel, x.data, &m, h.work,
               &(int){0}, 1, 1);
}

/* With the ones and zeros that its vectors start with. */
static void fill_out_panel(matrix v) {
    EACH(j, (int)v.cols)
        EACH(i, j + 1) *entry(v, i, j) = constant(i == j ? 1 : 0);
}

/* x <- (I - V T V^H) x, for a panel that is filled out. larfb takes a third longer, since it transposes a
 * band of x. It needs work for each column of both. */
static void reflect_by_panel(matrix v, const scalar *t, int t_step, matrix x, scalar *work) {
    const int m = (int)v.rows, width = (int)v.cols, n = (int)x.cols;
    const int v_step = (int)v.col_stride, x_step = (int)x.col_stride;
    const scalar one = constant(1), minus_one = constant(-1), zero = constant(0);
    gemm(ADJOINT, "N", &n, &width, &m, &one, x.data, &x_step, v.data, &v_step, &zero, work, &n, 1, 1);
    trmm("R", "U", ADJOINT, "N", &n, &width, &one, t, &t_step, work, &n, 1, 1, 1, 1);
    gemm("N", ADJOINT, &m, &n, &width, &minus_one, v.data, &v_step, work, &n, &one, x.data, &x_step, 1, 1);
}

/* A panel's own columns of Q are those of I - V (T V_1^H), where V_1 is the top square of V. */
static void form_panel(matrix v, scalar *t, int t_step) {
    const int m = (int)v.rows, width = (int)v.cols, step = (int)v.col_stride;
    const scalar one = constant(1), minus_one = constant(-1);
    EACH(j, width)
        SPAN(i, j + 1, width) t[j * t_step + i] = constant(0);
    trmm("R", "L", "C", "U", &width, &width, &one, v.data, &step, t, &t_step, 1, 1, 1, 1);
    trmm("R", "U", "N", "N", &m, &width, &minus_one, t, &t_step, v.data, &step, 1, 1, 1, 1);
    EACH(j, width) *entry(v, j, j) = add(*entry(v, j, j), one);
}

/* The matrix becomes Q's first columns. From the last panel back, each acts only on those after its own. */
static void form_q(reflectors h) {
    const int m = (int)h.a.rows, n = (int)h.a.cols;
    if (h.panel == 1) {
        ung2r(&m, &n, &h.count, h.a.data, &m, h.t, h.work, &(int){0});
        return;
    }
    SPAN(j, h.count, n)
        memset(entry(h.a, 0, j), 0, (size_t)m * sizeof(scalar)), *entry(h.a, j, j) = constant(1);
    for (int k = (h.count - 1) / h.panel * h.panel; k >= 0; k -= h.panel) {
        const int rows = m - k, width = LESSER(h.panel, h.count - k), rest = n - k - width;
        scalar *t = h.t + (int64_t)k * h.panel;
        const matrix v = part_of(h.a, k, k, rows, width);
        fill_out_panel(v);
        if (rest) reflect_by_panel(v, t, h.panel, part_of(h.a, k, k + width, rows, rest), h.work);
        form_panel(v, t, h.panel);
        EACH(j, width) memset(entry(h.a, 0, k + j), 0, (size_t)k * sizeof(scalar));
    }
}

/* ---- The factorisation ---- */

static reflectors qr_space_in(arena *memory, const record *r) {
    const stack *a = &r->operand[0];
    const int64_t width = larger(a->cols, r->operand[1].cols), count = smaller(a->rows, a->cols);
    reflectors h = {column_major(take(memory, a->rows * width, sizeof(scalar)), a->rows, a->cols), (int)count,
                    panel_for(a->rows, count)};
    h.t = take(memory, h.panel * count, sizeof(scalar)),
    h.work = take(memory, h.panel * width, sizeof(scalar));
    return h;
}

/* Scales each column of `to` as the same column of `a` needs, or back. */
static void scale_columns(matrix a, bool back, matrix to) {
    for (index64 j = 0; j < a.cols; j++) {
        real largest = 0;
        for (index64 i = 0; i < a.rows; i++) largest = greater(rough_size(*entry(a, i, j)), largest);
        scaling scale = unit_scaling(largest);
        for (index64 i = 0; i < to.rows; i++)
            *entry(to, i, j) =
                back ? scale_scalar_back(scale, *entry(to, i, j)) : scale_down(scale, *entry(to, i, j));
    }
}

/* Gives the status, which is INFO_OVERFLOW if it needs scaling. */
static int triangularize(matrix a, bool scales, reflectors h) {
    const index64 cols = a.cols;
    copy_matrix(a, h.a);
    if (scales) scale_columns(a, false, h.a);
    if (!all_finite(h.a.data, a.rows * cols)) return INFO_NOT_FINITE;
    find_reflectors(h);
    return all_finite(h.a.data, a.rows * cols) && all_finite(h.t, (index64)h.panel * h.count) ? INFO_FINE
                                                                                              : INFO_OVERFLOW;
}

static void qr_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, Q, R };
    const reflectors h = qr_space_in(&(arena){scratch, 0}, r);
    reflectors q = h;
    q.a.cols = r->operand[Q].cols;
    for (int64_t member = first; member < end; member++) {
        matrix a = member_matrix(r, A, member);
        int info = triangularize(a, false, h);
        const bool overflowed = info == INFO_OVERFLOW;
        if (overflowed) triangularize(a, true, h), info = INFO_FINE;
        store_unless(info != 0, h.a, r, R, member);
        if (!info && r->operand[R].data) {
            matrix upper = member_matrix(r, R, member);
            for (index64 i = 1; i < upper.rows; i++)
                for (index64 j = 0; j < LESSER(i, a.cols); j++) *entry(upper, i, j) = constant(0);
            if (overflowed) scale_columns(a, true, upper);
        }
        if (!info && q.a.cols) form_q(q);
        store_unless(info != 0, q.a, r, Q, member);
        store_info(r, member, info);
    }
}

static job plan_qr(const record *r) {
    arena measure = {0};
    const reflectors h = qr_space_in(&measure, r);
    /* LAPACK counts its workspace in an int too. */
    const bool fits = h.panel * larger(h.a.cols, r->operand[1].cols) <= INT_MAX;
    return factor_job(r, 0.02, measure.used, fits ? qr_members : NULL);
}
