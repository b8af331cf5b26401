/* A member's columns, each brought near 1 by a power of two, so that nothing done to them leaves the range.
 */
#pragma once
#include "core/work/product.h"
#include "cpu/members.h"
#include "kernels/elements/convert.h"

#include <float.h>
#include <stdlib.h>

/* The type of operands that are stored in less precision than the work is done in. */
enum { NARROW = DTYPE & ~1 };

/* In place of a power: for a column that is not finite, which is then cleared, and for one of zeros. */
enum { NOT_FINITE = 1 << 20, NO_POWER = -NOT_FINITE / 2 };

typedef struct scaled_columns {
    matrix a;    /* by columns */
    int *powers; /* the true column is 2^power times this one */
} scaled_columns;

static scaled_columns scaled_columns_in(arena *memory, int64_t rows, int64_t cols) {
    const matrix a = column_major(take(memory, rows * cols, sizeof(scalar)), rows, cols);
    return (scaled_columns){a, take(memory, cols, sizeof(int))};
}

/* Of a run of entries, which may be in place. */
static void scale_by_power(const scalar *from, index64 count, int power, scalar *to) {
    enum { MODERATE = 100 };
    const real *parts = (const real *)from;
    if (abs(power) > MODERATE) {
        for (index64 i = 0; i < count * COMPONENTS; i++) ((real *)to)[i] = (real)ldexp(parts[i], power);
        return;
    }
    const real factor = from_bits(to_bits(1) + power * to_bits(LEAST_NORMAL));
#pragma omp simd
    for (index64 i = 0; i < count * COMPONENTS; i++) ((real *)to)[i] = parts[i] * factor;
}

/* Whether they would be finite if they were stored in that type. */
static bool are_finite_as(int dtype, const scalar *z, index64 count) {
    const real *parts = (const real *)z;
    const real most = dtype == NARROW ? FLT_MAX : (real)DBL_MAX;
    real beyond = 0;
#pragma omp simd reduction(+ : beyond)
    for (index64 i = 0; i < count * COMPONENTS; i++) beyond += fabs(parts[i]) <= most ? 0 : 1;
    return beyond == 0;
}

static real sum_of_squares(const scalar *z, index64 count) {
    enum { RUN = 256 };
    if (count > RUN) return sum_of_squares(z, count / 2) + sum_of_squares(z + count / 2, count - count / 2);
    const real *parts = (const real *)z;
    real sum = 0;
#pragma omp simd reduction(+ : sum)
    for (index64 i = 0; i < count * COMPONENTS; i++) sum += parts[i] * parts[i];
    return sum;
}

/* That of its length; or where the squares leave the range, of its largest entry. */
static int power_of_column(const scalar *z, index64 count) {
    const real square = sum_of_squares(z, count);
    if (square > LEAST_NORMAL / EPS && square < infinity()) return ilogb(square) >> 1;
    survey seen = survey_begin();
    for (index64 i = 0; i < count; i++) survey_add(&seen, z[i]);
    return is_nan(seen.poison) ? NOT_FINITE : seen.largest > 0 ? ilogb(seen.largest) : NO_POWER;
}

enum { BAND = 32 }; /* of rows or columns at a time, so that a transposition uses each cache line whole */

/* The operand's member, or its adjoint. */
static void load_columns(const record *r, int operand, index64 member, bool is_adjoint, matrix to) {
    const stack s = is_adjoint ? transposed_stack(r->operand[operand]) : r->operand[operand];
    const index64 corner = member_offset(r, &s, member);
    for (index64 top = 0; top < s.rows; top += BAND)
        for (index64 j = 0; j < s.cols; j++) {
            const index64 count = LESSER(BAND, s.rows - top),
                          at = corner + top * s.row_stride + j * s.col_stride;
            scalar *run = entry(to, top, j);
            if (s.dtype == NARROW)
                for (index64 i = 0; i < count; i++) run[i] = converted(NARROW, s.data, at + i * s.row_stride);
            else
                for (index64 i = 0; i < count; i++) run[i] = ((const scalar *)s.data)[at + i * s.row_stride];
            for (index64 i = 0; IS_COMPLEX && is_adjoint && i < count; i++) run[i] = conjugate(run[i]);
        }
}

static void store_columns(matrix from, const record *r, int operand, index64 member) {
    const stack s = r->operand[operand];
    const index64 corner = member_offset(r, &s, member);
    for (index64 left = 0; left < s.cols; left += BAND)
        for (index64 i = 0; i < s.rows; i++)
            for (index64 j = left; j < LESSER(left + BAND, s.cols); j++) {
                const index64 at = corner + i * s.row_stride + j * s.col_stride;
                const scalar z = *entry(from, i, j);
                if (s.dtype == DTYPE)
                    ((scalar *)s.data)[at] = z;
                else
                    EACH(part, COMPONENTS)
                        ((float *)s.data)[at * COMPONENTS + part] = (float)(part ? im(z) : re(z));
            }
}

/* Gives the greatest power. */
static int equilibrate(scaled_columns c) {
    int greatest = NO_POWER;
    for (index64 j = 0; j < c.a.cols; j++) {
        scalar *column = entry(c.a, 0, j);
        const int power = c.powers[j] = power_of_column(column, c.a.rows);
        if (power == NOT_FINITE)
            memset(column, 0, (size_t)c.a.rows * sizeof *column);
        else if (power != NO_POWER)
            scale_by_power(column, c.a.rows, -power, column);
        greatest = GREATER(greatest, power);
    }
    return greatest;
}
