/* A = Q B P^H by Householder reflections from both sides, with a row of A in each line and B real and upper
 * bidiagonal. */
#pragma once
#include "math/team/reflectors.h"

typedef struct bidiagonal {
    reflectors q, p; /* the same, if they need not last */
    real *d, *e;
} bidiagonal;

typedef struct reduction_memory {
    scalar *partial; /* each warp's share of u^H A: [warps][order] */
    scalar *top_row, *product;
    real *slots[2]; /* for each side */
    scalar *head;   /* likewise */
} reduction_memory;

#define REDUCTION_WORK_BYTES(order, parts)                                                                   \
    ((WARPS_OF((order) * (parts)) + 2) * ROOM(scalar, order) + 2 * ROOM(real, WARPS_OF((order) * (parts))) + \
     ROOM(scalar, 2))

FN reduction_memory take_reduction_memory(team t, char **work) {
    reduction_memory m;
    m.partial = TAKE(work, scalar, t.warps * t.order);
    m.top_row = TAKE(work, scalar, t.order);
    m.product = TAKE(work, scalar, t.order);
    m.slots[0] = TAKE(work, real, t.warps);
    m.slots[1] = TAKE(work, real, t.warps);
    m.head = TAKE(work, scalar, 2);
    return m;
}

FN scalar shuffle_scalar_across(scalar z, int flip) {
    return make_scalar(shuffle_across(re(z), flip), IS_COMPLEX ? shuffle_across(im(z), flip) : 0);
}

/* Sums weight x line over the warp's lines, from a cursor's stretch on. In each round two lines swap
 * halves of a chunk, so that a sum costs about one shuffle, not log2 of the lines. */
FN void sum_over_lines(team t, const scalar *line, scalar weight, cursor c, scalar *sums) {
    const int length = chunk_length(t), warp_lines = LESSER(t.threads, WARP) / t.parts;
    EACH(chunk, t.own / length) {
        if (chunk * stretch_length(t) < c.from) continue;
        scalar term[MOST_CHUNK];
        int count = length, held = 0;
        EACH(e, length) term[e] = mul(weight, line[chunk * length + e]);
        UNROLL for (int flip = 1; flip < warp_lines; flip *= 2) {
            bool is_upper = own_line(t) & flip;
            if (count == 1) {
                term[0] = add(term[0], shuffle_scalar_across(term[0], flip * t.parts));
                continue;
            }
            count /= 2, held += is_upper ? count : 0;
            EACH(e, length / 2) {
                if (e >= count) continue;
                swap_if(is_upper, &term[e], &term[e + count]);
                term[e] = add(term[e], shuffle_scalar_across(term[e + count], flip * t.parts));
            }
        }
        if (own_line(t) % warp_lines < length)
            EACH(e, GREATER(length / warp_lines, 1)) sums[position(t, chunk * length + held + e)] = term[e];
    }
}

/* The reflector of a vector whose entry x lies in this line, from the cursor on. Returns its own entry. */
FN scalar share_reflector(team t, scalar x, cursor c, scalar *head, real *slots, reflectors q, real *beta) {
    int i = own_line(t);
    bool writes = own_part(t) == 0;
    if (writes && i == c.at) *head = x;
    real tail = team_sum(t, i > c.at ? abs2(x) : 0, slots);
    reflector h = make_reflector(*head, tail);
    scalar entry = i > c.at ? mul(x, h.gain) : constant(i == c.at ? 1 : 0);
    if (writes && i >= c.from) reflector_at(t, q, c)[i] = entry;
    if (writes && i == c.at) *beta = h.beta, q.tau[i] = h.tau;
    return entry;
}

FN scalar clear_column(team t, const scalar *row, cursor c, const reduction_memory *m, const bidiagonal *b) {
    return share_reflector(t, line_entry(t, row, c), c, &m->head[0], m->slots[0], b->q, &b->d[own_line(t)]);
}

/* For the columns from `first` to `end`. Step k clears column k with (u, tau), so that A becomes A - u w with
 * w = conj(tau) u^H A, and then row k with (v, sigma), so that A becomes A - (sigma A v) v^H. */
FN void bidiagonalize_lines(team t, int first, int end, scalar *row, const reduction_memory *m,
                            const bidiagonal *b) {
    int i = own_line(t);
    if (own_part(t) == 0 && (i < first || i >= end)) b->d[i] = 0;
    if (own_part(t) == 0 && (i < first || i >= end - 1)) b->e[i] = 0;
    scalar ui = clear_column(t, row, cursor_at(t, first), m, b);
    ADVANCE(c, t, first + 1, end) {
        const int k = c.at - 1;
        sum_over_lines(t, row, conjugate(ui), c, m->partial + team_rank(t) / WARP * t.order);
        if (i == k)
            OWNED_FROM(e, t, c) m->top_row[position(t, e)] = row[e];
        team_sync(t);

        scalar w = constant(0), y = constant(0);
        if (i > k) {
            EACH(warp, t.warps) w = add(w, (m->partial + warp * t.order)[i]);
            w = mul(w, conjugate(b->q.tau[k])), y = sub(m->top_row[i], w);
        }
        if (own_part(t) == 0) m->product[i] = w;
        share_reflector(t, conjugate(y), c, &m->head[1], m->slots[1], b->p, &b->e[i - 1]);
        team_sync(t);

        const scalar *v = reflector_at(t, b->p, c);
        OWNED_FROM(e, t, c) row[e] = sub_product(row[e], ui, m->product[position(t, e)]);
        scalar along = mul(b->p.tau[c.at], line_dot(t, row, v, c, false));
        OWNED_FROM(e, t, c) row[e] = sub_product(row[e], along, conjugate(v[position(t, e)]));
        ui = clear_column(t, row, c, m, b);
    }
    team_sync(t);
}
