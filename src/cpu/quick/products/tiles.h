/* Products by tiles of the result, with the rows of b and c along the vectors. */
#pragma once
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/products/product.h"

enum { TALLEST = 8, WIDEST = LANE_BYTES == 64 ? 4 : 2 }; /* a tile, in rows and in vectors */

/* Of `tall` rows and `wide` vectors, which each hold `count` numbers. At the edge, a vector moves back and
 * repeats some work. */
typedef struct tiling {
    int tall, wide, count;
    int parts; /* each row of a complex a is two, of its real and its imaginary parts */
    bool
        is_constant; /* so are all sizes of the product; otherwise only `count` may not be, with one vector */
} tiling;

FN bool has_loose_count(tiling t) { return !t.is_constant && t.wide == 1; }

/* ---- A tile ---- */

/* AVX2's masked load is slow on some of AMD's processors, and half a vector needs none. */
FN real load_row(const number *from, tiling t) {
#if LANE_BYTES == 64
    if (has_loose_count(t)) return load_first(from, t.count);
#elif NUMBER_BYTES == 4
    if (t.is_constant && t.count == 4) return _mm256_zextps128_ps256(_mm_loadu_ps(from));
    if (t.is_constant && t.count == 3)
        return _mm256_zextps128_ps256(_mm_movelh_ps((__m128)_mm_loadu_si64(from), _mm_load_ss(from + 2)));
#endif
    return load_part(from, t.count);
}

/* Those from `first` up to `end`, which take turns among so many chains of sums. */
FN void add_terms(product p, tiling t, const number *a, const number *b, int first, int end, int chains,
                  const int *col, real sum[][WIDEST]) {
    const int sums = t.tall * t.parts;
    for (a += first * p.a_step, b += first * p.b_row; first < end; first += chains)
        EACH(chain, chains) {
            real part[WIDEST];
            EACH(j, t.wide) part[j] = load_row(b + col[j], t);
            EACH(i, sums)
                EACH(j, t.wide) sum[chain * sums + i][j] += a[i / t.parts * p.a_row + i % t.parts] * part[j];
            a += p.a_step, b += p.b_row;
        }
}

/* b's first `open_rows` can be read as whole vectors, since they run on into the next. */
FN void sum_tile(product p, tiling t, const number *a, const number *b, int open_rows, const int *col,
                 real sum[][WIDEST]) {
    const int sums = t.tall * t.parts, chains = sums > 2 || sums * t.wide > 4 ? 1 : sums * t.wide > 2 ? 2 : 4;
    const int whole = LANE_BYTES == 32 && has_loose_count(t) ? open_rows : p.depth;
    const int chained =
        chains > 1 && whole >= 8 ? whole / chains * chains : 0; /* few sums would wait for each other */
    tiling open = t;
    if (LANE_BYTES == 32 && has_loose_count(t)) open.count = LANES;
    EACH(i, sums * chains)
        EACH(j, t.wide) sum[i][j] = splat(0);
    if (chained) {
        add_terms(p, open, a, b, 0, chained, chains, col, sum);
        SPAN(i, sums, sums * chains)
            EACH(j, t.wide) sum[i % sums][j] += sum[i][j];
    }
    add_terms(p, open, a, b, chained, whole, 1, col, sum);
    add_terms(p, t, a, b, whole, p.depth, 1, col, sum);
    EACH(i, (t.parts - 1) * t.tall)
        EACH(j, t.wide) sum[i][j] = sum[2 * i][j] + times_i(sum[2 * i + 1][j], false);
}

/* Those of an operand's later members, if they follow with no gap. */
FN index64 later_numbers(batch_line l, int operand, index64 each) {
    return l.step[operand] == each ? (l.count - 1) * each : 0;
}

