/* Real matrices in lanes, worked on in blocks that fit the registers. A panel of up to DEPTH columns is
 * factored, and then applied to the other columns, a slice at a time. What is left over takes panels and
 * slices of one column, so a `depth` or a `width` is always a constant. */
#pragma once
#include "core/memory.h"
#include "cpu/lookahead.h"
#include "cpu/quick/soundness.h"
#include "kernels/lane/group.h"

/* From here on, as on a GPU, EACH and its kin are for loops that unroll. */
#undef UNROLL
#define UNROLL _Pragma("GCC unroll 4")

enum { DEPTH = 4, SLICE = LANE_BYTES == 64 ? 4 : 2 };

typedef struct lane_matrix {
    real *data;
    int rows, cols;
    index64 pitch;
    bool is_small; /* its extents are constants up to DEPTH, so it is one panel or slice, and in registers */
} lane_matrix;

/* With a pitch of a large power of two, a column would crowd into a few sets of the cache. */
FN lane_matrix matrix_at(real *data, int rows, int cols, bool is_small) {
    return (lane_matrix){data, rows, cols, cols + (cols % 16 == 0), is_small};
}

FN real *entry(lane_matrix a, int i, int j) { return a.data + i * a.pitch + j; }
FN real *end_of(lane_matrix a) { return entry(a, a.rows, 0); }

FN lane_matrix columns(lane_matrix a, int first, int count) {
    return (lane_matrix){a.data + first, a.rows, count, a.pitch, a.is_small};
}

/* `over` is 1 / y. The correction makes exact quotients exact, as in divisor.h. */
FN real quotient_by(real x, real y, real over) {
    const real rough = x * over;
    return rough + (x - rough * y) * over;
}

/* choose(), as one instruction even where the mask is not straight from a comparison. */
FN real pick(mask m, real a, real b) {
#if LANE_BYTES == 32
    return (real)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)m);
#else
    return choose_real(m, a, b);
#endif
}

/* gcc would take three steps over this, where two blends do. */
FN void swap_if_pivot(integer pivot, int i, real *a, real *b) {
#if LANE_BYTES == 64 && NUMBER_BYTES == 4
    const __mmask16 is_pivot = _mm512_cmpeq_epi32_mask((__m512i)pivot, (__m512i)splat_integer(i));
    const real kept = *a;
    *a = _mm512_mask_blend_ps(is_pivot, kept, *b), *b = _mm512_mask_blend_ps(is_pivot, *b, kept);
#elif LANE_BYTES == 64
    const __mmask8 is_pivot = _mm512_cmpeq_epi64_mask((__m512i)pivot, (__m512i)splat_integer(i));
    const real kept = *a;
    *a = _mm512_mask_blend_pd(is_pivot, kept, *b), *b = _mm512_mask_blend_pd(is_pivot, *b, kept);
#else
    swap_real_if(pivot == i, a, b);
#endif
}

FN void clear_above_diagonal(lane_matrix a) {
    for (int i = 0; i < a.rows; i++)
        for (int j = i + 1; j < a.cols; j++) *entry(a, i, j) = splat(0);
}

typedef real tile[DEPTH][DEPTH];

FN void load_tile(lane_matrix slice, int top, int depth, tile to) {
    EACH(t, depth)
        EACH(c, slice.cols) to[t][c] = *entry(slice, top + t, c);
}

FN void store_tile(lane_matrix slice, int top, int depth, tile from) {
    EACH(t, depth)
        EACH(c, slice.cols) *entry(slice, top + t, c) = from[t][c];
}

/* slice -= panel x, in the rows from `first` up to `end`. The terms come in the panel's order, or backwards.
 */
FN void subtract_panel(lane_matrix slice, lane_matrix panel, tile x, int first, int end, bool backwards) {
    for (int i = first; i < end; i++) {
        real row[DEPTH];
        EACH(c, slice.cols) row[c] = *entry(slice, i, c);
        EACH(term, panel.cols) {
            const int t = backwards ? panel.cols - 1 - term : term;
            EACH(c, slice.cols) row[c] -= *entry(panel, i, t) * x[t][c];
        }
        EACH(c, slice.cols) *entry(slice, i, c) = row[c];
    }
}

/* Makes the call for each `part` of a's columns from `first` up to `end`, whose first is `at`. */
#define FOR_PARTS(part, at, most, a, first, end, call)                                                       \
    do {                                                                                                     \
        int at = (first);                                                                                    \
        const int width_of_##part = (a).is_small ? GREATER((end)-at, 1) : (most);                            \
        for (; at + width_of_##part <= (end); at += width_of_##part) {                                       \
            const lane_matrix part = columns(a, at, width_of_##part);                                        \
            call;                                                                                            \
        }                                                                                                    \
        for (; at < (end); at++) {                                                                           \
            const lane_matrix part = columns(a, at, 1);                                                      \
            call;                                                                                            \
        }                                                                                                    \
    } while (0)

#define FOR_SLICES(a, first, end, call) FOR_PARTS(slice, left, SLICE, a, first, end, call)
#define FOR_PANELS(a, steps, call) FOR_PARTS(panel, k, DEPTH, a, 0, steps, call)

#define FOR_PANELS_BACKWARDS(a, steps, call)                                                                 \
    do {                                                                                                     \
        const int depth = (a).is_small ? (steps) : DEPTH, whole = (steps) / depth * depth;                   \
        for (int k = (steps)-1; k >= whole; k--) {                                                           \
            const lane_matrix panel = columns(a, k, 1);                                                      \
            call;                                                                                            \
        }                                                                                                    \
        for (int k = whole - depth; k >= 0; k -= depth) {                                                    \
            const lane_matrix panel = columns(a, k, depth);                                                  \
            call;                                                                                            \
        }                                                                                                    \
    } while (0)

/* The next group's input, and this group's output. */
typedef struct traffic {
    int count;
    lookahead of[4];
} traffic;

/* Of those among the first operands that are real, to be asked for in that many turns. */
static traffic *plan_traffic(const lane_group *g, int turns, traffic *t) {
    t->count = 0;
    for (int k = 0; k < COUNT_OF(t->of); k++) {
        if (!g->r->operand[k].data || g->r->operand[k].dtype != DTYPE) continue;
        const index64 first = g->r->written >> k & 1 ? g->first : g->first + LANES;
        t->of[t->count++] = look_ahead(g->r, k, NUMBER_BYTES, first, LANES, turns);
    }
    return t;
}

FN void keep_fetching(traffic *t) {
    for (int k = 0; t && k < t->count; k++) fetch_share(&t->of[k]);
}
