/* A step of blocked substitution: solves for one column, in place, with one triangle of at most ORDER rows.
 * `whole` is the plan, and parameter 0 the triangle's first row in its matrix. */
#pragma once
#include "kernels/team_substitute.h"

typedef struct block_memory {
    tile triangle;
} block_memory;

FN void run_block(const record *r, index64 member, block_memory *m) {
    enum { A, X };
    const int plan = (int)r->whole;
    const strided x = strided_member(r, X, member);
    load_tile(r, A, member, plan, &m->triangle);
    team_sync();

    int zero = first_zero_on_diagonal(&m->triangle, plan_reads(plan, 0, 0) ? (int)x.rows : 0);
    int *info = info_of(r, member), step = (int)r->parameter[0] + zero;
    if (zero && team_rank() == 0 && (*info == INFO_FINE || *info > step)) *info = step;
    substitute_all(x, x, plan, (const int *)0, true, false, &m->triangle);
}
