/* Householder QR as a relay (see relay.h), on a scaled matrix, in whose upper triangle it leaves R. A step
 * publishes v, with tau as its note. With VARIANT, a later launch makes the matrix Q from those. */
#pragma once
#include "kernels/relay/column_share.h"
#include "math/scalar/reflector.h"
#include "math/warp/block_sums.h"

typedef struct ALIGNED(16) block_memory {
    scalar sums[2][WARPS * LINES]; /* for even and odd steps, and */
    scalar along[WARPS][LINES];    /* a copy for each warp; so a step has one barrier */
    scalar lead;
    real tails[WARPS];
    int ticket;
} block_memory;

/* tau v^H times each column. */
FN const scalar *project(const column_share *s, int k, scalar a[LINES][DEPTH], const scalar *v, scalar tau,
                         block_memory *m) {
    scalar own[LINES], *along = m->along[thread_index() / WARP];
    EACH(i, LINES) own[i] = constant(0);
    EACH(c, DEPTH)
        if (is_in_use(s, c, k / BLOCK))
            EACH(i, LINES) own[i] = add_product(own[i], conjugate(v[c]), a[i][c]);
    begin_sums(LINES, own, m->sums[k & 1]);
    block_sync();
    if (warp_lane() < LINES)
        along[warp_lane()] = mul(tau, end_sum(LINES, WARPS, m->sums[k & 1], warp_lane()));
    warp_sync();
    return along;
}

/* Applies so many published steps, from step k on: forwards for R, and backwards for Q. */
FN void follow(const column_share *s, int k, int count, scalar a[LINES][DEPTH], block_memory *m) {
    const int way = VARIANT ? -1 : 1;
    glimpse next;
    if (count) look_at_step(s, k, k / BLOCK, &next);
    ROLLED for (; count-- > 0; k += way) {
        scalar v[DEPTH], tau = await_step(s, k, k / BLOCK, &next, v);
        if (count) look_at_step(s, k + way, (k + way) / BLOCK, &next);
        subtract_outer(s, a, k / BLOCK, v, project(s, k, a, v, VARIANT ? tau : conjugate(tau), m));
    }
}

FN void lead(const column_share *s, int k, scalar a[LINES][DEPTH], block_memory *m) {
    scalar v[DEPTH], head = constant(0);
    real tail = 0;
    EACH(c, DEPTH)
        head = choose(row_of(c) == k, a[0][c], head), tail += row_of(c) > k ? tail_term(a[0][c]) : 0;
    if (thread_index() == k % BLOCK) m->lead = head;
    begin_total(m->tails, tail);
    block_sync();
    const reflector h = make_reflector(m->lead, end_total(WARPS, m->tails));
    EACH(c, DEPTH) v[c] = row_of(c) > k ? mul(a[0][c], h.gain) : constant(row_of(c) == k ? 1 : 0);
    publish_step(s, k, k / BLOCK, v, h.tau);
    EACH(c, DEPTH) a[0][c] = choose(row_of(c) == k, from_real(h.beta), a[0][c]);
    store_column(s, k, a[0]);
    subtract_and_drop(a, v, project(s, k, a, v, conjugate(h.tau), m));
}

FN bool has_no_factors(const record *r, const column_share *s) {
    return *info_of(r, s->member) == INFO_NOT_FINITE;
}

/* The last columns take longest, and so go first. */
FN void form_q(const record *r, index64 block, block_memory *m) {
    const int blocks = (int)r->count * (((int)r->operand[RELAY_MATRIX].cols + LINES - 1) / LINES);
    const column_share s = share_of(r, blocks - 1 - (int)block);
    if (has_no_factors(r, &s)) return;
    const int count = LESSER(s.left + LINES, s.steps);
    scalar a[LINES][DEPTH];
    EACH(i, LINES)
        EACH(c, DEPTH) a[i][c] = constant(row_of(c) == s.left + i ? 1 : 0);
    follow(&s, count - 1, count, a, m);
    store_columns(&s, s.left, a);
}

FN void find_r(const record *r, block_memory *m) {
    const column_share s = share_of(r, take_ticket(r, &m->ticket));
    if (has_no_factors(r, &s)) return;
    scalar a[LINES][DEPTH];
    load_columns(&s, a);
    follow(&s, 0, LESSER(s.left, s.steps), a, m);
    int k = s.left;
    ROLLED for (; k < LESSER(s.left + LINES, s.steps); k++) lead(&s, k, a, m);
    store_columns(&s, k, a);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    if (VARIANT)
        form_q(r, block, m);
    else
        find_r(r, m);
}
