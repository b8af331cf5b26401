/* Products by tiles of ROWS x COLS. So that a few tiles fill the card, SIDES layers of warps take the slices
 * of a tile's sums in turn, and several blocks may each have a part of them. A step has WANTED terms. The
 * items are blocks. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/products/patch.h"
#include "kernels/split_off.h"
#include "kernels/tally.h"

#define USED_OPERANDS 3

enum { BLOCK_ITEMS = 1, RESIDENT_WARPS = IS_COMPLEX && sizeof(patch) > 128 ? 12 : 16 };
enum { RESIDENT_BLOCKS = RESIDENT_WARPS * WARP / BLOCK };
enum { STAGES = VARIANT & TILES_DEEP && 3 * sizeof(panels) < LESSER(SHARED_LIMIT, 76 << 10) ? 3 : 2 };

/* At the end, neighbouring threads follow the product's memory, and each has some entries of the tile. */
enum { RUNS_DOWN = (VARIANT & TILES_PRODUCT_DOWN) != 0, MINOR = RUNS_DOWN ? ROWS : COLS };
enum { MAJOR = ROWS * COLS / MINOR, APART = BLOCK / MINOR, OWN = MAJOR / APART };

typedef struct ALIGNED(16) block_memory {
    union {
        panels stages[STAGES];
        number sums[LAYERS][COMPONENTS][MAJOR][MINOR + 16 / NUMBER_BYTES];
    };
    bool is_last;
} block_memory;

#ifdef __CUDACC__
static_assert(sizeof(block_memory) <= GREATER(SHARED_LIMIT, 64 << 10), "the copies need shared memory");
#endif

FN int warp_top(void) { return thread_index() / WARP % WARPS_DOWN * WARP_ROWS; }
FN int warp_left(void) { return thread_index() / (WARP * WARPS_DOWN) % WARPS_ACROSS * WARP_COLS; }
FN int warp_layer(void) { return LAYERS == 1 ? 0 : thread_index() / (BLOCK / LAYERS); }

FN void begin_step(feed *left, feed *right, bool is_needed, panels *to) {
    if (is_needed) begin_panel(LEFT, left, to->left), begin_panel(RIGHT, right, to->right);
    end_copies();
}

/* The stages are a ring, in which the next steps are on their way. */
FN void add_steps(feed left, feed right, int terms, patch *sum, panels *stages) {
    ROLLED for (int k = 0; k < STAGES - 1; k++) begin_step(&left, &right, k * STEP < terms, &stages[k]);
    ROLLED for (int full = 0, spent = STAGES - 1; terms > 0; terms -= STEP) {
        AWAIT_COPIES_BUT(STAGES - 2);
        block_sync();
        begin_step(&left, &right, (STAGES - 1) * STEP < terms, &stages[spent]);
        ROLLED for (int term = warp_layer() * SLICE; term < LESSER(terms, STEP); term += LAYERS * SLICE)
            add_slice(stages[full].left + place_in(LEFT, warp_top(), term),
                      stages[full].right + place_in(RIGHT, warp_left(), term), sum);
        spent = full, full = full == STAGES - 1 ? 0 : full + 1;
    }
}

FN void join_layers(const patch *sum, scalar total[OWN], block_memory *m) {
    block_sync();
    EACH(i, PATCH_ROWS)
        EACH(j, PATCH_COLS) {
            const int row = warp_top() + own_row(i), col = warp_left() + own_col(j);
            EACH(p, COMPONENTS)
                m->sums[warp_layer()][p][RUNS_DOWN ? col : row][RUNS_DOWN ? row : col] =
                    part_of_sum(sum, i, j, p);
        }
    block_sync();
    EACH(k, OWN)
        EACH(layer, LAYERS) {
            const int major = thread_index() / MINOR + k * APART, minor = thread_index() % MINOR;
            const scalar own =
                make_scalar(m->sums[layer][0][major][minor], m->sums[layer][COMPONENTS - 1][major][minor]);
            total[k] = layer ? add(total[k], own) : own;
        }
}

/* Gives whether this block has the whole tile's totals. */
FN bool join_parts(const record *r, int block, scalar total[OWN], block_memory *m) {
    const int parts = (int)r->launch.parts, tile = block / parts;
    tally *t = (tally *)r->scratch;
    scalar *shares = (scalar *)t->shares + thread_index();
    EACH(k, OWN) shares[(block * OWN + k) * BLOCK] = total[k];
    if (!comes_last(&t->counters[tile], parts, &m->is_last)) return false;
    EACH(k, OWN) total[k] = constant(0);
    UNROLL_BY_4 for (int other = tile * parts; other < (tile + 1) * parts; other++) {
        EACH(k, OWN) total[k] = add(total[k], shares[(other * OWN + k) * BLOCK]);
    }
    return true;
}

FN void store_tile(const record *r, index64 offset, index64 top, index64 left, scalar total[OWN]) {
    const stack *c = &r->operand[PRODUCT];
    const int major = thread_index() / MINOR, minor = thread_index() % MINOR;
    const index64 row = top + (RUNS_DOWN ? minor : major), col = left + (RUNS_DOWN ? major : minor);
    if (row >= c->rows || col >= c->cols) return;
    const int end = (int)(RUNS_DOWN ? c->cols - col : c->rows - row);
    scalar *to = (scalar *)c->data + offset + row * c->row_stride + col * c->col_stride;
    const weights w = weights_of(r);
    const index64 step = APART * (RUNS_DOWN ? c->col_stride : c->row_stride);
    EACH(k, OWN) total[k] = weighted(total[k], w.alpha);
    if (w.accumulates) /* all loads come first, or each would wait for the store before it */
        EACH(k, OWN) total[k] = add(total[k], weighted(k * APART < end ? to[k * step] : constant(0), w.beta));
    EACH(k, OWN)
        if (k * APART < end) to[k * step] = total[k];
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *c = &r->operand[PRODUCT];
    const int parts = VARIANT & TILES_IN_PARTS ? (int)r->launch.parts : 1, depth = (int)r->operand[LEFT].cols;
    index64 member = block, offsets[3];
    const int part = (int)split_off(&member, parts);
    const index64 left = COLS * split_off(&member, (c->cols - 1) / COLS + 1),
                  top = ROWS * split_off(&member, (c->rows - 1) / ROWS + 1);
    member_offsets(r, member, 3, offsets);
    const int span = ((depth - 1) / (parts * LAYERS * SLICE) + 1) * LAYERS * SLICE;
    const int first = LESSER(part * span, depth), terms = LESSER(span, depth - first);

    patch sum = {0};
    scalar total[OWN];
    add_steps(feed_from(r, LEFT, offsets[LEFT], top, first, terms),
              feed_from(r, RIGHT, offsets[RIGHT], left, first, terms), terms, &sum, m->stages);
    join_layers(&sum, total, m);
    if (VARIANT & TILES_IN_PARTS && !join_parts(r, (int)block, total, m)) return;
    store_tile(r, offsets[PRODUCT], top, left, total);
}
