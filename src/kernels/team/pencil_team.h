/* OP_PENCIL, a team a pair of matrices. */
#pragma once
#include "math/team/pencil.h"

enum { A, B, VALUES, VECTORS };
enum { ORDER = ROWS, LINES = 1, PARTS = 1, WITH_VECTORS = WANTED >> VECTORS & 1 };
enum { IS_LIGHT = ORDER == 16 && !IS_COMPLEX };
#define LEAST_BLOCK (IS_LIGHT ? 128 : 64)

#include "kernels/team/hermitian_lines.h"

enum { SPARE_REGISTERS = IS_LIGHT ? 64 : 84 };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (ORDER * (int)sizeof(scalar) / 4 + SPARE_REGISTERS)) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][PENCIL_FACTOR_BYTES(ORDER) +
                           GREATER(PENCIL_WORK_BYTES(ORDER), EIGH_WORK_BYTES(ORDER, PARTS, WITH_VECTORS))];
} block_memory;

FN bool is_finite_in_team(team t, const scalar *line) {
    real poison = 0;
    EACH(e, ORDER) poison = poisoned(poison, line[e]);
    return !group_max(is_nan(poison), t.threads);
}

/* Divides a matrix that is near overflow, and gives by what. */
FN real make_headroom(team t, scalar *line) {
    bool is_large = false;
    EACH(e, ORDER) is_large |= rough_size(line[e]) >= 4 / HEADROOM / LEAST_NORMAL;
    if (!group_max(is_large, t.threads)) return 1;
    EACH(e, ORDER) line[e] = scaled(line[e], 1 / HEADROOM);
    return HEADROOM;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    run *factor = take_pencil_factor(t, &work);
    bool is_spare = false;
    const index64 member = team_member(r, block, &is_spare);
    const int first = ORDER - (int)r->operand[A].rows;
    scalar line[ORDER];

    load_hermitian_row(t, r, B, member, first, line);
    const unsigned padded_diagonal = team_rank(t) < first ? 1U << team_rank(t) : 0;
    EACH(e, ORDER) line[e] = choose(padded_diagonal >> e & 1, constant(1), line[e]);
    const bool has_finite_b = is_finite_in_team(t, line);
    const int minor = factor_pencil(t, line, factor, work);
    load_hermitian_row(t, r, A, member, first, line);
    const bool has_finite_a = is_finite_in_team(t, line);
    int info = !has_finite_b  ? INFO_NOT_FINITE
               : minor        ? minor - first
               : has_finite_a ? INFO_FINE
                              : INFO_NOT_FINITE;
    const real owed = make_headroom(t, line);
    reduce_pencil(t, line, factor, work);

    const eigh_memory m = take_eigh_memory(t, WITH_VECTORS, &work);
    line_value w = find_eigenvalue(t, first, line, &m);
    if (WITH_VECTORS)
        find_eigenvector(t, first, w.info != 0, line, &m), restore_pencil_vector(t, line, factor);
    real poison = 0 * (w.value *= owed);
    EACH(e, WITH_VECTORS ? ORDER : 0) poison = poisoned(poison, line[e]);
    if (group_max(own_line(t) >= first && is_nan(poison), t.threads) && !info) info = INFO_OVERFLOW;
    if (info) {
        w.value = not_a_number();
        EACH(e, ORDER) line[e] = not_a_scalar();
    }
    w.info = info;
    if (!is_spare) store_eigenvalue(t, r, member, first, w);
    if (!is_spare && WITH_VECTORS) store_eigenvector(t, r, member, first, w, line);
}
