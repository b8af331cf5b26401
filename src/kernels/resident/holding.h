/* A block's share of a resident matrix. Entry c of a thread's part of a line is at position_of(c). A launch
 * takes at most BLOCK steps, which stay among the first entries, so that no register is picked by a variable.
 * What lies outside the matrix is zero. */
#pragma once
#include "core/record.h"
#include "kernels/blocked/condensed.h"
#include "kernels/resident/mail.h"
#include "kernels/resident/resident.h"
#include "math/scalar/reflector.h"
#include "math/warp/block_sums.h"

enum { LINES = RESIDENT_LINES(sizeof(scalar)), DEPTH = RESIDENT_DEPTH(sizeof(scalar)) };
enum { IS_TRANSPOSED = VARIANT, WARPS = ROWS, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1 };
enum { RESIDENT_BLOCKS = RESIDENT_WARPS / WARPS };

typedef struct holding {
    const record *r;
    int member, lines, positions;
    int top, base; /* the block's first line, and the first position that is held */
} holding;

FN scalar *column_of(const holding *h, int operand, int column) {
    const stack *s = &h->r->operand[operand];
    return (scalar *)s->data + h->member * s->batch_stride[0] + column * (int)s->col_stride;
}

FN scalar *box_of(const holding *h, int box, int step) {
    return column_of(h, RESIDENT_MAIL, 2 * box + (step & 1));
}

/* The diagonal, or the one beside it. */
FN real *diagonal_of(const holding *h, int which) {
    const stack *s = &h->r->operand[RESIDENT_DIAGONALS];
    return (real *)s->data + h->member * s->batch_stride[0] + which * s->col_stride;
}

/* The matrix's columns are the lines. */
FN holding holding_of(const record *r, index64 block) {
    const int first = r->launch.resident.first_step, lines = (int)r->operand[RESIDENT_MATRIX].cols;
    const int blocks = (lines - first + LINES - 1) / LINES;
    holding h = {r,
                 r->launch.resident.first_member + (int)block / blocks,
                 lines,
                 (int)r->operand[RESIDENT_MATRIX].rows,
                 first + (int)block % blocks * LINES,
                 first};
    return h;
}

FN int position_of(const holding *h, int c) { return h->base + c * BLOCK + thread_index(); }

/* Whether entry c lies in the matrix, from a position among the first entries on. */
FN bool is_from(const holding *h, int c, int first) {
    return c * BLOCK < h->positions - position_of(h, 0) && (c > 0 || position_of(h, 0) >= first);
}

/* Reads both boxes from position k on, and gives that position's product and entry to all. */
FN void collect_boxes(const holding *h, int k, scalar *products, scalar *entries, scalar *heads) {
    letter letters[2 * (DEPTH + 1)];
    EACH(box, 2) {
        const scalar *all = box_of(h, box, k), *own = all + position_of(h, 0);
        EACH(c, DEPTH) letters[box * (DEPTH + 1) + c] = letter_at(own + c * BLOCK, is_from(h, c, k));
        letters[box * (DEPTH + 1) + DEPTH] = letter_at(all + k, true);
    }
    await_letters(2 * (DEPTH + 1), letters, k);
    EACH(c, DEPTH) products[c] = opened(letters[c]), entries[c] = opened(letters[DEPTH + 1 + c]);
    EACH(box, 2) heads[box] = opened(letters[box * (DEPTH + 1) + DEPTH]);
}

/* It stays to the end, and so writes the results. */
FN bool is_last_block(const holding *h) { return h->top + LINES >= h->lines; }

FN bool is_finished_by(const holding *h, int step) { return step == h->top + LINES - 1 && !is_last_block(h); }

/* Loads or stores the lines from position `first` on. */
FN void move_lines(const holding *h, scalar a[LINES][DEPTH], int first, bool loads) {
    const stack *matrix = &h->r->operand[RESIDENT_MATRIX];
    const int along = IS_TRANSPOSED ? (int)matrix->row_stride : 1,
              across = IS_TRANSPOSED ? 1 : (int)matrix->col_stride;
    scalar *corner = column_of(h, RESIDENT_MATRIX, h->top) + position_of(h, 0) * along;
    EACH(i, LINES)
        EACH(c, DEPTH) {
            scalar *entry = corner + i * across + c * BLOCK * along;
            const bool is_inside = i < h->lines - h->top && position_of(h, c) >= first && is_from(h, c, 0);
            if (loads) a[i][c] = is_inside ? *entry : constant(0);
            if (!loads && is_inside) *entry = a[i][c];
        }
}

/* Begins the sums of x^H times each line. */
FN void sum_along_lines(scalar a[LINES][DEPTH], const scalar *x, scalar *sums) {
    scalar own[LINES];
    EACH(i, LINES) {
        own[i] = constant(0);
        EACH(c, DEPTH) own[i] = add_product(own[i], conjugate(x[c]), a[i][c]);
    }
    begin_sums(LINES, own, sums);
}

/* For the reflector of x from position `head` on: keeps that entry, and leaves only those after it. */
FN void begin_reflector(const holding *h, int head, scalar *x, scalar *lead, real *tails) {
    real tail = 0;
    EACH(c, DEPTH) {
        const int j = position_of(h, c);
        if (c < 2 && j == head) *lead = x[c];
        x[c] = choose(c > 1 || j > head, x[c], constant(0)), tail += abs2(x[c]);
    }
    begin_total(tails, tail);
}

/* Turns that x into the reflector's vector, and stores both as step head - 1 of the given operands. */
FN void end_reflector(const holding *h, int head, scalar *x, reflector made, int reflectors, int notes) {
    EACH(c, DEPTH) x[c] = c < 2 && position_of(h, c) == head ? constant(1) : mul(x[c], made.gain);
    if (!is_last_block(h)) return;
    scalar *vector = column_of(h, reflectors, head - 1) + position_of(h, 0);
    EACH(c, DEPTH)
        if (is_from(h, c, 0)) vector[c * BLOCK] = x[c];
    if (thread_index() == 0)
        column_of(h, notes, NOTE_TAU)[head - 1] = made.tau, diagonal_of(h, 1)[head - 1] = made.beta;
}
