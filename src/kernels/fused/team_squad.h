/* A squad is a team, or an equal part of one, that takes one matrix of a record.
 *
 * For each operation there is squad_<name>(squad, the record's operands, its parameter if any), and the size
 * of its workspace, WORK_BYTES_FOR_<name>(threads, rows, cols, a bit for each operand that is present). They
 * take no record, since the compiler would find its constants only after it has unrolled the loops. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/team/tile.h"

/* It lies in the team's frame, apart from the others. All else is constant, and zero if it is absent. */
typedef struct squad_operand {
    void *data;
    int rows, cols, down, across;
} squad_operand;

FN bool is_present(squad_operand a) { return a.rows > 0; }

FN strided matrix_in(squad_operand a) {
    const strided matrix = {(scalar *)a.data, a.rows, a.cols, a.down, a.across};
    return matrix;
}

typedef struct squad {
    int threads, rank;
    unsigned member;
    bool stores; /* one that has no matrix of its own repeats the last, and does not */
    char *work;
} squad;

FN squad find_squad(int threads, unsigned rank_in_team, int first, int count, char *work, int work_bytes) {
    const int number = (int)(rank_in_team / threads);
    const squad s = {threads, (int)(rank_in_team % threads), (unsigned)LESSER(first + number, count - 1),
                     first + number < count, work + number * work_bytes};
    return s;
}

#ifdef __CUDACC__
#define CHECK_ROOM(given, needed) static_assert((given) >= (needed), "the workspace is too small")
#else
#define CHECK_ROOM(given, needed) _Static_assert((given) >= (needed), "the workspace is too small")
#endif

FN team team_of(squad s) { return make_team(s.threads, 1, 1); }

/* Also a barrier. */
FN unsigned squad_greatest(squad s, unsigned key) { return team_greatest(team_of(s), key, (unsigned *)0); }

FN void put_real(squad_operand to, int i, real x) {
    if (is_present(to)) ((real *)to.data)[i * to.down] = x;
}

FN void put_scalar(squad_operand to, int i, int j, scalar z) {
    if (is_present(to)) *element(matrix_in(to), i, j) = z;
}

FN void put_status(squad s, const squad_operand *operand, int info) {
    if (s.stores && s.rank == 0) *(int *)operand[INFO_OPERAND].data = info;
}

/* ---- For failures, which are rare: these are short, not quick. ---- */

/* Of what the plan reads. */
FN bool is_finite_matrix(squad s, strided a, int plan) {
    real poison = 0;
    ROLLED for (int j = 0; j < (int)a.cols && s.rank < (int)a.rows; j++) {
        const scalar z = *element(a, s.rank, j);
        if (plan_reads(plan, s.rank, j))
            poison = poisoned(poison, s.rank == j && plan & PLAN_REAL_DIAGONAL ? from_real(re(z)) : z);
    }
    return !squad_greatest(s, is_nan(poison));
}

FN void spoil_matrix(squad s, strided a) {
    ROLLED for (int j = s.rank; j < (int)a.cols && s.stores; j += s.threads) {
        ROLLED for (int i = 0; i < (int)a.rows; i++) * element(a, i, j) = not_a_scalar();
    }
}
