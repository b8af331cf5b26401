/* A block's share of a resident matrix. Entry c of a thread's part of a line is at position_of(c). A launch
 * takes at most BLOCK steps, which stay among the first entries, so that no register is picked by a variable.
 * What lies outside the matrix is zero. */
#pragma once
#include "core/record.h"
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "kernels/resident/mail.h"
#include "kernels/resident/shelves.h"
#include "math/scalar/reflector.h"
#include "math/warp/block_sums.h"

enum { IS_TRANSPOSED = VARIANT };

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

FN void find_shelves(const holding *h, index64 block, run *near, lines *a) {
    a->near = a->far = near;
    if (HELD == LINES) return;
    a->near += thread_index();
    a->far = (run *)h->r->operand[RESIDENT_SHELVES].data + block * (LINES - HELD - NEAR) * RUNS * BLOCK +
             thread_index();
}

/* Loads or stores line i from position `first` on. */
FN void move_line(const holding *h, int i, scalar *line, int first, bool loads) {
    const stack *matrix = &h->r->operand[RESIDENT_MATRIX];
    const int along = IS_TRANSPOSED ? (int)matrix->row_stride : 1,
              across = IS_TRANSPOSED ? 1 : (int)matrix->col_stride;
    scalar *corner = column_of(h, RESIDENT_MATRIX, h->top) + position_of(h, 0) * along;
    EACH(c, DEPTH) {
        scalar *entry = corner + i * across + c * BLOCK * along;
        const bool is_inside = i < h->lines - h->top && position_of(h, c) >= first && is_from(h, c, 0);
        if (loads) line[c] = is_inside ? *entry : constant(0);
        if (!loads && is_inside) *entry = line[c];
    }
}

FN void move_lines(const holding *h, lines *a, int first, bool loads) {
    EACH(i, HELD) move_line(h, i, a->held[i], first, loads);
    ROLLED for (int i = HELD; i < LINES; i++) {
        scalar line[DEPTH];
        if (!loads) load_shelved(a, i, line);
        move_line(h, i, line, first, loads);
        if (loads) store_shelved(a, i, line);
    }
}

/* The thread's part of x^H line. */
FN scalar along_line(const scalar *x, const scalar *line) {
    scalar sum = constant(0);
    EACH(c, DEPTH) sum = add_product(sum, conjugate(x[c]), line[c]);
    return sum;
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

/* Turns that x into the reflector's vector, and stores both as step head - 1 of the last side. */
FN void end_reflector(const holding *h, int head, scalar *x, reflector made) {
    EACH(c, DEPTH) x[c] = c < 2 && position_of(h, c) == head ? constant(1) : mul(x[c], made.gain);
    if (!is_last_block(h)) return;
    scalar *vector = column_of(h, RESIDENT_REFLECTORS + IS_TRANSPOSED, head - 1) + position_of(h, 0);
    EACH(c, DEPTH)
        if (is_from(h, c, 0)) vector[c * BLOCK] = x[c];
    if (thread_index() > 0) return;
    column_of(h, RESIDENT_NOTES, IS_TRANSPOSED * NOTE_COUNT + NOTE_TAU)[head - 1] = made.tau;
    diagonal_of(h, 1)[head - 1] = made.beta;
}
