/* For factorisations, which finish one position of every line at each step. The matrix takes the first lines
 * and positions here, and passes through a tile of shared memory.
 *
 * Registers need constant indices, yet unrolling all steps would take too long to compile. So the steps of
 * one window of positions are unrolled, and then the line slides down, putting the next window first. */
#pragma once
#include "kernels/scalar.h"

/* The including file defines THREAD_BYTES, the most of a line that one thread should keep; SPARE_REGISTERS,
 * those it needs besides; and UNROLLED_BYTES, the longest line whose steps are all unrolled. */
enum { ORDER = ROWS, LINE_BYTES = ORDER * (int)sizeof(scalar) };
enum { PARTS = LINE_BYTES <= THREAD_BYTES ? 1 : LINE_BYTES <= 1024 ? 2 : 4 };

#include "kernels/team.h"

enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + SPARE_REGISTERS)) };
enum { SLIDE = OWN >= 32 && sizeof(scalar) <= 8 && PARTS == 1 ? 8 : 4, WINDOW = SLIDE * PARTS };
enum {
    IS_SMALL = LINE_BYTES <= UNROLLED_BYTES
}; /* then all windows are unrolled, and sliding costs nothing */

#ifdef __CUDACC__
#define UNROLL_IF_SMALL _Pragma("unroll (IS_SMALL ? ORDER : 1)")
#else
#define UNROLL_IF_SMALL
#endif

/* Loops over the windows that hold the first `count` positions, forwards or backwards. */
#define WINDOWS(base, count)                                                                                 \
    UNROLL_IF_SMALL for (int base = 0; base < ORDER; base += WINDOW) if (base < (count))
#define WINDOWS_BACK(base, count)                                                                            \
    UNROLL_IF_SMALL for (int base = ORDER - WINDOW; base >= 0; base -= WINDOW) if (base < (count))

/* Loops over a thread's entries from the window at `base` on, at least as far as position `end`. */
#define AHEAD(t, base, end)                                                                                  \
    EACH(t##_window, OWN / SLIDE)                                                                            \
        if (t##_window == 0 || (base) + t##_window * WINDOW < (IS_SMALL ? ORDER : (end)))                    \
            SPAN(t, t##_window * SLIDE, (t##_window + 1) * SLIDE)

FN int entry_in_window(int s) { return s / (RUN * PARTS) * RUN + s % RUN; }
FN int part_in_window(int s) { return s / RUN % PARTS; }

/* Position s of the window, for every part of the line. */
FN scalar window_entry(const scalar *line, int s) {
    scalar z = line[entry_in_window(s)];
    if (PARTS == 1) return z;
    int holder = warp_lane() - own_part() + part_in_window(s);
    return make_scalar(shuffle(re(z), holder), IS_COMPLEX ? shuffle(im(z), holder) : 0);
}

FN void set_window_entry(scalar *line, int s, scalar z) {
    if (own_part() == part_in_window(s)) line[entry_in_window(s)] = z;
}

FN void slide(scalar *line, int base, int end) {
    AHEAD(t, base, end) line[t] = t + SLIDE < OWN ? line[(t + SLIDE) % OWN] : constant(0);
}

/* The padding lets each thread read its own row without bank conflicts. */
typedef struct ALIGNED(16) tile {
    scalar at[ORDER][ORDER + RUN];
} tile;

/* A thread's share of a matrix in global memory. Neighbouring threads take neighbouring addresses, and each
 * moves across the lines in steps of PARTS. Its steps from `first` on, `count` of them, are in the matrix. */
typedef struct tile_walk {
    scalar *global, *shared;
    index64 global_step;
    int shared_step, first, count, diagonal;
} tile_walk;

FN int steps_before(int line, int start) { return (int)((unsigned)(line - start + PARTS - 1) / PARTS); }

FN tile_walk walk_of(const record *r, int operand, index64 member, int plan, tile *t) {
    const stack *s = &r->operand[operand];
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    int along = (int)((unsigned)team_rank() % ORDER), across = (int)((unsigned)team_rank() / ORDER);
    int i = down ? along : across, j = down ? across : along, on_diagonal = plan_reads(plan, 0, 0);
    int from = plan_reads(plan, down, !down) ? 0 : along + !on_diagonal;
    int to =
        LESSER((int)(down ? s->cols : s->rows), plan_reads(plan, !down, down) ? ORDER : along + on_diagonal);
    tile_walk w;
    w.global = (scalar *)s->data + member_offset(r, s, member) + i * s->row_stride + j * s->col_stride;
    w.global_step = PARTS * (down ? s->col_stride : s->row_stride);
    w.shared = &t->at[i][j], w.shared_step = PARTS * (down ? 1 : ORDER + RUN);
    w.first = steps_before(from, across),
    w.diagonal = (along - across) % PARTS ? -1 : (along - across) / PARTS;
    w.count = along < (down ? s->rows : s->cols) ? GREATER(steps_before(to, across) - w.first, 0) : 0;
    return w;
}

/* Loads what a plan of substitution reads, with zeros elsewhere. Returns NaN if any of it is not finite. */
FN real load_tile(const record *r, int operand, index64 member, int plan, tile *to) {
    tile_walk w = walk_of(r, operand, member, plan, to);
    scalar held[OWN];
    real poison = 0;
    OWNED(t)
        held[t] = (unsigned)(t - w.first) < (unsigned)w.count ? w.global[t * w.global_step] : constant(0);
    OWNED(t) {
        scalar z =
            IS_COMPLEX && plan & PLAN_REAL_DIAGONAL && t == w.diagonal ? from_real(re(held[t])) : held[t];
        w.shared[t * w.shared_step] = z, poison = poisoned(poison, z);
    }
    return poison;
}

FN void store_tile(const record *r, int operand, index64 member, bool failed, tile *from) {
    tile_walk w = walk_of(r, operand, member, PLAN_LU, from);
    OWNED(t)
        if (t < w.count) w.global[t * w.global_step] = failed ? not_a_scalar() : w.shared[t * w.shared_step];
}

/* Whether any thread's poison is NaN. Also a team_sync(). */
FN bool team_is_poisoned(real poison, warp_slots *slots) {
    return is_nan(team_sum(line_sum_real(poison), slots));
}

FN void take_row(const tile *from, scalar *line) {
    OWNED(t) line[t] = from->at[own_line()][position(t)];
}
