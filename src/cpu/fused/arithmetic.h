/* The instructions that work a row out from others, for `number` and `number_bits`. */
#pragma once
#include "cpu/fused/instruction.h"
#include "math/scalar/bits.h"
#include "math/scalar/real.h"

#if NUMBER_BYTES == 4
typedef unsigned wrapping;
#define IN_PRECISION(name) name##f
#else
typedef unsigned long long wrapping;
#define IN_PRECISION(name) name
#endif

#define ROW(type, row) ((type *)__builtin_assume_aligned(p->frame + (row), 64))

/* An instruction whose result, for each member, is a formula in `a` and `b`. */
#define FORMULA(name, result, given, formula)                                                                \
    static void name(const instruction *i, const pack *p) {                                                  \
        result *to = ROW(result, i->to);                                                                     \
        const given *first = ROW(given, i->a), *second = ROW(given, i->b);                                   \
        for (int grain = 0, width = p->width; grain < width; grain += PACK_GRAIN)                            \
            _Pragma("omp simd") for (int m = grain; m < grain + PACK_GRAIN; m++) {                           \
                const given a = first[m], b = second[m];                                                     \
                to[m] = ((void)b, (result)(formula));                                                        \
            }                                                                                                \
    }

// clang-format off
FORMULA(negate_reals, number, number, -a)
FORMULA(real_sizes, number, number, IN_PRECISION(fabs)(a))
FORMULA(roots, number, number, IN_PRECISION(sqrt)(a))
FORMULA(powers_below, number, number, NUMBER_BYTES == 4 ? single_power_below(a) : double_power_below(a))
FORMULA(add_reals, number, number, a + b)
FORMULA(subtract_reals, number, number, a - b)
FORMULA(multiply_reals, number, number, a * b)
FORMULA(divide_reals, number, number, a / b)
FORMULA(least_reals, number, number, ((a < b) | (a != a)) ? a : b)
FORMULA(greatest_reals, number, number, ((a > b) | (a != a)) ? a : b)
FORMULA(reals_less, int, number, a < b)
FORMULA(reals_at_most, int, number, a <= b)
FORMULA(reals_equal, int, number, a == b)
FORMULA(reals_unequal, int, number, a != b)

FORMULA(negate_wholes, wrapping, wrapping, -a)
FORMULA(whole_sizes, wrapping, number_bits, a < 0 ? -(wrapping)a : (wrapping)a)
FORMULA(add_wholes, wrapping, wrapping, a + b)
FORMULA(subtract_wholes, wrapping, wrapping, a - b)
FORMULA(multiply_wholes, wrapping, wrapping, a * b)
FORMULA(least_wholes, number_bits, number_bits, a < b ? a : b)
FORMULA(greatest_wholes, number_bits, number_bits, a > b ? a : b)
FORMULA(wholes_less, int, number_bits, a < b)
FORMULA(wholes_at_most, int, number_bits, a <= b)
FORMULA(wholes_equal, int, number_bits, a == b)
FORMULA(wholes_unequal, int, number_bits, a != b)
FORMULA(both_true, int, int, (a != 0) & (b != 0))
FORMULA(either_true, int, int, (a | b) != 0)

FORMULA(reals_from_singles, number, float, a)
FORMULA(reals_from_doubles, number, double, a)
FORMULA(reals_from_ints, number, int, a)
FORMULA(reals_from_longs, number, long long, a)
FORMULA(wholes_from_singles, number_bits, float, saturated(a, MAGNITUDE_BITS))
FORMULA(wholes_from_doubles, number_bits, double, saturated(a, MAGNITUDE_BITS))
FORMULA(wholes_from_ints, number_bits, int, a)
FORMULA(wholes_from_longs, number_bits, long long, a)
// clang-format on

static void fill_reals(const instruction *i, const pack *p) {
    for (int m = 0; m < p->width; m++) ROW(number, i->to)[m] = (number)i->real;
}

static void fill_wholes(const instruction *i, const pack *p) {
    for (int m = 0; m < p->width; m++) ROW(number_bits, i->to)[m] = (number_bits)i->whole;
}

static void select_rows(const instruction *i, const pack *p) {
    number_bits *to = ROW(number_bits, i->to);
    const number_bits *chosen = ROW(number_bits, i->b), *other = ROW(number_bits, i->c);
    const int *truth = ROW(int, i->a);
    for (int grain = 0, width = p->width; grain < width; grain += PACK_GRAIN)
#pragma omp simd
        for (int m = grain; m < grain + PACK_GRAIN; m++) {
            const number_bits a = chosen[m], b = other[m];
            to[m] = truth[m] ? a : b;
        }
}

/* The sums of a tile stay in registers, for so many vectors of the pack. */
FN void dot_vectors(const instruction *i, char *frame, int rows, int cols, int vectors) {
    const int *term = i->rows + rows * cols, *const end = i->rows + i->count;
    real sum[TILE_ROWS * TILE_COLS];
    EACH(x, rows * cols * vectors) sum[x] = splat(-(number)0);
    do {
        EACH(r, rows)
            EACH(c, cols)
                EACH(v, vectors)
                    sum[(r * cols + c) * vectors + v] +=
                        ((real *)(frame + term[r]))[v] * ((real *)(frame + term[rows + c]))[v];
    } while ((term += rows + cols) < end);
    EACH(x, rows * cols)
        EACH(v, vectors) ((real *)(frame + i->rows[x]))[v] = sum[x * vectors + v];
}

FN void dot_tile(const instruction *i, const pack *p, int rows, int cols) {
    const int most = LESSER(TILE_ROWS * TILE_COLS / (rows * cols), 4);
    char *frame = p->frame;
    int left = p->width / LANES;
    for (; left >= most; left -= most, frame += most * sizeof(real)) dot_vectors(i, frame, rows, cols, most);
    for (; most > 1 && left > 0; left--, frame += sizeof(real)) dot_vectors(i, frame, rows, cols, 1);
}

#define TILE(rows, cols)                                                                                     \
    static void dot_##rows##_by_##cols(const instruction *i, const pack *p) { dot_tile(i, p, rows, cols); }

// clang-format off
TILE(1, 1) TILE(1, 2) TILE(1, 3) TILE(1, 4) TILE(2, 2) TILE(2, 3) TILE(2, 4)
    // clang-format on
