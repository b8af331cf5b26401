/* OP_PENCIL, a team a pair of matrices. */
#pragma once
#include "math/team/pencil.h"
#include "math/warp/among.h"

enum { A, B, VALUES, VECTORS };
enum { ORDER = ROWS, LINES = 1, PARTS = 1, WITH_VECTORS = WANTED >> VECTORS & 1 };

#include "kernels/team/hermitian_lines.h"

enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (ORDER * (int)sizeof(scalar) / 4 + 84)) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][PENCIL_FACTOR_BYTES(ORDER) +
                           GREATER(PENCIL_WORK_BYTES(ORDER), EIGH_WORK_BYTES(ORDER, PARTS, WITH_VECTORS))];
} block_memory;

/* Of the team's matrix; infinity if it is not finite. */
FN real largest_entry(team t, const scalar *line) {
    survey seen = survey_begin();
    EACH(e, ORDER) survey_add(&seen, line[e]);
    return max_among(t.threads, survey_result(seen));
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const pencil_factor factor = take_pencil_factor(t, &work);
    bool is_spare = false;
    const index64 member = team_member(r, block, &is_spare);
    const int first = ORDER - (int)r->operand[A].rows;
    scalar line[ORDER];

    load_hermitian_row(t, r, B, member, first, line);
    const unsigned padded_diagonal = team_rank(t) < first ? 1U << team_rank(t) : 0;
    EACH(e, ORDER) line[e] = choose(padded_diagonal >> e & 1, constant(1), line[e]);
    const bool is_finite = !is_infinite(largest_entry(t, line));
    const int minor = factor_pencil(t, line, factor, work);
    load_hermitian_row(t, r, A, member, first, line);
    const real largest = largest_entry(t, line), owed = is_infinite(largest * HEADROOM) ? HEADROOM : 1;
    int info = !is_finite             ? INFO_NOT_FINITE
               : minor                ? minor - first
               : is_infinite(largest) ? INFO_NOT_FINITE
                                      : INFO_FINE;
    EACH(e, ORDER) line[e] = scaled(line[e], owed == 1 ? 1 : 1 / HEADROOM);
    reduce_pencil(t, line, factor, work);

    const eigh_memory m = take_eigh_memory(t, WITH_VECTORS, &work);
    line_value w = find_eigenvalue(t, first, line, &m);
    if (WITH_VECTORS)
        find_eigenvector(t, first, w.info != 0, line, &m), restore_pencil_vector(t, line, factor);
    real poison = 0 * (w.value *= owed);
    EACH(e, WITH_VECTORS ? ORDER : 0) poison = poisoned(poison, line[e]);
    if (group_max(own_line(t) >= first && is_nan(poison), t.threads) && !info) info = INFO_OVERFLOW;
    if (info) w.value = not_a_number();
    EACH(e, WITH_VECTORS ? ORDER : 0) line[e] = choose(info != 0, not_a_scalar(), line[e]);
    w.info = info;
    if (!is_spare) store_eigenvalue(t, r, member, first, w);
    if (!is_spare && WITH_VECTORS) store_eigenvector(t, r, member, first, w, line);
}
