/* The functions of function_table.h on a CPU. Each has one loop, over plain arrays; an operand that is not
 * one passes through a buffer, a piece at a time. */
#pragma once
#include "cpu/libmvec.h"
#include "cpu/loop_runs.h"
#include "kernels/elements/function_table.h"

enum { PIECE = 256 };

/* `to` has the type of the function's result, and may be x or y. A function of one argument gets it twice. */
static inline __attribute__((always_inline)) void map_by_loop(map_function function, int count,
                                                              const scalar *x, const scalar *y, void *to) {
#define AS_LOOP(function, value)                                                                             \
    case function:                                                                                           \
        EACH(i, count) {                                                                                     \
            __attribute__((unused)) const scalar a = x[i], b = y[i];                                         \
            store_result(function, to, i, value);                                                            \
        }                                                                                                    \
        break;
    switch (function) {
        EACH_FUNCTION(AS_LOOP)
    default: break;
    }
}

#if defined __x86_64__ && !IS_COMPLEX && !IS_INTEGER
/* SSE2 cannot round, nor make a mask of doubles without a branch. The bits are the same, since this adds no
 * FMA. */
__attribute__((target("avx2"))) static void map_by_avx2(map_function function, int count, const scalar *x,
                                                        const scalar *y, void *to) {
    if (!map_by_library(function, count, x, y, to)) map_by_loop(function, count, x, y, to);
}
#endif

static void map_arrays(map_function function, int count, const scalar *x, const scalar *y, void *to) {
#if defined __x86_64__ && !IS_COMPLEX && !IS_INTEGER
    if (__builtin_cpu_supports("avx2"))
        map_by_avx2(function, count, x, y, to);
    else
#endif
        map_by_loop(function, count, x, y, to);
}

static void choose_among_arrays(int count, const scalar *condition, const scalar *x, const scalar *y,
                                scalar *to) {
    EACH(i, count) {
        const scalar a = x[i], b = y[i];
        to[i] = choose(is_zero(condition[i]), b, a);
    }
}

static void map_piece(map_function function, int count, const scalar *a, const scalar *b, const scalar *c,
                      void *to) {
    if (function == MAP_WHERE)
        choose_among_arrays(count, a, b, c, to);
    else
        map_arrays(function, count, a, b, to);
}

static int result_bytes(map_function function) {
    return (int)(function >= MAP_EQUAL ? sizeof(int) : function >= MAP_ABS ? sizeof(real) : sizeof(scalar));
}

/* The elements from `done` on of a row that starts at `at`. A repeated one is loaded once for the row. */
static const scalar *piece_of(const stack *s, index64 at, index64 done, int count, scalar *buffer) {
    if (s->dtype == DTYPE && s->col_stride == 1) return (const scalar *)s->data + at + done;
    if (s->col_stride != 0 || done == 0) load_run(s, at + done * s->col_stride, s->col_stride, count, buffer);
    return buffer;
}

static void spread_piece(const void *piece, int count, int64_t size, char *to, index64 step) {
    const char *from = piece;
    if (size == sizeof(scalar))
        EACH(i, count) memcpy(to + i * step * size, from + i * size, sizeof(scalar));
    else
        EACH(i, count) memcpy(to + i * step * size, from + i * size, (size_t)size);
}

static void map_in_pieces(const record *r, const index64 *at, index64 length) {
    const map_function function = (map_function)r->parameter.map.function;
    const stack *s = r->operand;
    const int64_t size = result_bytes(function);
    union {
        scalar scalars[PIECE];
        int masks[PIECE];
    } results;
    scalar buffer[3][PIECE];
    for (index64 done = 0; done < length; done += PIECE) {
        const int count = (int)LESSER(length - done, PIECE);
        const scalar *a = piece_of(&s[1], at[1], done, count, buffer[0]);
        const scalar *b = s[2].data ? piece_of(&s[2], at[2], done, count, buffer[1]) : a;
        char *place = (char *)s->data + (at[0] + done * s->col_stride) * size;
        void *to = s->col_stride == 1 ? (void *)place : &results;
        map_piece(function, count, a, b, s[3].data ? piece_of(&s[3], at[3], done, count, buffer[2]) : a, to);
        if (to != place) spread_piece(to, count, size, place, s->col_stride);
    }
}
