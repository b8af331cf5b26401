/* OP_ONE_NORM, of a matrix whose type is SIDES. ROWS x COLS threads walk over it by tiles, of which each
 * thread has TERMS rows of LINES columns. A block has several matrices, or one, or a part of one. Then the
 * last of the blocks that share some columns adds up their sums, and the last of all finds the extreme. The
 * items are parts. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/element.h"
#include "kernels/elements/grid.h"
#include "kernels/elements/norm.h"
#include "kernels/tally.h"
#include "kernels/variants.h"

#define USED_OPERANDS 2

enum { BLOCK_ITEMS = ONE_NORM_BLOCK / (ROWS * COLS), WORKERS = BLOCK_ITEMS * ROWS * COLS };
enum { BLOCK = (WORKERS + WARP - 1) / WARP * WARP, RESIDENT_BLOCKS = 4 * ONE_NORM_BLOCK / BLOCK };
enum { TERMS = 1 + VARIANT / ONE_NORM_TERMS % 32, LINES = 1 + VARIANT / ONE_NORM_LINES };
enum { ELEMENT_BYTES = SIDES == DTYPE ? NUMBER_BYTES : 2 * NUMBER_BYTES };

/* How far apart the threads of neighbouring rows are, and those of neighbouring columns. */
enum { ROW_STEP = VARIANT & ONE_NORM_DOWN ? 1 : COLS, COL_STEP = VARIANT & ONE_NORM_DOWN ? ROWS : 1 };

typedef struct block_memory {
    real shares[BLOCK];
    bool is_last;
} block_memory;

FN int own_row(void) { return thread_index() / ROW_STEP % ROWS; }
FN int own_col(void) { return thread_index() / COL_STEP % COLS; }

/* An order of 0 stands for the sum; the others are as in more_extreme(). */
FN real joined(int order, real a, real b) { return order ? more_extreme(order, a, b) : a + b; }

/* For any numbers, but only the first of the threads has the result. */
FN real by_halving(int order, real x, int step, int count, block_memory *m) {
    const int rank = thread_index() / step % count;
    UNROLL for (int left = count; left > 1; left = (left + 1) / 2) {
        block_sync();
        m->shares[thread_index()] = x;
        block_sync();
        if (rank < left / 2 && thread_index() < WORKERS)
            x = joined(order, x, m->shares[thread_index() + (left + 1) / 2 * step]);
    }
    return x;
}

/* Over so many threads, which are `step` apart. */
FN real over_threads(int order, real x, int step, int count, block_memory *m) {
    if (step * count & (step * count - 1)) return by_halving(order, x, step, count, m);
    UNROLL for (int flip = step; flip < LESSER(step * count, WARP); flip *= 2) x =
        joined(order, x, shuffle_across(x, flip));
    const int apart = GREATER(step, WARP), warps = step * count / apart;
    if (warps <= 1) return x;
    block_sync();
    m->shares[thread_index()] = x;
    block_sync();
    const real *first = m->shares + thread_index() - thread_index() / apart % warps * apart;
    x = *first;
    SPAN(k, 1, warps) x = joined(order, x, first[k * apart]);
    return x;
}

/* Strides count bytes. */
typedef struct piece {
    const char *data;
    int dtype;
    index64 rows, cols, row_stride, col_stride;
} piece;

/* A modulus may branch, so a tile is loaded whole before any is taken. */
FN element element_at(const char *address, int dtype, bool exists) {
    element e = {{0, 0}};
    if (exists && dtype == DTYPE) e.parts[0] = *(const real *)address;
    if (exists && dtype != DTYPE) e = *(const element *)address;
    return e;
}

/* A complex64 is widened only if its square leaves the range, since that would set the pace. */
FN real modulus(int dtype, element e) {
    const real square = e.parts[0] * e.parts[0] + e.parts[1] * e.parts[1];
    const bool will_do = dtype != DTYPE && square >= LEAST_NORMAL / EPS && square < infinity();
    return will_do ? root(square) : modulus_of(dtype, e.parts, 0);
}