FN void multiply_tile(product p, tiling t, batch_line l, int top, int left, int open_rows) {
    real sum[TALLEST][WIDEST];
    int col[WIDEST];
    number *c = l.at[C] + top * p.c_row + left;
    EACH(j, t.wide)
        col[j] = j == 0 || j + 1 < t.wide ? j * LANES : LESSER(j * LANES, p.cols - left - t.count);
    sum_tile(p, t, l.at[A] + top * p.a_row, l.at[B] + left, open_rows, col, sum);
    /* Whole vectors are quicker to store, and may run on into rows that are yet to come. */
    const index64 later = (p.rows - top - t.tall) * p.cols + later_numbers(l, C, (index64)p.rows * p.cols);
    if (has_loose_count(t) && p.c_row == p.cols && later >= LANES) {
        EACH(i, t.tall) store_part(c + i * p.c_row, LANES, sum[i][0]);
        return;
    }
    EACH(i, t.tall)
        EACH(j, t.wide) store_part(c + i * p.c_row + col[j], t.count, sum[i][j]);
}

/* The tiles must fit the rows exactly, and all but the last vector the columns. */
FN void multiply_members(batch_line l, product p, tiling t, const fetches *f) {
    const int open_rows = t.count == LANES    ? p.depth
                          : p.b_row == p.cols ? GREATER(p.depth - (LANES - 1) / p.cols, 0)
                                              : 0;
    for (; l.count; step_along(&l)) {
        const bool is_followed = p.b_row == p.cols && later_numbers(l, B, (index64)p.depth * p.cols) >= LANES;
        index64 tile = 0;
        for (int left = 0; left < (t.wide == 1 ? 1 : p.cols); left += t.wide * LANES)
            for (int top = 0; top < p.rows; top += t.tall, tile++) {
                if (t.is_constant)
                    fetch_shares(f, l.at[A], l.at[B], l.at[C], tile);
                else if (f)
                    fetch_any_shares(f, l.at[A], l.at[B], l.at[C], tile);
                multiply_tile(p, t, l, top, left, is_followed ? p.depth : open_rows);
            }
    }
}

/* ---- The tilings that are compiled ---- */

FN void multiply_dense(batch_line l, int n) {
    const int wide = LESSER((n + LANES - 1) / LANES, WIDEST);
    const tiling t = {n < TALLEST ? n : wide == WIDEST ? 4 : TALLEST, wide, LESSER(n, LANES), 1, true};
    const int share = n * n * NUMBER_BYTES / (n / t.tall * (int)divide_up(n, (int64_t)wide * LANES));
    multiply_members(l, (product){n, n, n, 1, n, 1, n, n}, t,
                     &(fetches){{share, share, share}, {AHEAD_BYTES, AHEAD_BYTES, AHEAD_BYTES}});
}

/* For dense real squares. Gives whether it has that order. */
static __attribute__((noinline)) bool multiply_small_squares(batch_line l, int n) {
    switch (n) {
    case 3: return multiply_dense(l, 3), true;
    case 4: return multiply_dense(l, 4), true;
    case 5: return multiply_dense(l, 5), true;
    case 6: return multiply_dense(l, 6), true;
    case 7: return multiply_dense(l, 7), true;
    case 8: return multiply_dense(l, 8), true;
    case 16: return multiply_dense(l, 16), true;
    default: return false;
    }
}

typedef void tiled_product(const batch_line *l, const product *p, const fetches *f);

/* Heights and widths for which the registers hold the sums. */
#define TO_3(f, parts, wide) f(parts, wide, 1) f(parts, wide, 2) f(parts, wide, 3)
#define TO_6(f, wide) TO_3(f, 1, wide) f(1, wide, 4) f(1, wide, 5) f(1, wide, 6)
#define OF_WIDTH(f, wide) TO_6(f, wide) TO_3(f, 2, wide)
#define OF_TWO_WIDTHS(f) OF_WIDTH(f, 1) f(1, 1, 7) f(1, 1, 8) f(2, 1, 4) OF_WIDTH(f, 2)
#if LANE_BYTES == 64
#define EVERY_TILE(f) OF_TWO_WIDTHS(f) OF_WIDTH(f, 3) OF_WIDTH(f, 4)
#else
#define EVERY_TILE(f) OF_TWO_WIDTHS(f)
#endif

