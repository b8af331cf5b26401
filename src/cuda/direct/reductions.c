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

typedef struct long_sum {
    int round, side_by_side;
    int64_t bundles, rounds, parts;
} long_sum;

/* Rounds are added one after the other, so there are only a few. Blocks that go across memory are larger, and
 * best all run at once. */
static long_sum plan_long_sum(int64_t rows, int64_t results, reams_dtype dtype, bool along_memory) {
    enum { MOST_ROUNDS = 8, ONE_WAVE = 4 * MULTIPROCESSORS };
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

void list_sum(launch_list *l, const record *r) {
    const int length = r->parameter.sum.length;
    const bool along_memory = r->parameter.sum.is_along_memory;
    const int64_t results = r->count * r->operand[1].rows * r->operand[0].cols;
    kernel_choice choice = {"sum",
                            r->dtype,
                            length,
                            !along_memory && length > SUM_SHORT ? WARP : 1,
                            r->operand[0].dtype,
                            .variant = r->parameter.sum.kind};
    if (!is_long(length, along_memory)) {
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
    bool runs_down;
} norm_tile;

/* A power of two that covers the extent in steps of `each`, or the most. */
static int covering(int64_t extent, int each, int most) {
    return bucket(smaller(divide_up(extent, each), most), 1);
}

/* A warp lies along memory as far as it can, and a thread has 16 numbers in flight. */
static norm_tile tile_for(const stack *a) {
    enum { FEW_TERMS = 4 };
    const int in_flight = is_complex(a->dtype) ? 8 : 16;
    norm_tile t = {.runs_down = a->cols == 1 || (a->rows > 1 && llabs(a->row_stride) < llabs(a->col_stride))};
    t.terms = covering(a->rows, 1,
                       t.runs_down ? (int)larger(covering(a->rows, WARP, in_flight), FEW_TERMS) : in_flight);
    t.lines = covering(a->cols, 1, in_flight / (int)larger(t.terms, 2));
    t.rows =
        covering(a->rows, t.terms, ONE_NORM_BLOCK / (t.runs_down ? 1 : covering(a->cols, t.lines, WARP)));
    t.cols = covering(a->cols, t.lines, ONE_NORM_BLOCK / t.rows);
    return t;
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
    p.rows = round_up(divide_up(a->rows, p.cols > t->cols ? 1 : larger(stacked, 1)), height);
    p.stacked = (int)divide_up(a->rows, p.rows);
    return p;
}

/* A thread adds its tiles' sums one after the other, so a longer column is left to pairwise sums. */
fitness one_norm_fit(const record *r) {
    enum { MOST_STEPS = 64 };
    const norm_tile t = tile_for(&r->operand[0]);
    return parts_for(r, &t).rows <= (int64_t)MOST_STEPS * t.rows * t.terms ? BEST : UNFIT;
}

void list_one_norm(launch_list *l, const record *given) {
    record r = *given;
    const norm_tile t = tile_for(&r.operand[0]);
    r.launch.one_norm = parts_for(&r, &t);
    const int parts = r.launch.one_norm.strips * r.launch.one_norm.stacked;
    const int variant = ONE_NORM_LEAST * r.parameter.seeks_least + ONE_NORM_DOWN * t.runs_down +
                        ONE_NORM_IN_PARTS * (parts > 1) + ONE_NORM_TERMS * (t.terms - 1) +
                        ONE_NORM_LINES * (t.lines - 1);
    (parts > 1 ? add_tallied_kernel : add_kernel)(
        l, &(kernel_choice){"one_norm", r.dtype, t.rows, t.cols, r.operand[0].dtype, .variant = variant}, &r,
        r.count * parts);
}
