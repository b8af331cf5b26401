/* The kernel of the operation VARIANT, by crews of ROWS threads. Each has COLS scalars on the chip, for its
 * outputs and its workspace; or none, and then works in global memory. WANTED has a bit for each output. */
#pragma once
#include "kernels/crew/crew_operations.h"

enum {
    CREW = ROWS,
    ON_CHIP = COLS,
    BLOCK = GREATER(CREW, VARIANT == OP_UNPACK_LU ? 256 : 64),
    BLOCK_ITEMS = BLOCK / CREW,
    RESIDENT_BLOCKS = 1
};

typedef struct block_memory {
    scalar room[BLOCK_ITEMS][ON_CHIP | 1];
    real slots[WARP];
} block_memory;

FN void deliver_output(crew c, const stack *s, strided from, strided to) {
    const unsigned cols = (unsigned)to.cols;
    AMONG(c.threads, x, 0, (int)(to.rows * to.cols)) {
        if (s->dtype == DTYPE)
            *element(to, x / cols, x % cols) = *element(from, x / cols, x % cols);
        else
            *index_at(as_indices(to), x) = *index_at(as_indices(from), x);
    }
}

/* A crew past the end of the batch repeats the last member, since its warp may need it. */
FN void run_on_chip(crew c, const record *r, index64 member, scalar *room) {
    strided operand[RECORD_OPERANDS];
    EACH(k, RECORD_OPERANDS) {
        operand[k] = crew_operand(r, k, LESSER(member, r->count - 1));
        if (!(WANTED >> k & 1)) continue;
        operand[k].data = room, operand[k].row_stride = (int)operand[k].cols | 1, operand[k].col_stride = 1;
        room += (int)room_on_chip(r, k);
    }
    run_crew((op_code)VARIANT, c, &r->parameter.crew, operand, room);
    meet(c);
    EACH(k, RECORD_OPERANDS)
        if (WANTED >> k & 1 && member < r->count)
            deliver_output(c, &r->operand[k], operand[k], crew_operand(r, k, member));
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const int own = (int)((unsigned)thread_index() / CREW);
    const index64 member = block * BLOCK_ITEMS + own;
    const crew c = {CREW, memory->slots};
    if (ON_CHIP)
        run_on_chip(c, r, member, memory->room[own]);
    else if (VARIANT == OP_UNPACK_LU) /* it never reads its outputs, so a spare crew may write them again */
        run_crew_on_member(OP_UNPACK_LU, c, r, LESSER(member, r->count - 1), (scalar *)0);
    else if (member < r->count)
        run_crew_on_member((op_code)VARIANT, c, r, member, crew_operand(r, CREW_WORK_OPERAND, member).data);
}
