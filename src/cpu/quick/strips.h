/* Substitution for many right-hand sides, with their rows along the vectors. A strip of them goes through
 * both triangles while it is in the cache, and the triangles are read where they lie. */
#pragma once
#include "cpu/quick/sheet.h"
#include "math/scalar/triangles.h"

enum { STRIP_VECTORS = 3, STRIP_NUMBERS = STRIP_VECTORS * LANES, STRIP_ROWS = LANE_BYTES == 64 ? 8 : 4 };

/* A lower triangle, or an upper one from its last entry back. Steps count numbers. */
typedef struct triangle {
    const number *corner;
    index64 down, across;
    const number *over; /* the inverses of the diagonal; NULL for one of ones */
    int forwards;       /* 1 or -1 */
    bool conjugates;
} triangle;

/* ---- One triangle ---- */

/* From row `top` on, once those before it are known. */
FN void solve_rows(triangle t, int parts, real *x, int top, int rows, int vectors) {
    const index64 step = (index64)t.forwards * STRIP_VECTORS;
    const number *a = t.corner + top * t.down;
    real sum[STRIP_ROWS][STRIP_VECTORS];
    IN_REGISTERS for (int i = 0; i < rows; i++) EACH(v, vectors) sum[i][v] = x[(top + i) * step + v];
    for (int j = 0; j < top; j++, a += t.across, x += step) {
        real known[STRIP_VECTORS];
        EACH(part, parts) {
            EACH(v, vectors) known[v] = part ? times_i(known[v], t.conjugates) : x[v];
            IN_REGISTERS for (int i = 0; i < rows; i++) EACH(v, vectors) sum[i][v] -=
                a[i * t.down + part] * known[v];
        }
    }
    IN_REGISTERS for (int j = 0; j < rows; j++, a += t.across, x += step) {
        if (t.over)
            EACH(v, vectors)
                sum[j][v] = divided_by(sum[j][v], a + j * t.down,
                                       t.over + (index64)(top + j) * t.forwards * parts, parts, t.conjugates);
        EACH(v, vectors) x[v] = sum[j][v];
        IN_REGISTERS for (int i = j + 1; i < rows; i++) EACH(v, vectors) sum[i][v] =
            less_product(sum[i][v], a + i * t.down, sum[j][v], parts, t.conjugates);
    }
}

/* The odd rows come first, where they are short. */
FN void solve_all_rows(triangle t, int n, int parts, real *x, int vectors) {
    const int rows = STRIP_ROWS / parts;
    for (int top = 0; top < n % rows; top++) solve_rows(t, parts, x, top, 1, vectors);
    for (int top = n % rows; top < n; top += rows) solve_rows(t, parts, x, top, rows, vectors);
}

FN void solve_vectors(triangle t, int n, int parts, real *x, int vectors) {
    if (vectors == STRIP_VECTORS)
        solve_all_rows(t, n, parts, x, STRIP_VECTORS);
    else
        for (int v = 0; v < vectors; v++) solve_all_rows(t, n, parts, x + v, 1);
}

static void solve_strip(const triangle *t, int n, int parts, real *x, int vectors) {
    if (t->forwards < 0) x += (index64)(n - 1) * STRIP_VECTORS;
    parts == 1 ? solve_vectors(*t, n, 1, x, vectors) : solve_vectors(*t, n, 2, x, vectors);
}

/* ---- A member ---- */

typedef struct strip_system {
    int n, parts, count;
    triangle triangles[2];
    real *strip;
    int *order; /* row i of P b is row order[i] of b */
} strip_system;

FN int64_t strip_bytes(int64_t n) {
    return n * (STRIP_VECTORS * LANE_BYTES + 2 * NUMBER_BYTES + (int64_t)sizeof(int));
}

/* Gives whether the pivots are in range. */
static bool find_order(const stack *pivots, index64 start, int n, int *order) {
    for (int i = 0; i < n; i++) order[i] = i;
    for (int i = 0; pivots->data && i < n; i++) {
        const int far = ((const int *)pivots->data)[start + i * pivots->row_stride], kept = order[i];
        if (far < 0 || far >= n) return false;
        order[i] = order[far], order[far] = kept;
    }
    return true;
}

static triangle triangle_of(const stack *a, index64 start, int parts, int plan, bool is_upper,
                            const number *over) {
    const bool is_mirrored = is_upper && plan & PLAN_MIRROR;
    const int forwards = is_upper ? -1 : 1;
    const index64 first = is_upper ? a->rows - 1 : 0;
    return (triangle){(const number *)a->data + (start + first * (a->row_stride + a->col_stride)) * parts,
                      (is_mirrored ? a->col_stride : a->row_stride) * parts * forwards,
                      (is_mirrored ? a->row_stride : a->col_stride) * parts * forwards,
                      plan & (is_upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT) ? NULL : over + first * parts,
                      forwards,
                      is_mirrored != !!(plan & PLAN_CONJUGATE)};
}

