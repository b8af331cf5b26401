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
    near_shelf shelf;
} block_memory;

/* Subtracts `along` times the right reflector's vector, if there is one, and finds the block's parts of the
 * next step's sums. `column` is its part of that step's column, below the diagonal. */
FN void sweep_across(lines *a, const scalar *along, const scalar *vector, const scalar *column,
                     scalar *parts) {
    EACH(c, DEPTH) parts[c] = constant(0);
    EACH_LINE(i) {
        scalar line[DEPTH];
        load_line(a, i, line);
        if (vector) {
            EACH(c, DEPTH) line[c] = sub_product(line[c], along[i], vector[c]);
            store_line(a, i, line);
        }
        EACH(c, DEPTH) parts[c] = add_product(parts[c], conjugate(column[i]), line[c]);
    }
}

/* A box has a run of parts from each block. Uses them up. */
FN void send_parts(const holding *h, int k, const lines *a, scalar *parts) {
    const int apart = BLOCK / LINES * 2 * (int)h->r->operand[RESIDENT_MAIL].col_stride;
    scalar *slots =
        box_of(h, FIRST_BOX_OF_PARTS + position_of(h, 0) / LINES, k) + h->top + thread_index() % LINES;
    EACH(c, DEPTH)
        if (is_from(h, c, k)) post(slots + c * apart, k, parts[c]);
    if (k < h->top) return;
    scalar *row = parts;
    pick_line(a, k - h->top, row);
    EACH(c, DEPTH)
        if (is_from(h, c, k)) post(box_of(h, BOX_OF_ENTRIES, k) + position_of(h, 0) + c * BLOCK, k, row[c]);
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

/* Gives what becomes of row k, and the y of the update A - column y. */
FN void reflect_left(const holding *h, int k, const scalar *column, scalar *row, scalar *y) {
    scalar heads[2];
    collect_boxes(h, k, y, row, heads);
    const reflector made = make_reflector(heads[BOX_OF_ENTRIES], re(heads[BOX_OF_PRODUCTS]));
    EACH(c, DEPTH) {
        y[c] = mul(conjugate(made.tau), add_product(row[c], conjugate(made.gain), y[c]));
        row[c] = sub(row[c], y[c]), y[c] = mul(y[c], made.gain);
    }

    const int t = thread_index();
    scalar *vector = column_of(h, RESIDENT_REFLECTORS, k);
    if (t < LINES && h->top + t > k && h->top + t < h->lines) vector[h->top + t] = mul(column[t], made.gain);
    if (t == 0 && is_last_block(h)) {
        vector[k] = constant(1), column_of(h, RESIDENT_NOTES, NOTE_TAU)[k] = made.tau;
        diagonal_of(h, 0)[k] = made.beta;
    }
}

/* Subtracts that update, and begins the lines' products with the row. */
FN void sweep_along(const holding *h, int k, lines *a, const scalar *column, const scalar *y,
                    const scalar *row, block_memory *m) {
    scalar products[LINES];
    EACH_LINE(i) {
        scalar line[DEPTH];
        load_line(a, i, line);
        EACH(c, DEPTH) line[c] = sub_product(line[c], column[i], y[c]);
        store_line(a, i, line);
        products[i] = along_line(row, line);
        EACH(c, 2)
            if (position_of(h, c) == k + 1) m->entries[i] = line[c];
    }
    begin_sums(LINES, products, m->sums);
}

/* Makes the row its reflector's vector. Finds what each line loses of that, and the next step's column. */
FN void reflect_right(const holding *h, int k, scalar *row, block_memory *m) {
    const int warp = thread_index() / WARP, i = warp_lane();
    block_sync();
    const reflector made = make_reflector(m->lead, end_total(WARPS, m->tails));
    if (i < LINES) {
        const scalar along = mul(conjugate(made.tau), add_product(m->entries[i], conjugate(made.gain),
                                                                  end_sum(LINES, WARPS, m->sums, i)));
        m->along[warp][i] = along;
        m->column[warp][i] = choose(h->top + i > k + 1, sub(m->entries[i], along), constant(0));
    }
    end_reflector(h, k + 1, row, made);
    warp_sync();
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const int first = r->launch.resident.first_step, last = r->launch.resident.end_step;
    const holding h = holding_of(r, block);
    if (is_passed_over(r, h.member)) return;
    lines a;
    scalar row[DEPTH], parts[DEPTH], y[DEPTH], *column = m->column[thread_index() / WARP];
    find_shelves(&h, block, m->shelf, &a), move_lines(&h, &a, first, true);
    if (thread_index() == 0)
        EACH(i, LINES) load_line(&a, i, row), m->entries[i] = choose(h.top + i > first, row[0], constant(0));
    block_sync();
    if (warp_lane() < LINES) column[warp_lane()] = m->entries[warp_lane()];
    warp_sync();
    sweep_across(&a, (scalar *)0, (scalar *)0, column, parts);

    ROLLED for (int k = first; k < last; k++) {
        send_parts(&h, k, &a, parts);
        send_sums(&h, k, m);
        if (is_finished_by(&h, k)) return;
        reflect_left(&h, k, column, row, y);
        if (k == h.positions - 1) return;
        begin_reflector(&h, k + 1, row, &m->lead, m->tails);
        sweep_along(&h, k, &a, column, y, row, m);
        reflect_right(&h, k, row, m);
        sweep_across(&a, m->along[thread_index() / WARP], row, column, parts);
    }
    move_lines(&h, &a, last, false);
}
