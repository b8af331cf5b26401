/* Every operation that crews run, on one member's operands. Both devices and fused routines all come here. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/crew/crew_room.h"
#include "math/crew/ldl.h"
#include "math/crew/pivoted_cholesky.h"
#include "math/crew/tridiagonal.h"

/* The data of an operand of integers is not scalars. */
FN strided crew_operand(const record *r, int k, index64 member) {
    const stack *s = &r->operand[k];
    const index64 bytes = s->dtype == DTYPE ? (index64)sizeof(scalar) : s->dtype == 5 ? 8 : 4;
    const strided a = {
        (scalar *)(s->data ? (char *)s->data + member_offset(r, s, member) * bytes : (char *)0), s->rows,
        s->cols, s->row_stride, s->col_stride};
    return a;
}

FN index_list as_indices(strided a) {
    const index_list list = {(int *)a.data, a.rows, a.row_stride};
    return list;
}

FN int factor_semidefinite(crew c, const crew_parameters *p, const strided *o, scalar *work) {
    enum { A, L, NEW_ORDER, RANK };
    int rank = 0;
    const int info =
        crew_pivoted_cholesky(c, p->atol, p->rtol, o[A], o[L], as_indices(o[NEW_ORDER]), &rank, work);
    if (is_first(c)) *(index64 *)o[RANK].data = info ? -1 : rank;
    return info;
}

FN int solve_bands(crew c, const strided *o, scalar *work) {
    enum { B, DIAGONAL, BELOW, ABOVE, X };
    const tridiagonal a = {o[BELOW], o[DIAGONAL], o[ABOVE]};
    return crew_tridiagonal(c, a, o[B], o[X], work);
}

/* The operands are in the order of core/record.h. A barrier must follow, before others read the results. */
FN void run_crew(op_code op, crew c, const crew_parameters *p, const strided *o, scalar *work) {
    int info = INFO_FINE;
    switch (op) {
    case OP_LDL: info = crew_ldl(c, p->choice, o[0], o[1], as_indices(o[2]), work); break;
    case OP_UNPACK_LDL: crew_unpack_ldl(c, p->choice, o[0], as_indices(o[1]), o[2], as_indices(o[3])); return;
    case OP_UNPACK_LU: info = crew_unpack_lu(c, o[0], *(const int *)o[1].data, o[2], o[3]); break;
    case OP_SWAP_ROWS: crew_swap_rows(c, p->choice, o[0], as_indices(o[1]), o[2]); return;
    case OP_SEMIDEFINITE: info = factor_semidefinite(c, p, o, work); break;
    case OP_TRIDIAGONAL: info = solve_bands(c, o, work); break;
    default: return;
    }
    if (is_first(c)) *(int *)o[INFO_OPERAND].data = info;
}

/* On the operands where they lie. */
FN void run_crew_on_member(op_code op, crew c, const record *r, index64 member, scalar *work) {
    strided operand[RECORD_OPERANDS];
    EACH(k, RECORD_OPERANDS) operand[k] = crew_operand(r, k, member);
    run_crew(op, c, &r->parameter.crew, operand, work);
}
