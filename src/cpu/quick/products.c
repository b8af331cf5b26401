/* c = a b for small real matrices, a member at a time, with the rows of b and c along the vectors. The build
 * defines DTYPE, LANE_BYTES and PLANNER. */
#include "core/work/product.h"
#include "cpu/lookahead.h"
#include "cpu/quick/dots.h"
#include "cpu/runtime/job.h"
#include "kernels/lane/part_vector.h"

#undef UNROLL
#define UNROLL _Pragma("GCC unroll 8")

enum { A, B, C };
enum { BAND = 8 };
enum { TALL = 8, WIDEST = LANE_BYTES == 64 ? 4 : 2 }; /* a tile, in rows and in vectors */

typedef struct product {
    int rows, depth, cols;
    index64 a_row, a_step, b_row, c_row;
} product;

/* Of `tall` rows and `wide` vectors, which each hold `count` numbers. At an edge, tiles and vectors move back
 * and repeat some work. */
typedef struct tiling {
    int tall, wide, count;
} tiling;

FN void multiply_tile(product p, tiling t, const number *a, const number *b, number *c, int left,
                      int rows_after) {
    real sum[TALL][WIDEST];
    int col[WIDEST];
    EACH(j, t.wide) col[j] = LESSER(left + j * LANES, p.cols - t.count);
    EACH(i, t.tall)
        EACH(j, t.wide) sum[i][j] = splat(0);
    for (int k = 0; k < p.depth; k++, a += p.a_step, b += p.b_row) {
        real part[WIDEST];
        EACH(j, t.wide) part[j] = load_part(b + col[j], t.count);
        EACH(i, t.tall)
            EACH(j, t.wide) sum[i][j] += a[i * p.a_row] * part[j];
    }
    /* Whole vectors are quicker to store, and may run on into rows that are yet to come. */
    if (t.wide == 1 && !__builtin_constant_p(t.count) && p.c_row == p.cols && rows_after * p.cols >= LANES) {
        EACH(i, t.tall) store_part(c + i * p.c_row, LANES, sum[i][0]);
        return;
    }
    EACH(i, t.tall)
        EACH(j, t.wide) store_part(c + i * p.c_row + col[j], t.count, sum[i][j]);
}

/* Each tile asks for its share of a later member of each operand, as if they were dense and of one size. */
FN void multiply_members(const record *r, int64_t first, int64_t end, product p, tiling t) {
    enum { AHEAD_BYTES = 2048 };
    const int tiles = (int)(divide_up(p.rows, t.tall) * divide_up(p.cols, t.wide * LANES));
    const int bytes = GREATER(p.rows, p.depth) * GREATER(p.depth, p.cols) * NUMBER_BYTES;
    const bool is_stout =
        2 * LESSER(LESSER(p.rows, p.cols), p.depth) >= GREATER(GREATER(p.rows, p.cols), p.depth);
    const int share = is_stout ? (bytes + tiles - 1) / tiles : 0, lead = (AHEAD_BYTES + bytes - 1) / bytes;
    index64 step[3];
    number *at[3];
    EACH(k, 3) step[k] = r->operand[k].batch_stride[r->batch_dims - 1];
    EACH(k, 3) at[k] = (number *)r->operand[k].data + member_offset(r, &r->operand[k], first);
    for (; first < end; first++) {
        int fetched = 0;
        for (int left = 0; left < p.cols; left += t.wide * LANES)
            for (int next = 0; next < p.rows; next += t.tall, fetched += share) {
                const int top = LESSER(next, p.rows - t.tall);
                for (int line = 0; line < share; line += CACHE_LINE)
                    EACH(k, 3) __builtin_prefetch((char *)(at[k] + lead * step[k]) + fetched + line);
                multiply_tile(p, t, at[A] + top * p.a_row, at[B], at[C] + top * p.c_row, left,
                              p.rows - top - t.tall);
            }
        EACH(k, 3) at[k] += step[k];
    }
}

