/* OP_SUM's sums, extremes and usual norms of real numbers or integers that lie side by side, in registers. A
 * complex sum is that of its parts, and a complex norm that of the moduli. The build defines DTYPE,
 * LANE_BYTES and PLANNER. */
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#include "kernels/elements/reduction.h"
#if DTYPE < 4
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/soundness.h"
#include "math/scalar/scaling.h"
#else
#include "math/scalar/scalar.h"
#endif

#undef UNROLL
#define UNROLL _Pragma("GCC unroll 16")

enum { TREE = SUM_SHORT, WIDEST = 4096 }; /* the vectors that are joined at once; the columns of an item */

/* What is compiled apart. A maximum is the least of the numbers flipped. */
typedef enum manner { ADDING, ADDING_INT32, ADDING_SQUARES, FINDING_LEAST } manner;

/* Numbers are handled as their bits. */
typedef struct joining {
    real_bits kept, flip, neutral;
    manner how;
    int parts; /* of a number */
    int ahead; /* bytes, at which to prefetch */
} joining;

static bool runs_along_memory(const record *r) { return r->parameter.sum.length == SUM_LONG; }

FN joining joining_for(const record *r, manner how) {
    const reduction kind = r->parameter.sum.kind;
    const real_bits none = {0}, all = ~none,
                    sign = none + (NUMBER_BYTES == 4 ? INT32_MIN : (number_bits)INT64_MIN);
    const bool is_norm = kind != REDUCE_SUM && kind < REDUCE_MAXIMUM;
    joining j = {is_norm ? ~sign : all, none, none, how, 1, runs_along_memory(r) ? 2048 : 256};
    if (how == FINDING_LEAST && (kind == REDUCE_MAXIMUM || kind == REDUCE_LARGEST))
        j.flip = IS_INTEGER ? all : sign;
#if IS_INTEGER
    j.kept = all, j.neutral = how == FINDING_LEAST ? ~sign : none;
#else
    j.neutral = how == FINDING_LEAST ? to_bits(infinity()) : sign, j.parts = r->dtype == DTYPE ? 1 : 2;
#endif
    return j;
}

FN index64 bytes_read(joining j) { return j.how == ADDING_INT32 ? sizeof(int) : sizeof(number); }

/* The minimum is that of math/scalar/order.h. */
FN real_bits join(joining j, real_bits a, real_bits b) {
    if (j.how != FINDING_LEAST) return (real_bits)((real)a + (real)b);
#if IS_INTEGER
    return choose_integer(a < b, a, b);
#else
    return to_bits(lesser((real)a, (real)b)) | to_bits(lesser((real)b, (real)a));
#endif
}

FN real_bits load(joining j, const void *data, index64 at) {
    const char *start = (const char *)data + at * bytes_read(j);
    int narrow __attribute__((vector_size(LANES * sizeof(int))));
    real_bits x;
    __builtin_prefetch(start + j.ahead);
    if (j.how == ADDING_INT32)
        return memcpy(&narrow, start, sizeof narrow), __builtin_convertvector(narrow, real_bits);
    memcpy(&x, start, sizeof x);
    return j.how == ADDING_SQUARES ? (real_bits)((real)x * (real)x) : (x & j.kept) ^ j.flip;
}

/* Pairwise, of `count` vectors that are `step` apart, and then one more, in a tree of that size. */
FN real_bits join_tree(joining j, const void *data, index64 at, index64 step, int count, real_bits last,
                       int size) {
    real_bits x[TREE];
    EACH(i, size) x[i] = i < count ? load(j, data, at + i * step) : i == count ? last : j.neutral;
    UNROLL for (int half = size / 2; half > 0; half /= 2) {
        EACH(i, TREE / 2)
            if (i < half) x[i] = join(j, x[i], x[i + half]);
    }
    return x[0];
}

/* ---- Along a column, which lies in a row of memory ---- */

/* The numbers past the last whole vector. They come from one that overlaps the others, if there are any. */
FN real_bits load_rest(joining j, const void *data, index64 at, int count) {
    real_bits lane = {0}, padded = {0};
    EACH(i, LANES) lane[i] = i;
    if (count >= LANES)
        return choose_integer(lane >= LANES - count % LANES, load(j, data, at + count - LANES), j.neutral);
    memcpy(&padded, (const char *)data + at * bytes_read(j), (size_t)(count * bytes_read(j)));
    return choose_integer(lane < count, load(j, &padded, 0), j.neutral);
}

