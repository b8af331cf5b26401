/* The operands of OP_LSTSQ. */
#pragma once
#include "kernels/steps/stored_matrix.h"

enum { A, B, X, RESIDUALS, RANK, VALUES };

FN void store_rank(const record *r, index64 member, int rank) {
    const stack *ranks = &r->operand[RANK];
    if (ranks->data) ((index64 *)ranks->data)[member_offset(r, ranks, member)] = rank;
}
