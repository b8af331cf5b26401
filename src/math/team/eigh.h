/* A = Q T Q^H by Householder reflections with a row in each line, T = Z diag(w) Z^T by divide and conquer,
 * and V = Q Z with a column in each line. A thread has one line. A smaller matrix takes the lines and
 * positions from `first` on, with zeros before them, so that loops "from k on" skip the padding for free. */
#pragma once
#include "math/team/divide.h"
#include "math/team/phase.h"
#include "math/team/reflectors.h"
#include "math/team/tile.h"

typedef struct eigh_memory {
    reflectors q;
    scalar *product;
    real *d, *e;
    divide_memory divide;
    real *slots[2];
    scalar *head;
} eigh_memory;

#define EIGH_WORK_BYTES(order, parts, with_vectors)                                                          \
    (REFLECTORS_BYTES(order, parts) + ROOM(scalar, order) + 2 * ROOM(real, order) +                          \
     DIVIDE_WORK_BYTES(order, false, with_vectors) + 2 * ROOM(real, WARPS_OF((order) * (parts))) +           \
     ROOM(scalar, 1))

FN eigh_memory take_eigh_memory(team t, bool with_vectors, char **work) {
    eigh_memory m;
    m.q = take_reflectors(t, work);
    m.product = TAKE(work, scalar, t.order);
    m.d = TAKE(work, real, t.order);
    m.e = TAKE(work, real, t.order);
    m.divide = take_divide_memory(t, false, with_vectors, work);
    m.slots[0] = TAKE(work, real, t.warps);
    m.slots[1] = TAKE(work, real, t.warps);
    m.head = TAKE(work, scalar, 1);
    return m;
}

/* Step k reflects column k onto its entry k + 1. With p = tau A v and c = Re(tau p^H v), the rest of A
 * becomes A - v p^H - (p - c v) v^H. */
FN void tridiagonalize_lines(team t, int first, scalar *row, const eigh_memory *m) {
    const int i = own_line(t), last = t.order - 1;
    const bool writes = own_part(t) == 0;
    if (writes && i < first) m->d[i] = m->e[i] = 0;
    ROLLED for (int k = first; k < last; k++) {
        int at = k + 1;
        scalar x = line_entry(t, row, k), *v = reflector_at(t, m->q, at);
        if (writes && i == at) *m->head = x;
        real tail = team_sum(t, i > at ? abs2(x) : 0, m->slots[1]);
        reflector h = make_reflector(*m->head, tail);
        scalar vi = i > at ? mul(x, h.gain) : constant(i == at ? 1 : 0);
        if (writes && i >= stretch_start(t, at)) v[i] = vi;
        if (writes && i == k) m->d[k] = re(x), m->e[k] = h.beta, m->q.tau[at] = h.tau;
        team_sync(t);

        scalar p = mul(h.tau, line_dot(t, row, v, at, false));
        if (i < at) p = constant(0);
        if (writes) m->product[i] = p;
        real c = team_sum(t, re(mul(mul(h.tau, conjugate(p)), vi)), m->slots[0]);
        p = sub(p, scaled(vi, c));
        OWNED_FROM(e, t, at) {
            row[e] = sub_product(row[e], vi, conjugate(m->product[position(t, e)]));
            row[e] = sub_product(row[e], p, conjugate(v[position(t, e)]));
        }
    }
    scalar corner = line_entry(t, row, last);
    if (writes && i == last) m->d[i] = re(corner), m->e[i] = 0;
    team_sync(t);
}

/* Takes the line's whole row of A. If vectors are wanted, it leaves the line's column of Z there. */
FN line_value find_eigenvalue(team t, int first, scalar *line, const eigh_memory *m) {
    const int own = own_line(t);
    const real largest = scale_lines(t, line, m->slots[0]);
    tridiagonalize_lines(t, first, line, m);

    merge how;
    solution pair = torn_line(m->d[own], own ? m->e[own - 1] : 0, m->e[own]);
    divide_and_conquer(t, m->d, m->e, 1, &m->divide, &how, &pair);
    if (m->divide.with_vectors) {
        real z[MOST_OWN];
        merge_vectors(t, t.order / 2, 0, &m->divide, &how, &pair, z);
        EACH(e, t.own) line[e] = from_real(z[e]);
    }
    if (own_part(t) == 0) m->d[own] = pair.value;
    team_sync(t);

    line_value w;
    w.info = is_infinite(largest) ? INFO_NOT_FINITE : INFO_FINE;
    w.place = w.info ? own - first : place_in_order(t, first, t.order, m->d);
    w.value = w.info ? not_a_number() : scale_back(unit_scaling(largest), pair.value) + 0;
    return w;
}

/* Turns the line's column of Z into that of V. */
FN void find_eigenvector(team t, int first, bool failed, scalar *line, const eigh_memory *m) {
    reflect_back(t, line, m->q, first + 1, t.order - 1);
    fix_line_phase(t, line, true, failed);
}

/* From the lower triangle of `a`, n x n, which `with_vectors` (a constant) becomes V. Returns the status. */
FN int team_eigh(team t, int n, bool with_vectors, tile a, real *values, char *work) {
    const eigh_memory m = take_eigh_memory(t, with_vectors, &work);
    const int first = t.order - n, i = own_line(t) - first;
    scalar line[MOST_OWN];
    team_sync(t);
    EACH(e, t.own) {
        const int j = position(t, e) - first;
        const scalar z = i < 0 || j < 0 ? constant(0) : *cell(a, GREATER(i, j), LESSER(i, j));
        line[e] = j == i ? from_real(re(z)) : j < i ? z : conjugate(z);
    }
    const line_value w = find_eigenvalue(t, first, line, &m);
    if (i >= 0 && own_part(t) == 0) values[w.place] = w.value;
    if (with_vectors) {
        find_eigenvector(t, first, w.info != INFO_FINE, line, &m);
        EACH(e, t.own)
            if (i >= 0 && position(t, e) >= first) *cell(a, position(t, e) - first, w.place) = line[e];
    }
    team_sync(t);
    return w.info;
}
