/* Dot products of vectors that lie along memory. Complex ones are worked on as their parts. */
#pragma once
#include "cpu/quick/short_rows.h"
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#include "kernels/lane/part_vector.h"
#include "kernels/lane/transpose.h"

/* Lane i gets lane i ^ span. */
FN real exchanged(real x, int span) {
    real other = x;
    IN_REGISTERS for (int i = 0; i < LANES; i++) other[i] = x[i ^ span];
    return other;
}

FN number total_of(real x) {
    IN_REGISTERS for (int span = LANES / 2; span > 0; span /= 2) x += exchanged(x, span);
    return x[0];
}

/* `like` sums the products of like parts, and `unlike` those of a's parts with b's others. */
FN void dot_product(const number *a, const number *b, index64 count, int parts, bool conjugates, number *to) {
    enum { CHAINS = 4 };
    real like[CHAINS] = {0}, unlike[CHAINS] = {0};
    index64 k = 0;
    for (; k + CHAINS * LANES <= count; k += CHAINS * LANES) IN_REGISTERS for (int c = 0; c < CHAINS; c++) {
            const real x = load_part(a + k + c * LANES, LANES), y = load_part(b + k + c * LANES, LANES);
            like[c] += x * y, unlike[c] += x * exchanged(y, 1);
        }
    real same = (like[0] + like[1]) + (like[2] + like[3]),
         other = (unlike[0] + unlike[1]) + (unlike[2] + unlike[3]);
    for (; k < count; k += LANES) {
        const real x = load_part(a + k, (int)(count - k)), y = load_part(b + k, (int)(count - k));
        same += x * y, other += x * exchanged(y, 1);
    }
    const mask is_imaginary = (lane_numbers() & 1) != 0;
    to[0] = total_of(parts == 1 || conjugates ? same : choose_real(is_imaginary, -same, same));
    if (parts == 2) to[1] = total_of(conjugates ? choose_real(is_imaginary, -other, other) : other);
}

/* Several real rows, which share each load of the column. */
enum { ROWS_AT_ONCE = 4 };

FN void multiply_rows(const number *a, index64 a_step, const number *b, int depth, number *c,
                      index64 c_step) {
    real sums[ROWS_AT_ONCE] = {0};
    int k = 0;
    for (; k + LANES <= depth; k += LANES)
        IN_REGISTERS for (int i = 0; i < ROWS_AT_ONCE; i++) sums[i] +=
            load_part(a + i * a_step + k, LANES) * load_part(b + k, LANES);
    if (k < depth)
        IN_REGISTERS for (int i = 0; i < ROWS_AT_ONCE; i++) sums[i] +=
            load_part(a + i * a_step + k, depth - k) * load_part(b + k, depth - k);
    IN_REGISTERS for (int i = 0; i < ROWS_AT_ONCE; i++) c[i * c_step] = total_of(sums[i]);
}

/* For a b of one column. */
FN void multiply_by_column(const record *r, int64_t first, int64_t end, int parts) {
    const stack *a = &r->operand[0], *b = &r->operand[1], *c = &r->operand[2];
    for (index64 at[3]; first < end; first++) {
        member_offsets(r, first, 3, at);
        index64 i = 0;
        for (; parts == 1 && i + ROWS_AT_ONCE <= a->rows; i += ROWS_AT_ONCE)
            multiply_rows((const number *)a->data + at[0] + i * a->row_stride, a->row_stride,
                          (const number *)b->data + at[1], (int)a->cols,
                          (number *)c->data + at[2] + i * c->row_stride, c->row_stride);
        for (; i < a->rows; i++)
            dot_product((const number *)a->data + (at[0] + i * a->row_stride) * parts,
                        (const number *)b->data + at[1] * parts, a->cols * parts, parts,
                        r->parameter.product.conjugates,
                        (number *)c->data + (at[2] + i * c->row_stride) * parts);
    }
}

/* Rows of a constant depth, which would not fill a vector. */
FN void multiply_short_rows(const record *r, int64_t first, int64_t end, int depth, int parts) {
    const index64 rows = r->operand[0].rows, a_step = r->operand[0].row_stride * parts,
                  c_step = r->operand[2].row_stride * parts;
    for (index64 at[3]; first < end; first++) {
        member_offsets(r, first, 3, at);
        const number *a = (const number *)r->operand[0].data + at[0] * parts;
        number column[SHORT_ROW], *c = (number *)r->operand[2].data + at[2] * parts;
        memcpy(column, (const number *)r->operand[1].data + at[1] * parts,
               (size_t)(depth * parts) * sizeof *column);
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

static void take_short_dots(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    IN_REGISTERS for (int depth = 1; depth <= SHORT_ROW; depth++) {
        if (r->operand[0].cols != depth) continue;
        if (r->dtype == DTYPE)
            multiply_short_rows(r, first, end, depth, 1);
        else if (2 * depth <= SHORT_ROW)
            multiply_short_rows(r, first, end, depth, 2);
    }
}

static void take_dots(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    r->dtype == DTYPE ? multiply_by_column(r, first, end, 1) : multiply_by_column(r, first, end, 2);
}

static job plan_dots(const record *r) {
    const stack *a = &r->operand[0];
    if (has_short_rows(r))
        return (job){r->count, 1, 5 + 0.25 * (double)(a->rows * a->cols), 0, take_short_dots};
    return (job){r->count, 1, (double)a->rows * (4 + 0.04 * (double)(a->cols * reams_dtype_size(r->dtype))),
                 0, take_dots};
}