FN void multiply_dense(const record *r, int64_t first, int64_t end, int n) {
    const int wide = LESSER((n + LANES - 1) / LANES, WIDEST);
    const tiling t = {LESSER(n, wide == WIDEST && n > 6 ? 4 : TALL), wide, LESSER(n, LANES)};
    multiply_members(r, first, end, (product){n, n, n, n, 1, n, n}, t);
}

/* Members along the last batch axis. */
static void multiply_line(const record *r, int64_t first, int64_t end) {
    const stack *s = r->operand;
    const product p = {(int)s[C].rows,  (int)s[A].cols,  (int)s[C].cols, s[A].row_stride,
                       s[A].col_stride, s[B].row_stride, s[C].row_stride};
    switch (is_dense_square_product(r) ? p.rows : 0) {
    case 3: multiply_dense(r, first, end, 3); return;
    case 4: multiply_dense(r, first, end, 4); return;
    case 5: multiply_dense(r, first, end, 5); return;
    case 6: multiply_dense(r, first, end, 6); return;
    case 7: multiply_dense(r, first, end, 7); return;
    case 8: multiply_dense(r, first, end, 8); return;
    case 16: multiply_dense(r, first, end, 16); return;
    default: break;
    }
    const int64_t vectors = divide_up(p.cols, LANES);
    if (p.rows < 4 && vectors > 1)
        multiply_members(r, first, end, p, (tiling){1, 2, LANES});
    else if (p.rows < 4)
        multiply_members(r, first, end, p, (tiling){1, 1, p.cols});
    else if (vectors == 1 && p.rows >= 4 * TALL && p.cols == 2)
        multiply_members(r, first, end, p, (tiling){TALL, 1, 2});
    else if (vectors == 1 && p.rows >= 4 * TALL)
        multiply_members(r, first, end, p, (tiling){TALL, 1, p.cols});
    else if (vectors == 1)
        multiply_members(r, first, end, p, (tiling){4, 1, p.cols});
    else if (vectors == 2 || WIDEST == 2)
        multiply_members(r, first, end, p, (tiling){4, 2, LANES});
    else if (divide_up(vectors, 3) == divide_up(vectors, WIDEST))
        multiply_members(r, first, end, p, (tiling){4, 3, LANES});
    else
        multiply_members(r, first, end, p, (tiling){4, WIDEST, LANES});
}

/* Tiles go down the result, so one that outgrows the cache is taken in bands of rows, which are then the
 * items. The last may be longer. */
static void multiply_bands(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    record band = *r;
    const int64_t rows = r->operand[C].rows, bands = rows / BAND;
    for (; first < end; first++) {
        const int64_t member = first / bands, top = first % bands * BAND;
        band.operand[A].rows = band.operand[C].rows = rows - top < 2 * BAND ? rows - top : BAND;
        band.operand[A].data = (number *)r->operand[A].data + top * r->operand[A].row_stride;
        band.operand[C].data = (number *)r->operand[C].data + top * r->operand[C].row_stride;
        multiply_line(&band, member, member + 1);
    }
}

static void multiply(const record *r, int64_t first, int64_t end, void *scratch) {
    const int64_t line = r->batch[r->batch_dims - 1];
    (void)scratch;
    for (int64_t stop = 0; first < end; first = stop)
        stop = smaller(end, round_up(first + 1, line)), multiply_line(r, first, stop);
}

job_planner PLANNER;

job PLANNER(const record *r) {
    if (r->operand[C].cols == 1) return plan_dots(r);
    const stack *c = &r->operand[C];
    const double steps = (double)(c->rows * r->operand[A].cols * divide_up(c->cols, LANES));
    if (c->rows > 64 && c->cols > 64)
        return (job){r->count * (c->rows / BAND), 1, 5 + 0.2 * steps * BAND / (double)c->rows, 0,
                     multiply_bands};
    return (job){r->count, 1, 5 + 0.2 * steps, 0, multiply};
}
