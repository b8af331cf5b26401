/* The positions of a line from `first` to before `end`, as a vector in global memory. */
#pragma once
#include "math/team/lines.h"

/* Where each line lies along memory, the threads of a warp all touch different sectors. Then the number of
 * accesses counts, and not their size. */
FN bool moves_by_runs(int first, int end, const scalar *vector, index64 stride) {
    const int place = (int)((unsigned long long)vector / sizeof(scalar) % RUN);
    return RUN > 1 && stride == 1 && ((first | end | place) & (RUN - 1)) == 0;
}

FN bool is_within(int at, int first, int end) { return (unsigned)(at - first) < (unsigned)(end - first); }

/* Only the positions from `start` on. The others become zero. */
FN void load_entries(team t, scalar *line, int first, int start, int end, const scalar *vector,
                     index64 stride) {
    const scalar *from = vector + (position(t, 0) - first) * stride;
    EACH(e, t.own) {
        line[e] = is_within(position(t, e), start, end) ? *from : constant(0);
        from += (run_offset(t, e + 1) - run_offset(t, e)) * stride;
    }
}

FN void load_line(team t, scalar *line, int first, int end, const scalar *vector, index64 stride) {
    if (!moves_by_runs(first, end, vector, stride)) {
        load_entries(t, line, first, first, end, vector, stride);
        return;
    }
    EACH(k, t.own / RUN) {
        const int at = position(t, k * RUN);
        run held = {{constant(0)}};
        if (is_within(at, first, end)) held = *(const run *)(vector - first + at);
        EACH(e, RUN) line[k * RUN + e] = held.at[e];
    }
}

FN void store_line(team t, const scalar *line, int first, int end, scalar *vector, index64 stride) {
    scalar *to = vector + (position(t, 0) - first) * stride;
    if (moves_by_runs(first, end, vector, stride)) {
        EACH(k, t.own / RUN) {
            run held;
            EACH(e, RUN) held.at[e] = line[k * RUN + e];
            if (is_within(position(t, k * RUN), first, end)) ((run *)to)[k * t.parts] = held;
        }
        return;
    }
    EACH(e, t.own) {
        if (is_within(position(t, e), first, end)) *to = line[e];
        to += (run_offset(t, e + 1) - run_offset(t, e)) * stride;
    }
}
