/* OP_SUM's sums and extremes of real numbers or integers that lie side by side, in registers. A complex sum
 * is that of its parts. The build defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#include "kernels/elements/reduction.h"
#if DTYPE < 4
#include "math/scalar/real.h"
#else
#include "math/scalar/scalar.h"
#endif

#undef UNROLL
#define UNROLL _Pragma("GCC unroll 16")

enum { TREE = SUM_SHORT, WIDEST = 4096 }; /* the vectors that are joined at once; the columns of an item */

/* Numbers are handled as their bits. A maximum is the minimum of the numbers `flip`ped. */
typedef struct joining {
    real_bits flip, neutral;
    int parts;         /* of a number */
    int ahead;         /* bytes, at which to prefetch */
    bool adds, widens; /* the second, from int32 */
} joining;

FN joining joining_for(const record *r, bool adds, bool widens) {
    const real_bits none = {0}, all = ~none,
                    sign = none + (NUMBER_BYTES == 4 ? INT32_MIN : (number_bits)INT64_MIN);
    const real_bits flip = r->parameter.sum.kind != REDUCE_MAXIMUM ? none : IS_INTEGER ? all : sign;
    const int ahead = r->parameter.sum.length == SUM_LONG ? 2048 : 256;
#if IS_INTEGER
    return (joining){flip, adds ? none : ~sign, 1, ahead, adds, widens};
#else
    return (joining){flip, adds ? sign : to_bits(infinity()), r->dtype == DTYPE ? 1 : 2, ahead, adds, widens};
#endif
}

/* The minimum is that of math/scalar/order.h. */
FN real_bits join(joining j, real_bits a, real_bits b) {
    if (j.adds) return (real_bits)((real)a + (real)b);
#if IS_INTEGER
    return choose_integer(a < b, a, b);
#else
    return to_bits(lesser((real)a, (real)b)) | to_bits(lesser((real)b, (real)a));
#endif
}

FN real_bits load(joining j, const void *data, index64 at) {
    int narrow __attribute__((vector_size(LANES * sizeof(int))));
    real_bits x;
    __builtin_prefetch((const char *)data + at * (j.widens ? sizeof(int) : sizeof(number)) + j.ahead);
    if (j.widens)
        return memcpy(&narrow, (const int *)data + at, sizeof narrow),
               __builtin_convertvector(narrow, real_bits);
    memcpy(&x, (const number *)data + at, sizeof x);
    return j.adds ? x : x ^ j.flip;
}

/* Pairwise, of `count` vectors that are `step` apart, and then one more. */
FN real_bits join_tree(joining j, const void *data, index64 at, index64 step, int count, real_bits last) {
    real_bits x[TREE];
    EACH(i, TREE) x[i] = i < count ? load(j, data, at + i * step) : i == count ? last : j.neutral;
    UNROLL for (int half = TREE / 2; half > 0; half /= 2) EACH(i, TREE / 2) if (i < half) x[i] =
        join(j, x[i], x[i + half]);
    return x[0];
}

/* ---- Along a column, which lies in a row of memory ---- */

/* Of at least a vector's numbers. The last few come from a vector that overlaps the others. */
FN void reduce_run(joining j, const void *data, index64 at, int count, number *to) {
    enum { MOST_TREES = 2 * SUM_LONG / (TREE * LANES) };
    const int whole = count / LANES;
    real_bits x[MOST_TREES], lane = {0};
    EACH(i, LANES) lane[i] = i;
    const real_bits last =
        choose_integer(lane >= LANES - count % LANES, load(j, data, at + count - LANES), j.neutral);
    int trees = 0;
    for (; (trees + 1) * TREE <= whole; trees++)
        x[trees] = join_tree(j, data, at + trees * TREE * LANES, LANES, TREE, last);
    if (trees * TREE * LANES < count)
        x[trees] = join_tree(j, data, at + trees * TREE * LANES, LANES, whole % TREE, last), trees++;
    for (; trees > 1; trees -= trees / 2)
        for (int i = 0; i < trees / 2; i++) x[i] = join(j, x[i], x[i + trees - trees / 2]);
    real_bits total = x[0];
    UNROLL for (int span = LANES / 2; span > 0; span /= 2) {
        real_bits other = total;
        EACH(i, LANES) other[i] = total[i ^ span];
        if (span >= j.parts) total = join(j, total, other);
    }
    total ^= j.flip;
    memcpy(to, &total, sizeof *to);
    if (j.parts == 2) to[1] = ((real)total)[1];
}

