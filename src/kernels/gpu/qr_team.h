/* Householder QR, each column scaled by itself. A thread keeps LINES columns, each dealt out in runs of 16
 * bytes among PARTS neighbours. A column's owner publishes its whole vector v, with zeros above the diagonal,
 * and H = I - tau v v^H then singles out no register: the loop over steps is compiled once for each of a few
 * phases, with fewer rows and columns in each. */
#pragma once
#include "kernels/group_sum.h"
#include "kernels/member_matrix.h"
#include "kernels/reflector.h"
#include "kernels/scaling.h"

enum {
    ORDER = ROWS,
    LINES = 2,
    PARTS = LESSER(GREATER(ORDER * (int)sizeof(scalar) / 128, 1), 8),
    SPARE_REGISTERS = 32
};
enum { WIDTH = ORDER / LINES, TEAM = WIDTH * PARTS, OWN = ORDER / PARTS, RUN = 16 / (int)sizeof(scalar) };
enum { PHASES = LESSER(4, OWN / RUN), PHASE_ORDER = ORDER / PHASES, PHASE_OWN = OWN / PHASES };

#include "kernels/team_threads.h"

enum { A, Q, R };
enum {
    RESIDENT_BLOCKS =
        GREATER(1, 65536 / BLOCK / ((LINES + 1) * OWN * (int)sizeof(scalar) / 4 + SPARE_REGISTERS))
};

typedef scalar share[LINES][OWN];

typedef struct ALIGNED(16) team_memory {
    scalar vectors[ORDER * (ORDER + PHASE_ORDER) / 2]; /* each from the first row of its phase on */
    scalar tau[ORDER];
    real beta[ORDER];
    unsigned slots[TEAM_WARPS];
} team_memory;

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(team_memory)];
} block_memory;

FN int own_part(void) { return (int)((unsigned)thread_index() % PARTS); }
FN int column_of(int line) { return line * WIDTH + (int)((unsigned)team_rank() / PARTS); }
FN int offset_of(int t) { return t / RUN * PARTS * RUN + t % RUN; }
FN int row_of(int t) { return offset_of(t) + own_part() * RUN; }

/* The first line that a phase changes. */
FN int first_line(int phase) { return phase * LINES / PHASES; }

/* To be indexed by row. */
FN scalar *vector_of(team_memory *m, int phase, int k) {
    const int top = phase * PHASE_ORDER;
    return m->vectors + (top * (2 * ORDER - top + PHASE_ORDER) / 2 + (k - top) * (ORDER - top) - top);
}

/* Column k's reflector, with v as the column stands but for its head, so that it need not be divided. */
FN void publish_reflector(const scalar *line, int phase, int k, team_memory *m) {
    const int from = phase * PHASE_OWN, head_offset = k - own_part() * RUN;
    scalar x[OWN], head = constant(0);
    real squares[2] = {0, 0};
    real_bits seen = 0;
    SPAN(t, from, OWN) {
        x[t] = t < from + PHASE_OWN && offset_of(t) <= head_offset ? constant(0) : line[t];
        if (t < from + PHASE_OWN) head = choose(offset_of(t) == head_offset, line[t], head);
        squares[t % 2] += abs2(x[t]), seen |= to_bits(re(x[t])) | to_bits(im(x[t]));
    }
    real tail = squares[0] + squares[1] + (seen & MAGNITUDE_BITS ? LEAST_NORMAL : 0);
    head = group_sum(head, PARTS);
    reflector h = make_reflector(head, re(group_sum(from_real(tail), PARTS)));
    if (column_of(first_line(phase)) != k) return;
    scalar *v = vector_of(m, phase, k);
    SPAN(t, from, OWN) v[row_of(t)] = x[t];
    if ((int)((unsigned)k / RUN % PARTS) != own_part()) return;
    v[k] = sub(head, from_real(h.beta)), m->beta[k] = h.beta;
    m->tau[k] = rough_size(h.gain) == 0 ? constant(0) : scaled(conjugate(h.gain), -reciprocal(h.beta));
}

