/* Cholesky's method as a relay of tiles; see relay.h. The block of tile (i, j) takes off the products of the
 * tiles to the left of it and of (j, j), as they are published. Then it factors what is left, or divides that
 * by the factor of (j, j). The last tile waits for all, and so gives the status. */
#pragma once
#include "kernels/relay/baton.h"
#include "kernels/relay/cholesky_tile.h"

typedef struct ALIGNED(16) block_memory {
    tile own, left, other;
    int ticket, done;
    unsigned failures[BLOCK / WARP];
} block_memory;

typedef struct place {
    int member, row, column, tiles;
    scalar *published;
    volatile int *board;
} place;

/* Column by column, and in each the diagonal tiles of all members first, so that in a large batch none waits.
 */
FN place place_of(const record *r, int ticket) {
    const int count = (int)r->count, tiles = (int)r->operand[TILES_BOARD].cols;
    int column = 0;
    ROLLED for (; ticket >= count * (tiles - column); column++) ticket -= count * (tiles - column);
    const int below = tiles - column - 1, member = ticket < count ? ticket : (ticket - count) / below;
    place p = {member,
               ticket < count ? column : column + 1 + (ticket - count) % below,
               column,
               tiles,
               entry_of(r, TILES_PUBLISHED, member, 0, 0),
               (int *)r->operand[TILES_BOARD].data + member_offset(r, &r->operand[TILES_BOARD], member)};
    return p;
}

FN scalar *published_tile(const place *p, int row, int column) {
    return p->published + (index64)(row * (row + 1) / 2 + column) * TILE * TILE;
}

/* Waits until both rows have more tiles than that, and gives how many. */
FN int await_rows(const place *p, int first, int second, int had, block_memory *m) {
    if (thread_index() < WARP) {
        const volatile int *count = p->board + (warp_lane() % 2 ? first : second) * BOARD_ROWS + BOARD_DONE;
        int done = *count;
        ROLLED for (int round = 0; warp_ballot(done <= had); round++) await_other_blocks(round),
            done = *count;
        done = (int)LESSER(shuffle_index(done, 0), shuffle_index(done, 1));
        device_fence();
        if (warp_lane() == 0) m->done = done;
    }
    block_sync();
    return m->done;
}

/* Taken off one by one, small terms would each be rounded as the diagonal is. */
FN void take_off_products(const place *p, block_memory *m) {
    patch sums;
    EACH(i, PATCH_ROWS)
        EACH(j, PATCH_COLS) sums[i][j] = constant(0);
    const bool is_diagonal = p->row == p->column;
    ROLLED for (int k = 0, done = 0; k < p->column; k++) {
        if (k < done)
            block_sync();
        else
            done = await_rows(p, p->row, p->column, k, m);
        copy_columns(published_tile(p, p->row, k), TILE, m->left[0], PITCH);
        if (!is_diagonal) copy_columns(published_tile(p, p->column, k), TILE, m->other[0], PITCH);
        block_sync();
        add_products(sums, m->left, is_diagonal ? m->left : m->other);
    }
    subtract_patch(m->own, sums);
}

FN void factor_tile(const record *r, const place *p, block_memory *m) {
    block_sync();
    const unsigned failures = warp_ballot(!(factor_rows(m->own, m->other) > 0));
    if (warp_lane() == 0) m->failures[thread_index() / WARP] = failures;
    block_sync();
    if (thread_index() > 0) return;
    EACH(warp, TILE / WARP)
        if (m->failures[warp] && !p->board[BOARD_FAILED_STEP])
            p->board[BOARD_FAILED_STEP] = p->row * TILE + warp * WARP + lowest_bit(m->failures[warp]) + 1;
    if (p->row == p->tiles - 1)
        *info_of(r, p->member) = p->board[BOARD_NOT_FINITE] ? INFO_NOT_FINITE : p->board[BOARD_FAILED_STEP];
}

FN void divide_tile(const place *p, block_memory *m) {
    await_rows(p, p->column, p->column, p->column, m);
    copy_columns(published_tile(p, p->column, p->column), TILE, m->other[0], PITCH);
    block_sync();
    divide_rows(m->own, m->other);
    block_sync();
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    (void)block;
    const place p = place_of(r, take_ticket(r, &m->ticket));
    const bool is_diagonal = p.row == p.column;
    const int top = p.row * TILE, left = p.column * TILE;
    const strided factor = strided_member(r, TILES_FACTOR, p.member);
    if (!read_tile(window_at(strided_member(r, TILES_GIVEN, p.member), top, left), is_diagonal, m->own))
        p.board[BOARD_NOT_FINITE] = true;
    if (p.column) take_off_products(&p, m);
    if (is_diagonal)
        factor_tile(r, &p, m);
    else
        divide_tile(&p, m);
    copy_columns(is_diagonal ? m->other[0] : m->own[0], PITCH, published_tile(&p, p.row, p.column), TILE);
    block_sync();
    if (thread_index() == 0) device_fence(), p.board[p.row * BOARD_ROWS + BOARD_DONE] = p.column + 1;
    if (!factor.data) return;
    write_tile(window_at(factor, top, left), is_diagonal, m->own);
    if (!is_diagonal) write_tile(window_at(factor, left, top), false, 0);
}