/* A run that is too short is made up with neutral numbers. */
FN void reduce_short_run(joining j, const void *data, index64 at, int count, number *to) {
    const index64 bytes = j.widens ? sizeof(int) : sizeof(number);
    real_bits padded = j.neutral ^ j.flip;
    memcpy(&padded, (const char *)data + at * bytes, (size_t)(count * bytes));
    reduce_run(j, &padded, 0, LANES, to);
}

/* ---- A job ---- */

static bool runs_along_memory(const record *r) { return r->parameter.sum.length == SUM_LONG; }

static int64_t pieces_across(const record *r) {
    const int64_t cols = r->operand[1].cols;
    return runs_along_memory(r) ? cols : larger(cols / WIDEST, 1);
}

/* These take an entry of the result, or a piece of one of its rows, from `rows` rows that start at `source`.
 */
FN void reduce_entry(const record *r, joining j, index64 source, int rows, int64_t col, number *row) {
    const stack *from = &r->operand[0];
    const index64 start = source + col * from->col_stride * j.parts;
    const int count = rows * j.parts;
    number *to = row + col * r->operand[1].col_stride * j.parts;
    if (count == SUM_LONG)
        reduce_run(j, from->data, start, SUM_LONG, to);
    else if (count >= LANES)
        reduce_run(j, from->data, start, count, to);
    else
        reduce_short_run(j, from->data, start, count, to);
}

FN void reduce_piece(const record *r, joining j, index64 source, int rows, int64_t piece, number *row) {
    const stack *from = &r->operand[0];
    const int64_t stop = (piece + 1 == pieces_across(r) ? from->cols : (piece + 1) * WIDEST) * j.parts;
    for (int64_t next = piece * WIDEST * j.parts; next < stop; next += LANES) {
        const int64_t col = smaller(next, stop - LANES);
        const real_bits x =
            join_tree(j, from->data, source + col, from->row_stride * j.parts, rows, j.neutral) ^ j.flip;
        memcpy(row + col, &x, sizeof x);
    }
}

/* Those are the items, which go down the result first. */
FN void reduce_items(const record *r, int64_t first, int64_t end, joining j) {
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
            runs_along_memory(r) ? reduce_entry(r, j, source, rows, piece, row)
                                 : reduce_piece(r, j, source, rows, piece, row);
        }
        if (++piece == across) piece = 0, member++;
    }
}

static void reduce(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    if (r->parameter.sum.kind != REDUCE_SUM)
        reduce_items(r, first, end, joining_for(r, false, false));
    else if (DTYPE == REAMS_INT64 && r->operand[0].dtype == REAMS_INT32)
        reduce_items(r, first, end, joining_for(r, true, true));
    else
        reduce_items(r, first, end, joining_for(r, true, false));
}

static bool is_suited(const record *r) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const bool adds = r->parameter.sum.kind == REDUCE_SUM;
    if (!adds && (r->parameter.sum.kind < REDUCE_MAXIMUM || r->dtype != DTYPE)) return false;
    if (from->dtype != r->dtype && !(adds && r->dtype == REAMS_INT64 && from->dtype == REAMS_INT32))
        return false;
    if (runs_along_memory(r)) return from->row_stride == 1;
    return from->col_stride == 1 && to->col_stride == 1 && to->cols >= LANES;
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int64_t across = pieces_across(r);
    const int64_t numbers = smaller(r->parameter.sum.length, from->rows) * divide_up(to->cols, across);
    return (job){r->count * to->rows * across, 1, 5 + 0.02 * (double)(numbers * reams_dtype_size(r->dtype)),
                 0, is_suited(r) ? reduce : NULL};
}
