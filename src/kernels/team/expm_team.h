/* OP_EXPM, a team a matrix. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/team/exponential.h"

/* A patch has four rows, but two where the team would be too small or its registers too few. */
enum { ORDER = ROWS, LINES = 1, PATCH_ROWS = sizeof(scalar) == 16 ? 2 : 4 };
enum { PARTS = SUITS_STRIPS(ORDER) ? 2 : GREATER(ORDER / PATCH_COLS / PATCH_ROWS, 1) };

#include "kernels/team/team_block.h"

enum { REGISTERS = SUITS_STRIPS(ORDER) ? 4 * ORDER + 40 : sizeof(scalar) == 4 ? 128 : 256 };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / REGISTERS) };

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(EXPM_WORK_BYTES(ORDER))];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, X };
    bool is_spare = false;
    const index64 member = team_member(r, block, &is_spare);
    const int info = team_expm(ORDER, TEAM, strided_member(r, A, member), strided_member(r, X, member),
                               !is_spare, memory->team[team_number()]);
    if (!is_spare && rank_among(TEAM) == 0) store_info(r, member, info);
}
