/* Pairwise sums, norms or extremes of ROWS rows at a time, by a group of threads with TERMS each.
 * The groups of COLS results take turns, thread by thread, where those lie side by side. SIDES is the input's
 * type, and VARIANT the reduction. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/convert.h"
#include "kernels/elements/element.h"
#include "kernels/elements/reduction.h"
#include "math/scalar/order.h"
#include "math/warp/group_sum.h"
#if !IS_COMPLEX && !IS_INTEGER
#include "kernels/elements/norm.h"
#endif

#define USED_OPERANDS 2

enum { TERMS = ROWS * COLS >= 1024 && sizeof(scalar) == 4 ? 2 * SUM_SHORT : LESSER(ROWS, SUM_SHORT) };
enum { GROUP = ROWS / TERMS, BUNDLE = GROUP * COLS, WARPS = GREATER(BUNDLE / WARP, 1) };
enum { BLOCK = WARPS > 1 ? BUNDLE : 256, GROUPS = BLOCK / GROUP };
enum { RESIDENT_BLOCKS = GREATER((sizeof(scalar) > 8 ? 512 : 1024) / BLOCK, 1) };

typedef struct block_memory {
    scalar shares[2][COLS * WARPS]; /* for a norm's extreme, and for the result */
    bool is_last;
} block_memory;

FN int rank_in_group(void) { return thread_index() / COLS % GROUP; }

typedef enum joining { BY_SUM, BY_ORDER, BY_SIZE } joining;

FN scalar joined(joining how, double p, scalar a, scalar b) {
#if !IS_COMPLEX && !IS_INTEGER
    if (how == BY_SIZE) return more_extreme(p, a, b);
#endif
    (void)p;
    return how == BY_SUM ? add(a, b) : VARIANT == REDUCE_MAXIMUM ? maximum_of(a, b) : minimum_of(a, b);
}

/* Of a power of two of them, which it uses up. */
FN scalar joined_in_pairs(joining how, double p, int count, scalar *terms) {
    EACH(level, 5)
        EACH(t, count / 2)
            if (t < count >> (level + 1)) terms[t] = joined(how, p, terms[2 * t], terms[2 * t + 1]);
    return terms[0];
}

/* Over the whole group. */
FN scalar joined_in_group(joining how, double p, scalar z, block_memory *m) {
    scalar terms[WARPS];
    UNROLL for (int flip = COLS; flip < LESSER((int)BUNDLE, (int)WARP); flip *= 2) z =
        joined(how, p, z, scalar_across(z, flip));
    if (WARPS == 1) return z;
    scalar *shares = m->shares[how == BY_SIZE];
    if (warp_lane() < COLS) shares[thread_index() / WARP * COLS + warp_lane()] = z;
    block_sync();
    if (COLS == WARP) {
        EACH(warp, WARPS) terms[warp] = shares[warp * COLS + warp_lane()];
        return joined_in_pairs(how, p, WARPS, terms);
    }
    z = shares[warp_lane() % WARPS];
    UNROLL for (int flip = 1; flip < WARPS; flip *= 2) z = joined(how, p, z, scalar_across(z, flip));
    return z;
}

FN scalar total_of(joining how, double p, const scalar *own, block_memory *m) {
    scalar terms[TERMS];
    EACH(t, TERMS) terms[t] = own[t];
    return joined_in_group(how, p, joined_in_pairs(how, p, TERMS, terms), m);
}

/* A thread has the elements at `at`, `at + step` and so on, or so many of them. `spare` is one of its
 * group's. */
typedef struct own_terms {
    const void *data;
    int dtype;
    index64 at, step, spare;
    int count;
} own_terms;

/* Along memory the step is a constant, which spares each load its arithmetic. Across, a pointer that walks
 * costs half of what 64-bit products would. */
#define GATHER(terms, own, element, missing)                                                                 \
    do {                                                                                                     \
        const int bytes = bytes_of_type((own).dtype);                                                        \
        const char *walker = (const char *)(own).data + (own).at * bytes;                                    \
        if ((own).step == GROUP)                                                                             \
            EACH(t, TERMS)                                                                                   \
                (terms)[t] = t < (own).count ? element((own).dtype, walker, t * GROUP) : (missing);          \
        else                                                                                                 \
            EACH(t, TERMS)                                                                                   \
                (terms)[t] = t < (own).count ? element((own).dtype, walker, 0) : (missing),                  \
                walker += (own).step * bytes;                                                                \
    } while (0)

FN void next_round(own_terms *own) { own->at += TERMS * own->step, own->count -= TERMS; }

FN scalar squared_modulus(int dtype, const void *data, index64 at) {
    const element z = ((const element *)data)[at];
    return (void)dtype, from_real(z.parts[0] * z.parts[0] + z.parts[1] * z.parts[1]);
}

