/* OP_EIGH and OP_SVD, by a squad. */
#pragma once
#include "kernels/fused/team_squad.h"
#include "math/team/eigh.h"
#include "math/team/svd.h"

enum { EIGH_MATRIX, EIGH_VALUES, EIGH_VECTORS };

#define WORK_BYTES_FOR_eigh(threads, rows, cols, present)                                                    \
    EIGH_WORK_BYTES(threads, 1, (present) >> EIGH_VECTORS & 1)

/* The upper triangle is the lower one of the transpose, conjugated. */
FN void squad_eigh(squad s, const squad_operand *operand, bool is_upper) {
    const team t = team_of(s);
    const bool with_vectors = is_present(operand[EIGH_VECTORS]);
    const eigh_memory m = take_eigh_memory(t, with_vectors, &s.work);
    const strided given = matrix_in(operand[EIGH_MATRIX]), a = is_upper ? flipped(given) : given;
    const int n = operand[EIGH_MATRIX].rows, first = t.order - n, i = s.rank - first;
    scalar line[MOST_OWN];
    EACH(e, t.own) {
        const int j = e - first;
        const scalar z = i < 0 || j < 0 ? constant(0) : *element(a, GREATER(i, j), LESSER(i, j));
        line[e] = j == i ? from_real(re(z)) : (j < i) == is_upper ? conjugate(z) : z;
    }
    const line_value w = find_eigenvalue(t, first, line, &m);
    const bool stores = s.stores && i >= 0;
    if (stores) put_real(operand[EIGH_VALUES], w.place, w.value);
    put_status(s, operand, w.info);
    if (!with_vectors) return;
    find_eigenvector(t, first, w.info != INFO_FINE, line, &m);
    if (stores)
        EACH(k, n) put_scalar(operand[EIGH_VECTORS], k, w.place, line[first + k]);
}

enum { SVD_MATRIX, SVD_LEFT, SVD_VALUES, SVD_RIGHT };

#define WORK_BYTES_FOR_svd(threads, rows, cols, present)                                                     \
    SVD_WORK_BYTES(threads, 1, ((present) >> SVD_LEFT | (present) >> SVD_RIGHT) & 1)

FN void squad_svd(squad s, const squad_operand *operand, bool right_leads) {
    const team t = team_of(s);
    const squad_operand a = operand[SVD_MATRIX], u = operand[SVD_LEFT], vh = operand[SVD_RIGHT];
    const bool with_vectors = is_present(u) || is_present(vh);
    const svd_memory m = take_svd_memory(t, with_vectors, &s.work);
    const int first = t.order - a.rows, end = first + a.cols, i = s.rank - first;
    scalar line[MOST_OWN];
    triplet own;
    EACH(e, t.own)
        line[e] = i >= 0 && e >= first && e < end ? *element(matrix_in(a), i, e - first) : constant(0);
    const line_value found = find_singular_value(t, first, end, line, &own, &m);
    const bool stores = s.stores && i >= 0;
    if (stores && i < a.cols) put_real(operand[SVD_VALUES], found.place, found.value);
    put_status(s, operand, found.info);
    ROLLED for (int turn = 0; turn < 2 && with_vectors; turn++) {
        const int side = right_leads == (turn == 0) ? RIGHT_SIDE : LEFT_SIDE;
        find_singular_vector(t, first, end, side, turn == 0, found.info != INFO_FINE, line, &own, &m);
        if (stores && side == LEFT_SIDE && found.place < u.cols)
            EACH(k, u.rows) put_scalar(u, k, found.place, line[first + k]);
        if (stores && side == RIGHT_SIDE && found.place < vh.rows)
            EACH(k, vh.cols) put_scalar(vh, found.place, k, conjugate(line[first + k]));
    }
}
