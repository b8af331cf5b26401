/* A step of blocked substitution: a block solves for COLS columns, in place, with one triangle of at most
 * ROWS rows. */
#pragma once
#include "kernels/blocked/column_solves.h"

typedef held_triangle block_memory;

FN void run_block(const record *r, index64 block, block_memory *m) {
    enum { A, X };
    const index64 blocks = (r->operand[X].cols + COLS - 1) / COLS, member = block / blocks;
    const index64 left = (block - member * blocks) * COLS;
    const int plan = r->parameter.plan;
    const triangle t = triangle_in(required_member(r, A, member), plan, plan & PLAN_UPPER);
    const sides x = {columns_from(required_member(r, X, member), left), (const int *)0};
    begin_triangle(&t, m);
    solve_columns(&t, &x, &x, m);
    if (left == 0) report_zero(r, member, &t, divisors_of(&t, m));
}