/* Of the moduli in each of the thread's columns, in the tile's columns from `left` on. */
FN void find_sums(const piece *a, index64 left, real *sums, block_memory *m) {
    const int cols = (int)LESSER(a->cols - left, COLS * LINES) - own_col();
    const char *at = a->data + own_row() * a->row_stride + (left + own_col()) * a->col_stride;
    EACH(k, LINES) sums[k] = 0;
    ROLLED for (int rows = (int)a->rows - own_row(); rows > 0; rows -= ROWS * TERMS) {
        element held[LINES][TERMS];
        EACH(t, TERMS) {
            EACH(k, LINES)
                held[k][t] =
                    element_at(at + k * COLS * a->col_stride, a->dtype, k * COLS < cols && t * ROWS < rows);
            at += ROWS * a->row_stride;
        }
        EACH(k, LINES) {
            real sum = 0;
            EACH(t, TERMS)
                if (a->dtype == DTYPE || (k * COLS < cols && t * ROWS < rows))
                    sum += modulus(a->dtype, held[k][t]);
            sums[k] += sum;
        }
    }
    EACH(k, LINES) sums[k] = over_threads(0, sums[k], ROW_STEP, ROWS, m);
}

FN real extreme_sum(int order, const piece *a, block_memory *m) {
    real extreme = no_extreme(order), sums[LINES];
    ROLLED for (index64 left = 0; left < a->cols; left += COLS * LINES) {
        find_sums(a, left, sums, m);
        EACH(k, LINES)
            if (left + k * COLS + own_col() < a->cols) extreme = more_extreme(order, extreme, sums[k]);
    }
    return over_threads(order, extreme, COL_STEP, COLS, m);
}

/* The tally has a counter for each member and then for each strip of columns, and likewise their shares. */
FN bool find_in_parts(const record *r, int order, int block, piece a, real *norm, block_memory *m) {
    const one_norm_parameters *plan = &r->launch.one_norm;
    const int strip = block / plan->stacked, member = strip / plan->strips,
              strips = (int)r->count * plan->strips;
    const index64 top = block % plan->stacked * plan->rows, left = strip % plan->strips * plan->cols;
    tally *t = (tally *)r->scratch;
    real *extremes = (real *)t->shares, *partial_sums = extremes + strips;
    a.data +=
        member_offset(r, &r->operand[0], member) * ELEMENT_BYTES + top * a.row_stride + left * a.col_stride;
    a.rows = LESSER(a.rows - top, plan->rows), a.cols = LESSER(a.cols - left, plan->cols);

    if (plan->stacked > 1) { /* then a strip is COLS wide */
        real sums[LINES];
        find_sums(&a, 0, sums, m);
        if (own_row() == 0) partial_sums[block * COLS + own_col()] = sums[0];
        if (!comes_last(&t->counters[r->count + strip], plan->stacked, &m->is_last)) return false;
        const piece sums_of_parts = {(const char *)(partial_sums + strip * plan->stacked * COLS),
                                     DTYPE,
                                     plan->stacked,
                                     a.cols,
                                     COLS * NUMBER_BYTES,
                                     NUMBER_BYTES};
        *norm = extreme_sum(order, &sums_of_parts, m);
    } else {
        *norm = extreme_sum(order, &a, m);
    }
    if (plan->strips == 1) return true;

    if (thread_index() == 0) extremes[strip] = *norm;
    if (!comes_last(&t->counters[member], plan->strips, &m->is_last)) return false;
    *norm = no_extreme(order);
    for (int k = thread_index(); k < plan->strips; k += WORKERS)
        *norm = more_extreme(order, *norm, extremes[member * plan->strips + k]);
    *norm = over_threads(order, *norm, 1, WORKERS, m);
    return true;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int order = VARIANT & ONE_NORM_LEAST ? -1 : 1;
    piece a = {
        (const char *)from->data,        SIDES, from->rows, from->cols, from->row_stride * ELEMENT_BYTES,
        from->col_stride * ELEMENT_BYTES};
    index64 member = block * BLOCK_ITEMS + thread_index() / (ROWS * COLS);
    real norm = 0;
    if (VARIANT & ONE_NORM_IN_PARTS) {
        if (!find_in_parts(r, order, (int)block, a, &norm, m)) return;
        member = (int)block / (r->launch.one_norm.stacked * r->launch.one_norm.strips);
    } else {
        a.data += member_offset(r, from, LESSER(member, r->count - 1)) * ELEMENT_BYTES;
        norm = extreme_sum(order, &a, m);
    }
    if (member < r->count && thread_index() < WORKERS && thread_index() % (ROWS * COLS) == 0)
        ((real *)to->data)[member_offset(r, to, member)] = norm;
}
