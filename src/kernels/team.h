/* A team of GPU threads works on one matrix of at most ORDER lines (rows or columns), ORDER a power of two.
 * Each line lives in registers, dealt out in runs of 16 bytes among PARTS neighbouring threads. What all
 * lines need, such as a reflector or a pivot row, is broadcast through shared memory.
 *
 * A smaller matrix takes the last lines and positions, so that loops "from k on" skip the padding for free.
 * The including file defines ORDER and PARTS. */
#pragma once
#include "kernels/scaling.h"
#include "kernels/simt.h"

enum { TEAM = ORDER * PARTS };

#include "kernels/team_threads.h"

enum {
    OWN = ORDER / PARTS,            /* entries in one thread */
    RUN = 16 / (int)sizeof(scalar), /* entries in one load from shared memory */
    CHUNK = OWN <= 16   ? 4
            : OWN <= 32 ? 8
                        : 16, /* entries that a loop skips or runs together */
    STRETCH = CHUNK * PARTS   /* the positions that a chunk covers */
};

FN int own_line(void) { return (int)((unsigned)team_rank() / PARTS); }
FN int own_part(void) { return (int)((unsigned)thread_index() % PARTS); }

/* Where in its line a thread's entry t lies. */
FN int position(int t) { return t / RUN * PARTS * RUN + t % RUN + own_part() * RUN; }

/* Loops over a thread's entries: all, or at least those at positions from k on. Indices stay constant. */
#define OWNED(t) EACH(t, OWN)
#define OWNED_FROM(t, k)                                                                                     \
    EACH(t##_chunk, OWN / CHUNK)                                                                             \
        if ((t##_chunk + 1) * STRETCH > (k))                                                                 \
            SPAN(t, t##_chunk * CHUNK, (t##_chunk + 1) * CHUNK)

/* ---- Across the parts of one line ---- */

FN real line_sum_real(real x) {
    UNROLL for (int flip = 1; flip < PARTS; flip *= 2) x += shuffle_across(x, flip);
    return x;
}

FN scalar line_sum(scalar z) {
    return make_scalar(line_sum_real(re(z)), IS_COMPLEX ? line_sum_real(im(z)) : 0);
}

FN real line_max(real x) {
    UNROLL for (int flip = 1; flip < PARTS; flip *= 2) x = greater(x, shuffle_across(x, flip));
    return x;
}

FN real line_product(real x) {
    UNROLL for (int flip = 1; flip < PARTS; flip *= 2) x *= shuffle_across(x, flip);
    return x;
}

/* The entry at position k, which is the same for the whole team. */
FN scalar line_entry(const scalar *line, int k) {
    scalar entry = constant(0);
    EACH(chunk, OWN / CHUNK) {
        /* Tested for equality, the compiler would index by k, and move the whole line to memory. */
        if (k < chunk * STRETCH || k >= (chunk + 1) * STRETCH) continue;
        SPAN(t, chunk * CHUNK, (chunk + 1) * CHUNK) entry = choose(position(t) == k, line[t], entry);
    }
    return line_sum(entry);
}

/* ---- Across the lines ---- */

/* A value for each warp. Its next use must wait for a team_sync() after the one that a reduction makes. */
typedef struct ALIGNED(16) warp_slots {
    real slot[TEAM_WARPS];
} warp_slots;

/* The sum or maximum of one value for each line. Also a team_sync(). */
FN real team_reduce(real x, bool is_max, warp_slots *slots) {
    UNROLL for (int flip = PARTS; flip < LESSER(TEAM, WARP); flip *= 2) {
        real other = shuffle_across(x, flip);
        x = is_max ? greater(x, other) : x + other;
    }
    if (TEAM > WARP && warp_lane() == 0) slots->slot[team_rank() / WARP] = x;
    team_sync();
    if (TEAM <= WARP) return x;
    x = slots->slot[0];
    SPAN(warp, 1, TEAM_WARPS) x = is_max ? greater(x, slots->slot[warp]) : x + slots->slot[warp];
    return x;
}

FN real team_sum(real x, warp_slots *slots) { return team_reduce(x, false, slots); }
FN real team_max(real x, warp_slots *slots) { return team_reduce(x, true, slots); }

/* The largest entry that any thread has seen, or infinity if one saw Inf or NaN. */
FN real team_largest(survey seen, warp_slots *slots) {
    return team_max(line_max(survey_result(seen)), slots);
}
