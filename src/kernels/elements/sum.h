/* Pairwise sums, norms or extremes of ROWS rows at a time, by a group of threads with TERMS each.
 * The groups of COLS results take turns, thread by thread, where those lie side by side. SIDES is the input's
 * type, and VARIANT the reduction. The items are results. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/convert.h"
#include "kernels/elements/reduction.h"
#include "math/scalar/order.h"
#include "math/warp/group_sum.h"
#if !IS_COMPLEX && !IS_INTEGER
#include "kernels/elements/norm.h"
#endif

/* More rows than a block can hold take several rounds. */
enum { ROUND = LESSER(ROWS, 16384), ROUNDS = ROWS / ROUND };
enum { TERMS = ROWS * COLS >= 1024 && sizeof(scalar) == 4 ? 2 * SUM_SHORT : LESSER(ROWS, SUM_SHORT) };
enum { GROUP = ROUND / TERMS, BUNDLE = GROUP * COLS, WARPS = GREATER(BUNDLE / WARP, 1) };
enum { BLOCK = WARPS > 1 ? BUNDLE : 256, BLOCK_ITEMS = BLOCK / GROUP };
enum { RESIDENT_BLOCKS = GREATER((sizeof(scalar) > 8 ? 512 : 1024) / BLOCK, 1) };

typedef struct block_memory {
    scalar shares[2][COLS * WARPS]; /* for a norm's extreme, and for the result */
} block_memory;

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
FN scalar total_of(joining how, double p, const scalar *own, block_memory *m) {
    scalar terms[GREATER((int)TERMS, (int)WARPS)];
    EACH(t, TERMS) terms[t] = own[t];
    scalar z = joined_in_pairs(how, p, TERMS, terms);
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

/* A thread has the elements at `at`, `at + step` and so on, or so many of them. `spare` is one of its
 * group's. */
typedef struct own_terms {
    const void *data;
    index64 at, step, spare;
    int count;
} own_terms;

/* Along memory the step is a constant, which spares each load its arithmetic. */
#define GATHER(terms, own, element, missing)                                                                 \
    if ((own).step == GROUP)                                                                                 \
        EACH(t, TERMS)                                                                                       \
            (terms)[t] = t < (own).count ? element(SIDES, (own).data, (own).at + t * GROUP) : (missing);     \
    else                                                                                                     \
        EACH(t, TERMS)                                                                                       \
        (terms)[t] = t < (own).count ? element(SIDES, (own).data, (own).at + t * (own).step) : (missing)

FN scalar sum_run(own_terms own, double p, block_memory *m) {
    scalar terms[TERMS];
    GATHER(terms, own, converted, constant(0));
    return total_of(BY_SUM, p, terms, m);
}

FN scalar extreme_run(own_terms own, block_memory *m) {
    scalar terms[TERMS];
    const scalar spare = converted(SIDES, own.data, own.spare);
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

/* A plain sum of squares will do if it is finite, and so large that no term which has underflowed could
 * count. */
FN real norm_run(own_terms own, double given_p, block_memory *m) {
    const double p = VARIANT == REDUCE_POWERS  ? given_p
                     : VARIANT == REDUCE_LEAST ? -1
                                               : 1; /* else only its sign counts */
    real terms[TERMS], squares[TERMS];
    GATHER(terms, own, modulus_of, no_extreme(p));
    if (VARIANT != REDUCE_SQUARES) return careful_norm(terms, own.count, p, m);
    EACH(t, TERMS) squares[t] = terms[t] * terms[t];
    const real square = total_of(BY_SUM, p, squares, m);
    const bool will_do = square >= LEAST_NORMAL / EPS && square < infinity();
    if (!warp_ballot(!will_do)) return root(square);
    const real norm = careful_norm(terms, own.count, p, m);
    return will_do ? root(square) : norm;
}

FN real norm_of_both(double p, real a, real b) {
    const reduction kind = (reduction)VARIANT;
    if (!needs_extreme(kind)) return a + b;
    const real extreme = more_extreme(p, a, b), unit = unit_of(kind, p, extreme);
    if (!needs_total(kind)) return extreme;
    return finish_norm(kind, p, norm_term(kind, p, a, unit) + norm_term(kind, p, b, unit), extreme);
}
#else
#define norm_run sum_run
#define norm_of_both(p, a, b) add(a, b)
#endif

/* Most extents are 1 or the whole, and a division costs as much as a short sum. */
FN index64 split_off(index64 *number, index64 extent) {
    const index64 whole = *number;
    *number = extent == 1 ? whole : whole < extent ? 0 : whole / extent;
    return whole - *number * extent;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int rank = thread_index() / COLS % GROUP;
    const index64 item = block * BLOCK_ITEMS + thread_index() / BUNDLE * COLS + thread_index() % COLS,
                  last = r->count * to->rows * to->cols - 1;
    index64 member = LESSER(item, last), offsets[2];
    const index64 j = split_off(&member, to->cols), i = split_off(&member, to->rows);
    member_offsets(r, member, 2, offsets);

    const index64 top = offsets[0] + j * from->col_stride + i * ROWS * from->row_stride;
    const int rows = (int)LESSER(from->rows - i * ROWS, ROWS);
    const double p = r->parameter.sum.p;
    own_terms own = {from->data, top + rank * from->row_stride, GROUP * from->row_stride, top,
                     (rows - rank + GROUP - 1) / GROUP};
    scalar total = constant(0);
    ROLLED for (int round = 0; round < (ROUNDS > 1 ? (rows + ROUND - 1) / ROUND : 1); round++) {
        const scalar part = VARIANT == REDUCE_SUM      ? sum_run(own, p, m)
                            : VARIANT < REDUCE_MAXIMUM ? norm_run(own, p, m)
                                                       : extreme_run(own, m);
        total = round == 0                 ? part
                : VARIANT == REDUCE_SUM    ? add(total, part)
                : VARIANT < REDUCE_MAXIMUM ? norm_of_both(p, total, part)
                                           : joined(BY_ORDER, p, total, part);
        own.at += TERMS * own.step, own.count -= TERMS;
        if (ROUNDS > 1) block_sync();
    }
    if (item <= last && rank == 0)
        ((scalar *)to->data)[offsets[1] + i * to->row_stride + j * to->col_stride] = total;
}
