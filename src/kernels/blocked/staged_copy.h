/* The staging steps that pass over whole matrices; VARIANT is the step (see variants.h).
 * A block reads one tile along its source's memory, and writes it along its destination's. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/variants.h"
#include "math/scalar/scaling.h"
#include "math/scalar/triangles.h"
#include "math/warp/simt.h"

enum { BLOCK = 1 << STAGED_MOST_BITS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 2 : 4 };
enum { TILE = 1 << STAGED_TILE_BITS, SHARE = TILE / BLOCK };
enum { HAS_ORDER = WANTED >> STAGED_ORDER & 1, HAS_LARGEST = WANTED >> STAGED_LARGEST & 1 };

typedef struct block_memory {
    scalar tile[TILE + BLOCK]; /* each row is one longer */
} block_memory;

/* 2^row_bits rows and 2^col_bits columns. */
typedef struct staged_tile {
    index64 member, top, left;
    int row_bits, col_bits;
} staged_tile;

FN staged_tile tile_of(const record *r, index64 block) {
    const int row_bits = r->launch.staging.row_bits, col_bits = STAGED_TILE_BITS - row_bits;
    index64 down = ((r->operand[0].rows - 1) >> row_bits) + 1,
            across = ((r->operand[0].cols - 1) >> col_bits) + 1;
    index64 band = block / across, member = band / down;
    staged_tile t = {member, (band - member * down) << row_bits, (block - band * across) << col_bits,
                     row_bits, col_bits};
    return t;
}

/* A thread's turns start at (i, j) and go by (di, dj); the first `count` are in the matrix. */
typedef struct staged_walk {
    index64 i, j;
    int di, dj, count, slot, slot_step;
} staged_walk;

FN staged_walk walk_over(const staged_tile *t, strided a) {
    bool down = runs_down(a);
    int bits = down ? t->row_bits : t->col_bits, step_bits = STAGED_MOST_BITS - bits,
        pitch = (1 << t->col_bits) + 1;
    int along = thread_index() & ((1 << bits) - 1), across = thread_index() >> bits;
    int i = down ? along : across, j = down ? across : along;
    staged_walk w = {t->top + i, t->left + j, !down << step_bits, down << step_bits, 0, i * pitch + j, 0};
    w.slot_step = w.di * pitch + w.dj;
    if (w.i < a.rows && w.j < a.cols)
        w.count = (int)LESSER((((down ? a.cols - w.j : a.rows - w.i) - 1) >> step_bits) + 1, SHARE);
    return w;
}

/* The order is that of the rows outside: read by STAGE_IN, and written by STAGE_OUT. */
FN scalar *walked(strided a, const staged_walk *w, int turn, const int *order, bool in_order) {
    if (HAS_ORDER && in_order) return element(a, order[w->i + turn * w->di], w->j + turn * w->dj);
    return element(a, w->i, w->j) + turn * (w->di * a.row_stride + w->dj * a.col_stride);
}

/* Has the sign of i - j. */
FN int below_diagonal(const staged_walk *w, int turn) {
    return (int)LESSER(GREATER(w->i - w->j, -TILE), TILE) + turn * (w->di - w->dj);
}

/* Returns NaN if what it read is not finite. */
FN real read_tile(strided from, const staged_tile *t, int plan, const int *order, block_memory *m) {
    const staged_walk w = walk_over(t, from);
    const int least = plan_reads(plan, 0, 1) ? -2 * TILE : !plan_reads(plan, 0, 0),
              most = plan_reads(plan, 1, 0) ? 2 * TILE : -!plan_reads(plan, 0, 0);
    scalar held[SHARE];
    real poison = 0;
    EACH(turn, SHARE) {
        int side = below_diagonal(&w, turn);
        held[turn] = turn < w.count && side >= least && side <= most
                         ? *walked(from, &w, turn, order, VARIANT == STAGE_IN)
                         : constant(0);
    }
    EACH(turn, SHARE) {
        scalar z = IS_COMPLEX && plan & PLAN_REAL_DIAGONAL && below_diagonal(&w, turn) == 0
                       ? from_real(re(held[turn]))
                       : held[turn];
        m->tile[w.slot + turn * w.slot_step] = z, poison = poisoned(poison, z);
    }
    return poison;
}

FN void write_tile(const record *r, const staged_tile *t, const int *order, int info, const block_memory *m) {
    const int plan = r->launch.staging.plan;
    const strided to = strided_member(r, 0, t->member);
    const staged_walk w = walk_over(t, to);
    const real *largest = HAS_LARGEST ? real_entry(r, STAGED_LARGEST, t->member, w.j) : (const real *)0;
    const bool replaces =
        info == INFO_NOT_FINITE ||
        (VARIANT == STAGE_IN ? !r->operand[STAGED_SOURCE].data : info > 0 && !(plan & STAGE_KEEPS_SINGULAR));
    UNROLL_BY_4 for (int turn = 0; turn < w.count; turn++) {
        scalar z = m->tile[w.slot + turn * w.slot_step];
        if (IS_COMPLEX && plan & PLAN_CONJUGATE) z = plain_zero(conjugate(z));
        if (HAS_LARGEST) {
            scaling s = unit_scaling(largest[turn * w.dj]);
            z = VARIANT == STAGE_IN ? scale_down(s, z) : scale_scalar_back(s, z);
        }
        if (VARIANT == STAGE_IN && plan & STAGE_ONLY_FINITE && !is_finite_scalar(z)) z = constant(0);
        if (replaces)
            z = VARIANT == STAGE_OUT ? not_a_scalar() : constant(below_diagonal(&w, turn) == 0 ? 1 : 0);
        *walked(to, &w, turn, order, VARIANT == STAGE_OUT) = z;
    }
}

FN bool is_there_already(const record *r) {
    return r->operand[0].data == r->operand[STAGED_SOURCE].data && !(r->launch.staging.plan & PLAN_CONJUGATE);
}

FN bool is_usable(const record *r, int info) {
    return info == INFO_FINE || (info > 0 && r->launch.staging.plan & STAGE_KEEPS_SINGULAR);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const staged_tile t = tile_of(r, block);
    const stack *swaps = &r->operand[STAGED_ORDER];
    const int *order =
        HAS_ORDER ? (const int *)swaps->data + member_offset(r, swaps, t.member) : (const int *)0;
    int *status = info_of(r, t.member);
    const int info = *status;
    const bool flags = VARIANT == STAGE_OUT ? r->launch.staging.plan & STAGE_FLAGS_OVERFLOW
                                            : !(r->launch.staging.plan & STAGE_UNSCREENED);
    const bool stays = VARIANT == STAGE_SCREEN || (VARIANT == STAGE_OUT && is_there_already(r) &&
                                                   (is_usable(r, info) || info == INFO_OVERFLOW));
    if (stays && !flags) return;
    real poison = read_tile(strided_member(r, VARIANT == STAGE_SCREEN ? 0 : STAGED_SOURCE, t.member), &t,
                            r->launch.staging.plan, order, m);
    if (flags && is_nan(poison) && (VARIANT == STAGE_OUT ? is_usable(r, info) : info >= 0))
        *status = VARIANT == STAGE_OUT ? INFO_OVERFLOW : INFO_NOT_FINITE;
    if (stays) return;
    block_sync();
    write_tile(r, &t, order, info, m);
}
