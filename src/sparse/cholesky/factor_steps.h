/* The steps of a left-looking factorisation. A strip is one vector's worth of a panel's columns. */
#pragma once
#include "cpu/lapack/fortran.h"
#include "sparse/cholesky/panel_code.h"
#include "sparse/cholesky/product.h"

void gemm(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
          const number *alpha, const number *a, const int *lda, const number *b, const int *ldb,
          const number *beta, number *c, const int *ldc, size_t, size_t) ROUTINE(sgemm, dgemm, cgemm, zgemm);

typedef struct step_memory {
    real strip[WIDEST_PANEL]; /* the right-hand factor of a product */
    number product[SLICE_ROWS * WIDEST_PANEL];
    int32_t places[SLICE_ROWS]; /* in the panel, of the rows of an update */
    int32_t place_of[];         /* in the panel, of each row in the slice */
} step_memory;

/* A panel's numbers. */
typedef struct sheet {
    number *data;
    const int32_t *rows;
    int first, width, height;
    int64_t stride;
} sheet;

FN sheet sheet_of(const factorisation *f, int32_t k) {
    const panel *p = &f->shape->panels[k];
    return (sheet){
        (number *)f->l + p->values_at, f->shape->rows + p->rows_at, p->first, p->width, p->height, p->stride};
}

/* Makes a row of L one lane of the strip. */
FN void set_lane(real *strip, int lane, const number *row, int depth) {
    EACH(k, depth) ((number *)strip)[k * LANES + lane] = row[k];
}

/* ---- Gathering ---- */

static void take_entries(const factorisation *f, const step *s, const sheet *to, step_memory *m) {
    const factor_shape *shape = f->shape;
    const int lowest = to->rows[s->first], highest = to->rows[s->end - 1];
    memset(to->data + s->first * to->stride, 0, (size_t)((s->end - s->first) * to->stride) * sizeof(number));
    SPAN(i, s->first, s->end) m->place_of[to->rows[i]] = i;
    for (int64_t k = shape->piece_starts[s->panel]; k < shape->piece_starts[s->panel + 1]; k++) {
        const piece p = shape->pieces[k];
        SPAN(row, GREATER(p.row, lowest), LESSER(p.row + p.height, highest + 1)) {
            const number *from = (const number *)f->values + p.offset + (int64_t)(row - p.row) * p.row_step;
            number *entries = to->data + m->place_of[row] * to->stride + (p.col - to->first);
            const int count = LESSER(p.width, row - p.col + 1);
            EACH(j, count) entries[j] += from[(int64_t)j * p.col_step];
        }
    }
    if (f->shift && s->first == 0)
        EACH(j, to->width)
            to->data[j * to->stride + j] += ((const number *)f->shift)[shape->row_in_a[to->first + j]];
}

