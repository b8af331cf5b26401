/* Householder QR with columns for lines, each scaled by itself. A column's owner publishes its whole vector
 * v, with zeros above the diagonal, so that H = I - tau v v^H singles out no register. A smaller matrix takes
 * the first rows and columns, with zeros after them. */
#pragma once
#include "math/scalar/reflector.h"
#include "math/team/lines.h"
#include "math/team/tile.h"
#include "math/warp/group_sum.h"

typedef struct qr_memory {
    scalar *vectors; /* each from the first row of its phase on */
    scalar *tau;
    real *beta;
    unsigned *slots;
} qr_memory;

#define QR_PHASES(order, parts) LESSER(4, (order) / (parts) / RUN)
#define QR_VECTOR_ENTRIES(order, parts) ((order) * ((order) + (order) / QR_PHASES(order, parts)) / 2)
#define QR_WORK_BYTES(order, parts)                                                                          \
    (ROOM(scalar, QR_VECTOR_ENTRIES(order, parts)) + ROOM(scalar, order) + ROOM(real, order) +               \
     ROOM(unsigned, WARPS_OF((order) * (parts))))

FN qr_memory take_qr_memory(team t, char **work) {
    qr_memory m;
    m.vectors = TAKE(work, scalar, QR_VECTOR_ENTRIES(t.order, t.parts));
    m.tau = TAKE(work, scalar, t.order);
    m.beta = TAKE(work, real, t.order);
    m.slots = TAKE(work, unsigned, t.warps);
    return m;
}

FN int column_of(team t, int line) { return line * t.depth + own_line(t); }

/* Step k's vector, to be indexed by row. */
FN scalar *qr_vector(team t, team_phase phase, int k, const qr_memory *m) {
    const int top = phase.first, steps = phase.end - top;
    return m->vectors + (top * (2 * t.order - top + steps) / 2 + (k - top) * (t.order - top) - top);
}

/* Column k's reflector, with v as the column stands but for its head, so that it need not be divided. */
FN void publish_reflector(team t, const scalar *line, team_phase phase, int k, const qr_memory *m) {
    const int head_offset = k - own_part(t) * RUN;
    scalar x[MOST_OWN], head = constant(0);
    real squares[2] = {0, 0};
    real_bits seen = 0;
    SPAN(e, phase.done, t.own) {
        const bool can_be_head = e < phase.done + phase.entries;
        x[e] = can_be_head && run_offset(t, e) <= head_offset ? constant(0) : line[e];
        if (can_be_head) head = choose(run_offset(t, e) == head_offset, line[e], head);
        squares[e % 2] += abs2(x[e]), seen |= to_bits(re(x[e])) | to_bits(im(x[e]));
    }
    real tail = squares[0] + squares[1] + (seen & MAGNITUDE_BITS ? LEAST_NORMAL : 0);
    head = group_sum(head, t.parts);
    reflector h = make_reflector(head, re(group_sum(from_real(tail), t.parts)));
    if (column_of(t, phase.line) != k) return;
    scalar *v = qr_vector(t, phase, k, m);
    SPAN(e, phase.done, t.own) v[position(t, e)] = x[e];
    if ((int)((unsigned)k / RUN % t.parts) != own_part(t)) return;
    v[k] = sub(head, from_real(h.beta)), m->beta[k] = h.beta;
    m->tau[k] = rough_size(h.gain) == 0 ? constant(0) : scaled(conjugate(h.gain), -reciprocal(h.beta));
}

FN void reflect_share(team t, share a, team_phase phase, const scalar *vector, scalar tau) {
    scalar v[MOST_OWN];
    SPAN(e, phase.done, t.own) v[e] = vector[position(t, e)];
    SPAN(l, phase.line, t.lines) {
        scalar sum[2] = {constant(0), constant(0)};
        SPAN(e, phase.done, t.own) sum[e % 2] = add_product(sum[e % 2], conjugate(v[e]), a[l][e]);
        scalar along = mul(tau, group_sum(add(sum[0], sum[1]), t.parts));
        SPAN(e, phase.done, t.own) a[l][e] = sub_product(a[l][e], along, v[e]);
    }
}

