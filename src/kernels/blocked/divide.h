/* Divide and conquer on tridiagonal or bidiagonal matrices of any order, in global memory. A few threads take
 * each line through the steps of math/team/merge.h, a turn for each, and then sort the results. A launch may
 * hold several turns while no merge reaches beyond a block of threads. The items are blocks. */
#pragma once
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "math/team/merge.h"

enum { ORDER = DIVIDE_LINES, LINES = 1, PARTS = 8, RESIDENT_BLOCKS = 2 };
enum { BASES = VARIANT, IS_BIDIAGONAL = BASES == 2 };

#include "kernels/team/team_block.h"

typedef struct ALIGNED(16) block_memory {
    real slots[WARPS_OF(TEAM)];
} block_memory;

typedef struct line_state {
    real d, e, size; /* the matrix is scaled by 1 / size */
    solution found;
    merge how;
} line_state;

typedef char
    line_numbers_suffice[sizeof(found_root) + sizeof(bidiagonal_term) + sizeof(pole) + sizeof(line_state) <=
                                 LINE_NUMBERS * sizeof(real)
                             ? 1
                             : -1];

/* One member, as a line sees it. Lines past n fill the last block of threads, and take no part. */
typedef struct problem {
    const record *r;
    index64 member;
    int n, line;
    merge_board board;
    line_state *lines;
} problem;

FN int part(void) { return own_part(own_team()); }

FN real *reals_of(const problem *p, int operand) {
    return (real *)p->r->operand[operand].data + p->member * p->r->operand[operand].batch_stride[0];
}

FN problem problem_of(const record *r, index64 block) {
    int n = (int)r->operand[DIVIDE_DIAGONALS].rows, blocks = (n + ORDER - 1) / ORDER, lines = blocks * ORDER;
    problem p = {r, (int)block / blocks, n, (int)block % blocks * ORDER + own_line(own_team())};
    p.board.kind = make_secular(IS_BIDIAGONAL, CONDENSED_LARGEST);
    p.board.roots = (found_root *)reals_of(&p, DIVIDE_STATE), p.board.terms = p.board.roots + lines;
    p.board.poles = (pole *)((char *)p.board.terms + (index64)lines * TERM_BYTES(IS_BIDIAGONAL));
    p.lines = (line_state *)(p.board.poles + lines);
    return p;
}

FN bool has_vectors(const problem *p) { return p->r->operand[DIVIDE_BASES].data && p->line < p->n; }

FN real *basis_column(const problem *p, int side, int which, int column) {
    const stack *s = &p->r->operand[DIVIDE_BASES];
    return (real *)s->data + (p->member * BASES + side) * s->batch_stride[0] +
           ((index64)which * p->n + column) * s->col_stride;
}

/* The entries may be n times those of the matrix that was condensed, too much for the secular equation. */
FN void start_line(const problem *p, block_memory *memory) {
    const real *d = reals_of(p, DIVIDE_DIAGONALS), *e = d + p->r->operand[DIVIDE_DIAGONALS].col_stride;
    real largest = 1;
    for (int i = thread_index(); i < p->n; i += BLOCK)
        largest = greater(greater(magnitude(d[i]), i < p->n - 1 ? magnitude(e[i]) : 0), largest);
    scaling scale = unit_scaling(team_max(own_team(), line_max(own_team(), largest), memory->slots));
    if (part() != 0) return;

    int i = p->line;
    line_state *own = &p->lines[i];
    own->d = i < p->n ? d[i] * scale.factor : 0, own->e = i < p->n - 1 ? e[i] * scale.factor : 0;
    own->size = scale.size;
    real sign = 1;
    if (IS_BIDIAGONAL) {
        real corner = i == p->n - 1 ? own->d : 0;
        own->found = lone_column(corner), sign = signed_like(1, corner);
    } else {
        own->found = torn_line(own->d, i > 0 && i < p->n ? e[i - 1] * scale.factor : 0, own->e);
    }
    if (has_vectors(p))
        EACH(side, BASES) basis_column(p, side, BASIS_EVEN, i)[i] = side == 0 ? sign : 1;
}

/* The last block may be short, or have none to merge with; its hinge then lies beyond every line. */
FN merge_site site_of(const problem *p, int half) {
    int start = p->line & -(2 * half), hinge = start + half - 1, last = LESSER(hinge + half, p->n - 1);
    merge_site at = {p->line, p->line - start, hinge < last && p->line < p->n ? hinge : CONDENSED_LARGEST,
                     last, last < p->n - 1};
    return at;
}

FN void pose_line(const problem *p, merge_site at) {
    joint between = {0, 0, 0, 0};
    if (at.hinge < at.last) {
        const line_state *hinge = &p->lines[at.hinge];
        between.d = hinge->d, between.e = hinge->e;
        between.upper = hinge->found.last, between.lower = p->lines[at.last].found.first;
    }
    line_state *own = &p->lines[at.line];
    if (part() == 0) p->board.poles[at.line] = pose_merge(p->board.kind, at, between, &own->found, &own->how);
}

FN real mix_term(const problem *p, merge_site at, int side, const merge *how, int i, real step) {
    old_line old = {i, step, i == at.line, i == at.hinge || i == at.last, i <= at.hinge};
    return mix_entry(&p->board, at, side, how, old);
}

