/* svd of an m x n matrix with m >= n, a team a matrix: A = Q B P^H by Householder reflections with a row in
 * each line, B = X S Y^T by divide and conquer, and U = Q X and V = P Y with a column in each line.
 * A takes the last m lines and the same positions, of which those past its n columns are zero. */
#pragma once
#include "kernels/scalar.h"

enum { A, LEFT, VALUES, RIGHT };
enum { ORDER = ROWS, MOST_POLES = 128, WITH_VECTORS = (WANTED >> LEFT | WANTED >> RIGHT) & 1 };
/* A thread with more than 32 entries takes twice as long to compile. */
enum { LINE_BYTES = ORDER * (int)sizeof(scalar), PARTS = GREATER(ORDER / 32, LINE_BYTES <= 256 ? 1 : 2) };

#include "kernels/bidiagonal_merge.h"
#include "kernels/team_bidiagonal.h"
#include "kernels/team_divide.h"
#include "kernels/team_phase.h"

enum { SPARE_REGISTERS = NUMBER_BYTES == 4 ? 64 : LINE_BYTES == 64 ? 80 : 128 };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + SPARE_REGISTERS)) };

typedef struct ALIGNED(16) team_memory {
    bidiagonal b;
    union {
        reduction_memory reduction;
        divide_memory divide;
    };
    warp_slots slots[2];
} team_memory;

typedef struct block_memory {
    team_memory team[BLOCK_ITEMS];
} block_memory;

FN survey load_row(const record *r, index64 member, int first, int end, scalar *row) {
    const stack *s = &r->operand[A];
    int i = own_line() - first;
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member) + GREATER(i, 0) * s->row_stride;
    survey seen = survey_begin();
    OWNED(t) {
        bool inside = i >= 0 && position(t) >= first && position(t) < end;
        row[t] = inside ? a[(position(t) - first) * s->col_stride] : constant(0);
    }
    OWNED(t) survey_add(&seen, row[t]);
    return seen;
}

/* B's entries may be n times A's, which is more than the squares in the secular equation have room for. */
FN scaling rescale(bidiagonal *b, warp_slots *slots) {
    int i = own_line();
    real d = b->d[i], e = b->e[i];
    scaling scale = unit_scaling(team_max(greater(greater(magnitude(d), magnitude(e)), 1), slots));
    if (own_part() == 0) b->d[i] = d * scale.factor, b->e[i] = e * scale.factor;
    team_sync();
    return scale;
}

/* Into column `place` of U, or conjugated into that row of V^H. */
FN void store_vector(const record *r, index64 member, int side, int place, int first, const scalar *line) {
    bool is_left = side == LEFT_SIDE;
    const stack *s = &r->operand[is_left ? LEFT : RIGHT];
    if (!s->data || place >= (is_left ? s->cols : s->rows)) return;
    index64 along = is_left ? s->row_stride : s->col_stride, across = is_left ? s->col_stride : s->row_stride;
    scalar *to = (scalar *)s->data + member_offset(r, s, member) + place * across;
    int end = first + (int)s->rows;
    OWNED(t)
        if (position(t) >= first && position(t) < end)
            to[(position(t) - first) * along] = is_left ? line[t] : conjugate(line[t]);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = &memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    int first = ORDER - (int)r->operand[A].rows, end = first + (int)r->operand[A].cols, own = own_line();

    scalar line[OWN];
    real largest = team_largest(load_row(r, member, first, end, line), &m->slots[0]);
    scaling scale = unit_scaling(largest);
    OWNED(t) line[t] = is_infinite(largest) ? constant(0) : scale_down(scale, line[t]);
    team_bidiagonalize(first, end, line, &m->reduction, &m->b);
    real size = rescale(&m->b, &m->slots[1]).size;

    merge how;
    real corner = own == ORDER - 1 ? m->b.d[own] : 0;
    solution found = lone_column(corner);
    team_divide(m->b.d, m->b.e, signed_like(1, corner), &m->divide, &how, &found);
    if (own_part() == 0) m->b.d[own] = -found.value;
    int info = (int)team_max(found.failed ? (real)(own - first + 1) : 0, &m->slots[0]);
    if (is_infinite(largest)) info = INFO_NOT_FINITE;
    int place = info || own >= end ? own - first : place_in_order(first, end, m->b.d);
    bool stores = !is_spare && own >= first;

    const stack *values = &r->operand[VALUES];
    if (stores && own < end && own_part() == 0 && values->data)
        ((real *)values->data)[member_offset(r, values, member) + place * values->row_stride] =
            info ? not_a_number() : scale_back(scale, found.value * size);
    if (!is_spare && team_rank() == 0) store_info(r, member, info);
    if (!WITH_VECTORS) return;

    /* The side that sets the phase goes first. Columns of U past n have no partner, and set their own. */
    scalar factor = constant(1);
    ROLLED for (int turn = 0; turn < 2; turn++) {
        int side = (r->parameter[0] != 0) == (turn == 0) ? RIGHT_SIDE : LEFT_SIDE;
        real z[OWN];
        merge_vectors(ORDER / 2, side, &m->divide, &how, &found, z);
        OWNED(t) line[t] = scaled(own < end ? factor : constant(1), z[t]);
        reflectors *q = &m->b.sides[WITH_VECTORS ? side : 0];
        ROLLED for (int at = end - 1; at >= first + side; at--)
            reflect_column(line, reflector_at(q, at), q->tau[at], at);
        if (turn == 0 || warp_ballot(own >= end)) {
            scalar own_factor = fix_line_phase(line, turn == 0 || own >= end, info != 0);
            if (turn == 0) factor = own_factor;
        }
        if (stores) store_vector(r, member, side, place, first, line);
    }
}
