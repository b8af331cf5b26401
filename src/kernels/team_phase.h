/* phase.h for a unit vector that is a team's line. */
#pragma once
#include "kernels/phase.h"
#include "kernels/team.h"

/* Returns the factor. Every line of the warp must call it, but only those where it `applies` change. */
FN scalar fix_line_phase(scalar *line, bool applies, bool failed) {
    real top = 0, at = ORDER;
    scalar leader = constant(0);
    OWNED(t) top = greater(abs2(line[t]), top);
    top = line_max(top) * LEADING_SHARE;
    DOWN(t, OWN - 1, 0)
        if (abs2(line[t]) >= top) leader = line[t], at = (real)position(t);
    real first = -line_max(-at);
    leader = line_sum(at == first ? leader : constant(0));
    scalar factor = failed ? from_real(not_a_number()) : phase_fix(leader);
    if (applies)
        OWNED(t) line[t] = with_phase(line[t], factor, position(t) == (int)first);
    return factor;
}
