/* For matmul_slices.h: the panels of a step, which are STEP terms of the tile's lines. Those are its rows of
 * the left factor, and its columns of the right. A panel keeps the order that its factor has in memory. */
#pragma once
#include "kernels/products/product.h"
#include "kernels/variants.h"
#include "math/team/strip.h"
#include "math/warp/copies.h"

#define BY_TENSOR_CORES (HAS_STRIPS && !IS_INTEGER && (NUMBER_BYTES == 8 || VARIANT & TILES_WIDENED))

/* The warps are a grid over the tile, in each of several layers. */
enum { WARP_ROWS = WARP, WARPS_DOWN = ROWS / WARP_ROWS, WARPS_ACROSS = VARIANT & TILES_HALVED ? 2 : 1 };
enum { LAYERS = SIDES, STEP = WANTED, BLOCK = LAYERS * WARPS_DOWN * WARPS_ACROSS * WARP };
enum { RUN = 16 / (int)sizeof(scalar) }; /* what a lane reads at once */

#define LINES_OF(factor) ((factor) == LEFT ? ROWS : COLS)
#define FOLLOWS_TERMS(factor)                                                                                \
    ((factor) == LEFT ? !(VARIANT & TILES_LEFT_DOWN) : (VARIANT & TILES_RIGHT_DOWN) != 0)
#define MINOR_OF(factor) (FOLLOWS_TERMS(factor) ? STEP : LINES_OF(factor))

/* The gap keeps the reads of patch.h off each other's banks. */
#define PITCH_OF(factor) (MINOR_OF(factor) + (!BY_TENSOR_CORES ? RUN : FOLLOWS_TERMS(factor) ? 4 : 2 * RUN))
#define PANEL_SIZE(factor) (LINES_OF(factor) * STEP / MINOR_OF(factor) * PITCH_OF(factor))

typedef struct panels {
    scalar left[PANEL_SIZE(LEFT)], right[PANEL_SIZE(RIGHT)];
} panels;

FN int place_in(int factor, int line, int term) {
    return FOLLOWS_TERMS(factor) ? line * PITCH_OF(factor) + term : term * PITCH_OF(factor) + line;
}

/* A thread's share of a factor's panels. Neighbouring threads follow the minor axis. */
typedef struct feed {
    const scalar *next;
    int line_stride, term_stride;
    int place, lines, terms; /* of its first entry, and from there on */
} feed;

FN feed feed_from(const record *r, int factor, index64 offset, index64 first_line, int first_term,
                  int terms) {
    const stack *s = &r->operand[factor];
    const int minor = thread_index() % MINOR_OF(factor), major = thread_index() / MINOR_OF(factor);
    const int line = FOLLOWS_TERMS(factor) ? major : minor, term = FOLLOWS_TERMS(factor) ? minor : major;
    feed f;
    f.line_stride = (int)(factor == LEFT ? s->row_stride : s->col_stride);
    f.term_stride = (int)(factor == LEFT ? s->col_stride : s->row_stride);
    f.next = (const scalar *)s->data + offset + (first_line + line) * f.line_stride +
             ((index64)first_term + term) * f.term_stride;
    f.place = place_in(factor, line, term), f.terms = terms - term;
    f.lines = (int)((factor == LEFT ? s->rows : s->cols) - first_line) - line;
    return f;
}

/* What is past the factor's ends becomes zeros. */
FN void begin_panel(int factor, feed *f, scalar *panel) {
    const int apart = BLOCK / MINOR_OF(factor),
              stride = FOLLOWS_TERMS(factor) ? f->line_stride : f->term_stride;
    const int end = LESSER(f->lines, f->terms) <= 0 ? 0 : FOLLOWS_TERMS(factor) ? f->lines : f->terms;
    EACH(k, LINES_OF(factor) * STEP / BLOCK)
        begin_entry_copy(f->next + (index64)k * apart * stride,
                         panel + f->place + k * apart * PITCH_OF(factor), k * apart < end);
    f->next += (index64)STEP * f->term_stride, f->terms -= STEP;
}
