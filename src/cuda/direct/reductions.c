#include "cuda/direct/reductions.h"

#include "core/form.h"
#include "cuda/direct/sizes.h"
#include "kernels/tally.h"
#include "kernels/variants.h"

#include <math.h>
#include <stdlib.h>

enum { WARP = 32, FULL_CARD = 1024 /* blocks */ };

/* ---- Sums ---- */

/* The rows of one round of a block, and the most that a block takes alone. */
enum { ROUND_ALONG = 4096, ROUND_ACROSS = 256, LONGEST_ALONG = 8192 };
enum { MOST_ROUNDS = 8 }; /* since they are added one after the other */

typedef struct long_sum {
    int round, side_by_side;
    int64_t bundles, rounds, parts;
} long_sum;

/* Blocks that go across memory are larger, and best all run at once. */
static long_sum plan_long_sum(int64_t rows, int64_t results, reams_dtype dtype, bool along_memory) {
    enum { ONE_WAVE = 4 * MULTIPROCESSORS };
    long_sum s = {along_memory ? ROUND_ALONG : ROUND_ACROSS, along_memory ? 1 : WARP};
    const int64_t all_rounds = divide_up(rows, s.round);
    s.bundles = divide_up(results, s.side_by_side);
    const int64_t blocks = along_memory ? FULL_CARD : reams_dtype_size(dtype) > 4 ? ONE_WAVE / 2 : ONE_WAVE;
    const int64_t parts = smaller(larger(blocks / s.bundles, 1), s.round);
    s.rounds = smaller(divide_up(all_rounds, parts), MOST_ROUNDS);
    s.parts = divide_up(all_rounds, s.rounds);
    return s;
}

static bool is_long(int64_t rows, bool along_memory) {
    return rows > (along_memory ? LONGEST_ALONG : ROUND_ACROSS);
}

/* All rows if possible, since each further pass costs a launch and scratch. */
int gpu_sum_length(int64_t rows, int64_t results, reams_dtype dtype, bool along_memory) {
    if (!is_long(rows, along_memory)) return bucket(rows, 4);
    const long_sum s = plan_long_sum(rows, results, dtype, along_memory);
    const bool fits_tally =
        s.bundles <= TALLY_COUNTERS && s.parts <= s.round &&
        s.bundles * s.parts * s.side_by_side * reams_dtype_size(dtype) <= TALLY_SHARE_BYTES;
    return s.parts == 1 || fits_tally ? (int)rows : s.round;
}

/* A long column that is summed alone has a block, which fetches its neighbours too, and just past 512 rows is
 * half idle. */
int gpu_fewest_across(int64_t rows, int64_t results, reams_dtype dtype) {
    if (rows <= 512 || results < 16) return SUM_FEWEST_ACROSS;
    return rows <= 768 && reams_dtype_size(dtype) > 4 ? 3 : 5;
}

/* Across memory, no more threads share a sum than fill the card. They take it in rounds, so that few are
 * idle. Gives the rows of a round, or the length where there would be too many. */
static int round_across(int length, int64_t results, reams_dtype dtype) {
    const int64_t full_threads = reams_dtype_size(dtype) > 4 ? 1 << 16 : 1 << 17;
    const int round = SUM_SHORT * bucket(smaller(divide_up(full_threads, results), ROUND_ACROSS), 1);
    const bool gains =
        length > 2 * SUM_SHORT && round < smaller(length, ROUND_ACROSS) && length <= 2 * MOST_ROUNDS * round;
    return gains ? round : length;
}

void list_sum(launch_list *l, const record *r) {
    const int length = r->parameter.sum.length;
    const bool along_memory = r->parameter.sum.is_along_memory;
    const int64_t results = r->count * r->operand[1].rows * r->operand[0].cols;
    const int round = along_memory ? length : round_across(length, results, r->dtype);
    const bool is_plain = r->batch_dims == 1 && r->operand[1].rows == 1 && results <= INT32_MAX;
    kernel_choice choice = {"sum",
                            r->dtype,
                            round,
                            !along_memory && round > SUM_SHORT ? WARP : 1,
                            r->operand[0].dtype,
                            .variant = r->parameter.sum.kind};
    if (!is_long(round, along_memory)) {
        choice.wanted = SUM_IN_ROUNDS * (round < length) + SUM_IS_PLAIN * is_plain;
        add_kernel(l, &choice, r, results);
        return;
    }
    const long_sum s = plan_long_sum(length, results, r->dtype, along_memory);
    record whole = *r;
    whole.launch.long_sum.parts = (int)s.parts, whole.launch.long_sum.rounds = (int)s.rounds;
    choice.file = "long_sum", choice.rows = s.round;
    (s.parts > 1 ? add_tallied_kernel : add_kernel)(l, &choice, &whole, s.bundles * s.parts);
}

/* ---- 1-norms ---- */

typedef struct norm_tile {
    int rows, cols;   /* of threads */
    int terms, lines; /* each thread's rows and columns */
    bool runs_down, is_snug;
} norm_tile;

/* A power of two that covers the extent in steps of `each`, or the most. */
static int covering(int64_t extent, int each, int most) {
    return bucket(smaller(divide_up(extent, each), most), 1);
}

/* A thread adds its tiles' sums one after the other, so a longer column is left to pairwise sums. */
enum { MOST_STEPS = 64 };

