/* Steps of the reduction of a tall or square matrix, which is given transposed: the lines are its rows. See
 * resident.h. Between steps nothing is left to apply.
 *
 * The right reflector's products stay within a block. The left one's are sums over all blocks, of column k
 * times each column: every block sends its parts, adds up those of the columns that have the numbers of its
 * lines, and sends the sums. Column k's own is the square that the reflector needs. */
#pragma once
#include "kernels/resident/holding.h"

typedef struct ALIGNED(16) block_memory {
    scalar parts[WARPS * LINES], sums[WARPS * LINES], entries[LINES];
    scalar column[WARPS][LINES], along[WARPS][LINES]; /* a copy for each warp, which saves a barrier */
    scalar lead;
    real tails[WARPS];
} block_memory;

/* `column` is the block's part of column k, below the diagonal. A box has a run of parts from each block. */
FN void send_parts(const holding *h, int k, scalar a[LINES][DEPTH], const scalar *column) {
    const int apart = BLOCK / LINES * 2 * (int)h->r->operand[RESIDENT_MAIL].col_stride;
    scalar *parts =
        box_of(h, FIRST_BOX_OF_PARTS + position_of(h, 0) / LINES, k) + h->top + thread_index() % LINES;
    scalar x[DEPTH];
    EACH(c, DEPTH) x[c] = constant(0);
    EACH(i, LINES)
        EACH(c, DEPTH) x[c] = add_product(x[c], conjugate(column[i]), a[i][c]);
    EACH(c, DEPTH)
        if (is_from(h, c, k)) post(parts + c * apart, k, x[c]);
    if (k < h->top) return;
    EACH(i, LINES)
        EACH(c, DEPTH) x[c] = choose(h->top + i == k, a[i][c], x[c]);
    EACH(c, DEPTH)
        if (is_from(h, c, k)) post(box_of(h, BOX_OF_ENTRIES, k) + position_of(h, 0) + c * BLOCK, k, x[c]);
}

FN scalar sum_of_parts(const holding *h, int k) {
    const int own = h->top + thread_index() % LINES, end = (h->lines + LINES - 1) & -LINES;
    const scalar *parts = box_of(h, FIRST_BOX_OF_PARTS + h->top / LINES, k) + thread_index();
    scalar sum = constant(0);
    ROLLED for (int first = k & -LINES; first < end; first += DEPTH * BLOCK) {
        const int room = own >= k && own < h->positions ? end - first - thread_index() : 0;
        letter letters[DEPTH];
        EACH(c, DEPTH) letters[c] = letter_at(parts + first + c * BLOCK, c * BLOCK < room);
        await_letters(DEPTH, letters, k);
        EACH(c, DEPTH) sum = add(sum, opened(letters[c]));
    }
    UNROLL for (int flip = LINES; flip < WARP; flip *= 2) sum = add(sum, scalar_across(sum, flip));
    return sum;
}

FN void send_sums(const holding *h, int k, block_memory *m) {
    const int t = thread_index();
    const scalar sum = h->top < h->positions ? sum_of_parts(h, k) : constant(0);
    if (warp_lane() < LINES) m->parts[t / WARP * LINES + warp_lane()] = sum;
    block_sync();
    if (t < LINES && h->top + t < h->positions)
        post(box_of(h, BOX_OF_PRODUCTS, k) + h->top + t, k, end_sum(LINES, WARPS, m->parts, t));
}

/* Gives what becomes of row k. */
FN void reflect_left(const holding *h, int k, scalar a[LINES][DEPTH], const scalar *column, scalar *row) {
    scalar heads[2], y[DEPTH];
    collect_boxes(h, k, y, row, heads);
    const reflector made = make_reflector(heads[BOX_OF_ENTRIES], re(heads[BOX_OF_PRODUCTS]));
    EACH(c, DEPTH) {
        y[c] = mul(conjugate(made.tau), add_product(row[c], conjugate(made.gain), y[c]));
        row[c] = sub(row[c], y[c]), y[c] = mul(y[c], made.gain);
    }
    EACH(i, LINES)
        EACH(c, DEPTH) a[i][c] = sub_product(a[i][c], column[i], y[c]);

    const int t = thread_index();
    scalar *vector = column_of(h, RESIDENT_REFLECTORS, k);
    if (t < LINES && h->top + t > k && h->top + t < h->lines) vector[h->top + t] = mul(column[t], made.gain);
    if (t == 0 && is_last_block(h)) {
        vector[k] = constant(1), column_of(h, RESIDENT_NOTES, NOTE_TAU)[k] = made.tau;
        diagonal_of(h, 0)[k] = made.beta;
    }
}

/* Also finds the next step's column. */
FN void reflect_right(const holding *h, int k, scalar a[LINES][DEPTH], scalar *row, block_memory *m) {
    const int warp = thread_index() / WARP, i = warp_lane();
    EACH(c, 2)
        if (position_of(h, c) == k + 1)
            EACH(line, LINES) m->entries[line] = a[line][c];
    begin_reflector(h, k + 1, row, &m->lead, m->tails);
    sum_along_lines(a, row, m->sums);
    block_sync();
    const reflector made = make_reflector(m->lead, end_total(WARPS, m->tails));
    if (i < LINES) {
        const scalar along = mul(conjugate(made.tau), add_product(m->entries[i], conjugate(made.gain),
                                                                  end_sum(LINES, WARPS, m->sums, i)));
        m->along[warp][i] = along;
    }
    warp_sync();
    if (i < LINES)
        m->column[warp][i] = choose(h->top + i > k + 1, sub(m->entries[i], m->along[warp][i]), constant(0));
    end_reflector(h, k + 1, row, made, RESIDENT_RIGHT_REFLECTORS, RESIDENT_RIGHT_NOTES);
    EACH(line, LINES)
        EACH(c, DEPTH) a[line][c] = sub_product(a[line][c], m->along[warp][line], row[c]);
    warp_sync();
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const int first = r->launch.resident.first_step, last = r->launch.resident.end_step;
    const holding h = holding_of(r, block);
    scalar a[LINES][DEPTH], row[DEPTH], *column = m->column[thread_index() / WARP];
    move_lines(&h, a, first, true);
    if (thread_index() == 0)
        EACH(i, LINES) m->entries[i] = choose(h.top + i > first, a[i][0], constant(0));
    block_sync();
    if (warp_lane() < LINES) column[warp_lane()] = m->entries[warp_lane()];
    warp_sync();

    ROLLED for (int k = first; k < last; k++) {
        send_parts(&h, k, a, column);
        send_sums(&h, k, m);
        if (is_finished_by(&h, k)) return;
        reflect_left(&h, k, a, column, row);
        if (k == h.positions - 1) return;
        reflect_right(&h, k, a, row, m);
    }
    move_lines(&h, a, last, false);
}
