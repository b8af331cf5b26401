/* c = a b for small or thin matrices, a member at a time, with the rows of b and c along the vectors. The
 * build defines DTYPE, LANE_BYTES and PLANNER. */
#include "core/work/product.h"
#include "cpu/lookahead.h"
#include "cpu/quick/dots.h"
#include "cpu/runtime/job.h"
#include "kernels/lane/part_vector.h"

#undef UNROLL
#define UNROLL _Pragma("GCC unroll 8")

enum { A, B, C };
enum { TALL = 8, WIDEST = LANE_BYTES == 64 ? 4 : 2 }; /* a tile, in rows and in vectors */

/* Columns and steps count numbers, of which a complex entry has two. */
typedef struct product {
    int rows, depth, cols;
    index64 a_row, a_step, b_row, c_row;
    int open_rows; /* of b, from which a whole vector can be read, since it runs on into the next */
} product;

/* Of `tall` rows and `wide` vectors, which each hold `count` numbers. At an edge, tiles and vectors move back
 * and repeat some work. */
typedef struct tiling {
    int tall, wide, count;
    bool is_complex; /* each row of a is then two, of its real and its imaginary parts */
} tiling;

/* AVX2's masked load is slow on some of AMD's processors, and half a vector needs none. */
FN real load_row(const number *from, int count) {
#if LANE_BYTES == 32 && NUMBER_BYTES == 4
    if (__builtin_constant_p(count) && count == 4) return _mm256_zextps128_ps256(_mm_loadu_ps(from));
    if (__builtin_constant_p(count) && count == 3)
        return _mm256_zextps128_ps256(_mm_movelh_ps((__m128)_mm_loadu_si64(from), _mm_load_ss(from + 2)));
#endif
    return load_part(from, count);
}

FN void add_terms(product p, tiling t, const number *a, const number *b, int terms, const int *col,
                  real sum[][WIDEST]) {
    const int parts = 1 + t.is_complex;
    for (; terms > 0; terms--, a += p.a_step, b += p.b_row) {
        real part[WIDEST];
        EACH(j, t.wide) part[j] = load_row(b + col[j], t.count);
        EACH(i, t.tall * parts)
            EACH(j, t.wide) sum[i][j] += a[i / parts * p.a_row + i % parts] * part[j];
    }
}

FN void multiply_tile(product p, tiling t, const number *a, const number *b, number *c, int left,
                      int rows_after) {
    real sum[TALL][WIDEST];
    int col[WIDEST];
    EACH(j, t.wide) col[j] = LESSER(left + j * LANES, p.cols - t.count);
    EACH(i, t.tall * (1 + t.is_complex))
        EACH(j, t.wide) sum[i][j] = splat(0);
    const int whole = LANE_BYTES == 32 && !__builtin_constant_p(t.count) ? p.open_rows : 0;
    add_terms(p, (tiling){t.tall, t.wide, LANES, t.is_complex}, a, b, whole, col, sum);
    add_terms(p, t, a + whole * p.a_step, b + whole * p.b_row, p.depth - whole, col, sum);
    EACH(i, t.is_complex * t.tall)
        EACH(j, t.wide) {
            const real turned = exchanged(sum[2 * i + 1][j], 1);
            sum[i][j] = sum[2 * i][j] + choose_real((lane_numbers() & 1) != 0, turned, -turned);
        }
    /* Whole vectors are quicker to store, and may run on into rows that are yet to come. */
    if (t.wide == 1 && !__builtin_constant_p(t.count) && p.c_row == p.cols && rows_after * p.cols >= LANES) {
        EACH(i, t.tall) store_part(c + i * p.c_row + col[0], LANES, sum[i][0]);
        return;
    }
    EACH(i, t.tall)
        EACH(j, t.wide) store_part(c + i * p.c_row + col[j], t.count, sum[i][j]);
}

/* Each tile asks for its share of a later member of each operand, as if they were dense and of one size. */
FN void multiply_members(batch_line l, product p, tiling t) {
    enum { AHEAD_BYTES = 2048 };
    const int tiles = (int)(divide_up(p.rows, t.tall) * divide_up(p.cols, t.wide * LANES));
    const int bytes = GREATER(p.rows, p.depth) * GREATER(p.depth, p.cols) * NUMBER_BYTES;
    const bool is_stout =
        2 * LESSER(LESSER(p.rows, p.cols), p.depth) >= GREATER(GREATER(p.rows, p.cols), p.depth);
    const int share = is_stout ? (bytes + tiles - 1) / tiles : 0, lead = (AHEAD_BYTES + bytes - 1) / bytes;
    for (; l.count; step_along(&l)) {
        int fetched = 0;
        for (int left = 0; left < p.cols; left += t.wide * LANES)
            for (int next = 0; next < p.rows; next += t.tall, fetched += share) {
                const int top = LESSER(next, p.rows - t.tall);
                for (int line = 0; line < share; line += CACHE_LINE)
                    EACH(k, 3) __builtin_prefetch((char *)(l.at[k] + lead * l.step[k]) + fetched + line);
                multiply_tile(p, t, l.at[A] + top * p.a_row, l.at[B], l.at[C] + top * p.c_row, left,
                              p.rows - top - t.tall);
            }
    }
}