/* Where they lie by columns, the walk along their rows would wait for each cache line. */
FN void fetch_triangles(const stack *a, const number *corner, int parts, int plan) {
    for (index64 j = 0; a->row_stride == 1 && j < a->cols; j++) {
        const index64 top = plan_reads(plan, 0, 1) ? 0 : j, end = plan_reads(plan, 1, 0) ? a->rows : j;
        for (index64 at = top * parts; at < end * parts; at += CACHE_LINE / NUMBER_BYTES)
            __builtin_prefetch(corner + j * a->col_stride * parts + at, 0, 2);
    }
}

/* Gives whether the pivots and the diagonal are such that this is sound. */
static bool open_system(const record *r, const index64 *at, void *scratch, strip_system *s) {
    enum { A, PIVOTS = 2 };
    const stack *a = &r->operand[A];
    const int *status = r->operand[FACTOR_STATUS_OPERAND].data;
    const int n = (int)a->rows, parts = r->dtype == DTYPE ? 1 : 2, plan = r->parameter.plan;
    number *over = (number *)scratch + (index64)n * STRIP_NUMBERS;
    *s = (strip_system){n, parts, .strip = scratch, .order = (int *)(over + (index64)n * parts)};
    if (r->count > 1) fetch_triangles(a, (const number *)a->data + at[A] * parts, parts, plan);
    if (plan & PLAN_LOWER) s->triangles[s->count++] = triangle_of(a, at[A], parts, plan, false, over);
    if (plan & PLAN_UPPER) s->triangles[s->count++] = triangle_of(a, at[A], parts, plan, true, over);
    for (index64 i = 0; plan_reads(plan, 0, 0) && i < n; i++) {
        const number *diagonal =
            (const number *)a->data + (at[A] + i * (a->row_stride + a->col_stride)) * parts;
        if (!invert_if_moderate(diagonal, parts, over + i * parts)) return false;
    }
    return !(status && status[at[FACTOR_STATUS_OPERAND]]) &&
           find_order(&r->operand[PIVOTS], at[PIVOTS], n, s->order);
}

/* `count` numbers of each row, from `first` on. With no `order`, the rows stay in theirs. */
static void load_strip(const strip_system *s, const stack *b, const number *first, const int *order,
                       int count) {
    const int parts = s->parts;
    for (int i = 0; i < s->n; i++) {
        const number *from = first + (order ? order[i] : i) * b->row_stride * parts;
        real *row = s->strip + (index64)i * STRIP_VECTORS;
        for (int at = 0; at < count; at += LANES)
            row[at / LANES] = b->col_stride == 1 ? load_part(from + at, count - at) : splat(0);
        for (int at = 0; b->col_stride != 1 && at < count; at += parts, from += b->col_stride * parts)
            ((number *)row)[at] = from[0], ((number *)row)[at + parts - 1] = from[parts - 1];
    }
}

/* Only the columns in which `poison` is zero. */
static void store_strip(const strip_system *s, const stack *x, number *first, const int *order, int count,
                        const number *poison, bool is_sound) {
    const int parts = s->parts;
    const bool by_vectors = is_sound && x->col_stride == 1;
    for (int i = 0; i < s->n; i++) {
        number *to = first + (order ? order[i] : i) * x->row_stride * parts;
        const real *row = s->strip + (index64)i * STRIP_VECTORS;
        for (int at = 0; by_vectors && at < count; at += LANES)
            store_part(to + at, count - at, row[at / LANES]);
        for (int at = 0; !by_vectors && at < count; at += parts, to += x->col_stride * parts)
            if (poison[at] + poison[at + parts - 1] == 0)
                to[0] = ((const number *)row)[at], to[parts - 1] = ((const number *)row)[at + parts - 1];
    }
}

/* Stores the columns that are finite, and gives whether all are. Each row enters the one that is found last.
 */
static bool solve_by_strips(const record *r, const index64 *at, const strip_system *s) {
    enum { B = 1, X = 3 };
    const stack *b = &r->operand[B], *x = &r->operand[X];
    const bool swaps_last = r->parameter.plan & PLAN_SWAPS_LAST;
    const real *last = s->strip + (r->parameter.plan & PLAN_UPPER ? 0 : (index64)(s->n - 1) * STRIP_VECTORS);
    bool are_finite = true;
    for (index64 left = 0; left < b->cols; left += STRIP_NUMBERS / s->parts) {
        const int count = (int)smaller(STRIP_NUMBERS, (b->cols - left) * s->parts),
                  vectors = (int)divide_up(count, LANES);
        real poison[STRIP_VECTORS] = {0};
        bool is_sound = true;
        load_strip(s, b, (const number *)b->data + (at[B] + left * b->col_stride) * s->parts,
                   swaps_last ? NULL : s->order, count);
        for (int k = 0; k < s->count; k++) solve_strip(&s->triangles[k], s->n, s->parts, s->strip, vectors);
        for (int v = 0; v < vectors; v++) poison[v] = 0 * last[v], is_sound &= !any(is_nan(poison[v]));
        store_strip(s, x, (number *)x->data + (at[X] + left * x->col_stride) * s->parts,
                    swaps_last ? s->order : NULL, count, (const number *)poison, is_sound);
        are_finite &= is_sound;
    }
    return are_finite;
}
