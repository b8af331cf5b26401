/* OP_QR, by a squad. */
#pragma once
#include "kernels/fused/team_squad.h"
#include "math/team/qr.h"
#include "math/warp/qr.h"

#define WORK_BYTES_FOR_qr(threads, rows, cols, present) QR_WORK_BYTES(threads, 1)

FN void put_own_column(squad s, squad_operand to, const scalar *column, bool failed) {
    if (s.stores && s.rank < to.cols)
        EACH(i, to.rows) put_scalar(to, i, s.rank, failed ? not_a_scalar() : column[i]);
}

FN void squad_qr(squad s, const squad_operand *operand) {
    enum { A, Q, R };
    const team t = team_of(s);
    const qr_memory m = take_qr_memory(t, &s.work);
    const squad_operand a = operand[A];
    const int steps = LESSER(a.rows, a.cols);
    share columns;
    real largest[MOST_LINES];
    EACH(i, t.own)
        columns[0][i] = i < a.rows && s.rank < a.cols ? *element(matrix_in(a), i, s.rank) : constant(0);
    const int info = scale_share(t, columns, largest, &m);
    put_status(s, operand, info);
    reflect_to_triangle(t, columns, steps, &m);
    if (is_present(operand[R])) form_r(t, columns, steps, largest, &m);
    put_own_column(s, operand[R], columns[0], info != INFO_FINE);
    if (is_present(operand[Q])) form_q(t, columns, steps, &m);
    put_own_column(s, operand[Q], columns[0], info != INFO_FINE);
}

/* ---- With more rows than a warp has threads. The squad is the warp, and Q has A's shape. ---- */

#define WORK_BYTES_FOR_thin_qr(threads, rows, cols, present)                                                 \
    (ROOM(scalar, (cols) * ((rows) | 1)) + ROOM(scalar, (cols) * (cols)) + ROOM(scalar, cols) +              \
     ROOM(real, cols))

FN tall_qr take_thin_memory(char **work, int rows, int cols) {
    tall_qr t = {rows, cols, rows | 1, cols};
    t.q = TAKE(work, scalar, cols * t.pitch);
    t.r = TAKE(work, scalar, cols * cols);
    t.tau = TAKE(work, scalar, cols);
    t.largest = TAKE(work, real, cols);
    return t;
}

FN void squad_thin_qr(squad s, const squad_operand *operand) {
    enum { A, Q, R };
    const tall_qr t = take_thin_memory(&s.work, operand[A].rows, operand[A].cols);
    ROLLED AMONG(WARP, i, 0, t.rows) EACH(j, t.cols) tall_column(t, j)[i] =
        *element(matrix_in(operand[A]), i, j);
    const bool failed = is_infinite(scale_columns(t));
    put_status(s, operand, failed ? INFO_NOT_FINITE : INFO_FINE);
    triangularize_columns(t);
    ROLLED AMONG(WARP, x, 0, operand[R].rows * t.cols) {
        const int i = x / t.cols, j = x % t.cols;
        const scalar z =
            i > j ? constant(0) : scale_scalar_back(unit_scaling(t.largest[j]), triangle_row(t, i)[j]);
        put_scalar(operand[R], i, j, failed ? not_a_scalar() : z);
    }
    if (!is_present(operand[Q])) return;
    form_columns(t);
    ROLLED AMONG(WARP, i, 0, t.rows) EACH(j, t.cols)
        put_scalar(operand[Q], i, j, failed ? not_a_scalar() : tall_column(t, j)[i]);
}