/* Brings each column to about 1, and notes its largest entry. Returns the status. */
FN int scale_share(team t, share a, real *largest, const qr_memory *m) {
    real poison = 0;
    EACH(l, t.lines) {
        survey seen = survey_begin();
        EACH(e, t.own) survey_add(&seen, a[l][e]);
        scaling s = unit_scaling(largest[l] = line_max(t, seen.largest));
        EACH(e, t.own) a[l][e] = scale_down(s, a[l][e]);
        poison += seen.poison;
    }
    return team_greatest(t, is_nan(poison), m->slots) ? INFO_NOT_FINITE : INFO_FINE;
}

FN void reflect_to_triangle(team t, share a, int steps, const qr_memory *m) {
    const int phases = QR_PHASES(t.order, t.parts);
    EACH(p, phases) {
        const team_phase phase = nth_phase(t, p, phases);
        ROLLED for (int k = phase.first; k < LESSER(phase.end, steps); k++) {
            if (t.threads <= WARP || (unsigned)k % t.depth * t.parts / WARP == (unsigned)team_rank(t) / WARP)
                publish_reflector(t, a[phase.line], phase, k, m);
            team_sync(t);
            reflect_share(t, a, phase, qr_vector(t, phase, k, m), conjugate(m->tau[k]));
        }
    }
}

/* What the reflectors left on and below the diagonal is beta and zeros, but for rounding. */
FN void form_r(team t, share a, int steps, const real *largest, const qr_memory *m) {
    EACH(l, t.lines) {
        const int j = column_of(t, l), diagonal = j - position(t, 0);
        const scalar beta = from_real(j < steps ? m->beta[j] : 0);
        const scaling s = unit_scaling(largest[l]);
        EACH(e, t.own) {
            const int offset = run_offset(t, e);
            const scalar z = offset < diagonal ? a[l][e] : choose(offset == diagonal, beta, constant(0));
            a[l][e] = offset >= (l + 1) * t.depth ? constant(0) : scale_scalar_back(s, z);
        }
    }
}

FN void form_q(team t, share a, int steps, const qr_memory *m) {
    const int phases = QR_PHASES(t.order, t.parts);
    EACH(l, t.lines)
        EACH(e, t.own) a[l][e] = constant(position(t, e) == column_of(t, l) ? 1 : 0);
    DOWN(p, phases - 1, 0) {
        const team_phase phase = nth_phase(t, p, phases);
        ROLLED for (int k = LESSER(phase.end, steps) - 1; k >= phase.first; k--) {
            reflect_share(t, a, phase, qr_vector(t, phase, k, m), m->tau[k]);
        }
    }
}

FN void put_columns(team t, int rows, int cols, share a, bool failed, tile to) {
    EACH(l, t.lines)
        EACH(e, t.own)
            if (position(t, e) < rows && column_of(t, l) < cols)
                *cell(to, position(t, e), column_of(t, l)) = failed ? not_a_scalar() : a[l][e];
}

/* With k the lesser of its sides, the first k columns of `a` become Q, and r, k x cols, becomes R. Returns
 * the status. */
FN int team_qr(team t, int rows, int cols, tile a, tile r, char *work) {
    const qr_memory m = take_qr_memory(t, &work);
    const int steps = LESSER(rows, cols);
    share columns;
    real largest[MOST_LINES];
    team_sync(t);
    EACH(l, t.lines)
        EACH(e, t.own) {
            const int i = position(t, e), j = column_of(t, l);
            columns[l][e] = i < rows && j < cols ? *cell(a, i, j) : constant(0);
        }
    const int info = scale_share(t, columns, largest, &m);
    reflect_to_triangle(t, columns, steps, &m);
    form_r(t, columns, steps, largest, &m);
    put_columns(t, steps, cols, columns, info != INFO_FINE, r);
    form_q(t, columns, steps, &m);
    put_columns(t, rows, steps, columns, info != INFO_FINE, a);
    team_sync(t);
    return info;
}
