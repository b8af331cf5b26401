/* Dot products of vectors that lie along memory. Complex ones are worked on as their parts. */
#pragma once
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

static void multiply_vectors(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const number *a = r->operand[0].data, *b = r->operand[1].data;
    number *c = r->operand[2].data;
    const index64 count = r->operand[0].cols;
    for (index64 at[3]; first < end; first++) {
        member_offsets(r, first, 3, at);
        if (r->dtype == DTYPE)
            dot_product(a + at[0], b + at[1], count, 1, false, c + at[2]);
        else
            dot_product(a + 2 * at[0], b + 2 * at[1], 2 * count, 2, r->parameter.product.conjugates,
                        c + 2 * at[2]);
    }
}

static job plan_dots(const record *r) {
    return (job){r->count, 1, 5 + 0.04 * (double)(r->operand[0].cols * reams_dtype_size(r->dtype)), 0,
                 multiply_vectors};
}
