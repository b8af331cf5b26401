/* mend_column.h for a row team, once it has stored its solutions. All the teams of a warp go through this
 * together, and `is_suspect` says which of them it concerns. */
#pragma once
#define CREW 1
#include "kernels/blocked/mend_column.h"
#include "kernels/blocked/refactor.h"
#include "kernels/team/row_team.h"

FN lu_factors factors_in_tile(int n, tile a, int *pivots) {
    lu_factors lu = {{cell(a, 0, 0), n, n, pitch_of(a), 1}, pivots, 1, false};
    return lu;
}

/* That of OP_SOLVE or OP_INVERSE. */
FN linear_system fused_system_in(const record *r, index64 member, lu_factors lu) {
    linear_system s = {lu, PLAN_LU, strided_member(r, 1, member), strided_member(r, 2, member), 1};
    if (VARIANT == OP_INVERSE) s.x = s.b, s.b.data = (scalar *)0;
    return s;
}

/* Whether a column is not finite though its right-hand side is. */
FN bool has_overflowed_column(const linear_system *s, bool is_suspect, unsigned *slots) {
    const team t = own_team();
    bool found = false;
    team_sync(t); /* all of x is stored */
    ROLLED for (index64 j = team_rank(t); j < (is_suspect ? s->x.cols : 0); j += TEAM) found |=
        is_finite_column(s->b, j) && !is_finite_column(s->x, j);
    return team_greatest(t, found, slots);
}

/* Returns the status of the columns. */
FN int team_mend(const linear_system *s, bool is_suspect, unsigned *slots) {
    const team t = own_team();
    const int own = is_suspect ? mend_columns(s, team_rank(t), TEAM) : INFO_FINE;
    const unsigned gravest = team_vote(t, own == INFO_NOT_FINITE ? 2 : own != INFO_FINE, slots);
    return gravest == 2 ? INFO_NOT_FINITE : gravest ? INFO_OVERFLOW : INFO_FINE;
}

/* For OP_SOLVE and OP_INVERSE, which keep no factors but have room for them. */
FN int team_refactor_and_mend(const record *r, index64 member, lu_factors room, bool is_suspect,
                              unsigned *slots) {
    const team t = own_team();
    linear_system s = fused_system_in(r, member, room);
    bool is_shrunk = false;
    if (has_overflowed_column(&s, is_suspect, slots) && team_rank(t) == 0) {
        const strided a = strided_member(r, 0, member);
        ROLLED while (!refactor(a, is_shrunk ? 1 / HEADROOM : 1, room) && !is_shrunk) is_shrunk = true;
    }
    s.triangles.is_shrunk = team_vote(t, is_shrunk, slots);
    return team_mend(&s, is_suspect, slots);
}
