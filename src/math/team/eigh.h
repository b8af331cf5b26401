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

/* A real matrix is tridiagonal one step sooner. */
FN int end_of_reflectors(team t) { return IS_COMPLEX ? t.order : t.order - 1; }

/* A step reflects x, the column before the cursor, onto its entry at the cursor. With p = tau A v and
 * g = Re(tau p^H v), the rest of A becomes A - v p^H - (p - g v) v^H. */
FN void tridiagonalize_lines(team t, int first, scalar *row, const eigh_memory *m) {
    const int i = own_line(t);
    const bool writes = own_part(t) == 0;
    scalar x = line_entry(t, row, cursor_at(t, first));
    real d = 0, beside = 0;
    ADVANCE(c, t, first + 1, end_of_reflectors(t)) {
        scalar *v = reflector_at(t, m->q, c);
        if (writes && i == c.at) *m->head = x;
        const real tail = team_sum(t, i > c.at ? abs2(x) : 0, m->slots[1]);
        const reflector h = make_reflector(*m->head, tail);
        const scalar vi = i > c.at ? mul(x, h.gain) : constant(i == c.at ? 1 : 0);
        if (writes && i >= c.from) v[i] = vi;
        if (writes && i == c.at) m->q.tau[i] = h.tau;
        if (i == c.at - 1) d = re(x), beside = h.beta;
        team_sync(t);

        scalar p = mul(h.tau, line_dot(t, row, v, c, false));
        if (i < c.at) p = constant(0);
        if (writes) m->product[i] = p;
        p = sub(p, scaled(vi, team_sum(t, re(mul(mul(h.tau, conjugate(p)), vi)), m->slots[0])));
        OWNED_FROM(e, t, c) {
            row[e] = sub_product(row[e], vi, conjugate(m->product[position(t, e)]));
            row[e] = sub_product(row[e], p, conjugate(v[position(t, e)]));
        }
        x = line_entry(t, row, c);
    }
    const real in_last_column = re(line_entry(t, row, cursor_at(t, t.order - 1)));
    if (!IS_COMPLEX && i == t.order - 2) d = re(x), beside = in_last_column;
    if (writes) m->d[i] = i == t.order - 1 ? in_last_column : d, m->e[i] = beside;
    team_sync(t);
}

/* Takes the line's whole row of A. If vectors are wanted, it leaves the line's column of Z there. */
FN line_value find_eigenvalue(team t, int first, scalar *line, const eigh_memory *m) {
    const int own = own_line(t);
    const real largest = scale_lines(t, line, m->slots[0]);
    tridiagonalize_lines(t, first, line, m);

    merge how;
    solution pair;
    divide_and_conquer(t, m->d, m->e, &m->divide, &how, &pair);
    if (m->divide.with_vectors) {
        real z[MOST_OWN];
        merge_vectors(t, t.order / 2, 0, &m->divide, &how, &pair, z);
        EACH(e, t.own) line[e] = from_real(z[e]);
    }
    const int place = place_in_order(t, pair.value, own >= first, m->d);

    line_value w;
    w.info = is_infinite(largest) ? INFO_NOT_FINITE : INFO_FINE;
    w.place = w.info ? own - first : place;
    w.value = w.info ? not_a_number() : scale_back(unit_scaling(largest), pair.value) + 0;
    return w;
}

/* Turns the line's column of Z into that of V. */
FN void find_eigenvector(team t, int first, bool failed, scalar *line, const eigh_memory *m) {
    reflect_back(t, line, m->q, first + 1, end_of_reflectors(t));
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
