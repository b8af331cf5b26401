/* One real square matrix, with its columns along the vectors. A factorisation looks left within a panel, and
 * the rest of the matrix then loses the whole panel's products at once. */
#pragma once
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/panels.h"
#include "kernels/lane/part_vector.h"

enum { PANEL = 32 };

/* Work goes by whole vectors. So the sheet is a square of those, with zeros for padding. Of a symmetric
 * matrix it has the lower triangle, and what comes to stand above that means nothing. */
typedef struct sheet {
    int n, end; /* the second is rounded up to whole vectors */
    index64 pitch;
    number *data;
    bool is_lower;
} sheet;

/* The pitch is an odd number of cache lines, so that a row meets every set of the cache. */
FN sheet sheet_at(void *data, int64_t n, bool is_lower) {
    enum { LINE = CACHE_LINE / NUMBER_BYTES };
    return (sheet){(int)n, (int)round_up(n, LANES), (divide_up(n, LINE) | 1) * LINE, data, is_lower};
}

FN number *column_of(const sheet *s, int j) { return s->data + j * s->pitch; }
FN real *vector_at(const number *column, int top) { return (real *)(column + top); }
FN int top_of_vector(int row) { return row / LANES * LANES; }

/* Of the vector that starts at row `top`. */
FN real from_row_on(int row, int top, real x) { return pick(lane_numbers() >= row - top, x, splat(0)); }

FN void swap_numbers(number *a, number *b) {
    const number kept = *a;
    *a = *b, *b = kept;
}

/* ---- Moves ---- */

/* The square of vectors at (top, left), entry by entry. */
static void load_edge(const sheet *s, const stack *from, const number *data, int top, int left) {
    for (int j = left; j < left + LANES; j++) {
        number *column = column_of(s, j);
        *vector_at(column, top) = splat(0);
        for (int i = s->is_lower ? GREATER(top, j) : top; j < s->n && i < LESSER(top + LANES, s->n); i++)
            column[i] = data[i * from->row_stride + j * from->col_stride];
    }
}

static void load_sheet(const sheet *s, const stack *from, index64 corner) {
    const number *data = (const number *)from->data + corner;
    for (int top = 0; top < s->end; top += LANES)
        for (int left = 0; left < (s->is_lower ? top + 1 : s->end); left += LANES) {
            if (from->col_stride != 1 || (s->is_lower && left == top)) {
                load_edge(s, from, data, top, left);
                continue;
            }
            real square[LANES];
            IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] =
                top + i < s->n ? load_part(data + (top + i) * from->row_stride + left, s->n - left)
                               : splat(0);
            transpose_square(square);
            IN_REGISTERS for (int j = 0; j < LANES; j++) * vector_at(column_of(s, left + j), top) = square[j];
        }
}

/* A triangle gets zeros above it. */
static void store_sheet(const sheet *s, const stack *to, index64 corner) {
    number *data = (number *)to->data + corner;
    if (!s->is_lower && to->row_stride == 1) {
        for (int j = 0; j < s->n; j++)
            memcpy(data + j * to->col_stride, column_of(s, j), (size_t)s->n * sizeof *data);
        return;
    }
    for (int top = 0; top < s->end; top += LANES)
        for (int left = 0; left < s->end; left += LANES) {
            const bool is_kept = !s->is_lower || left <= top;
            real square[LANES];
            IN_REGISTERS for (int j = 0; j < LANES; j++) square[j] =
                is_kept
                    ? from_row_on(s->is_lower ? left + j : 0, top, *vector_at(column_of(s, left + j), top))
                    : splat(0);
            if (is_kept) transpose_square(square);
            for (int i = 0; i < LESSER(LANES, s->n - top); i++) {
                number *row = data + (top + i) * to->row_stride + left * to->col_stride;
                if (to->col_stride == 1)
                    store_part(row, s->n - left, square[i]);
                else
                    for (int j = 0; j < LESSER(LANES, s->n - left); j++)
                        row[j * to->col_stride] = square[i][j];
            }
        }
}

/* Of the first `count` columns of a sheet or a panel. */
static void swap_rows_in(number *column, index64 pitch, int count, int near, int far) {
    for (; count > 0; count--, column += pitch) swap_numbers(column + near, column + far);
}

