/* Dot products of vectors that lie along memory. Complex ones are worked on as their parts. */
#pragma once
#include "core/work/product.h"
#include "cpu/lookahead.h"
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/batch_line.h"
#include "cpu/quick/choices.h"
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#include "kernels/lane/part_vector.h"
#include "kernels/lane/transpose.h"

/* One member, or along the last batch axis several. Sizes and steps count numbers, not entries. */
typedef struct dot_operands {
    const number *a, *b;
    number *c;
    index64 rows, depth, a_step, b_step, c_step; /* from row to row */
    bool conjugates, shares_b;
} dot_operands;

/* A complex sum has two vectors: the products of like parts, and those of a's parts with b's others. */
FN void add_products(real *sums, real x, real y, int parts) {
    if (parts == 2) __asm__("" : "+v"(x), "+v"(y)); /* else gcc would load each twice */
    sums[0] += x * y;
    if (parts == 2) sums[1] += x * exchanged(y, 1);
}

FN void give_signs(real *sums, bool conjugates) {
    const real_bits flips = ((lane_numbers() & 1) != 0) & ~MAGNITUDE_BITS;
    sums[0] = from_bits(to_bits(sums[0]) ^ (conjugates ? (real_bits){0} : flips));
    sums[1] = from_bits(to_bits(sums[1]) ^ (conjugates ? flips : (real_bits){0}));
}

/* What is left of a run after its whole vectors. AVX2's masked load is slow on some of AMD's processors, and
 * there a run always fills a vector. */
FN real load_rest(const number *run, index64 count) {
    const int rest = (int)(count % LANES);
    if (LANE_BYTES == 64) return load_part(run + count - rest, rest);
    return from_bits(to_bits(load_part(run + count - LANES, LANES)) & (lane_numbers() >= LANES - rest));
}

/* The first row alone, in several chains. Those of a very long one take a stretch each, since memory serves
 * several streams faster than one. */
FN void take_long_dot(dot_operands o, int parts) {
    enum { CHAINS = 4, VERY_LONG = (16 << 10) / NUMBER_BYTES };
    real sums[CHAINS][2] = {0}, all[4] = {0};
    const index64 stretch = o.depth / (CHAINS * LANES) * LANES, apart = o.depth < VERY_LONG ? LANES : stretch,
                  step = o.depth < VERY_LONG ? CHAINS * LANES : LANES;
    for (index64 done = 0, k = 0; done < stretch; done += LANES, k += step)
        IN_REGISTERS for (int c = 0; c < CHAINS; c++) add_products(
            sums[c], load_part(o.a + c * apart + k, LANES), load_part(o.b + c * apart + k, LANES), parts);
    IN_REGISTERS for (int p = 0; p < parts; p++) all[p] =
        (sums[0][p] + sums[1][p]) + (sums[2][p] + sums[3][p]);
    for (index64 k = CHAINS * stretch; k + LANES <= o.depth; k += LANES)
        add_products(all, load_part(o.a + k, LANES), load_part(o.b + k, LANES), parts);
    add_products(all, load_rest(o.a, o.depth), load_rest(o.b, o.depth), parts);
    if (parts == 2) give_signs(all, o.conjugates);
    const quartet totals = totals_of(all);
    IN_REGISTERS for (int p = 0; p < parts; p++) o.c[p] = totals[p];
}

FN void add_rows(real *sums, const number **a, const number **b, index64 depth, int parts, int count) {
    index64 k = 0;
    for (; k + LANES <= depth; k += LANES)
        IN_REGISTERS for (int i = 0; i < count; i++)
            add_products(sums + i * parts, load_part(a[i] + k, LANES), load_part(b[i] + k, LANES), parts);
    if (k < depth)
        IN_REGISTERS for (int i = 0; i < count; i++)
            add_products(sums + i * parts, load_rest(a[i], depth), load_rest(b[i], depth), parts);
}

/* The first `count` rows, which share the summing of their lanes. That is four real ones, or two complex.
 * Those that share their b take turns. */
FN void take_dots_at_once(dot_operands o, int parts, int count) {
    const int most = 4 / parts;
    const number *a[4], *b[4];
    real sums[4] = {0};
    IN_REGISTERS for (int i = 0; i < most; i++) a[i] = o.a + LESSER(i, count - 1) * o.a_step,
                                                b[i] = o.b + LESSER(i, count - 1) * o.b_step;
    if (o.shares_b) {
        add_rows(sums, a, b, o.depth, parts, most);
    } else {
        IN_REGISTERS for (int i = 0; i < most; i++)
            add_rows(sums + i * parts, a + i, b + i, o.depth, parts, 1);
    }
    if (parts == 2) give_signs(sums, o.conjugates), give_signs(sums + 2, o.conjugates);
    const quartet totals = totals_of(sums);
    IN_REGISTERS for (int i = 0; i < most; i++) IN_REGISTERS for (int p = 0; p < parts; p++)
        o.c[LESSER(i, count - 1) * o.c_step + p] = totals[i * parts + p];
}

FN dot_operands after_rows(dot_operands o, index64 count) {
    o.a += count * o.a_step, o.b += count * o.b_step, o.c += count * o.c_step, o.rows -= count;
    return o;
}

