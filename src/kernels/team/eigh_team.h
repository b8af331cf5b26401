/* OP_EIGH, a team a matrix, which passes straight through its registers. */
#pragma once
#include "math/team/eigh.h"

enum { A, VALUES, VECTORS };
enum { ORDER = ROWS, LINES = 1, WITH_VECTORS = WANTED >> VECTORS & 1 };
enum { LINE_BYTES = ORDER * (int)sizeof(scalar), PARTS = LINE_BYTES <= 256 ? 1 : LINE_BYTES <= 1024 ? 2 : 4 };

#include "kernels/team/team_block.h"

enum { OWN = ORDER / PARTS, RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + 64)) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][EIGH_WORK_BYTES(ORDER, PARTS, WITH_VECTORS)];
} block_memory;

FN void load_hermitian_row(team t, const record *r, index64 member, int first, scalar *row) {
    const stack *s = &r->operand[A];
    const scalar *a = (const scalar *)s->data + member_offset(r, s, member);
    /* The upper triangle is the lower one of the transpose, conjugated. */
    bool upper = r->parameter.is_upper;
    index64 down = upper ? s->col_stride : s->row_stride, across = upper ? s->row_stride : s->col_stride;
    int i = own_line(t) - first;
    const scalar *in_row = a + i * down, *in_column = a + i * across;
    EACH(e, OWN) {
        int j = position(t, e) - first;
        scalar entry = i < 0 || j < 0 ? constant(0) : *(j <= i ? in_row + j * across : in_column + j * down);
        row[e] = j == i ? from_real(re(entry)) : (j < i) == upper ? conjugate(entry) : entry;
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const eigh_memory m = take_eigh_memory(t, WITH_VECTORS, &work);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int first = ORDER - (int)r->operand[A].rows;
    const stack *values = &r->operand[VALUES], *vectors = &r->operand[VECTORS];

    scalar line[OWN];
    load_hermitian_row(t, r, member, first, line);
    const line_value w = find_eigenvalue(t, first, line, &m);
    const bool stores = !is_spare && own_line(t) >= first;
    if (stores && own_part(t) == 0 && values->data)
        ((real *)values->data)[member_offset(r, values, member) + w.place * values->row_stride] = w.value;
    if (!is_spare && team_rank(t) == 0) store_info(r, member, w.info);
    if (!WITH_VECTORS) return;

    find_eigenvector(t, first, w.info != 0, line, &m);
    scalar *column =
        (scalar *)vectors->data + member_offset(r, vectors, member) + w.place * vectors->col_stride;
    EACH(e, OWN)
        if (stores && position(t, e) >= first)
            column[(position(t, e) - first) * vectors->row_stride] = line[e];
}
