/* eigh, a team a matrix: A = Q T Q^H by Householder reflections with a row in each line, T = Z diag(w) Z^T by
 * divide and conquer, and V = Q Z with a column in each line. */
#pragma once
#include "kernels/scalar.h"

enum { A, VALUES, VECTORS };
enum { ORDER = ROWS, MOST_POLES = 128, WITH_VECTORS = WANTED >> VECTORS & 1 };
enum { LINE_BYTES = ORDER * (int)sizeof(scalar), PARTS = LINE_BYTES <= 256 ? 1 : LINE_BYTES <= 1024 ? 2 : 4 };

#include "kernels/team_phase.h"
#include "kernels/team_reflectors.h"
#include "kernels/tridiagonal_merge.h"

#include "kernels/team_divide.h" /* after the merge that it runs */

enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + 64)) };

typedef struct ALIGNED(16) team_memory {
    reflectors q;
    scalar product[ORDER];
    real d[ORDER], e[ORDER];
    divide_memory divide;
    warp_slots slots[2];
    scalar head;
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN survey load_hermitian_row(const record *r, index64 member, int first, scalar *row) {
    const stack *s = &r->operand[A];
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member);
    /* The upper triangle is the lower one of the transpose, conjugated. */
    bool upper = r->parameter[0] != 0;
    index64 down = upper ? s->col_stride : s->row_stride, across = upper ? s->row_stride : s->col_stride;
    int i = own_line() - first;
    const scalar *in_row = a + i * down, *in_column = a + i * across;
    survey seen = survey_begin();
    OWNED(t) {
        int j = position(t) - first;
        scalar entry = i < 0 || j < 0 ? constant(0) : *(j <= i ? in_row + j * across : in_column + j * down);
        row[t] = j == i ? from_real(re(entry)) : (j < i) == upper ? conjugate(entry) : entry;
    }
    OWNED(t) survey_add(&seen, row[t]);
    return seen;
}

/* Step k reflects column k onto its entry k + 1. With p = tau A v and c = Re(tau p^H v), the rest of A
 * becomes A - v p^H - (p - c v) v^H. */
FN void tridiagonalize(int first, scalar *row, team_memory *m) {
    int i = own_line();
    bool writes = own_part() == 0;
    if (writes && i < first) m->d[i] = m->e[i] = 0;
    ROLLED for (int k = first; k < ORDER - 1; k++) {
        int at = k + 1;
        scalar x = line_entry(row, k), *v = reflector_at(&m->q, at);
        if (writes && i == at) m->head = x;
        real tail = team_sum(i > at ? abs2(x) : 0, &m->slots[1]);
        reflector h = make_reflector(m->head, tail);
        scalar vi = i > at ? mul(x, h.gain) : constant(i == at ? 1 : 0);
        if (writes && i >= stretch_start(at)) v[i] = vi;
        if (writes && i == k) m->d[k] = re(x), m->e[k] = h.beta, m->q.tau[at] = h.tau;
        team_sync();

        scalar p = mul(h.tau, line_dot(row, v, at, false));
        if (i < at) p = constant(0);
        if (writes) m->product[i] = p;
        real c = team_sum(re(mul(mul(h.tau, conjugate(p)), vi)), &m->slots[0]);
        p = sub(p, scaled(vi, c));
        OWNED_FROM(t, at) {
            row[t] = sub_product(row[t], vi, conjugate(m->product[position(t)]));
            row[t] = sub_product(row[t], p, conjugate(v[position(t)]));
        }
    }
    scalar corner = line_entry(row, ORDER - 1);
    if (writes && i == ORDER - 1) m->d[i] = re(corner), m->e[i] = 0;
    team_sync();
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int first = ORDER - (int)r->operand[A].rows, own = own_line();

    scalar line[OWN];
    real largest = team_largest(load_hermitian_row(r, member, first, line), &m->slots[0]);
    scaling scale = unit_scaling(largest);
    OWNED(t) line[t] = is_infinite(largest) ? constant(0) : scale_down(scale, line[t]);
    tridiagonalize(first, line, m);

    real z[OWN];
    merge how;
    solution pair = torn_line(m->d[own], own ? m->e[own - 1] : 0, m->e[own]);
    team_divide(m->d, m->e, 1, &m->divide, &how, &pair);
    if (WITH_VECTORS) merge_vectors(ORDER / 2, 0, &m->divide, &how, &pair, z);
    if (own_part() == 0) m->d[own] = pair.value;
    int info = (int)team_max(pair.failed ? (real)(own - first + 1) : 0, &m->slots[1]);
    if (is_infinite(largest)) info = INFO_NOT_FINITE;
    int place = info ? own - first : place_in_order(first, ORDER, m->d);
    bool stores = !is_spare && own >= first;

    const stack *values = &r->operand[VALUES], *vectors = &r->operand[VECTORS];
    if (stores && own_part() == 0 && values->data)
        ((real *)values->data)[member_offset(r, values, member) + place * values->row_stride] =
            info ? not_a_number() : scale_back(scale, pair.value) + 0;
    if (!is_spare && team_rank() == 0) store_info(r, member, info);
    if (!WITH_VECTORS) return;

    OWNED(t) line[t] = from_real(z[t]);
    ROLLED for (int at = ORDER - 1; at > first; at--)
        reflect_column(line, reflector_at(&m->q, at), m->q.tau[at], at);
    fix_line_phase(line, true, info != 0);
    scalar *column =
        (scalar *)vectors->data + member_offset(r, vectors, member) + place * vectors->col_stride;
    OWNED(t)
        if (stores && position(t) >= first) column[(position(t) - first) * vectors->row_stride] = line[t];
}
