/* A = Q B P^H by Householder reflections from both sides, with a row of A in each line and B real and upper
 * bidiagonal. The including file defines WITH_VECTORS. */
#pragma once
#include "kernels/team_reflectors.h"

typedef struct ALIGNED(16) bidiagonal {
    reflectors sides[WITH_VECTORS ? 2 : 1]; /* Q's, then P's */
    real d[ORDER], e[ORDER];
} bidiagonal;

typedef struct ALIGNED(16) reduction_memory {
    scalar partial[TEAM_WARPS][ORDER]; /* each warp's share of u^H A */
    scalar top_row[ORDER], product[ORDER];
    warp_slots slots[2];
    scalar head[2];
} reduction_memory;

enum { WARP_LINES = LESSER(TEAM, WARP) / PARTS };

FN scalar shuffle_scalar_across(scalar z, int flip) {
    return make_scalar(shuffle_across(re(z), flip), IS_COMPLEX ? shuffle_across(im(z), flip) : 0);
}

/* Sums weight x line over the warp's lines, at the positions from `at` on. In each round two lines swap
 * halves of a chunk, so that a sum costs about one shuffle, not log2 of the lines. */
FN void sum_over_lines(const scalar *line, scalar weight, int at, scalar *sums) {
    EACH(chunk, OWN / CHUNK) {
        if ((chunk + 1) * STRETCH <= at) continue;
        scalar term[CHUNK];
        int count = CHUNK, held = 0;
        EACH(t, CHUNK) term[t] = mul(weight, line[chunk * CHUNK + t]);
        UNROLL for (int flip = 1; flip < WARP_LINES; flip *= 2) {
            bool is_upper = own_line() & flip;
            if (count == 1) {
                term[0] = add(term[0], shuffle_scalar_across(term[0], flip * PARTS));
                continue;
            }
            count /= 2, held += is_upper ? count : 0;
            EACH(t, CHUNK / 2) {
                if (t >= count) continue;
                swap_if(is_upper, &term[t], &term[t + count]);
                term[t] = add(term[t], shuffle_scalar_across(term[t + count], flip * PARTS));
            }
        }
        if (own_line() % WARP_LINES < CHUNK)
            EACH(t, GREATER(CHUNK / WARP_LINES, 1)) sums[position(chunk * CHUNK + held + t)] = term[t];
    }
}

/* The reflector of a vector whose entry x lies in this line, from position `at` on. Returns its own entry. */
FN scalar share_reflector(scalar x, int at, int side, reduction_memory *m, reflectors *q, real *beta) {
    int i = own_line();
    bool writes = own_part() == 0;
    if (writes && i == at) m->head[side] = x;
    real tail = team_sum(i > at ? abs2(x) : 0, &m->slots[side]);
    reflector h = make_reflector(m->head[side], tail);
    scalar entry = i > at ? mul(x, h.gain) : constant(i == at ? 1 : 0);
    if (writes && i >= stretch_start(at)) reflector_at(q, at)[i] = entry;
    if (writes && i == at) *beta = h.beta, q->tau[at] = h.tau;
    return entry;
}

/* For the columns from `first` to `end`. Step k clears column k with (u, tau), so that A becomes A - u w with
 * w = conj(tau) u^H A, and then row k with (v, sigma), so that A becomes A - (sigma A v) v^H. */
FN void team_bidiagonalize(int first, int end, scalar *row, reduction_memory *m, bidiagonal *b) {
    int i = own_line();
    reflectors *q = &b->sides[0], *p = &b->sides[WITH_VECTORS];
    if (own_part() == 0 && (i < first || i >= end)) b->d[i] = 0;
    if (own_part() == 0 && (i < first || i >= end - 1)) b->e[i] = 0;
    ROLLED for (int k = first;; k++) {
        int at = k + 1;
        scalar ui = share_reflector(line_entry(row, k), k, 0, m, q, &b->d[k]);
        if (at == end) break;
        sum_over_lines(row, conjugate(ui), at, m->partial[team_rank() / WARP]);
        if (i == k)
            OWNED_FROM(t, at) m->top_row[position(t)] = row[t];
        team_sync();

        scalar w = constant(0), y = constant(0);
        if (i >= at) {
            EACH(warp, TEAM_WARPS) w = add(w, m->partial[warp][i]);
            w = mul(w, conjugate(q->tau[k])), y = sub(m->top_row[i], w);
        }
        if (own_part() == 0) m->product[i] = w;
        share_reflector(conjugate(y), at, 1, m, p, &b->e[k]);
        team_sync();

        const scalar *v = reflector_at(p, at);
        OWNED_FROM(t, at) row[t] = sub_product(row[t], ui, m->product[position(t)]);
        scalar along = mul(p->tau[at], line_dot(row, v, at, false));
        OWNED_FROM(t, at) row[t] = sub_product(row[t], along, conjugate(v[position(t)]));
    }
    team_sync();
}
