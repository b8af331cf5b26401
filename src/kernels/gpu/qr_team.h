/* Householder QR, a column a line, each scaled by itself. Step k publishes column k as it stands below the
 * diagonal; every warp works out the same reflector from it, so one barrier serves. */
#pragma once

enum { THREAD_BYTES = 256, SPARE_REGISTERS = 64, UNROLLED_BYTES = 128 };

#include "kernels/reflector.h"
#include "kernels/team_tile.h"

enum { A, Q, R };

typedef struct ALIGNED(16) team_memory {
    tile tails;
    scalar head[ORDER], tau[ORDER], gain[ORDER];
    warp_slots slots;
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

/* line <- (I - tau v v^H) line, for v = e_s + gain tail. Returns its entry s. */
FN scalar reflect_window(scalar *line, int base, int s, int rows, const scalar *tail, scalar tau,
                         scalar gain) {
    scalar sum[2] = {constant(0), constant(0)}, head = window_entry(line, s);
    AHEAD(t, base, rows) sum[t % 2] = add_product(sum[t % 2], conjugate(tail[base + position(t)]), line[t]);
    scalar along = mul(tau, add_product(head, conjugate(gain), line_sum(add(sum[0], sum[1])))),
           pull = mul(along, gain);
    AHEAD(t, base, rows) line[t] = sub_product(line[t], pull, tail[base + position(t)]);
    return sub(head, along);
}

FN real tail_square(const scalar *tail, int k, int rows) {
    const int width = LESSER(TEAM, WARP);
    real sum = 0;
    EACH(turn, GREATER(ORDER / width, 1)) {
        int i = turn * width + team_rank() % width;
        if (i > k && i < rows) sum += tail_term(tail[i]);
    }
    UNROLL for (int flip = 1; flip < width; flip *= 2) sum += shuffle_across(sum, flip);
    return sum;
}

/* Returns whether the matrix is finite. */
FN bool triangularize(const record *r, index64 member, bool is_spare, scalar *line, team_memory *m) {
    const stack *a = &r->operand[A], *out = &r->operand[R];
    int rows = (int)a->rows, cols = (int)a->cols, steps = LESSER(rows, cols), j = own_line();
    const scalar *column = (const scalar *)a->data + member_offset(r, a, member) + j * a->col_stride;
    survey seen = survey_begin();
    OWNED(t) line[t] = j < cols && position(t) < rows ? column[position(t) * a->row_stride] : constant(0);
    OWNED(t) survey_add(&seen, line[t]);
    scaling scale = unit_scaling(line_max(seen.largest));
    OWNED(t) line[t] = scale_down(scale, line[t]);
    bool bad = team_is_poisoned(seen.poison, &m->slots),
         stores = out->data && !is_spare && j < cols && own_part() == 0;
    scalar *result =
        stores ? (scalar *)out->data + member_offset(r, out, member) + j * out->col_stride : m->head;

    WINDOWS(base, steps) {
        EACH(s, WINDOW) {
            int k = base + s;
            if (k >= steps) continue;
            scalar *tail = m->tails.at[k];
            if (j == k) {
                AHEAD(t, base, rows)
                    tail[base + position(t)] = t >= SLIDE || position(t) > s ? line[t] : constant(0);
                if (own_part() == part_in_window(s)) m->head[k] = line[entry_in_window(s)];
            }
            team_sync();
            reflector h = make_reflector(m->head[k], tail_square(tail, k, rows));
            if (team_rank() == 0) m->tau[k] = h.tau, m->gain[k] = h.gain;
            scalar entry = reflect_window(line, base, s, rows, tail, conjugate(h.tau), h.gain);
            entry = j > k ? entry : from_real(j == k ? h.beta : 0);
            if (stores) result[k * out->row_stride] = bad ? not_a_scalar() : scale_scalar_back(scale, entry);
        }
        slide(line, base, rows);
    }
    for (int k = steps; stores && k < out->rows; k++)
        result[k * out->row_stride] = bad ? not_a_scalar() : constant(0);
    return !bad;
}

/* Q's column is H_0 ... H_(steps-1) e_j. Going backwards, the line slides up and gains a window of e_j. */
FN void form_q(int rows, int steps, scalar *line, const team_memory *m) {
    int j = own_line(), end = (steps + WINDOW - 1) / WINDOW * WINDOW;
    OWNED(t) line[t] = constant(end + position(t) == j ? 1 : 0);
    WINDOWS_BACK(base, steps) {
        DOWN(t, OWN - 1, 0)
            line[t] = t >= SLIDE ? line[(t + OWN - SLIDE) % OWN] : constant(base + position(t) == j ? 1 : 0);
        DOWN(s, WINDOW - 1, 0) {
            int k = base + s;
            if (k < steps)
                set_window_entry(line, s,
                                 reflect_window(line, base, s, rows, m->tails.at[k], m->tau[k], m->gain[k]));
        }
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    scalar line[OWN];
    bool finite = triangularize(r, member, is_spare, line, m);
    if (!is_spare && team_rank() == 0) store_info(r, member, finite ? INFO_FINE : INFO_NOT_FINITE);
    if (!(WANTED >> Q & 1)) return;

    const stack *q = &r->operand[Q];
    int rows = (int)q->rows;
    team_sync();
    form_q(rows, LESSER(rows, (int)r->operand[A].cols), line, m);
    if (is_spare || own_line() >= q->cols) return;
    scalar *column = (scalar *)q->data + member_offset(r, q, member) + own_line() * q->col_stride;
    OWNED(t)
        if (position(t) < rows) column[position(t) * q->row_stride] = finite ? line[t] : not_a_scalar();
}