/* Neighbouring rows are read in turns, which hides from the processor that they form one stream. */
FN void fetch_later_rows(const number *first, index64 step, index64 depth, int count) {
    enum { AHEAD_BYTES = 2048 };
    const index64 bytes = step == depth ? count * depth * NUMBER_BYTES : 0;
    const char *later = (const char *)first + GREATER(bytes, AHEAD_BYTES);
    for (index64 at = 0; at < bytes && bytes <= 2 * AHEAD_BYTES; at += CACHE_LINE)
        __builtin_prefetch(later + at);
}

FN void take_rows(dot_operands o, int parts) {
    const int most = 4 / parts;
    for (; o.rows >= most; o = after_rows(o, most)) {

        if (o.shares_b) fetch_later_rows(o.a, o.a_step, o.depth, most);
        take_dots_at_once(o, parts, most);
    }
    if (o.rows) take_dots_at_once(o, parts, (int)o.rows);
}

/* ---- A row and a column in each member ---- */

FN void multiply_vectors(const record *r, batch_line l, int parts) {
    enum { LONG = 16 * LANES };
    dot_operands o = {l.at[0],
                      l.at[1],
                      l.at[2],
                      l.count,
                      r->operand[0].cols * parts,
                      l.step[0],
                      l.step[1],
                      l.step[2],
                      r->parameter.product.conjugates};
    if (o.depth < LONG) take_rows(o, parts);
    for (; o.depth >= LONG && o.rows; o = after_rows(o, 1)) take_long_dot(o, parts);
}

/* ---- Rows, and a few columns ---- */

FN index64 packed_depth(index64 numbers) { return round_up(numbers, LANES); }

FN void pack_columns(const stack *b, const number *from, int parts, number *to) {
    for (index64 j = 0; j < b->cols; j++, to += packed_depth(b->rows * parts))
        for (index64 k = 0; k < b->rows; k++)
            memcpy(to + k * parts, from + (k * b->row_stride + j * b->col_stride) * parts,
                   (size_t)parts * sizeof *to);
}

FN void multiply_by_column(const record *r, batch_line l, int parts, number *room) {
    const stack *a = &r->operand[0], *b = &r->operand[1], *c = &r->operand[2];
    for (const bool packs = b->row_stride != 1; l.count; step_along(&l)) {
        if (packs) pack_columns(b, l.at[1], parts, room);
        take_rows((dot_operands){l.at[0], packs ? room : l.at[1], l.at[2], a->rows, a->cols * parts,
                                 a->row_stride * parts, 0, c->row_stride * parts,
                                 r->parameter.product.conjugates, true},
                  parts);
    }
}

/* Up to four real ones, which share each load of a row. */
FN void multiply_by_columns(const record *r, batch_line l, number *room) {
    const stack *a = &r->operand[0], *b = &r->operand[1], *c = &r->operand[2];
    for (; l.count; step_along(&l)) {
        dot_operands o = {room, l.at[0],       l.at[2], b->cols, a->cols, packed_depth(a->cols),
                          0,    c->col_stride, false,   true};
        pack_columns(b, l.at[1], 1, room);
        for (index64 i = 0; i < a->rows; i++, o.b += a->row_stride, o.c += c->row_stride)
            take_dots_at_once(o, 1, (int)b->cols);
    }
}

/* ---- Rows of a constant depth, which would not fill a vector ---- */

FN void multiply_short_rows(const record *r, batch_line l, int depth, int parts) {
    const index64 rows = r->operand[0].rows, a_step = r->operand[0].row_stride * parts,
                  c_step = r->operand[2].row_stride * parts;
    for (; l.count; step_along(&l)) {
        const number *a = l.at[0];
        number column[SHORT_ROW], *c = l.at[2];
        memcpy(column, l.at[1], (size_t)(depth * parts) * sizeof *column);
        for (index64 i = 0; i < rows; i++, a += a_step, c += c_step) {
            number sum = 0, imaginary = 0;
            IN_REGISTERS for (int k = 0; k < depth * parts; k++) {
                sum += a[k] * (k % parts ? -column[k] : column[k]);
                if (parts == 2) imaginary += a[k] * column[k ^ 1];
            }
            c[0] = sum;
            if (parts == 2) c[1] = imaginary;
        }
    }
}

/* ---- A job ---- */

FN void take_dots_in_parts(const record *r, int64_t first, int64_t end, int parts, number *room) {
    for (batch_line l; first < end; first += l.count) {
        l = line_from(r, first, end, parts);
        if (has_short_rows(r)) {
            IN_REGISTERS for (int depth = 1; depth <= SHORT_ROW / parts; depth++) {
                if (r->operand[0].cols == depth) multiply_short_rows(r, l, depth, parts);
            }
        } else if (is_dot_product(r) && r->operand[1].row_stride == 1) {
            multiply_vectors(r, l, parts);
        } else if (r->operand[1].cols == 1) {
            multiply_by_column(r, l, parts, room);
        } else if (parts == 1 && LANE_BYTES == 32) {
            multiply_by_columns(r, l, room);
        }
    }
}

static void take_dots(const record *r, int64_t first, int64_t end, void *scratch) {
    r->dtype == DTYPE ? take_dots_in_parts(r, first, end, 1, scratch)
                      : take_dots_in_parts(r, first, end, 2, scratch);
}

static job plan_dots(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    const int64_t bytes = a->cols * reams_dtype_size(r->dtype);
    return (job){r->count, 1, 4 + (double)(a->rows * b->cols) * (1 + 0.04 * (double)bytes),
                 b->row_stride == 1 && b->cols == 1 ? 0 : round_up(bytes, LANE_BYTES) * b->cols, take_dots};
}
