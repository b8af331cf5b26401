/* math/scalar/phase.h for a unit vector that is a team's line. */
#pragma once
#include "math/scalar/phase.h"
#include "math/team/lines.h"

/* Returns the factor. Every line of the warp must call it, but only those where it `applies` change. */
FN scalar fix_line_phase(team t, scalar *line, bool applies, bool failed) {
    real top = 0, at = (real)t.order;
    scalar leader = constant(0);
    EACH(e, t.own) top = greater(abs2(line[e]), top);
    top = line_max(t, top) * LEADING_SHARE;
    DOWN(e, t.own - 1, 0)
        if (abs2(line[e]) >= top) leader = line[e], at = (real)position(t, e);
    real first = -line_max(t, -at);
    leader = line_sum(t, at == first ? leader : constant(0));
    scalar factor = failed ? from_real(not_a_number()) : phase_fix(leader);
    if (applies)
        EACH(e, t.own) line[e] = with_phase(line[e], factor, position(t, e) == (int)first);
    return factor;
}
