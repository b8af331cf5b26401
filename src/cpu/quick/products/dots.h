/* Dot products of vectors that lie along memory. Complex ones are worked on as their parts. */
#pragma once
#include "core/work/product.h"
#include "cpu/cache_lines.h"
#include "cpu/quick/across_lanes.h"
#include "cpu/quick/products/batch_line.h"
#include "cpu/quick/products/choices.h"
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

/* Lane i gets lane i + by. */
FN real rotated(real x, int by) { return by ? permuted(x, lane_numbers() + by) : x; }

/* The first row alone, in several chains. Those of a very long one take a stretch each, since memory serves
 * several streams faster than one. A load across two cache lines would halve the pace, so each chain then
 * starts with a `head` that is shorter than a vector. That only rotates the lanes, and changes no bit. */
FN void take_long_dot(dot_operands o, int parts) {
    enum { CHAINS = 4, VERY_LONG = (16 << 10) / NUMBER_BYTES };
    real sums[CHAINS][2] = {0}, all[4] = {0};
    const index64 stretch = o.depth / (CHAINS * LANES) * LANES, apart = o.depth < VERY_LONG ? LANES : stretch,
                  step = o.depth < VERY_LONG ? CHAINS * LANES : LANES;
    const bool aligns = LANE_BYTES == CACHE_LINE && o.depth >= VERY_LONG;
    const int head = aligns ? (int)(-(uintptr_t)o.a / NUMBER_BYTES % LANES) / parts * parts : 0;
    index64 k = head;
    IN_REGISTERS for (int c = 0; c < CHAINS; c++) if (head)
        add_products(sums[c], rotated(load_part(o.a + c * apart, head), head),
                     rotated(load_part(o.b + c * apart, head), head), parts);
    for (index64 done = head; done + LANES <= stretch; done += LANES, k += step)
        IN_REGISTERS for (int c = 0; c < CHAINS; c++) add_products(
            sums[c], load_part(o.a + c * apart + k, LANES), load_part(o.b + c * apart + k, LANES), parts);
    IN_REGISTERS for (int c = 0; c < CHAINS; c++) if (head)
        add_products(sums[c], load_part(o.a + c * apart + k, LANES - head),
                     load_part(o.b + c * apart + k, LANES - head), parts);
    IN_REGISTERS for (int p = 0; p < parts; p++) all[p] =
        rotated((sums[0][p] + sums[1][p]) + (sums[2][p] + sums[3][p]), -head);
    for (k = CHAINS * stretch; k + LANES <= o.depth; k += LANES)
        add_products(all, load_part(o.a + k, LANES), load_part(o.b + k, LANES), parts);
    add_products(all, load_rest(o.a, o.depth), load_rest(o.b, o.depth), parts);
    if (parts == 2) give_signs(all, o.conjugates);
    const quartet totals = totals_of(all);
    IN_REGISTERS for (int p = 0; p < parts; p++) o.c[p] = totals[p];
}

/* Rows that share their b take turns, and with AVX-512 each asks for what lies ahead of it. */
FN void add_rows(real *sums, const number **a, const number **b, index64 depth, int parts, int count) {
    enum { AHEAD = 512 / NUMBER_BYTES };
    const bool fetches = LANE_BYTES == CACHE_LINE && count > 1;
    index64 k = 0;
    for (; k + LANES <= depth; k += LANES) IN_REGISTERS for (int i = 0; i < count; i++) {
            if (fetches) __builtin_prefetch(a[i] + k + AHEAD);
            add_products(sums + i * parts, load_part(a[i] + k, LANES), load_part(b[0] + k, LANES), parts);
        }
    if (k < depth) IN_REGISTERS for (int i = 0; i < count; i++) {
            if (fetches) __builtin_prefetch(a[i] + k + AHEAD);
            add_products(sums + i * parts, load_rest(a[i], depth), load_rest(b[0], depth), parts);
        }
}

/* The first `count` of `most` rows. Four real ones, or two complex, share the summing of their lanes. */
FN void take_dots_at_once(dot_operands o, int parts, int most, int count) {
    const number *a[4], *b[4];
    real sums[8] = {0};
    IN_REGISTERS for (int i = 0; i < most; i++) a[i] = o.a + LESSER(i, count - 1) * o.a_step,
                                                b[i] = o.b + LESSER(i, count - 1) * o.b_step;
    if (o.shares_b) {
        add_rows(sums, a, b, o.depth, parts, most);
    } else {
        IN_REGISTERS for (int i = 0; i < most; i++)
            add_rows(sums + i * parts, a + i, b + i, o.depth, parts, 1);
    }
    IN_REGISTERS for (int i = 0; i < most; i++) if (parts == 2) give_signs(sums + 2 * i, o.conjugates);
    const quartet totals[] = {totals_of(sums), totals_of(sums + 4)};
    IN_REGISTERS for (int x = 0; x < most * parts; x++)
        o.c[LESSER(x / parts, count - 1) * o.c_step + x % parts] = totals[x / 4][x % 4];
}