FN void reflect_share(share a, int phase, const scalar *vector, scalar tau) {
    scalar v[OWN];
    SPAN(t, phase * PHASE_OWN, OWN) v[t] = vector[row_of(t)];
    SPAN(l, first_line(phase), LINES) {
        scalar sum[2] = {constant(0), constant(0)};
        SPAN(t, phase * PHASE_OWN, OWN) sum[t % 2] = add_product(sum[t % 2], conjugate(v[t]), a[l][t]);
        scalar along = mul(tau, group_sum(add(sum[0], sum[1]), PARTS));
        SPAN(t, phase * PHASE_OWN, OWN) a[l][t] = sub_product(a[l][t], along, v[t]);
    }
}

/* Returns NaN if the columns are not finite. */
FN real load_columns(strided in, share a, real *largest) {
    real poison = 0;
    EACH(l, LINES) {
        const scalar *column = element(in, row_of(0), column_of(l));
        const int count = column_of(l) < in.cols ? (int)in.rows - row_of(0) : 0;
        EACH(t, OWN) a[l][t] = offset_of(t) < count ? column[offset_of(t) * in.row_stride] : constant(0);
    }
    EACH(l, LINES) {
        survey seen = survey_begin();
        EACH(t, OWN) survey_add(&seen, a[l][t]);
        UNROLL for (int flip = 1; flip < PARTS; flip *= 2) seen.largest =
            greater(seen.largest, shuffle_across(seen.largest, flip));
        scaling s = unit_scaling(largest[l] = seen.largest);
        EACH(t, OWN) a[l][t] = scale_down(s, a[l][t]);
        poison += seen.poison;
    }
    return poison;
}

FN void store_columns(strided out, share a, bool failed) {
    EACH(l, LINES) {
        scalar *column = element(out, row_of(0), column_of(l));
        const int count = column_of(l) < out.cols ? (int)out.rows - row_of(0) : 0;
        EACH(t, OWN)
            if (offset_of(t) < count)
                column[offset_of(t) * out.row_stride] = failed ? not_a_scalar() : a[l][t];
    }
}

/* What the reflectors left on and below the diagonal is beta and zeros, but for rounding. */
FN void finish_triangle(share a, int steps, const real *largest, const team_memory *m) {
    EACH(l, LINES) {
        const int j = column_of(l), diagonal = j - row_of(0);
        const scalar beta = from_real(j < steps ? m->beta[j] : 0);
        const scaling s = unit_scaling(largest[l]);
        EACH(t, OWN)
            a[l][t] = offset_of(t) >= (l + 1) * WIDTH
                          ? constant(0)
                          : scale_scalar_back(s, offset_of(t) < diagonal
                                                     ? a[l][t]
                                                     : choose(offset_of(t) == diagonal, beta, constant(0)));
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = (team_memory *)memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int steps = (int)LESSER(r->operand[A].rows, r->operand[A].cols);
    share a;
    real largest[LINES];
    bool bad = team_greatest(is_nan(load_columns(strided_member(r, A, member), a, largest)), m->slots);
    if (!is_spare && team_rank() == 0) store_info(r, member, bad ? INFO_NOT_FINITE : INFO_FINE);

    EACH(phase, PHASES)
        ROLLED for (int k = phase * PHASE_ORDER; k < LESSER((phase + 1) * PHASE_ORDER, steps); k++) {
            if (TEAM <= WARP || (unsigned)k % WIDTH * PARTS / WARP == (unsigned)team_rank() / WARP)
                publish_reflector(a[first_line(phase)], phase, k, m);
            team_sync();
            reflect_share(a, phase, vector_of(m, phase, k), conjugate(m->tau[k]));
        }
    if (WANTED >> R & 1 && !is_spare)
        finish_triangle(a, steps, largest, m), store_columns(strided_member(r, R, member), a, bad);
    if (!(WANTED >> Q & 1)) return;

    EACH(l, LINES)
        EACH(t, OWN) a[l][t] = constant(row_of(t) == column_of(l) ? 1 : 0);
    DOWN(phase, PHASES - 1, 0)
        ROLLED for (int k = LESSER((phase + 1) * PHASE_ORDER, steps) - 1; k >= phase * PHASE_ORDER; k--)
            reflect_share(a, phase, vector_of(m, phase, k), m->tau[k]);
    if (!is_spare) store_columns(strided_member(r, Q, member), a, bad);
}
