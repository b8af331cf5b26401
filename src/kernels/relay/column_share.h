/* A block's columns in a relay. Entry c of a thread's part of a column is in row_of(c), and those of all
 * threads are band c. What lies outside the matrix is zero. */
#pragma once
#include "kernels/relay/baton.h"

enum { WARPS = ROWS, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 8 / WARPS };
enum { LINES = COLS, DEPTH = RELAY_BYTES / sizeof(scalar) / LINES };

typedef struct column_share {
    int member, rows, cols, steps, left;
    int bands, pitch; /* the second is that of the published columns */
    scalar *matrix, *published;
} column_share;

/* The first columns of all members come first, so that in a large batch no block waits. */
FN column_share share_of(const record *r, int number) {
    const stack *a = &r->operand[RELAY_MATRIX], *steps = &r->operand[RELAY_PUBLISHED];
    const int member = number % (int)r->count, rows = (int)a->rows;
    column_share s = {member,
                      rows,
                      (int)a->cols,
                      (int)steps->cols,
                      number / (int)r->count * LINES,
                      (rows + BLOCK - 1) / BLOCK,
                      (int)steps->rows,
                      entry_of(r, RELAY_MATRIX, member, 0, 0),
                      entry_of(r, RELAY_PUBLISHED, member, 0, 0)};
    return s;
}

FN int row_of(int c) { return c * BLOCK + thread_index(); }

FN void load_columns(const column_share *s, scalar a[LINES][DEPTH]) {
    const scalar *corner = s->matrix + (index64)s->left * s->rows + thread_index();
    EACH(i, LINES)
        EACH(c, DEPTH)
            a[i][c] =
                i < s->cols - s->left && row_of(c) < s->rows ? corner[i * s->rows + c * BLOCK] : constant(0);
}

FN void store_column(const column_share *s, int j, const scalar *x) {
    scalar *own = s->matrix + (index64)j * s->rows + thread_index();
    EACH(c, DEPTH)
        if (row_of(c) < s->rows) own[c * BLOCK] = x[c];
}

/* Those from column `first` on, which by now is the first that is held. */
FN void store_columns(const column_share *s, int first, scalar a[LINES][DEPTH]) {
    EACH(i, LINES)
        if (first + i < LESSER(s->left + LINES, s->cols)) store_column(s, first + i, a[i]);
}

/* A step's vector has only the bands from `first` on. */
FN bool is_in_use(const column_share *s, int c, int first) { return c >= first && c < s->bands; }

FN void publish_step(const column_share *s, int k, int first, const scalar *vector, scalar note) {
    scalar *column = s->published + k * s->pitch;
    EACH(c, DEPTH)
        if (is_in_use(s, c, first)) publish(column + row_of(c), vector[c]);
    if (thread_index() == 0) publish(column + s->pitch - 1, note);
}

/* Taken a step ahead, it hides the delay. */
typedef struct glimpse {
    sighting vector[DEPTH], note;
} glimpse;

FN void look_at_step(const column_share *s, int k, int first, glimpse *g) {
    const scalar *column = s->published + k * s->pitch, *own = column + thread_index();
    EACH(c, DEPTH) g->vector[c] = look_at(own + c * BLOCK, is_in_use(s, c, first));
    g->note = look_at(column + s->pitch - 1, true);
}

/* Looks again until the glimpse is whole, and gives the note. */
FN scalar await_step(const column_share *s, int k, int first, glimpse *g, scalar *vector) {
    ROLLED for (int round = 0;; round++) {
        bool is_lacking = is_blank(g->note);
        EACH(c, DEPTH) is_lacking |= is_blank(g->vector[c]);
        if (!warp_ballot(is_lacking)) break;
        await_other_blocks(round);
        look_at_step(s, k, first, g);
    }
    EACH(c, DEPTH) vector[c] = value_of(g->vector[c]);
    return value_of(g->note);
}

/* a <- a - x y^T, on the bands from `first` on. */
FN void subtract_outer(const column_share *s, scalar a[LINES][DEPTH], int first, const scalar *x,
                       const scalar *y) {
    scalar held[LINES];
    EACH(i, LINES) held[i] = y[i];
    EACH(c, DEPTH)
        if (is_in_use(s, c, first))
            EACH(i, LINES) a[i][c] = sub_product(a[i][c], x[c], held[i]);
}

/* The same, but the finished first column drops out and the rest move up. So the loop over a block's own
 * steps picks no register by a variable. */
FN void subtract_and_drop(scalar a[LINES][DEPTH], const scalar *x, const scalar *y) {
    EACH(i, LINES - 1)
        EACH(c, DEPTH) a[i][c] = sub_product(a[i + 1][c], x[c], y[i + 1]);
    EACH(c, DEPTH) a[LINES - 1][c] = constant(0);
}
