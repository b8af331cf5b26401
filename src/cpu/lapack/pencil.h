/* OP_PENCIL by LAPACK, a pair of matrices at a time. Its reduction uses A's symmetry, which halves that work.
 */
#pragma once
#include "cpu/lapack/eigh.h"
#include "cpu/lapack/substitute.h"

void hegst(const int *kind, const char *triangle, const int *n, scalar *a, const int *lda, const scalar *l,
           const int *ldl, int *info, size_t) ROUTINE(ssygst, dsygst, chegst, zhegst);

enum { PENCIL_A, PENCIL_B, PENCIL_VALUES, PENCIL_VECTORS };

typedef struct pencil_space {
    matrix a, l; /* the first ends as the vectors */
    real *w;
    record eigh; /* of those, in place */
} pencil_space;

static pencil_space pencil_space_in(arena *memory, const record *r) {
    const int64_t n = r->operand[PENCIL_A].rows;
    pencil_space s = {column_major(take(memory, n * n, sizeof(scalar)), n, n),
                      column_major(take(memory, n * n, sizeof(scalar)), n, n), take(memory, n, sizeof(real)),
                      *r};
    s.eigh.parameter.is_upper = false;
    s.eigh.operand[EIGH_MATRIX] = s.eigh.operand[EIGH_VECTORS] = (stack){s.a.data, DTYPE, n, n, 1, n};
    s.eigh.operand[EIGH_VALUES] = (stack){s.w, DTYPE % 2, n, 1, 1, 1};
    if (!r->operand[PENCIL_VECTORS].data) s.eigh.operand[EIGH_VECTORS].data = NULL;
    return s;
}

/* Once both inputs are known to be finite, whatever else is not has overflowed. */
static int solve_pencil(const record *r, int64_t member, const pencil_space *s, void *scratch) {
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
    hegst(&(int){1}, "L", &n, s->a.data, &n, s->l.data, &n, &(int){0}, 1);
    eigh_members(&s->eigh, member, member + 1, scratch);
    real poison = 0;
    EACH(i, n) poison += 0 * (s->w[i] *= owed);
    if (is_nan(poison)) return INFO_OVERFLOW;
    if (!r->operand[PENCIL_VECTORS].data) return INFO_FINE;
    solve_triangle("L", "C", false, s->l, s->a);
    return all_finite(s->a.data, (index64)n * n) ? INFO_FINE : INFO_OVERFLOW;
}

static void pencil_members(const record *r, int64_t first, int64_t end, void *scratch) {
    arena memory = {scratch, 0};
    const pencil_space s = pencil_space_in(&memory, r);
    for (int64_t member = first; member < end; member++) {
        const int info = solve_pencil(r, member, &s, take(&memory, 0, 0));
        EACH(i, info ? (int)s.a.rows : 0) s.w[i] = not_a_number();
        if (r->operand[PENCIL_VALUES].data) store_real_vector(r, PENCIL_VALUES, member, s.w);
        store_unless(info != 0, s.a, r, PENCIL_VECTORS, member), store_info(r, member, info);
    }
}

static job plan_pencil(const record *r) {
    arena measure = {0};
    record eigh = pencil_space_in(&measure, r).eigh;
    eigh.operand[EIGH_VECTORS].data = r->operand[PENCIL_VECTORS].data;
    const job j = plan_eigh(&eigh);
    return (job){r->count, 1, 1.3 * j.cost, measure.used + j.scratch_bytes, j.run ? pencil_members : NULL};
}