/* The line's new vector on one side, as a mix of the old ones. */
FN void mix_vector(const problem *p, merge_site at, int side, const merge *how, solution *found) {
    const int first = at.line - at.own + part();
    const real first_step = (real)part() * p->board.kind.step - how->x.step;
    real square = 0, upper = 0, lower = 0, step = first_step;
    UNROLL_BY_4 for (int i = first; i <= at.last; i += PARTS, step += PARTS * p->board.kind.step) {
        real u = mix_term(p, at, side, how, i, step), edge = u * edge_of(&p->board, i);
        square += u * u, upper += i <= at.hinge ? edge : 0, lower += i <= at.hinge ? 0 : edge;
    }
    square = line_sum_real(own_team(), square);
    real over = keeps_length(p->board.kind, at, side, how) ? 1 : inverse_root(square);
    found->first = line_sum_real(own_team(), upper) * over,
    found->last = line_sum_real(own_team(), lower) * over;
    if (!has_vectors(p)) return;
    real *mix = basis_column(p, side, BASIS_MIX, at.line);
    step = first_step;
    ROLLED for (int i = first; i <= at.last; i += PARTS, step += PARTS * p->board.kind.step) mix[i] =
        mix_term(p, at, side, how, i, step) * over;
}

FN void multiply_mix(const problem *p, merge_site at, int level, int side) {
    const real *mix = basis_column(p, side, BASIS_MIX, at.line), *old = basis_column(p, side, level % 2, 0);
    real *vector = basis_column(p, side, (level + 1) % 2, at.line);
    const int half = 1 << level, pitch = (int)p->r->operand[DIVIDE_BASES].col_stride;
    ROLLED for (int row = at.line - at.own + part(); row <= at.last; row += PARTS) {
        int first = row & -half, end = LESSER(first + half, p->n);
        real sum = 0;
        UNROLL_BY_4 for (int i = first; i < end; i++) sum += old[i * pitch + row] * mix[i];
        vector[row] = sum;
    }
}

FN void renew_line(const problem *p, merge_site at, int level) {
    line_state *own = &p->lines[at.line];
    merge how = own->how;
    solution found = own->found;
    how.x = p->board.roots[at.line].x;
    settle_merge(p->board.kind, at, &how, &found);
    ROLLED for (int side = p->r->operand[DIVIDE_BASES].data ? 0 : BASES - 1; side < BASES; side++) {
        mix_vector(p, at, side, &how, &found);
        warp_sync();
        if (has_vectors(p) && 1 << level <= OWN_PRODUCT_HALF) multiply_mix(p, at, level, side);
    }
    if (part() == 0) own->found = found;
}

FN void take_turn(const problem *p, int level, int turn) {
    merge_site at = site_of(p, 1 << level);
    line_state *own = &p->lines[at.line];
    int start = at.line - at.own, count = at.last + 1 - start;
    if (turn == TURN_POSE) {
        pose_line(p, at);
    } else if (turn == TURN_ROOTS) {
        found_root found = find_root(own_team(), p->board.kind, p->board.poles + start, count, at.own);
        if (part() == 0) p->board.roots[at.line] = found;
    } else if (turn == TURN_WEIGH) {
        real size = exact_z(own_team(), p->board.kind, p->board.roots + start, count,
                            weighed_by(p->board.kind, at) - start);
        if (part() == 0) weigh_line(&p->board, at, &own->how, &own->found, size);
    } else {
        renew_line(p, at, level);
    }
}

/* Into column `place`, with zeros below it. Columns past n, which a full U has, are those of I. */
FN void store_vector(const problem *p, int side, int levels, int place) {
    const stack *s = &p->r->operand[DIVIDE_LEFT + side];
    scalar *to = (scalar *)s->data + p->member * s->batch_stride[0];
    const real *vector = basis_column(p, side, levels % 2, p->line);
    UNROLL_BY_4 for (int i = part(); i < s->rows; i += PARTS) to[place * s->col_stride + i] =
        from_real(i < p->n ? vector[i] : 0);
    ROLLED for (int j = p->n + p->line; j < s->cols; j += p->n)
        ROLLED for (int i = part(); i < s->rows; i += PARTS) to[j * s->col_stride + i] =
            constant(i == j ? 1 : 0);
}

/* Eigenvalues ascend, and singular values descend. Counts up to CONDENSED_LARGEST are exact in a real. */
FN void store_line(const problem *p, int levels) {
    const line_state *own = &p->lines[p->line];
    real value = own->found.value, before = 0;
    UNROLL_BY_4 for (int i = part(); i < p->n; i += PARTS) {
        real other = p->lines[i].found.value;
        before += (other == value ? i < p->line : (other < value) != (bool)IS_BIDIAGONAL) ? 1 : 0;
    }
    int place = (int)line_sum_real(own_team(), before);
    if (p->line >= p->n) return;
    if (part() == 0) reals_of(p, DIVIDE_VALUES)[place] = value * own->size;
    if (part() == 0 && p->line == 0) ((int *)p->r->operand[DIVIDE_INFO].data)[p->member] = INFO_FINE;
    if (has_vectors(p)) ROLLED for (int side = 0; side < BASES; side++) store_vector(p, side, levels, place);
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    problem p = problem_of(r, block);
    if (is_passed_over(r, p.member)) return;
    ROLLED for (int turn = r->launch.divide.first_turn; turn <= r->launch.divide.last_turn; turn++) {
        int level = turn / MERGE_TURNS;
        if (turn == TURN_START)
            start_line(&p, memory);
        else if (1 << level < p.n)
            take_turn(&p, level, turn % MERGE_TURNS);
        else
            store_line(&p, level);
        block_sync();
    }
}
