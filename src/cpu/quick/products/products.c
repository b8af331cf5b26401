/* c = a b for small or thin matrices, a member at a time. The build defines DTYPE, LANE_BYTES, PLANNER, and
 * NAME as the latter's prefix. */
#include "core/work/product.h"
#include "cpu/planners.h"
#include "cpu/quick/products/dots.h"
#include "cpu/quick/products/narrow.h"
#include "cpu/quick/products/tiles.h"
#include "cpu/runtime/job.h"

#define OF_SQUARES PLANNER_OF(NAME, DTYPE, _of_squares)
void OF_SQUARES(int n, const number *a, const number *b, number *c);

/* For cpu/quick/exponential.c, whose matrices are dense and in the cache. */
void OF_SQUARES(int n, const number *a, const number *b, number *c) {
    const batch_line l = {{(number *)a, (number *)b, c}, .count = 1};
    if (!multiply_small_squares(l, n)) multiply_by_tiles(l, (product){n, n, n, 1, n, 1, n, n}, 0);
}

/* ---- Which kernel ---- */

static int parts_in(const record *r) { return r->dtype == DTYPE ? 1 : 2; }

static bool has_dense_results(const stack *s) {
    return (s[A].cols == 1 || s[A].col_stride == 1) && (s[B].rows == 1 || s[B].row_stride == s[B].cols) &&
           s[C].row_stride == s[C].cols;
}

static bool goes_by_dots(const record *r) { return r->operand[C].cols == 1 || has_few_columns(r); }

/* One column is left to plain loops with AVX2, whose shuffles are slow on some of AMD's processors. */
static bool is_flat(const record *r) {
    const stack *s = r->operand;
    return r->dtype == DTYPE && has_dense_results(s) && s[A].row_stride == s[A].cols && s[A].rows >= LANES &&
           2 * larger(s[A].cols, s[C].cols) <= LANES && (s[C].cols > 1 || LANE_BYTES == 64) &&
           (s[C].cols == 1 || s[B].col_stride == 1);
}

/* How many terms of a sum share a vector. Few rows would leave most of such a tile idle. */
static int terms_at_once(const record *r) {
    const stack *s = r->operand;
    const int64_t depth = s[A].cols * parts_in(r), cols = s[C].cols * parts_in(r);
    int group = 1;
    while (has_dense_results(s) && 2 * group * cols <= LANES && 2 * group <= depth) group *= 2;
    return s[A].rows >= 4 || (group >= 4 && depth >= 64 && LANE_BYTES == 64) ? group : 1;
}

/* What outgrows the caches is fetched. So is a tall, shallow result, whose stores would else wait for it. */
static int operands_to_fetch(const record *r) {
    enum { CACHED_BYTES = 4 << 20, SHALLOW = 8, TALL = 64 };
    const stack *s = r->operand;
    const int64_t entries = s[C].rows * s[C].cols + s[A].cols * (s[C].rows + s[C].cols);
    if ((double)entries * (double)r->count * parts_in(r) * NUMBER_BYTES > CACHED_BYTES)
        return 1 << A | 1 << B | 1 << C;
    return s[A].cols <= SHALLOW && s[A].rows > TALL && 2 * s[C].cols * parts_in(r) > LANES ? 1 << C : 0;
}

/* Of so many rows. */
static void multiply_line(const record *r, batch_line l, int64_t rows, void *scratch) {
    const stack *s = r->operand;
    const int parts = parts_in(r);
    const product p = {(int)rows,
                       (int)s[A].cols,
                       (int)s[C].cols * parts,
                       parts,
                       s[A].row_stride * parts,
                       s[A].col_stride * parts,
                       (s[B].rows == 1 ? s[B].cols : s[B].row_stride) * parts,
                       s[C].row_stride * parts};
    if (parts == 1 && is_dense_square_product(r) && multiply_small_squares(l, p.rows)) return;
    if (is_flat(r))
        multiply_flat(l, p);
    else if (goes_by_dots(r))
        take_dots(r, l, rows, scratch);
    else if (terms_at_once(r) > 1)
        multiply_in_groups(l, p, terms_at_once(r), operands_to_fetch(r));
    else
        multiply_by_tiles(l, p, operands_to_fetch(r));
}

/* ---- A job ---- */

static void multiply(const record *r, int64_t first, int64_t end, void *scratch) {
    for (batch_line l; first < end; first += l.count)
        l = line_from(r, first, end, parts_in(r)), multiply_line(r, l, r->operand[C].rows, scratch);
}

/* A tall result is taken in bands of rows, which are then the items. The last may be longer. Tiles go down a
 * band, so it must stay in the cache; but dot products gain by long streams. */
static int64_t rows_in_band(const record *r) {
    enum { STREAM_BYTES = 256 << 10 };
    if (is_flat(r) || goes_by_dots(r))
        return round_up(divide_up(STREAM_BYTES, r->operand[A].cols * reams_dtype_size(r->dtype)), 16);
    return r->operand[C].cols * parts_in(r) > (int64_t)WIDEST * LANES ? 24 : 120;
}

/* A member's bands are a batch of their own, with one b. */
static void multiply_bands(const record *r, int64_t first, int64_t end, void *scratch) {
    const stack *s = r->operand;
    const int parts = parts_in(r);
    const int64_t height = rows_in_band(r), bands = s[C].rows / height;
    for (batch_line l; first < end; first += l.count) {
        const int64_t member = first / bands, band = first % bands;
        const bool is_last = band + 1 == bands;
        l = line_from(r, member, member + 1, parts);
        l.step[A] = height * s[A].row_stride * parts, l.step[B] = 0,
        l.step[C] = height * s[C].row_stride * parts;
        l.at[A] += band * l.step[A], l.at[C] += band * l.step[C];
        l.count = is_last ? 1 : smaller(end - first, bands - 1 - band);
        multiply_line(r, l, is_last ? s[C].rows - band * height : height, scratch);
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const stack *c = &r->operand[C];
    const int64_t parts = parts_in(r), depth = r->operand[A].cols * parts,
                  room = goes_by_dots(r) ? room_for_dots(r) : 0;
    const double row_cost = goes_by_dots(r) ? (double)c->cols * (1 + 0.04 * NUMBER_BYTES * (double)depth)
                                            : 0.2 * (double)(depth * divide_up(parts * c->cols, LANES));
    const int64_t height = c->rows > 64 ? rows_in_band(r) : c->rows;
    if (c->rows > 64 && c->rows >= 2 * height)
        return (job){r->count * (c->rows / height), 1, 5 + row_cost * (double)height, room, multiply_bands};
    return (job){r->count, 1, 5 + row_cost * (double)c->rows, room, multiply};
}