/* Row and column `far`, from row `first` on, as one column. */
static void read_line(const sheet *s, int first, int far, number *line) {
    for (int i = top_of_vector(far); i < s->end; i += LANES)
        *vector_at(line, i) = *vector_at(column_of(s, far), i);
    for (int j = first; j < far; j++) line[j] = column_of(s, j)[far];
}

/* Half of a swap: column `near` takes the place of row and column `far`, and is then free. */
static void move_line(const sheet *s, int near, int far) {
    const number *from = column_of(s, near);
    number *to = column_of(s, far);
    for (int i = top_of_vector(far); i < s->end; i += LANES) *vector_at(to, i) = *vector_at(from, i);
    for (int j = near + 1; j < far; j++) column_of(s, j)[far] = from[j];
    to[far] = from[near];
}

/* The first row from `first` on with the greatest number, or size; and `first` itself if none is positive. */
static int find_peak(const sheet *s, const number *column, int first, bool by_size) {
    const real_bits kept = (real_bits){0} + (by_size ? MAGNITUDE_BITS : -1);
    real peaks = splat(0);
    integer rows = splat_integer(first);
    for (int i = top_of_vector(first); i < s->end; i += LANES) {
        const real x = from_row_on(first, i, from_bits(to_bits(*vector_at(column, i)) & kept));
        rows = choose_integer(x > peaks, lane_numbers() + i, rows), peaks = greater(x, peaks);
    }
    real peak = peaks;
    IN_REGISTERS for (int span = LANES / 2; span > 0; span /= 2) peak = greater(exchanged(peak, span), peak);
    rows = choose_integer(peaks == peak, rows, splat_integer(s->end));
    IN_REGISTERS for (int span = LANES / 2; span > 0; span /= 2) {
        const integer other = (integer)exchanged((real)rows, span);
        rows = choose_integer(other < rows, other, rows);
    }
    return (int)LESSER(rows[0], s->n - 1);
}

/* ---- Products ---- */

/* The sum of left[:, t] right[:, t]^T, which the rest of the sheet is yet to lose. Both have the sheet's
 * pitch. */
typedef struct owed_products {
    const number *left, *right;
    int terms;
} owed_products;

enum { LONGEST_RUN = 8, TILE_VECTORS = LANE_BYTES == 64 ? 4 : 3 };

/* For `vectors` from row `top` on, in `cols` columns from number j on, of which `to` is the first. */
FN void subtract_tile(index64 pitch, owed_products p, int top, int vectors, int j, int cols, number *to) {
    real sum[DEPTH][LONGEST_RUN];
    IN_REGISTERS for (int c = 0; c < cols; c++) IN_REGISTERS for (int v = 0; v < vectors; v++) sum[c][v] =
        vector_at(to + c * pitch, top)[v];
    for (const number *left = p.left + top, *right = p.right + j; p.terms > 0;
         p.terms--, left += pitch, right += pitch)
        IN_REGISTERS for (int c = 0; c < cols; c++) IN_REGISTERS for (int v = 0; v < vectors; v++)
            sum[c][v] -= right[c] * vector_at(left, 0)[v];
    IN_REGISTERS for (int c = 0; c < cols; c++) IN_REGISTERS for (int v = 0; v < vectors; v++)
        vector_at(to + c * pitch, top)[v] = sum[c][v];
}

/* Brings `line`, which is column j from row `first` on, up to date. */
static void settle_line(const sheet *s, const owed_products *p, int first, int j, number *line) {
    int top = top_of_vector(first);
    IN_REGISTERS for (int vectors = LONGEST_RUN; vectors > 0; vectors /= 2) {
        for (; top + vectors * LANES <= s->end; top += vectors * LANES)
            subtract_tile(s->pitch, *p, top, vectors, j, 1, line);
    }
}

/* The same for all rows and columns from `first` on. Unless the sheet is a triangle, that must start a
 * vector. */
static void settle_sheet(const sheet *s, const owed_products *p, int first) {
    int j = first;
    for (; j % DEPTH && j < s->n; j++) settle_line(s, p, s->is_lower ? j : first, j, column_of(s, j));
    for (; j < s->n; j += DEPTH) {
        int top = top_of_vector(s->is_lower ? j : first);
        for (; top + TILE_VECTORS * LANES <= s->end; top += TILE_VECTORS * LANES)
            subtract_tile(s->pitch, *p, top, TILE_VECTORS, j, DEPTH, column_of(s, j));
        for (; top < s->end; top += LANES) subtract_tile(s->pitch, *p, top, 1, j, DEPTH, column_of(s, j));
    }
}
