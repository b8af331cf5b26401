/* OP_CHOLESKY_INVERSE, a team a matrix. Thread j solves L L^H x = e_j, a few rows at a time. It needs x only
 * from row j down, which fits in shared memory beside row j of L. */
#pragma once
#define CREW 1
#include "kernels/blocked/mend_column.h"
#include "math/warp/among.h"

enum { ORDER = ROWS, LINES = 1, PARTS = 1, HEIGHT = 8, RESIDENT_BLOCKS = 1 };
enum { FACTOR, INVERSE };

#include "kernels/team/team_block.h"

typedef struct member_memory {
    scalar cells[ORDER][ORDER + 1]; /* L_ij at [i][j], and X_ij at [j][i + 1] */
    divisor diagonal[ORDER];
    unsigned slots[WARPS_OF(TEAM)];
} member_memory;

typedef struct block_memory {
    member_memory member[BLOCK_ITEMS];
} block_memory;

/* Neighbouring threads take neighbouring addresses. */
FN int row_at(strided a, int turn) { return runs_down(a) ? rank_among(TEAM) : turn; }
FN int column_at(strided a, int turn) { return runs_down(a) ? turn : rank_among(TEAM); }

/* It goes on as the identity. Gives its status. */
FN int load_factor(strided l, member_memory *m) {
    enum { IN_FLIGHT = LESSER((int)ORDER, 16) };
    const int own = rank_among(TEAM);
    real poison = 0;
    ROLLED for (int first = 0; first < ORDER; first += IN_FLIGHT) {
        scalar held[IN_FLIGHT];
        EACH(k, IN_FLIGHT) {
            const int i = row_at(l, first + k), j = column_at(l, first + k);
            held[k] = j <= i && i < l.rows ? *element(l, i, j) : constant(i == j ? 1 : 0);
        }
        EACH(k, IN_FLIGHT)
            m->cells[row_at(l, first + k)][column_at(l, first + k)] = held[k],
                                                                poison = poisoned(poison, held[k]);
    }
    const scalar pivot = m->cells[own][own];
    m->diagonal[own] = make_divisor(pivot);
    const unsigned gravest = team_vote(own_team(),
                                       is_nan(poison)           ? ORDER + 1
                                       : rough_size(pivot) == 0 ? ORDER - own
                                                                : 0,
                                       m->slots);
    return gravest > ORDER ? INFO_NOT_FINITE : gravest ? ORDER + 1 - (int)gravest : INFO_FINE;
}

FN scalar own_entry(const member_memory *m, int i) {
    return i >= rank_among(TEAM) ? m->cells[rank_among(TEAM)][i + 1] : constant(0);
}

FN void set_own_entry(member_memory *m, int i, scalar z) {
    if (i >= rank_among(TEAM)) m->cells[rank_among(TEAM)][i + 1] = z;
}

FN void solve_forwards(int first, int end, member_memory *m) {
    ROLLED for (int top = first; top < end; top += HEIGHT) {
        scalar z[HEIGHT];
        EACH(i, HEIGHT) z[i] = constant(top + i == rank_among(TEAM) ? 1 : 0);
        UNROLL_BY_4 for (int k = first; k < top; k++) {
            const scalar known = own_entry(m, k);
            EACH(i, HEIGHT) z[i] = sub_product(z[i], m->cells[top + i][k], known);
        }
        EACH(k, HEIGHT) {
            z[k] = divided(z[k], m->diagonal[top + k]);
            SPAN(i, k + 1, HEIGHT) z[i] = sub_product(z[i], m->cells[top + i][top + k], z[k]);
        }
        EACH(k, HEIGHT) set_own_entry(m, top + k, z[k]);
    }
}

/* L^H x = y is solved as L^T conj(x) = conj(y). */
FN void solve_backwards(int first, int end, member_memory *m) {
    ROLLED for (int top = end - HEIGHT; top >= first; top -= HEIGHT) {
        scalar z[HEIGHT];
        EACH(i, HEIGHT) z[i] = conjugate(own_entry(m, top + i));
        UNROLL_BY_4 for (int k = top + HEIGHT; k < end; k++) {
            const scalar known = conjugate(own_entry(m, k));
            EACH(i, HEIGHT) z[i] = sub_product(z[i], m->cells[k][top + i], known);
        }
        DOWN(k, HEIGHT - 1, 0) {
            z[k] = divided(z[k], m->diagonal[top + k]);
            EACH(i, k) z[i] = sub_product(z[i], m->cells[top + k][top + i], z[k]);
        }
        EACH(k, HEIGHT) set_own_entry(m, top + k, conjugate(z[k]));
    }
}

/* Gives NaN unless what the thread has stored is finite. */
FN real store_inverse(strided x, bool has_failed, const member_memory *m) {
    real poison = 0;
    UNROLL_BY_4 for (int turn = 0; turn < (rank_among(TEAM) < x.rows ? x.rows : 0); turn++) {
        const int i = row_at(x, turn), j = column_at(x, turn);
        const scalar lower = m->cells[LESSER(i, j)][GREATER(i, j) + 1];
        *element(x, i, j) = has_failed ? not_a_scalar()
                            : i == j   ? from_real(re(lower))
                            : i > j    ? lower
                                       : conjugate(lower);
        poison = poisoned(poison, lower);
    }
    return poison;
}

/* For the teams of a warp together. Gives the status. */
FN int mend_inverse(strided l, strided x, bool is_suspect, member_memory *m) {
    const linear_system s = {{l}, PLAN_LOWER | PLAN_UPPER | PLAN_MIRROR, {0}, x, 1};
    const int j = rank_among(TEAM);
    const bool overflows = team_vote(own_team(), is_suspect && mend_columns(&s, j, TEAM), m->slots);
    ROLLED for (int i = j; is_suspect && i < x.rows; i++) * element(x, j, i) =
        i == j ? from_real(re(*element(x, i, j))) : conjugate(*element(x, i, j));
    return overflows ? INFO_OVERFLOW : INFO_FINE;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    member_memory *m = &memory->member[team_number()];
    bool is_spare = false;
    const index64 member = team_member(r, block, &is_spare);
    const strided l = required_member(r, FACTOR, member), x = required_member(r, INVERSE, member);
    const int first = rank_among(TEAM) / WARP * WARP, end = ((int)l.rows + HEIGHT - 1) / HEIGHT * HEIGHT;
    int info = load_factor(l, m);
    solve_forwards(first, end, m), solve_backwards(first, end, m);
    team_sync(own_team());
    const real poison = is_spare ? 0 : store_inverse(x, info, m);
    const bool is_suspect = team_vote(own_team(), is_nan(poison), m->slots) && !info;
    if (warp_ballot(is_suspect)) info += mend_inverse(l, x, is_suspect, m);
    if (!is_spare && rank_among(TEAM) == 0) store_info(r, member, info);
}
