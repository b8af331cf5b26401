/* OP_EIGH, a team a matrix, which passes straight through its registers. */
#pragma once
#include "math/team/eigh.h"

enum { A, VALUES, VECTORS };
enum { ORDER = ROWS, LINES = 1, WITH_VECTORS = WANTED >> VECTORS & 1 };
enum { LINE_BYTES = ORDER * (int)sizeof(scalar), PARTS = LINE_BYTES <= 256 ? 1 : LINE_BYTES <= 1024 ? 2 : 4 };

#include "kernels/team/hermitian_lines.h"

enum { OWN = ORDER / PARTS, RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + 64)) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][EIGH_WORK_BYTES(ORDER, PARTS, WITH_VECTORS)];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team[team_number()];
    const eigh_memory m = take_eigh_memory(t, WITH_VECTORS, &work);
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int first = ORDER - (int)r->operand[A].rows;

    scalar line[OWN];
    load_hermitian_row(t, r, A, member, first, line);
    const line_value w = find_eigenvalue(t, first, line, &m);
    if (!is_spare) store_eigenvalue(t, r, member, first, w);
    if (!WITH_VECTORS) return;
    find_eigenvector(t, first, w.info != 0, line, &m);
    if (!is_spare) store_eigenvector(t, r, member, first, w, line);
}