/* A warp lies along memory as far as it can. */
static norm_tile binary_tile(const stack *a, bool runs_down, int in_flight) {
    enum { FEW_TERMS = 4 };
    norm_tile t = {.runs_down = runs_down};
    t.terms = covering(a->rows, 1,
                       runs_down ? (int)larger(covering(a->rows, WARP, in_flight), FEW_TERMS) : in_flight);
    t.lines = covering(a->cols, 1, in_flight / (int)larger(t.terms, 2));
    t.rows = covering(a->rows, t.terms, ONE_NORM_BLOCK / (runs_down ? 1 : covering(a->cols, t.lines, WARP)));
    t.cols = covering(a->cols, t.lines, ONE_NORM_BLOCK / t.rows);
    return t;
}

/* A column has only as many threads as fill the card, and the tile any width and height that divide the
 * matrix evenly. */
static norm_tile snug_tile(const record *r, bool runs_down, int in_flight) {
    enum { FULL_THREADS = 1 << 18, RUN_BYTES = 64 };
    const stack *a = &r->operand[0];
    const int64_t least = runs_down ? RUN_BYTES / reams_dtype_size(a->dtype) : 1;
    const int64_t wanted = larger(divide_up(FULL_THREADS, r->count * a->cols), least);
    norm_tile t = {covering(a->rows, in_flight, (int)smaller(wanted, WARP)), .lines = 1, runs_down, true};
    t.cols = (int)divide_up(a->cols, divide_up(a->cols * t.rows, ONE_NORM_BLOCK));
    t.terms = (int)divide_up(a->rows, t.rows * divide_up(a->rows, (int64_t)t.rows * in_flight));
    return t;
}

/* A thread has 16 numbers in flight. A snug tile is compiled for each size, which pays for much work if a
 * quarter of the other would be empty. */
static norm_tile tile_for(const record *r) {
    enum { MUCH_WORK = 1 << 21, FEW_ROWS = 4, LEAST_THREADS = 1 << 16 };
    const stack *a = &r->operand[0];
    const int in_flight = is_complex(a->dtype) ? 8 : 16;
    const bool runs_down = a->cols == 1 || (a->rows > 1 && llabs(a->row_stride) < llabs(a->col_stride));
    const norm_tile t = binary_tile(a, runs_down, in_flight);
    const int64_t size = a->rows * a->cols, covered = round_up(a->rows, (int64_t)t.rows * t.terms) *
                                                      round_up(a->cols, (int64_t)t.cols * t.lines);
    if (r->count * size < MUCH_WORK || a->rows <= FEW_ROWS || 4 * size >= 3 * covered) return t;
    const norm_tile snug = snug_tile(r, runs_down, in_flight);
    const bool fills_card = r->count * a->cols * snug.rows >= LEAST_THREADS;
    return fills_card && a->rows <= (int64_t)MOST_STEPS * snug.rows * snug.terms ? snug : t;
}

/* With several waves of blocks, it matters little that the last one leaves the card half empty. */
static int64_t blocks_for_member(const record *r, int64_t tiles) {
    enum { LEAST_TILES = 3 };
    const int64_t finest = smaller(tiles / LEAST_TILES, 2 * TALLY_COUNTERS / r->count);
    return larger(larger(finest, FULL_CARD / r->count), 1);
}

/* Too few matrices to fill the card are cut into strips of columns, and then those into parts. One block
 * joins the parts' sums, so there are no more parts than rows in each, or than the tally has room for. */
static one_norm_parameters parts_for(const record *r, const norm_tile *t) {
    const stack *a = &r->operand[0];
    const int64_t height = (int64_t)t->rows * t->terms, width = (int64_t)t->cols * t->lines;
    const int64_t blocks = blocks_for_member(r, divide_up(a->rows, height) * divide_up(a->cols, width));
    one_norm_parameters p = {.cols = round_up(divide_up(a->cols, blocks), width)};
    p.strips = (int)divide_up(a->cols, p.cols);
    const int64_t room =
        smaller(TALLY_SHARE_BYTES / ((WARP + 1) * reams_dtype_size(r->dtype)), TALLY_COUNTERS);
    const int64_t joinable = smaller((int64_t)sqrt(2 * (double)a->rows), FULL_CARD);
    const int64_t stacked = smaller(smaller(blocks, room / r->count) / p.strips, joinable);
    p.rows = round_up(divide_up(a->rows, p.cols > t->cols || t->is_snug ? 1 : larger(stacked, 1)), height);
    p.stacked = (int)divide_up(a->rows, p.rows);
    return p;
}

fitness one_norm_fit(const record *r) {
    const norm_tile t = tile_for(r);
    return parts_for(r, &t).rows <= (int64_t)MOST_STEPS * t.rows * t.terms ? BEST : UNFIT;
}

void list_one_norm(launch_list *l, const record *given) {
    record r = *given;
    const norm_tile t = tile_for(&r);
    r.launch.one_norm = parts_for(&r, &t);
    const int parts = r.launch.one_norm.strips * r.launch.one_norm.stacked;
    const int variant = ONE_NORM_LEAST * r.parameter.seeks_least + ONE_NORM_DOWN * t.runs_down +
                        ONE_NORM_IN_PARTS * (parts > 1) + ONE_NORM_TERMS * (t.terms - 1) +
                        ONE_NORM_LINES * (t.lines - 1);
    (parts > 1 ? add_tallied_kernel : add_kernel)(
        l, &(kernel_choice){"one_norm", r.dtype, t.rows, t.cols, r.operand[0].dtype, .variant = variant}, &r,
        r.count * parts);
}