FN dot_operands after_rows(dot_operands o, index64 count) {
    o.a += count * o.a_step, o.b += count * o.b_step, o.c += count * o.c_step, o.rows -= count;
    return o;
}

FN void take_rows(dot_operands o, int parts) {
    const int most = 4 / parts;
    for (; o.rows >= most; o = after_rows(o, most)) take_dots_at_once(o, parts, most, most);
    if (o.rows) take_dots_at_once(o, parts, most, (int)o.rows);
}

/* A row from each quarter at a time. Neighbouring rows would hide from the processor that they form a stream.
 */
FN void take_rows_by_quarters(dot_operands o, int parts) {
    const index64 quarter = o.rows / 4;
    dot_operands apart = o;
    apart.a_step *= quarter, apart.c_step *= quarter;
    for (index64 i = 0; i < quarter; i++, apart.a += o.a_step, apart.c += o.c_step)
        take_dots_at_once(apart, parts, 4, 4);
    for (o = after_rows(o, 4 * quarter); o.rows > 0; o = after_rows(o, 4 / parts))
        take_dots_at_once(o, parts, 4 / parts, (int)LESSER(o.rows, 4 / parts));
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

FN void multiply_by_column(const record *r, batch_line l, index64 rows, int parts, number *room) {
    const stack *a = &r->operand[0], *b = &r->operand[1], *c = &r->operand[2];
    for (const bool packs = b->row_stride != 1; l.count; step_along(&l)) {
        if (packs) pack_columns(b, l.at[1], parts, room);
        take_rows_by_quarters((dot_operands){l.at[0], packs ? room : l.at[1], l.at[2], rows, a->cols * parts,
                                             a->row_stride * parts, 0, c->row_stride * parts,
                                             r->parameter.product.conjugates, true},
                              parts);
    }
}

/* Up to four real ones, which share each load of a row. */
FN void multiply_by_columns(const record *r, batch_line l, index64 rows, number *room) {
    const stack *a = &r->operand[0], *b = &r->operand[1], *c = &r->operand[2];
    for (; l.count; step_along(&l)) {
        dot_operands o = {room, l.at[0],       l.at[2], b->cols, a->cols, packed_depth(a->cols),
                          0,    c->col_stride, false,   true};
        pack_columns(b, l.at[1], 1, room);
        for (index64 i = 0; i < rows; i++, o.b += a->row_stride, o.c += c->row_stride)
            take_dots_at_once(o, 1, 4, (int)b->cols);
    }
}

/* ---- Rows of a constant depth, which would not fill a vector ---- */

FN void multiply_short_rows(const record *r, batch_line l, index64 rows, int depth, int parts) {
    const index64 a_step = r->operand[0].row_stride * parts, c_step = r->operand[2].row_stride * parts;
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

/* ---- Any of those ---- */

FN void take_dots_in_parts(const record *r, batch_line l, index64 rows, int parts, number *room) {
    if (has_short_rows(r)) {
        IN_REGISTERS for (int depth = 1; depth <= SHORT_ROW / parts; depth++) {
            if (r->operand[0].cols == depth) multiply_short_rows(r, l, rows, depth, parts);
        }
    } else if (is_dot_product(r) && r->operand[1].row_stride == 1) {
        multiply_vectors(r, l, parts);
    } else if (r->operand[1].cols == 1) {
        multiply_by_column(r, l, rows, parts, room);
    } else if (parts == 1 && LANE_BYTES == 32) {
        multiply_by_columns(r, l, rows, room);
    }
}

/* For so many rows of each member. */
static void take_dots(const record *r, batch_line l, index64 rows, number *room) {
    r->dtype == DTYPE ? take_dots_in_parts(r, l, rows, 1, room) : take_dots_in_parts(r, l, rows, 2, room);
}

/* In bytes. */
static int64_t room_for_dots(const record *r) {
    const stack *b = &r->operand[1];
    return b->row_stride == 1 && b->cols == 1
               ? 0
               : round_up(b->rows * reams_dtype_size(r->dtype), LANE_BYTES) * b->cols;
}
