/* Products in plain loops: short matrix-vector shapes, integers, and strides that BLAS would need expanded.
 * An item is a strip of rows of one member. */
#pragma once
#include "core/work/product.h"
#include "cpu/members.h"
#include "kernels/products/product.h"

enum { STRIP = 64, PARTIAL_SUMS = 8 };

FN scalar conjugate_if(bool conjugates, scalar z) { return conjugates ? conjugate(z) : z; }

FN scalar dot(const scalar *x, index64 x_step, const scalar *y, index64 y_step, index64 count,
              bool conjugates) {
    scalar partial[PARTIAL_SUMS], sum = constant(0);
    index64 k = 0;
    if (x_step == 1 && y_step == 1 && count >= PARTIAL_SUMS) {
        EACH(t, PARTIAL_SUMS) partial[t] = constant(0);
        for (; k + PARTIAL_SUMS <= count; k += PARTIAL_SUMS) {
#pragma omp simd
            EACH(t, PARTIAL_SUMS)
                partial[t] = add_product(partial[t], conjugate_if(conjugates, x[k + t]), y[k + t]);
        }
        EACH(t, PARTIAL_SUMS) sum = add(sum, partial[t]);
    }
    for (; k < count; k++) sum = add_product(sum, conjugate_if(conjugates, x[k * x_step]), y[k * y_step]);
    return sum;
}

/* One row of the result as a combination of b's rows, which lie along memory. */
static void combine_rows(weights w, matrix a, matrix b, matrix c, index64 i) {
    for (index64 left = 0; left < c.cols; left += STRIP) {
        int width = (int)LESSER(STRIP, c.cols - left);
        scalar sum[STRIP];
        EACH(j, width) sum[j] = constant(0);
        for (index64 k = 0; k < a.cols; k++) {
            const scalar factor = *entry(a, i, k), *row = entry(b, k, left);
            EACH(j, width) sum[j] = add_product(sum[j], factor, row[j]);
        }
        EACH(j, width) store_product(w, sum[j], entry(c, i, left + j));
    }
}

static void multiply_strips(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const weights w = weights_of(r);
    int64_t strips = divide_up(r->operand[PRODUCT].rows, STRIP), member = first / strips,
            top = first % strips * STRIP;
    for (int64_t item = first; item < end; item++) {
        matrix a = member_matrix(r, LEFT, member), b = member_matrix(r, RIGHT, member),
               c = member_matrix(r, PRODUCT, member);
        for (index64 i = top; i < LESSER(top + STRIP, c.rows); i++) {
            if (b.col_stride == 1 && c.cols >= 4) {
                combine_rows(w, a, b, c, i);
                continue;
            }
            for (index64 j = 0; j < c.cols; j++)
                store_product(w,
                              dot(entry(a, i, 0), a.col_stride, entry(b, 0, j), b.row_stride, a.cols, false),
                              entry(c, i, j));
        }
        top += STRIP;
        if (top >= c.rows) top = 0, member++;
    }
}

/* A sum starts from zero, which makes a product of -0 plain. */
static void multiply_numbers(const record *r, int64_t first, int64_t end) {
    const scalar *a = r->operand[LEFT].data, *b = r->operand[RIGHT].data;
    scalar *c = r->operand[PRODUCT].data;
    const bool conjugates = r->parameter.product.conjugates;
    index64 step[3];
    EACH(k, 3) step[k] = r->operand[k].batch_stride[0];
    for (int64_t i = first; i < end; i++)
        c[i * step[PRODUCT]] =
            add_product(constant(0), conjugate_if(conjugates, a[i * step[LEFT]]), b[i * step[RIGHT]]);
}

/* For short vectors, setting up a strip would take longer than the sum. */
static void multiply_dots(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const weights w = weights_of(r);
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT];
    if (a->cols == 1 && r->batch_dims == 1 && is_plain_product(r)) {
        multiply_numbers(r, first, end);
        return;
    }
    for (int64_t member = first; member < end; member++) {
        index64 at[3];
        member_offsets(r, member, 3, at);
        const scalar *x = (const scalar *)a->data + at[LEFT], *y = (const scalar *)b->data + at[RIGHT];
        const scalar sum = IS_COMPLEX && r->parameter.product.conjugates
                               ? dot(x, a->col_stride, y, b->row_stride, a->cols, true)
                               : dot(x, a->col_stride, y, b->row_stride, a->cols, false);
        store_product(w, sum, (scalar *)r->operand[PRODUCT].data + at[PRODUCT]);
    }
}

/* A row is one vector, so nothing needs transposing into lanes. A row of three takes its fourth number from
 * within the same matrix: the last row from before it, and the others from after. */
static inline __attribute__((always_inline)) void multiply_tiny(int n, const number *a, const number *b,
                                                                number *c) {
    typedef number row __attribute__((vector_size(4 * sizeof(number))));
    row rows[4], sums[4];
    EACH(k, n) memcpy(&rows[k], b + LESSER(k * n, n * n - 4), sizeof(row));
    if (n == 3) rows[2] = __builtin_shufflevector(rows[2], rows[2], 1, 2, 3, 0);
    EACH(i, n) {
        sums[i] = a[i * n] * rows[0];
        SPAN(k, 1, n) sums[i] += a[i * n + k] * rows[k];
    }
    EACH(i, n - 1) memcpy(c + i * n, &sums[i], sizeof(row));
    memcpy(c + (n - 1) * n, &sums[n - 1], (size_t)n * sizeof(number));
}

static void multiply_tiny_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { AHEAD_BY = 32 }; /* members, to prefetch across the pages at which the processor's own stops */
    (void)scratch;
    const number *a = r->operand[LEFT].data, *b = r->operand[RIGHT].data;
    number *c = r->operand[PRODUCT].data;
    const index64 a_step = r->operand[LEFT].batch_stride[0], b_step = r->operand[RIGHT].batch_stride[0],
                  c_step = r->operand[PRODUCT].batch_stride[0];
    const bool is_3 = r->operand[LEFT].rows == 3;
    for (int64_t i = first; i < end; i++) {
        int64_t later = LESSER(i + AHEAD_BY, end - 1);
        __builtin_prefetch(a + later * a_step), __builtin_prefetch(b + later * b_step),
            __builtin_prefetch(c + later * c_step, 1);
        if (is_3)
            multiply_tiny(3, a + i * a_step, b + i * b_step, c + i * c_step);
        else
            multiply_tiny(4, a + i * a_step, b + i * b_step, c + i * c_step);
    }
}

static job plan_loop_matmul(const record *r) {
    if (is_tiny_product(r)) return (job){r->count, 64, 10, 0, multiply_tiny_members};
    const stack *c = &r->operand[PRODUCT];
    double cost = 10 + 0.3 * (double)LESSER(c->rows, STRIP) * (double)c->cols * (double)r->operand[LEFT].cols;
    if (is_dot_product(r)) return (job){r->count, 1, cost, 0, multiply_dots};
    return (job){r->count * divide_up(c->rows, STRIP), 1, cost, 0, multiply_strips};
}
