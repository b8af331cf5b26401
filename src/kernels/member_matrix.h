/* One member of a stack, where it lies. */
#pragma once
#include "kernels/addressing.h"
#include "math/scalar/real.h"
#include "math/scalar/strided.h"

FN strided strided_member(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    strided a = {s->data ? (scalar *)s->data + member_offset(r, s, member) : (scalar *)0, s->rows, s->cols,
                 s->row_stride, s->col_stride};
    return a;
}

FN scalar *entry_of(const record *r, int operand, index64 member, index64 i, index64 j) {
    const stack *s = &r->operand[operand];
    return (scalar *)s->data + member_offset(r, s, member) + i * s->row_stride + j * s->col_stride;
}

/* For an operand that must be there. */
FN strided required_member(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    strided a = {entry_of(r, operand, member, 0, 0), s->rows, s->cols, s->row_stride, s->col_stride};
    return a;
}

/* Entry i of a member that is a vector of real numbers. */
FN real *real_entry(const record *r, int operand, index64 member, index64 i) {
    const stack *s = &r->operand[operand];
    return (real *)s->data + member_offset(r, s, member) + i * s->row_stride;
}

FN int *info_of(const record *r, index64 member) {
    const stack *s = &r->operand[INFO_OPERAND];
    return (int *)s->data + member_offset(r, s, member);
}