/* The threads meet only once, so that nothing holds up their loads. */
FN scalar sum_of_rounds(bool squares, own_terms own, int rounds, block_memory *m) {
    scalar total = constant(0), terms[TERMS];
    ROLLED for (int round = 0; round < rounds; round++, next_round(&own)) {
        if (squares && own.dtype != DTYPE) {
            GATHER(terms, own, squared_modulus, constant(0));
        } else { /* all loads are under way before the first is waited for */
            GATHER(terms, own, converted, constant(0));
            EACH(t, TERMS) terms[t] = squares ? mul(terms[t], terms[t]) : terms[t];
        }
        const scalar part = joined_in_pairs(BY_SUM, 0, TERMS, terms);
        total = round == 0 ? part : add(total, part);
    }
    return joined_in_group(BY_SUM, 0, total, m);
}

FN scalar extreme_run(own_terms own, block_memory *m) {
    scalar terms[TERMS];
    const scalar spare = converted(own.dtype, own.data, own.spare);
    GATHER(terms, own, converted, spare);
    return total_of(BY_ORDER, 0, terms, m);
}

#if !IS_COMPLEX && !IS_INTEGER
/* Of the moduli, which it uses up. */
FN real careful_norm(real *terms, int count, double p, block_memory *m) {
    const reduction kind = (reduction)VARIANT;
    const real extreme = needs_extreme(kind) ? total_of(BY_SIZE, p, terms, m) : 0;
    if (!needs_total(kind)) return extreme;
    const real unit = unit_of(kind, p, extreme);
    EACH(t, TERMS) terms[t] = t < count ? norm_term(kind, p, terms[t], unit) : 0;
    return finish_norm(kind, p, total_of(BY_SUM, p, terms, m), extreme);
}

FN real norm_run(own_terms own, double given_p, block_memory *m) {
    const double p = VARIANT == REDUCE_POWERS  ? given_p
                     : VARIANT == REDUCE_LEAST ? -1
                                               : 1; /* else only its sign counts */
    real terms[TERMS];
    if (own.dtype == DTYPE) {
        GATHER(terms, own, converted, no_extreme(p));
        EACH(t, TERMS) terms[t] = magnitude(terms[t]);
    } else {
        GATHER(terms, own, modulus_of, no_extreme(p));
    }
    return careful_norm(terms, own.count, p, m);
}

FN real norm_of_both(double p, real a, real b) {
    const reduction kind = (reduction)VARIANT;
    if (!needs_extreme(kind)) return a + b;
    const real extreme = more_extreme(p, a, b), unit = unit_of(kind, p, extreme);
    if (!needs_total(kind)) return extreme;
    return finish_norm(kind, p, norm_term(kind, p, a, unit) + norm_term(kind, p, b, unit), extreme);
}

FN real norm_by_rounds(own_terms own, int rounds, double p, block_memory *m) {
    real total = 0;
    ROLLED for (int round = 0; round < rounds; round++, next_round(&own)) {
        if (WARPS > 1 && round > 0) block_sync();
        const real part = norm_run(own, p, m);
        total = round == 0 ? part : norm_of_both(p, total, part);
    }
    return total;
}

/* A plain sum of squares will do if it is finite, and so large that no term which has underflowed could
 * count. */
FN real norm_of_rounds(own_terms own, int rounds, double p, block_memory *m) {
    if (VARIANT != REDUCE_SQUARES) return norm_by_rounds(own, rounds, p, m);
    const real square = sum_of_rounds(true, own, rounds, m);
    const bool will_do = square >= LEAST_NORMAL / EPS && square < infinity();
    if (!warp_ballot(!will_do)) return root(square);
    const real norm = norm_by_rounds(own, rounds, p, m);
    return will_do ? root(square) : norm;
}
#else
#define norm_of_rounds(own, rounds, p, m) constant(0)
#endif

/* Of a stretch of so many rows, of which the first is at `top`. */
FN own_terms terms_among(const void *data, int dtype, index64 top, index64 stride, int rows) {
    const own_terms own = {data,           dtype, top + rank_in_group() * stride,
                           GROUP * stride, top,   (rows - rank_in_group() + GROUP - 1) / GROUP};
    return own;
}

/* Of ROWS rows in each round. The kind is VARIANT, or a plain sum. */
FN scalar reduce_rounds(reduction kind, own_terms own, int rounds, double p, block_memory *m) {
    if (kind == REDUCE_SUM) return sum_of_rounds(false, own, rounds, m);
    if (kind < REDUCE_MAXIMUM) return norm_of_rounds(own, rounds, p, m);
    scalar total = constant(0);
    ROLLED for (int round = 0; round < rounds; round++, next_round(&own)) {
        if (WARPS > 1 && round > 0) block_sync();
        const scalar part = extreme_run(own, m);
        total = round == 0 ? part : joined(BY_ORDER, p, total, part);
    }
    return total;
}
