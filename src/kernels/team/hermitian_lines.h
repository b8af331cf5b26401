/* A Hermitian matrix into a team's lines, and its eigenpairs out of them. The lines before `first` are
 * padding. The including file numbers the operands VALUES and VECTORS. */
#pragma once
#include "kernels/team/team_block.h"
#include "math/team/eigh.h"

FN void load_hermitian_row(team t, const record *r, int operand, index64 member, int first, scalar *row) {
    const stack *s = &r->operand[operand];
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member);
    /* The upper triangle is the lower one of the transpose, conjugated. */
    bool upper = r->parameter.is_upper;
    index64 down = upper ? s->col_stride : s->row_stride, across = upper ? s->row_stride : s->col_stride;
    int i = own_line(t) - first;
    const scalar *in_row = a + i * down, *in_column = a + i * across;
    EACH(e, t.own) {
        int j = position(t, e) - first;
        scalar entry = i < 0 || j < 0 ? constant(0) : *(j <= i ? in_row + j * across : in_column + j * down);
        row[e] = j == i ? from_real(re(entry)) : (j < i) == upper ? conjugate(entry) : entry;
    }
}

FN void store_eigenvalue(team t, const record *r, index64 member, int first, line_value w) {
    const stack *values = &r->operand[VALUES];
    if (own_line(t) >= first && own_part(t) == 0 && values->data)
        ((real *)values->data)[member_offset(r, values, member) + w.place * values->row_stride] = w.value;
    if (team_rank(t) == 0) store_info(r, member, w.info);
}

FN void store_eigenvector(team t, const record *r, index64 member, int first, line_value w,
                          const scalar *line) {
    const stack *vectors = &r->operand[VECTORS];
    scalar *column =
        (scalar *)vectors->data + member_offset(r, vectors, member) + w.place * vectors->col_stride;
    EACH(e, t.own)
        if (own_line(t) >= first && position(t, e) >= first)
            column[(position(t, e) - first) * vectors->row_stride] = line[e];
}
