/* The products of one tile's rows, on the CPU. The loop is bound by its instructions, so rows that have the
 * same columns share the loads of the input, and entries go two at a time. */
#pragma once
#include "kernels/sparse/sweep_rows.h"

#include <stdint.h>

#define SPECIALISED static inline __attribute__((always_inline))

enum { ENTRIES_AHEAD = 256, STRETCH = 128 };

typedef number number_pair __attribute__((vector_size(2 * sizeof(number))));
typedef double sum_pair __attribute__((vector_size(2 * sizeof(double))));

/* Rows, or a stretch of them, that have the same columns. */
typedef struct like_rows {
    const number *values;
    const char *columns;
    index64 length, stride;
} like_rows;

/* The processor's own prefetching stops at each page. The address may be past the array, so it is an integer.
 */
SPECIALISED void prefetch_after(const void *entry, size_t bytes_each) {
    __builtin_prefetch((const void *)((uintptr_t)entry + ENTRIES_AHEAD * bytes_each));
}

SPECIALISED number_pair inputs_at(bool wide, like_rows like, const number *input, index64 at) {
    return (number_pair){input[index_at(like.columns, wide, at)],
                         input[index_at(like.columns, wide, at + 1)]};
}

SPECIALISED sum_pair pair_of_terms(const number *values, number_pair inputs) {
    return __builtin_convertvector((number_pair){values[0], values[1]} * inputs, sum_pair);
}

SPECIALISED void multiply_like_rows(bool wide, int rows, like_rows like, const number *input,
                                    double *products) {
    sum_pair sums[BUNDLE_ROWS] = {{0}};
    size_t width = wide ? 8 : 4;
    index64 at = 0;
    for (; at + 4 <= like.length; at += 4) {
        number_pair first = inputs_at(wide, like, input, at), second = inputs_at(wide, like, input, at + 2);
        prefetch_after(like.columns + at * width, width);
        EACH(i, rows) {
            const number *values = like.values + i * like.stride + at;
            prefetch_after(values, sizeof *values);
            sums[i] += pair_of_terms(values, first) + pair_of_terms(values + 2, second);
        }
    }
    double totals[BUNDLE_ROWS];
    EACH(i, rows) totals[i] = sums[i][0] + sums[i][1];
    for (; at < like.length; at++) {
        number last = input[index_at(like.columns, wide, at)];
        EACH(i, rows) totals[i] += like.values[i * like.stride + at] * last;
    }
    EACH(i, rows) products[i] = totals[i];
}

SPECIALISED void multiply_some_rows(bool wide, int rows, like_rows like, const number *input,
                                    double *products) {
    switch (rows) {
    case 1: multiply_like_rows(wide, 1, like, input, products); break;
    case 2: multiply_like_rows(wide, 2, like, input, products); break;
    case 3: multiply_like_rows(wide, 3, like, input, products); break;
    default: multiply_like_rows(wide, BUNDLE_ROWS, like, input, products);
    }
}

/* One long chain of additions would be the largest error in a solve, so stretches join by Kahan's summation.
 */
SPECIALISED void multiply_long_rows(bool wide, int rows, like_rows rest, const number *input,
                                    double *products) {
    double stretch[BUNDLE_ROWS], lost[BUNDLE_ROWS] = {0};
    EACH(i, rows) products[i] = 0;
    for (; rest.length > 0; rest.length -= STRETCH) {
        like_rows like = {rest.values, rest.columns, LESSER(rest.length, STRETCH), rest.stride};
        multiply_some_rows(wide, rows, like, input, stretch);
        EACH(i, rows) {
            double term = stretch[i] + lost[i], sum = products[i] + term;
            lost[i] = is_finite(sum) ? term - (sum - products[i]) : 0, products[i] = sum;
        }
        rest.values += like.length, rest.columns += like.length * (wide ? 8 : 4);
    }
}

/* A split row is not split here, since a thread takes its whole tile. */
SPECIALISED void multiply_tile_of_width(bool wide, const record *r, tile t, double *products) {
    const void *offsets = r->operand[CSR_OFFSETS].data;
    const number *input = r->operand[CSR_INPUT].data;
    index64 width = wide ? 8 : 4, first = index_at(offsets, wide, t.row);
    const number *values = (const number *)r->operand[CSR_VALUES].data + first;
    const char *columns = (const char *)r->operand[CSR_INDICES].data + first * width;
    if (t.kind != SHORT_ROWS) {
        index64 length = index_at(offsets, wide, t.row + 1) - first;
        multiply_long_rows(wide, t.rows, (like_rows){values, columns, length, length}, input, products);
        return;
    }
    const char *details = (const char *)r->operand[CSR_TILES].data + t.details;
    const short_row *rows = (const short_row *)details;
    if (t.listed < t.count) columns = details + bytes_before_list(t.rows);
    for (int i = 0, end = 0; i < t.rows; i = end) {
        short_row row = rows[i];
        for (end = i + 1; end < LESSER(t.rows, i + BUNDLE_ROWS); end++)
            if (rows[end].column != row.column || rows[end].length != row.length) break;
        like_rows like = {values + row.entry, columns + row.column * width, row.length, row.length};
        multiply_some_rows(wide, end - i, like, input, products + i);
    }
}

/* A term at a time, joined by Kahan's summation. */
static void multiply_carefully(visit_kind kind, const record *r, const solve_state *k, tile t,
                               double *products) {
    const void *offsets = r->operand[CSR_OFFSETS].data, *columns = r->operand[CSR_INDICES].data;
    const number *values = r->operand[CSR_VALUES].data, *input = r->operand[CSR_INPUT].data;
    bool wide = has_wide_indices(&r->operand[CSR_INDICES]);
    index64 at = index_at(offsets, wide, t.row);
    for (int i = 0; i < t.rows; i++) {
        double total = 0, lost = 0;
        for (index64 end = index_at(offsets, wide, t.row + i + 1); at < end; at++) {
            double term = product_term(kind, k, values[at], input[index_at(columns, wide, at)]) + lost;
            double sum = total + term;
            lost = is_finite(sum) ? term - (sum - total) : 0, total = sum;
        }
        products[i] = total;
    }
}

static void multiply_tile(const record *r, const solve_state *k, tile t, double *products) {
    visit_kind kind = (visit_kind)r->parameter.sweep.visit;
    if (is_careful(kind))
        multiply_carefully(kind, r, k, t, products);
    else if (has_wide_indices(&r->operand[CSR_INDICES]))
        multiply_tile_of_width(true, r, t, products);
    else
        multiply_tile_of_width(false, r, t, products);
}