FN int tallest_tile(int parts, int wide) { return (wide == 1 ? TALLEST : 6) / parts; }

#define DEFINE_TILED(parts, wide, tall)                                                                      \
    static void tiled_##parts##_##wide##_##tall(const batch_line *l, const product *p, const fetches *f) {   \
        multiply_members(*l, *p, (tiling){tall, wide, wide == 1 ? LESSER(p->cols, LANES) : LANES, parts},    \
                         f);                                                                                 \
    }
#define PLACE_OF(parts, wide, tall) ((((parts)-1) * WIDEST + (wide)-1) * TALLEST + (tall)-1)
#define LIST_TILED(parts, wide, tall) [PLACE_OF(parts, wide, tall)] = tiled_##parts##_##wide##_##tall,

EVERY_TILE(DEFINE_TILED)

static tiled_product *tiled(int parts, int wide, int tall) {
    static tiled_product *const all[2 * WIDEST * TALLEST] = {EVERY_TILE(LIST_TILED)};
    return all[PLACE_OF(parts, wide, tall)];
}

/* ---- Covering a result with tiles ---- */

/* An extent in as few pieces as will do. The first `large` have that size, and the rest one less. */
typedef struct cut {
    int pieces, size, large;
} cut;

FN cut cut_evenly(unsigned extent, unsigned most) {
    const unsigned pieces = (extent + most - 1) / most, size = (extent + pieces - 1) / pieces;
    return (cut){(int)pieces, (int)size, (int)(extent - pieces * (size - 1))};
}

/* So many columns from `left` on, by tiles that are so wide. */
static void multiply_columns(batch_line l, product p, int left, int cols, int wide, cut down,
                             const fetches *f) {
    const int rest = p.rows - down.large * down.size;
    l.at[B] += left, l.at[C] += left, p.cols = cols, p.rows -= rest;
    tiled(p.parts, wide, down.size)(&l, &p, f);
    if (!rest) return;
    l.at[A] += p.rows * p.a_row, l.at[C] += p.rows * p.c_row, p.rows = rest;
    tiled(p.parts, wide, down.size - 1)(&l, &p, NULL);
}

/* With up to four sizes of tile, of which only the first fetch. They take turns at a few members. */
static void multiply_by_tiles(batch_line l, product p, int fetched) {
    enum { FEW_NUMBERS = (16 << 10) / NUMBER_BYTES };
    const cut across = cut_evenly((p.cols + LANES - 1) / LANES, WIDEST);
    cut down = cut_evenly(p.rows, tallest_tile(p.parts, across.size));
    if (down.large < down.pieces && across.size > 1 && p.parts == 1 && p.rows % 4 == 0)
        down = cut_evenly(p.rows, 4); /* one size fetches more evenly */
    const int first_cols = LESSER(across.large * across.size * LANES, p.cols),
              rest = GREATER(p.cols - first_cols, LANES);
    fetches room;
    const fetches *f = fetched ? plan_fetches(&p, &l, fetched, down.large, across.large, &room) : NULL;
    const int64_t numbers = (int64_t)p.rows * p.cols + (int64_t)p.depth * (p.rows + p.cols);
    const bool is_one_turn = l.count == 1 || (down.large == down.pieces && across.large == across.pieces);
    for (int64_t few = is_one_turn ? l.count : divide_up(FEW_NUMBERS, numbers), left = l.count; left > 0;
         left -= few) {
        l.count = smaller(left, few);
        multiply_columns(l, p, 0, first_cols, across.size, down, f);
        if (first_cols < p.cols) multiply_columns(l, p, p.cols - rest, rest, across.size - 1, down, NULL);
        EACH(k, 3) l.at[k] += l.count * l.step[k];
    }
}