/* Every lane gets the result, or every other one each of its parts. */
FN real reduce_run(joining j, const void *data, index64 at, int count) {
    enum { MOST_TREES = 2 * SUM_LONG / (TREE * LANES), SMALL_TREE = TREE / 2 };
    const int whole = count / LANES;
    const real_bits rest = load_rest(j, data, at, count);
    real_bits x[MOST_TREES];
    x[0] = rest;
    int trees = 0;
    for (; (trees + 1) * TREE <= whole; trees++)
        x[trees] = join_tree(j, data, at + trees * TREE * LANES, LANES, TREE, rest, TREE);
    if (j.how == ADDING_SQUARES && whole < SMALL_TREE)
        x[0] = join_tree(j, data, at, LANES, whole, rest, SMALL_TREE);
    else if (trees * TREE * LANES < count)
        x[trees] = join_tree(j, data, at + trees * TREE * LANES, LANES, whole % TREE, rest, TREE), trees++;
    for (; trees > 1; trees -= trees / 2)
        for (int i = 0; i < trees / 2; i++) x[i] = join(j, x[i], x[i + trees - trees / 2]);
    real_bits total = x[0];
    UNROLL for (int span = LANES / 2; span > 0; span /= 2) {
        real_bits other = total;
        EACH(i, LANES) other[i] = total[i ^ span];
        if (span >= j.parts) total = join(j, total, other);
    }
    return (real)(total ^ j.flip);
}

/* ---- Short norms ---- */

#if !IS_INTEGER
/* Of a few rows, scaled as in kernels/elements/norm.h. */
FN real norms_of_rows(real *x, int rows) {
    real largest = splat(0);
    for (int i = 0; i < rows; i++) largest = greater(magnitude(x[i]), largest);
    const real size = power_below(largest), unit = inverse_power(size);
    for (int i = 0; i < rows; i++) x[i] = x[i] * unit * (x[i] * unit);
    for (; rows > 1; rows -= rows / 2)
        for (int i = 0; i < rows / 2; i++) x[i] += x[i + rows - rows / 2];
    return root(x[0]) * size;
}

static real norms_of_columns(const number *data, index64 step, index64 col_step, int rows) {
    real x[TREE];
    for (int i = 0; i < rows; i++, data += step) {
        real row = splat(0);
        if (col_step == 1)
            memcpy(&row, data, sizeof row);
        else
            EACH(lane, LANES) row[lane] = data[lane * col_step];
        x[i] = row;
    }
    return norms_of_rows(x, rows);
}

/* Up to a vector of them, such as the moduli of complex numbers. They need no gathering. */
FN real norms_of_pairs(const number *data, int count) {
    const real front = load_part(data, 2 * count),
               back = 2 * count > LANES ? load_part(data + LANES, 2 * count - LANES) : splat(0);
    real x[] = {__builtin_shufflevector(front, back, EVERY_OTHER(0)),
                __builtin_shufflevector(front, back, EVERY_OTHER(1))};
    return norms_of_rows(x, 2);
}

/* Into `room`, as vectors of the complex entries from `at` on, which start `step` apart. */
static __attribute__((noinline)) void find_moduli(const stack *from, index64 at, index64 step, int count,
                                                  real_bits *room) {
    for (; count > 0; count -= LANES, at += step)
        *room++ = to_bits(norms_of_pairs((const number *)from->data + 2 * at, LESSER(count, LANES)));
}
#else
#define find_moduli(...) (void)0
#endif

FN bool reads_moduli(const record *r, joining j) {
    return !IS_INTEGER && j.how != ADDING_SQUARES && r->operand[0].dtype != r->dtype;
}

/* ---- A job ---- */

static int64_t pieces_across(const record *r) {
    const int64_t cols = r->operand[1].cols;
    return runs_along_memory(r) ? cols : larger(cols / WIDEST, 1);
}

/* These take an entry of the result, or a piece of one of its rows, from `rows` rows that start at `source`.
 */
FN void reduce_entry(const record *r, joining j, index64 source, int rows, int64_t col, number *row) {
    const stack *from = &r->operand[0];
    index64 start = source + col * from->col_stride * j.parts;
    const int count = rows * j.parts;
    const void *data = from->data;
    real_bits moduli[SUM_LONG / LANES];
    if (reads_moduli(r, j)) find_moduli(from, start, LANES, count, moduli), data = moduli, start = 0;
    number *to = row + col * r->operand[1].col_stride * j.parts;
    const real total =
        count == SUM_LONG ? reduce_run(j, data, start, SUM_LONG) : reduce_run(j, data, start, count);
    to[0] = total[0];
    if (j.parts == 2) to[1] = total[1];
}

#if !IS_INTEGER
#define CAREFULLY PLANNER_OF(elements, DTYPE, )
job_planner CAREFULLY;

/* The squares were not scaled. Where that was not sound, cpu/loop_sum.h does its own item over again. */
FN void finish_norm(const record *r, int64_t item, void *scratch, number *to) {
    if (is_moderate(splat(*to))[0])
        *to = NUMBER_BYTES == 4 ? sqrtf((float)*to) : (number)sqrt(*to);
    else
        CAREFULLY(r).run(r, item, item + 1, scratch);
}
#endif

