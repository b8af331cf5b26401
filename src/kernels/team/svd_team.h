/* OP_SVD, a team a matrix, which passes straight through its registers. */
#pragma once
#include "kernels/steps/full_rank.h"
#include "kernels/team/line_transfers.h"
#include "kernels/variants.h"
#include "math/team/svd.h"
#include "math/warp/among.h"

enum { A, LEFT, VALUES, RIGHT };
enum { ORDER = ROWS, LINES = 1, WITH_VECTORS = (WANTED >> LEFT | WANTED >> RIGHT) & 1 };
enum { HAS_FACTORS = VARIANT == OP_RANK_SVD && WANTED >> COLUMN_FACTORS_OPERAND & 1 };
/* A thread has at most 32 entries. With 64, float64 at order 128 runs a fifth faster, but takes twice as long
 * to compile. */
enum { LINE_BYTES = ORDER * (int)sizeof(scalar), PARTS = GREATER(ORDER / 32, LINE_BYTES <= 256 ? 1 : 2) };
#define LEAST_BLOCK (ORDER == 16 && sizeof(scalar) == 4 ? 256 : 64)

#include "kernels/team/team_block.h"

enum { OWN = ORDER / PARTS, SPARE_REGISTERS = NUMBER_BYTES == 4 ? 64 : LINE_BYTES == 64 ? 80 : 128 };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + SPARE_REGISTERS)) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][SVD_WORK_BYTES(ORDER, PARTS, WITH_VECTORS)];
} block_memory;

FN void load_row(team t, const record *r, index64 member, int first, int end, scalar *row) {
    const stack *s = &r->operand[A];
    int i = own_line(t) - first;
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member) + GREATER(i, 0) * s->row_stride;
    load_line(t, row, first, i >= 0 ? end : first, a, s->col_stride);
}

FN void scale_columns(team t, const record *r, index64 member, int first, scalar *row) {
    const strided factors = required_member(r, COLUMN_FACTORS_OPERAND, member);
    EACH(e, OWN)
        if (position(t, e) >= first)
            row[e] = scaled(row[e], re(*element(factors, 0, position(t, e) - first)));
}

/* Into column `place` of U, or conjugated into that row of V^H. */
FN void store_vector(team t, const record *r, index64 member, int side, int place, int first, scalar *line) {
    bool is_left = side == LEFT_SIDE;
    const stack *s = &r->operand[is_left ? LEFT : RIGHT];
    if (!s->data || place >= (is_left ? s->cols : s->rows)) return;
    index64 along = is_left ? s->row_stride : s->col_stride, across = is_left ? s->col_stride : s->row_stride;
    scalar *to = (scalar *)s->data + member_offset(r, s, member) + place * across;
    EACH(e, OWN) line[e] = is_left ? line[e] : conjugate(line[e]);
    store_line(t, line, first, first + (int)s->rows, to, along);
}

FN void decompose(const record *r, index64 member, bool is_spare, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const svd_memory m = take_svd_memory(t, WITH_VECTORS, &work);
    const int first = ORDER - (int)r->operand[A].rows, end = first + (int)r->operand[A].cols;
    const stack *values = &r->operand[VALUES];

    scalar line[OWN];
    triplet own;
    load_row(t, r, member, first, end, line);
    if (HAS_FACTORS) scale_columns(t, r, member, first, line);
    const line_value s = find_singular_value(t, first, end, line, &own, &m);
    const bool stores = !is_spare && own_line(t) >= first;
    if (stores && own_line(t) < end && own_part(t) == 0 && values->data)
        ((real *)values->data)[member_offset(r, values, member) + s.place * values->row_stride] = s.value;
    if (!is_spare && team_rank(t) == 0) store_info(r, member, s.info);
    if (!WITH_VECTORS) return;

    ROLLED for (int turn = 0; turn < 2; turn++) {
        const int side =
            (VARIANT == OP_SVD && r->parameter.right_leads) == (turn == 0) ? RIGHT_SIDE : LEFT_SIDE;
        find_singular_vector(t, first, end, side, turn == 0, s.info != 0, line, &own, &m);
        if (stores) store_vector(t, r, member, side, s.place, first, line);
    }
}

/* As a rule few members are in doubt. So a team is dealt several, and looks at all their values at once. */
FN void decompose_doubtful(const record *r, index64 own, block_memory *memory) {
    enum { TURNS = LESSER((int)TEAM, (int)WARP) };
    const index64 teams = r->launch.teams, seen = own + rank_among(TURNS) * teams;
    unsigned doubts =
        warp_ballot(own < teams && seen < r->count && !has_clear_rank(r, KNOWN_VALUES_OPERAND, seen));
    doubts = doubts >> (warp_lane() - rank_among(TURNS)) & ~0U >> (WARP - TURNS);
    ROLLED for (; warp_ballot(doubts); doubts &= doubts - 1) {
        decompose(r, doubts ? own + lowest_bit(doubts) * teams : LESSER(own, teams - 1), !doubts, memory);
        team_sync(own_team());
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    bool is_spare = false;
    const index64 member = team_member(r, block, &is_spare);
    if (VARIANT == OP_RANK_SVD)
        decompose_doubtful(r, block * BLOCK_ITEMS + team_number(), memory);
    else
        decompose(r, member, is_spare, memory);
}
