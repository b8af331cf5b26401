/* OP_PENCIL by LAPACK, a pair of matrices at a time. */
#pragma once
#include "cpu/lapack/eigh.h"
#include "cpu/lapack/substitute.h"

void hegst(const int *kind, const char *triangle, const int *n, scalar *a, const int *lda, const scalar *l,
           const int *ldl, int *info, size_t) ROUTINE(ssygst, dsygst, chegst, zhegst);

enum { PENCIL_A, PENCIL_B, PENCIL_VALUES, PENCIL_VECTORS };

typedef struct pencil_space {
    matrix a, l;
    eigh_space eigh;
} pencil_space;

static pencil_space pencil_space_in(arena *memory, const record *r) {
    const int64_t n = r->operand[PENCIL_A].rows;
    pencil_space s = {padded_square(memory, n)};
    s.l = padded_square(memory, n), s.eigh = eigh_space_in(memory, n, r->operand[PENCIL_VECTORS].data);
    return s;
}

/* a <- L^-1 a L^-H, in the lower triangle. hegst takes 64 columns at a time one by one, so a small matrix is
 * quicker with twice the work. */
static void reduce_pencil(matrix a, matrix l) {
    enum { SMALL_COLUMN_BYTES = 1024 };
    const int n = (int)a.rows, pitch = (int)a.col_stride;
    const scalar one = constant(1);
    if (n * sizeof(scalar) > SMALL_COLUMN_BYTES) {
        hegst(&(int){1}, "L", &n, a.data, &pitch, l.data, &pitch, &(int){0}, 1);
        return;
    }
    EACH(j, n)
        EACH(i, j) *entry(a, i, j) = conjugate(*entry(a, j, i));
    solve_by_halves("L", "N", false, l, a);
    trsm("R", "L", ADJOINT, "N", &n, &n, &one, l.data, &pitch, a.data, &pitch, 1, 1, 1, 1);
}

/* Once both inputs are known to be finite, whatever else is not has overflowed. */
static int solve_pencil(const record *r, int64_t member, const pencil_space *s) {
    const int n = (int)s->a.rows;
    const bool upper = r->parameter.is_upper;
    if (is_nan(pack_hermitian(member_matrix(r, PENCIL_B, member), upper, s->l).poison))
        return INFO_NOT_FINITE;
    const int minor = factor_definite("L", s->l);
    if (minor) return minor;
    const survey seen = pack_hermitian(member_matrix(r, PENCIL_A, member), upper, s->a);
    if (is_nan(seen.poison)) return INFO_NOT_FINITE;
    const real owed = is_infinite(seen.largest * HEADROOM) ? HEADROOM : 1;
    for (int x = 0; owed != 1 && x < n; x++)
        SPAN(i, x, n) *entry(s->a, i, x) = scaled(*entry(s->a, i, x), 1 / owed);
    reduce_pencil(s->a, s->l);
    diagonalize(s->a, false, &s->eigh);
    real poison = 0;
    EACH(i, n) poison += 0 * (s->eigh.w[i] *= owed);
    if (is_nan(poison)) return INFO_OVERFLOW;
    if (!r->operand[PENCIL_VECTORS].data) return INFO_FINE;
    solve_triangle("L", "C", false, s->l, s->eigh.z);
    return is_finite_matrix(s->eigh.z) ? INFO_FINE : INFO_OVERFLOW;
}

static void pencil_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const pencil_space s = pencil_space_in(&(arena){scratch, 0}, r);
    for (int64_t member = first; member < end; member++) {
        const int info = solve_pencil(r, member, &s);
        EACH(i, info ? (int)s.a.rows : 0) s.eigh.w[i] = not_a_number();
        if (r->operand[PENCIL_VALUES].data) store_real_vector(r, PENCIL_VALUES, member, s.eigh.w);
        store_unless(info != 0, s.eigh.z, r, PENCIL_VECTORS, member), store_info(r, member, info);
    }
}

static job plan_pencil(const record *r) {
    arena measure = {0};
    record eigh = *r;
    eigh.operand[EIGH_VECTORS] = r->operand[PENCIL_VECTORS];
    const job j = plan_eigh(&eigh);
    pencil_space_in(&measure, r);
    return (job){r->count, 1, 1.3 * j.cost, measure.used, j.run ? pencil_members : NULL};
}
