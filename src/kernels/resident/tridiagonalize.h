/* Steps of the reduction of a Hermitian matrix M; see resident.h. Step k begins with the reflector (u, tau)
 * of the step before, which has yet to be applied. That is also how a pass of condense.h leaves things.
 *
 * Each block sends its entries of p = tau M u, and of column k. All then work out the same w = p - (p^H u)
 * tau u / 2, the same column k of M - u w^H - w u^H, and from that the same next reflector. */
#pragma once
#include "kernels/resident/holding.h"

typedef struct ALIGNED(16) block_memory {
    scalar sums[WARPS * LINES], entries[LINES], own_u[LINES], own_w[LINES], lead;
    real gammas[WARPS], tails[WARPS];
    near_shelf shelf;
} block_memory;

/* Subtracts the update of (u, w), if there is one, and begins step k's products with its vector. */
FN void sweep_lines(const holding *h, int k, lines *a, const scalar *u, const scalar *w, const scalar *vector,
                    block_memory *m) {
    scalar products[LINES];
    EACH_LINE(i) {
        scalar line[DEPTH];
        load_line(a, i, line);
        if (u) {
            EACH(c, DEPTH) line[c] = sub_product(sub_product(line[c], u[c], m->own_w[i]), w[c], m->own_u[i]);
            store_line(a, i, line);
        }
        products[i] = along_line(vector, line);
        if (position_of(h, 0) == k) m->entries[i] = line[0];
    }
    begin_sums(LINES, products, m->sums);
}

FN void send_step(const holding *h, int k, scalar tau, block_memory *m) {
    const int t = thread_index();
    block_sync();
    if (t >= LINES || h->top + t >= h->lines) return;
    post(box_of(h, BOX_OF_PRODUCTS, k) + h->top + t, k,
         mul(tau, conjugate(end_sum(LINES, WARPS, m->sums, t))));
    post(box_of(h, BOX_OF_ENTRIES, k) + h->top + t, k, conjugate(m->entries[t]));
}

/* Gives w, and the updated column k in x. */
FN void receive_step(const holding *h, int k, const scalar *u, scalar tau, scalar *w, scalar *x,
                     block_memory *m) {
    scalar heads[2], dot = constant(0);
    collect_boxes(h, k, w, x, heads);
    EACH(c, DEPTH) dot = add_product(dot, conjugate(w[c]), u[c]);
    begin_total(m->gammas, re(mul(tau, dot)));
    block_sync();
    const real half = HALF * end_total(WARPS, m->gammas);
    const scalar head = conjugate(sub(heads[BOX_OF_PRODUCTS], from_real(half)));
    EACH(c, DEPTH) {
        w[c] = sub(w[c], scaled(u[c], half)), x[c] = sub(sub_product(x[c], u[c], head), w[c]);
        if ((unsigned)(position_of(h, c) - h->top) < LINES)
            m->own_u[thread_index() % LINES] = conjugate(u[c]),
                                      m->own_w[thread_index() % LINES] = conjugate(w[c]);
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const int first = r->launch.resident.first_step, last = r->launch.resident.end_step;
    const holding h = holding_of(r, block);
    if (is_passed_over(r, h.member)) return;
    lines a;
    scalar u[DEPTH], w[DEPTH], x[DEPTH];
    scalar tau = first ? column_of(&h, RESIDENT_NOTES, NOTE_TAU)[first - 1] : constant(0);
    find_shelves(&h, block, m->shelf, &a), move_lines(&h, &a, first, true);
    EACH(c, DEPTH)
        u[c] = first && position_of(&h, c) < h.positions
                   ? column_of(&h, RESIDENT_REFLECTORS, first - 1)[position_of(&h, c)]
                   : constant(0);
    sweep_lines(&h, first, &a, (scalar *)0, (scalar *)0, u, m);

    ROLLED for (int k = first; k < last; k++) {
        send_step(&h, k, tau, m);
        if (is_finished_by(&h, k)) return;
        receive_step(&h, k, u, tau, w, x, m);
        if (is_last_block(&h) && position_of(&h, 0) == k) diagonal_of(&h, 0)[k] = re(x[0]);
        if (k == h.lines - 1) return;
        begin_reflector(&h, k + 1, x, &m->lead, m->tails);
        block_sync();
        const reflector next = make_reflector(m->lead, end_total(WARPS, m->tails));
        end_reflector(&h, k + 1, x, next);
        sweep_lines(&h, k + 1, &a, u, w, x, m);
        EACH(c, DEPTH) u[c] = x[c];
        tau = next.tau;
    }
    move_lines(&h, &a, last, false);
}
