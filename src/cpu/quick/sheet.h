/* One square matrix, with its columns along the vectors. A factorisation looks left within a panel, and
 * the rest of the matrix then loses the whole panel's products at once. */
#pragma once
#include "cpu/cache_lines.h"
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/panels.h"
#include "kernels/lane/part_vector.h"

enum { PANEL = 32 };

/* Work goes by whole vectors. So the sheet is a square of those, with zeros for padding. Of a symmetric
 * matrix it has the lower triangle, and what comes to stand above that means nothing. Each row of a complex
 * one is two, of its real and its imaginary parts. */
typedef struct sheet {
    int n, parts;
    int end, width; /* its rows and its columns, rounded up to whole vectors */
    index64 pitch;
    number *data;
    bool is_lower;
} sheet;

FN sheet sheet_at(void *data, int64_t n, int parts, bool is_lower) {
    return (sheet){(int)n,
                   parts,
                   (int)round_up(n * parts, LANES),
                   (int)round_up(n, LANES),
                   padded_pitch(n * parts, NUMBER_BYTES),
                   data,
                   is_lower};
}

FN number *column_of(const sheet *s, int j) { return s->data + j * s->pitch; }
FN real *vector_at(const number *column, int top) { return (real *)(column + top); }
FN int top_of_vector(int row) { return row / LANES * LANES; }

/* Of the vector that starts at row `top`. */
FN real from_row_on(int row, int top, real x) { return pick(lane_numbers() >= row - top, x, splat(0)); }

FN bool is_moderate_number(number x) { return is_moderate(magnitude(splat(x)))[0]; }

/* Of a real or a complex entry. */
FN bool invert_if_moderate(const number *z, int parts, number *over) {
    if (parts == 1) return *over = 1 / *z, is_moderate_number(*z);
    const double x = z[0], y = z[1], unit = 1 / (x * x + y * y);
    over[0] = (number)(x * unit), over[1] = (number)(-y * unit);
    return is_moderate_number((number)(fabs(x) + fabs(y)));
}

/* x - factor y, or with the factor's conjugate. */
FN real less_product(real x, const number *factor, real y, int parts, bool conjugates) {
    x -= factor[0] * y;
    return parts == 2 ? x - factor[1] * times_i(y, conjugates) : x;
}

/* As quotient_by(), for either kind of entry. */
FN real divided_by(real x, const number *by, const number *over, int parts, bool conjugates) {
    const real rough = less_product(splat(0), over, -x, parts, conjugates);
    return less_product(rough, over, -less_product(x, by, rough, parts, conjugates), parts, conjugates);
}

/* ---- Moves ---- */

static void load_complex_sheet(const sheet *s, const stack *from, const number *data) {
    const index64 down = 2 * from->row_stride, across = 2 * from->col_stride;
    memset(column_of(s, s->n), 0, (size_t)((s->width - s->n) * s->pitch) * sizeof *data);
    for (int left = 0; left < s->n; left += DEPTH) {
        number *to = column_of(s, left);
        const number *row = data + left * across;
        const int count = LESSER(DEPTH, s->n - left);
        for (int j = 0; j < count; j++) *vector_at(to + j * s->pitch, s->end - LANES) = splat(0);
        for (int i = 0; i < s->n; i++, to += 2, row += down)
            EACH(j, DEPTH)
                if (j < count) memcpy(to + j * s->pitch, row + j * across, 2 * sizeof *to);
    }
}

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
    const number *data = (const number *)from->data + corner * s->parts;
    if (s->parts == 2) {
        load_complex_sheet(s, from, data);
        return;
    }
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
    number *data = (number *)to->data + corner * s->parts;
    if (!s->is_lower && to->row_stride == 1) {
        for (int j = 0; j < s->n; j++)
            memcpy(data + j * to->col_stride * s->parts, column_of(s, j),
                   (size_t)(s->n * s->parts) * sizeof *data);
        return;
    }
    if (s->parts == 2) {
        for (index64 i = 0; i < s->n; i++)
            for (int j = 0; j < s->n; j++)
                memcpy(data + 2 * (i * to->row_stride + j * to->col_stride), column_of(s, j) + 2 * i,
                       2 * sizeof *data);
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
FN void swap_rows_in(number *column, index64 pitch, int count, int near, int far, int parts) {
    for (; count > 0; count--, column += pitch) {
        number kept[2];
        const size_t bytes = (size_t)parts * sizeof *column;
        memcpy(kept, column + near, bytes), memmove(column + near, column + far, bytes),
            memcpy(column + far, kept, bytes);
    }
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
    const mask has_parts = everywhere(s->parts == 2); /* of a branch, gcc 12 would make a mask of one lane */
    real peaks = splat(0);
    integer rows = splat_integer(first);
    for (int i = top_of_vector(first); i < s->end; i += LANES) {
        real x = from_row_on(first, i, from_bits(to_bits(*vector_at(column, i)) & kept));
        x += from_bits(to_bits(exchanged(x, 1)) & has_parts);
        rows = choose_integer(x > peaks, lane_numbers() + i, rows), peaks = greater(x, peaks);
    }
    real peak = peaks;
    IN_REGISTERS for (int span = LANES / 2; span > 0; span /= 2) peak = greater(exchanged(peak, span), peak);
    rows = choose_integer(peaks == peak, rows, splat_integer(s->end));
    IN_REGISTERS for (int span = LANES / 2; span > 0; span /= 2) {
        const integer other = (integer)exchanged((real)rows, span);
        rows = choose_integer(other < rows, other, rows);
    }
    return (int)LESSER(rows[0], (s->n - 1) * s->parts);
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
    const int first_row = first * s->parts;
    int j = first;
    for (; j % DEPTH && j < s->n; j++) settle_line(s, p, s->is_lower ? j : first_row, j, column_of(s, j));
    for (; j < s->n; j += DEPTH) {
        int top = top_of_vector(s->is_lower ? j : first_row);
        for (; top + TILE_VECTORS * LANES <= s->end; top += TILE_VECTORS * LANES)
            subtract_tile(s->pitch, *p, top, TILE_VECTORS, j, DEPTH, column_of(s, j));
        for (; top < s->end; top += LANES) subtract_tile(s->pitch, *p, top, 1, j, DEPTH, column_of(s, j));
    }
}