FN real_bits reduce_columns(joining j, const void *data, index64 at, index64 step, index64 col_step,
                            int rows) {
    (void)col_step;
    if (rows == 1 && j.how != ADDING_SQUARES) return load(j, data, at) ^ j.flip;
#if !IS_INTEGER
    if (j.how == ADDING_SQUARES && rows == 2 && step == 1 && col_step == 2)
        return to_bits(norms_of_pairs((const number *)data + at, LANES));
    if (j.how == ADDING_SQUARES)
        return rows == 1 ? load((joining){.kept = j.kept, .how = ADDING}, data, at)
                         : to_bits(norms_of_columns((const number *)data + at, step, col_step, rows));
#endif
    if (!IS_INTEGER && j.how == ADDING && rows <= TREE / 2)
        return join_tree(j, data, at, step, rows, j.neutral, TREE / 2);
    return join_tree(j, data, at, step, rows, j.neutral, TREE) ^ j.flip;
}

FN void reduce_piece(const record *r, joining j, index64 source, int rows, int64_t piece, number *row) {
    const stack *from = &r->operand[0];
    const int64_t stop = (piece + 1 == pieces_across(r) ? from->cols : (piece + 1) * WIDEST) * j.parts;
    for (int64_t next = piece * WIDEST * j.parts; next < stop; next += LANES) {
        const int64_t col = smaller(next, stop - LANES);
        index64 at = source + col * from->col_stride, step = from->row_stride * j.parts;
        const void *data = from->data;
        real_bits moduli[TREE];
        if (reads_moduli(r, j))
            find_moduli(from, at, step, rows * LANES, moduli), data = moduli, at = 0, step = LANES;
        const real_bits x = reduce_columns(j, data, at, step, from->col_stride, rows);
        memcpy(row + col, &x, sizeof x);
    }
}

/* Those are the items, which go down the result first. */
FN void reduce_items(const record *r, int64_t first, int64_t end, void *scratch, joining j) {
    (void)scratch;
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int64_t length = r->parameter.sum.length, across = pieces_across(r);
    int64_t member = first / to->rows / across, piece = first / to->rows % across;
    for (int64_t i = first % to->rows; first < end; i = 0) {
        index64 at[2];
        member_offsets(r, member, 2, at);
        for (; i < to->rows && first < end; i++, first++) {
            const int rows = (int)smaller(length, from->rows - i * length);
            const index64 source = (at[0] + i * length * from->row_stride) * j.parts;
            number *row = (number *)to->data + (at[1] + i * to->row_stride) * j.parts;
            if (runs_along_memory(r))
                reduce_entry(r, j, source, rows, piece, row);
            else
                reduce_piece(r, j, source, rows, piece, row);
#if !IS_INTEGER
            if (j.how == ADDING_SQUARES && runs_along_memory(r))
                finish_norm(r, (member * to->rows + i) * across + piece, scratch,
                            row + piece * to->col_stride);
#endif
        }
        if (++piece == across) piece = 0, member++;
    }
}

static void reduce(const record *r, int64_t first, int64_t end, void *scratch) {
    const reduction kind = r->parameter.sum.kind;
    if (kind >= REDUCE_LARGEST)
        reduce_items(r, first, end, scratch, joining_for(r, FINDING_LEAST));
    else if (!IS_INTEGER && kind == REDUCE_SQUARES)
        reduce_items(r, first, end, scratch, joining_for(r, ADDING_SQUARES));
    else if (DTYPE == REAMS_INT64 && r->operand[0].dtype == REAMS_INT32)
        reduce_items(r, first, end, scratch, joining_for(r, ADDING_INT32));
    else
        reduce_items(r, first, end, scratch, joining_for(r, ADDING));
}

static bool is_suited(const record *r) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const reduction kind = r->parameter.sum.kind;
    const bool widens = r->dtype == REAMS_INT64 && from->dtype == REAMS_INT32;
    if (kind == REDUCE_NONZEROS || kind == REDUCE_POWERS) return false;
    const bool takes_moduli = (kind == REDUCE_MODULI || kind == REDUCE_LARGEST || kind == REDUCE_LEAST) &&
                              !IS_INTEGER && from->dtype == DTYPE + 2;
    if (kind == REDUCE_SUM ? from->dtype != r->dtype && !widens : from->dtype != DTYPE && !takes_moduli)
        return false;
    if (runs_along_memory(r)) return from->row_stride == 1;
    const bool gathers = !IS_INTEGER && kind == REDUCE_SQUARES && from->rows > 1 && from->rows <= SUM_SHORT;
    return (from->col_stride == 1 || gathers) && to->col_stride == 1 && to->cols >= LANES;
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int64_t across = pieces_across(r);
    const int64_t numbers = smaller(r->parameter.sum.length, from->rows) * divide_up(to->cols, across);
    job j = {r->count * to->rows * across, 1, 5 + 0.02 * (double)(numbers * reams_dtype_size(r->dtype)), 0,
             is_suited(r) ? reduce : NULL};
#if !IS_INTEGER
    if (r->parameter.sum.kind == REDUCE_SQUARES) j.scratch_bytes = CAREFULLY(r).scratch_bytes;
#endif
    return j;
}
