/* A Hermitian matrix into a team's lines, and its eigenpairs out of them. The lines before `first` are
 * padding. The including file numbers the operands VALUES and VECTORS. */
#pragma once
#include "kernels/team/line_transfers.h"
#include "kernels/team/team_block.h"
#include "math/team/eigh.h"

FN void load_hermitian_row(team t, const record *r, int operand, index64 member, int first, scalar *row) {
    const stack *s = &r->operand[operand];
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member);
    /* The upper triangle is the lower one of the transpose, conjugated. */
    bool upper = r->parameter.is_upper;
    index64 down = upper ? s->col_stride : s->row_stride, across = upper ? s->row_stride : s->col_stride;
    const int own = own_line(t), i = GREATER(own - first, 0);
    scalar column[MOST_OWN];
    load_line(t, row, first, own < first ? first : (own | (RUN - 1)) + 1, a + i * down, across);
    load_entries(t, column, first, own + 1, own < first ? own + 1 : t.order, a + i * across, down);
    EACH(e, t.own) {
        const int at = position(t, e);
        const scalar entry = at <= own ? row[e] : column[e];
        row[e] = at == own ? from_real(re(entry)) : (at < own) == upper ? conjugate(entry) : entry;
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
    if (own_line(t) >= first)
        store_line(t, line, first, t.order,
                   (scalar *)vectors->data + member_offset(r, vectors, member) +
                       w.place * vectors->col_stride,
                   vectors->row_stride);
}