/* The first place from `low` whose row is `row` or later. */
FN int place_from(const sheet *p, int low, int row) {
    if (p->rows[p->height - 1] < row) return p->height;
    for (int high = p->height - 1; p->rows[low] < row;) {
        const int middle = low + (high - low) / 2;
        if (p->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Both take the source's `count` rows from `top`, whose places are in m. */
static void update_by_strips(const sheet *from, const update *u, int top, int count, const sheet *to,
                             step_memory *m) {
    for (int j = u->first; j < u->end;) {
        const int col = (from->rows[j] - to->first) / LANES * LANES, above = GREATER(j - top, 0);
        EACH(k, from->width) m->strip[k] = splat(0);
        for (; j < u->end && from->rows[j] < to->first + col + LANES; j++)
            set_lane(m->strip, from->rows[j] - to->first - col, from->data + j * from->stride, from->width);
        subtract_product(above, count, from->width,
                         (strided){from->data + top * from->stride, from->stride, 1}, m->strip,
                         (scattered){to->data + col, to->stride, m->places});
    }
}

static void update_by_blas(const sheet *from, const update *u, int top, int count, const sheet *to,
                           step_memory *m) {
    const int32_t *cols = from->rows + u->first;
    const int width = u->end - u->first, lead = (int)from->stride;
    const bool has_no_gaps = cols[width - 1] - cols[0] == width - 1;
    const bool is_in_place = has_no_gaps && m->places[count - 1] - m->places[0] == count - 1;
    const number minus_one = -1, kept = is_in_place;
    number *corner = to->data + (cols[0] - to->first);
    gemm("T", "N", &width, &count, &from->width, &minus_one, from->data + u->first * from->stride, &lead,
         from->data + top * from->stride, &lead, &kept,
         is_in_place ? corner + m->places[0] * to->stride : m->product,
         &(int){is_in_place ? (int)to->stride : width}, 1, 1);
    for (int i = 0; !is_in_place && i < count; i++) {
        number *restrict row = corner + m->places[i] * to->stride;
        if (has_no_gaps)
            EACH(j, width) row[j] += m->product[i * width + j];
        else
            EACH(j, width) row[cols[j] - cols[0]] += m->product[i * width + j];
    }
}

static void take_updates(const factorisation *f, const step *s, const sheet *to, step_memory *m) {
    const factor_shape *shape = f->shape;
    for (int64_t k = shape->update_starts[s->panel]; k < shape->update_starts[s->panel + 1]; k++) {
        const update *u = &shape->updates[k];
        const sheet from = sheet_of(f, u->source);
        const int top = place_from(&from, u->first, to->rows[s->first]);
        const int count = place_from(&from, u->first, to->rows[s->end - 1] + 1) - top;
        if (!count) continue;
        EACH(i, count) m->places[i] = m->place_of[from.rows[top + i]];
        (is_for_blas(&shape->panels[u->source], u) ? update_by_blas : update_by_strips)(&from, u, top, count,
                                                                                        to, m);
    }
}

/* ---- Within a panel ---- */

/* Takes from the strip at `col` the products of the panel's columns before it. */
static void update_within(const sheet *p, int col, int first, int end, step_memory *m) {
    if (col == 0) return;
    if (col + LANES > p->width)
        EACH(k, col) m->strip[k] = splat(0);
    SPAN(j, col, LESSER(col + LANES, p->width)) set_lane(m->strip, j - col, p->data + j * p->stride, col);
    subtract_product(first, end, col, (strided){p->data, p->stride, 1}, m->strip,
                     (scattered){p->data + col, p->stride});
}

/* The strip's own triangle. Gives the first column whose pivot is bad, or NONE. */
static int factor_triangle(const sheet *p, int col) {
    int bad = NONE;
    number *t = p->data + col * p->stride + col;
    const int order = LESSER(LANES, p->width - col);
    EACH(j, order) {
        const number pivot = t[j * p->stride + j];
        if (!(pivot > 0 && pivot < INFINITY) && bad == NONE) bad = p->first + col + j;
        const number diagonal = t[j * p->stride + j] = (number)sqrt((double)pivot);
        SPAN(i, j + 1, order) {
            const number l = t[i * p->stride + j] /= diagonal;
            SPAN(k, j + 1, i + 1) t[i * p->stride + k] -= l * t[k * p->stride + j];
        }
    }
    return bad;
}

/* Each row x of the strip becomes x T^-T, for its triangle T = U D with a unit U. */
static void divide_strip(const sheet *p, int col, int first, int end) {
    const number *t = p->data + col * p->stride + col;
    const int order = LESSER(LANES, p->width - col);
    real u[LANES], d = splat(0);
    EACH(j, LANES) u[j] = splat(0);
    EACH(j, order) {
        d[j] = 1 / t[j * p->stride + j];
        SPAN(i, j + 1, order) u[j][i] = t[i * p->stride + j] * d[j];
    }
    SPAN(i, first, end) {
        real *row = (real *)(p->data + i * p->stride + col), x = *row;
#pragma GCC unroll 16
        EACH(j, LANES - 1) x -= x[j] * u[j];
        *row = x * d;
    }
}

/* Finishes the rows from `first` to `end`. From row 0 they must hold the diagonal block, which is factored.
 */
static int finish_rows(const sheet *p, int first, int end, step_memory *m) {
    int bad = NONE;
    for (int col = 0; col < p->width && first < end; col += LANES) {
        const int under = GREATER(first, LESSER(col + LANES, p->width));
        update_within(p, col, GREATER(first, col), end, m);
        const int found = first == 0 ? factor_triangle(p, col) : NONE;
        if (bad == NONE) bad = found;
        if (under < end) divide_strip(p, col, under, end);
    }
    return bad;
}

static int32_t run_steps(const factorisation *f, const step *steps, int64_t count, void *scratch) {
    int32_t first_bad = (int32_t)f->shape->cost.order;
    for (const step *s = steps; s < steps + count; s++) {
        const sheet p = sheet_of(f, s->panel);
        if (s->gathers) take_entries(f, s, &p, scratch), take_updates(f, s, &p, scratch);
        const int first = s->gathers ? s->first : GREATER(s->first, p.width);
        const int bad = finish_rows(&p, first, s->divides ? s->end : p.width, scratch);
        if (bad != NONE) first_bad = LESSER(first_bad, bad);
    }
    return first_bad;
}