FN void multiply_dense(batch_line l, int n) {
    const int wide = LESSER((n + LANES - 1) / LANES, WIDEST);
    const tiling t = {LESSER(n, wide == WIDEST && n > 6 ? 4 : TALL), wide, LESSER(n, LANES)};
    multiply_members(l, (product){n, n, n, n, 1, n, n}, t);
}

static product product_of(const record *r, int parts) {
    const stack *s = r->operand;
    product p = {(int)s[C].rows,          (int)s[A].cols,          (int)s[C].cols * parts,
                 s[A].row_stride * parts, s[A].col_stride * parts, s[B].row_stride * parts,
                 s[C].row_stride * parts};
    if (p.b_row == p.cols) p.open_rows = GREATER(p.depth - (LANES - 1) / p.cols, 0);
    return p;
}

static void multiply_complex_line(const record *r, batch_line l) {
    const product p = product_of(r, 2);
    if (p.rows < 4 && p.cols > LANES)
        multiply_members(l, p, (tiling){1, 2, LANES, true});
    else if (p.rows < 4)
        multiply_members(l, p, (tiling){1, 1, p.cols, true});
    else if (p.cols >= LANES)
        multiply_members(l, p, (tiling){4, 1, LANES, true});
    else
        multiply_members(l, p, (tiling){4, 1, p.cols, true});
}

static void multiply_real_line(const record *r, batch_line l) {
    const product p = product_of(r, 1);
    switch (is_dense_square_product(r) ? p.rows : 0) {
    case 3: multiply_dense(l, 3); return;
    case 4: multiply_dense(l, 4); return;
    case 5: multiply_dense(l, 5); return;
    case 6: multiply_dense(l, 6); return;
    case 7: multiply_dense(l, 7); return;
    case 8: multiply_dense(l, 8); return;
    case 16: multiply_dense(l, 16); return;
    default: break;
    }
    const int64_t vectors = divide_up(p.cols, LANES);
    if (p.rows < 4 && vectors > 1)
        multiply_members(l, p, (tiling){1, 2, LANES});
    else if (p.rows == 1)
        multiply_members(l, p, (tiling){1, 1, p.cols});
    else if (p.rows < 4)
        multiply_members(l, p, (tiling){2, 1, p.cols});
    else if (vectors == 1 && p.rows >= 4 * TALL && p.cols == 2)
        multiply_members(l, p, (tiling){TALL, 1, 2});
    else if (vectors == 1 && p.rows >= 4 * TALL)
        multiply_members(l, p, (tiling){TALL, 1, p.cols});
    else if (vectors == 1)
        multiply_members(l, p, (tiling){4, 1, p.cols});
    else if (vectors == 2 || WIDEST == 2)
        multiply_members(l, p, (tiling){4, 2, LANES});
    else if (divide_up(vectors, 3) == divide_up(vectors, WIDEST))
        multiply_members(l, p, (tiling){4, 3, LANES});
    else
        multiply_members(l, p, (tiling){4, WIDEST, LANES});
}

static void multiply(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for (batch_line l; first < end; first += l.count) {
        l = line_from(r, first, end, r->dtype == DTYPE ? 1 : 2);
        r->dtype == DTYPE ? multiply_real_line(r, l) : multiply_complex_line(r, l);
    }
}

/* Tiles go down the result, so one that outgrows the cache is taken in bands of rows, which are then the
 * items. The last may be longer. */
static int64_t rows_in_band(const record *r) { return r->operand[C].cols > 64 ? 8 : 128; }

static void multiply_bands(const record *r, int64_t first, int64_t end, void *scratch) {
    record band = *r;
    const int64_t rows = r->operand[C].rows, height = rows_in_band(r), bands = rows / height;
    for (; first < end; first++) {
        const int64_t member = first / bands, top = first % bands * height;
        const int64_t skipped = top * reams_dtype_size(r->dtype);
        band.operand[A].rows = band.operand[C].rows = rows - top < 2 * height ? rows - top : height;
        band.operand[A].data = (char *)r->operand[A].data + skipped * r->operand[A].row_stride;
        band.operand[C].data = (char *)r->operand[C].data + skipped * r->operand[C].row_stride;
        multiply(&band, member, member + 1, scratch);
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    if (r->operand[C].cols == 1 || (LANE_BYTES == 32 && has_few_columns(r))) return plan_dots(r);
    const stack *c = &r->operand[C];
    const int64_t parts = r->dtype == DTYPE ? 1 : 2, height = rows_in_band(r);
    const double row_cost = 0.2 * (double)(parts * r->operand[A].cols * divide_up(parts * c->cols, LANES));
    if (c->rows > 64 && c->rows >= 2 * height)
        return (job){r->count * (c->rows / height), 1, 5 + row_cost * (double)height, 0, multiply_bands};
    return (job){r->count, 1, 5 + row_cost * (double)c->rows, 0, multiply};
}
