/* The layout for reflections. Each line (a row or a column) is dealt out in runs of 16 bytes among `parts`
 * neighbouring threads. What all lines need, such as a reflector, is broadcast through shared memory. */
#pragma once
#include "math/scalar/scaling.h"
#include "math/team/team.h"

/* A thread's first line, and its part in that. */
FN int own_line(team t) { return (int)((unsigned)team_rank(t) / t.parts); }
FN int own_part(team t) { return (int)((unsigned)thread_index() % t.parts); }

/* How far along its line a thread's entry e is from its first, and where that is. */
FN int run_offset(team t, int e) { return e / RUN * t.parts * RUN + e % RUN; }
FN int position(team t, int e) { return run_offset(t, e) + own_part(t) * RUN; }

/* A chunk is the entries that a loop skips or runs together, and a stretch the positions that they cover. */
#define CHUNK(own) ((own) <= 16 ? 4 : (own) <= 32 ? 8 : 16)
enum { MOST_CHUNK = CHUNK(MOST_OWN) };

FN int chunk_length(team t) { return CHUNK(t.own); }
FN int stretch_length(team t) { return chunk_length(t) * t.parts; }

/* A position that is the same for the whole team, and the start of its stretch. */
typedef struct cursor {
    int at, from;
} cursor;

FN cursor cursor_at(team t, int at) {
    const cursor c = {at, (int)((unsigned)at / stretch_length(t) * stretch_length(t))};
    return c;
}

/* To find the entries that are left would take about as long as to work on them. So a loop over positions is
 * compiled once for each stretch, as a phase in which `from` is a constant; but not for a matrix that is too
 * large for the registers anyway. */
FN int phase_length(team t) {
    return t.order * t.order * sizeof(scalar) <= 128 << 10 ? stretch_length(t) : t.order;
}

FN cursor cursor_in(team t, int phase, int at) {
    const cursor c = {at, phase * phase_length(t)};
    return phase_length(t) < t.order ? c : cursor_at(t, at);
}

/* Over the positions from `first` to before `end`, forwards or backwards. */
#define ADVANCE(c, t, first, end)                                                                            \
    EACH(phase, (t).order / phase_length(t))                                                                 \
    ROLLED for (cursor c = cursor_in(t, phase, GREATER(first, phase * phase_length(t)));                     \
                c.at < LESSER(end, (phase + 1) * phase_length(t)); c = cursor_in(t, phase, c.at + 1))

#define RETREAT(c, t, first, end)                                                                            \
    DOWN(phase, (t).order / phase_length(t) - 1, 0)                                                          \
    ROLLED for (cursor c = cursor_in(t, phase, LESSER(end, (phase + 1) * phase_length(t)) - 1);              \
                c.at >= GREATER(first, phase * phase_length(t)); c = cursor_in(t, phase, c.at - 1))

/* Loops over a thread's entries, from a cursor's stretch on. Indices stay constant. */
#define OWNED_FROM(e, t, c)                                                                                  \
    EACH(e##_chunk, (t).own / chunk_length(t))                                                               \
        if (e##_chunk * stretch_length(t) >= (c).from)                                                       \
            SPAN(e, e##_chunk * chunk_length(t), (e##_chunk + 1) * chunk_length(t))

/* ---- Across the parts of one line ---- */

FN real line_sum_real(team t, real x) {
    UNROLL for (int flip = 1; flip < t.parts; flip *= 2) x += shuffle_across(x, flip);
    return x;
}

FN scalar line_sum(team t, scalar z) {
    return make_scalar(line_sum_real(t, re(z)), IS_COMPLEX ? line_sum_real(t, im(z)) : 0);
}

FN real line_max(team t, real x) {
    UNROLL for (int flip = 1; flip < t.parts; flip *= 2) x = greater(x, shuffle_across(x, flip));
    return x;
}

FN real line_product(team t, real x) {
    UNROLL for (int flip = 1; flip < t.parts; flip *= 2) x *= shuffle_across(x, flip);
    return x;
}

FN scalar line_entry(team t, const scalar *line, cursor c) {
    const int length = chunk_length(t), stretch = stretch_length(t);
    const int k = phase_length(t) < t.order ? c.from : c.at;
    scalar entry = constant(0);
    EACH(chunk, t.own / length) {
        /* Tested for equality, the compiler would index by k, and move the whole line to memory. */
        if (k < chunk * stretch || k >= (chunk + 1) * stretch) continue;
        SPAN(e, chunk * length, (chunk + 1) * length)
            entry = choose(t.parts == 1 ? e <= c.at : position(t, e) == c.at, line[e], entry);
    }
    return line_sum(t, entry);
}

/* ---- Across the lines, one in each thread ---- */

/* The sum or maximum of one value for each line, through a slot for each warp. Also a team_sync(); the slots'
 * next use must wait for another. */
FN real team_reduce(team t, real x, bool is_max, real *slots) {
    UNROLL for (int flip = t.parts; flip < LESSER(t.threads, WARP); flip *= 2) {
        real other = shuffle_across(x, flip);
        x = is_max ? greater(x, other) : x + other;
    }
    if (t.threads > WARP && warp_lane() == 0) slots[team_rank(t) / WARP] = x;
    team_sync(t);
    if (t.threads <= WARP) return x;
    x = slots[0];
    SPAN(warp, 1, t.warps) x = is_max ? greater(x, slots[warp]) : x + slots[warp];
    return x;
}

FN real team_sum(team t, real x, real *slots) { return team_reduce(t, x, false, slots); }
FN real team_max(team t, real x, real *slots) { return team_reduce(t, x, true, slots); }

/* Brings the matrix to about 1, and returns its largest entry. If any is not finite, that is infinity, and
 * the matrix becomes zero. */
FN real scale_lines(team t, scalar *line, real *slots) {
    survey seen = survey_begin();
    EACH(e, t.own) survey_add(&seen, line[e]);
    const real largest = team_max(t, line_max(t, survey_result(seen)), slots);
    const scaling scale = unit_scaling(largest);
    if (is_infinite(largest) || scale.lift > 1)
        EACH(e, t.own) line[e] = is_infinite(largest) ? constant(0) : scaled(line[e], scale.lift);
    EACH(e, t.own) line[e] = scaled(line[e], scale.factor);
    return largest;
}
