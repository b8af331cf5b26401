/* One member's product, and asking for its memory ahead of time. */
#pragma once
#include "cpu/cache_lines.h"
#include "cpu/quick/products/batch_line.h"

#undef UNROLL
#define UNROLL _Pragma("GCC unroll 8")

enum { A, B, C };

/* Columns and steps count numbers, of which an entry has `parts`. */
typedef struct product {
    int rows, depth, cols, parts;
    index64 a_row, a_step, b_row, c_row;
} product;

/* Each tile asks for so many bytes of each operand, so far ahead. */
typedef struct fetches {
    int share[3], ahead[3];
} fetches;

enum { AHEAD_BYTES = 2048 };

FN void fetch_shares(const fetches *f, const number *a, const number *b, const number *c, index64 tile) {
    const number *operands[] = {a, b, c};
    EACH(k, 3)
        for (int line = 0; line < f->share[k]; line += CACHE_LINE)
            __builtin_prefetch((const char *)operands[k] + f->ahead[k] + tile * f->share[k] + line);
}

/* One copy, for all the tiles whose shares are not constants. */
static __attribute__((noinline)) void fetch_any_shares(const fetches *f, const number *a, const number *b,
                                                       const number *c, index64 tile) {
    __asm__ volatile(""); /* else gcc would find that it does nothing, and drop the calls */
    fetch_shares(f, a, b, c, tile);
}

/* Tiles go down a member's rows, which hides from the processor that these form one stream. So they ask for
 * the next member; or with one column of tiles, for later rows. `operands` has a bit for each that is wanted.
 * Gives NULL if there is nothing to ask for. */
static const fetches *plan_fetches(const product *p, const batch_line *l, int operands, int down, int across,
                                   fetches *f) {
    enum { MOST_SHARE = 4 << 10, MOST_AHEAD = 64 << 10 };
    const int64_t rows[] = {p->rows, p->depth, p->rows},
                  cols[] = {(int64_t)p->depth * p->parts, p->cols, p->cols};
    const index64 row_step[] = {p->a_row, p->b_row, p->c_row};
    *f = (fetches){0};
    for (int k = 0; k < 3; k++) {
        if (!(operands >> k & 1) || row_step[k] != cols[k]) continue;
        const int64_t bytes = rows[k] * cols[k] * NUMBER_BYTES,
                      share = divide_up(bytes, (int64_t)down * across);
        const bool is_in_order = across == 1 && k != B,
                   has_next = l->count > 1 && l->step[k] * NUMBER_BYTES == bytes;
        const int64_t ahead = larger(AHEAD_BYTES, is_in_order ? share : bytes);
        if ((is_in_order || has_next) && share <= MOST_SHARE && ahead <= MOST_AHEAD)
            f->share[k] = (int)share, f->ahead[k] = (int)ahead;
    }
    return f->share[A] || f->share[B] || f->share[C] ? f : NULL;
}
