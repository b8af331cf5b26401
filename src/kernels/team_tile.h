/* For factorisations, which finish one position of every line at each step. The matrix takes the first lines
 * and positions here, and passes through a tile of shared memory.
 *
 * Registers need constant indices, yet unrolling all steps would take too long to compile. So the steps of
 * one window of positions are unrolled, and then the line slides down, putting the next window first. */
#pragma once
#include "kernels/scalar.h"

enum {
    ORDER = ROWS,
    LINE_BYTES = ORDER * (int)sizeof(scalar),
    PARTS = LINE_BYTES <= 256    ? 1
            : LINE_BYTES <= 1024 ? 2
                                 : 4
};

#include "kernels/team.h"

enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINE_BYTES / PARTS / 4 + 40)) };
enum { SLIDE = OWN >= 32 && sizeof(scalar) <= 8 ? 8 : 4, WINDOW = SLIDE * PARTS };

#ifdef __CUDACC__
#define UNROLL_IF_SMALL _Pragma("unroll (ORDER <= 32 ? ORDER : 1)")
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
        if (t##_window == 0 || (base) + t##_window * WINDOW < (ORDER <= 32 ? ORDER : (end)))                 \
            SPAN(t, t##_window * SLIDE, (t##_window + 1) * SLIDE)

FN int entry_in_window(int s) { return s / (RUN * PARTS) * RUN + s % RUN; }
FN int part_in_window(int s) { return s / RUN % PARTS; }

/* Position s of the window, for every part of the line. */
FN scalar window_entry(const scalar *line, int s) {
    scalar z = line[entry_in_window(s)];
    int holder = warp_lane() - own_part() + part_in_window(s);
    return PARTS == 1 ? z : make_scalar(shuffle(re(z), holder), IS_COMPLEX ? shuffle(im(z), holder) : 0);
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

/* A thread's share of a matrix in global memory: the element (i, j) and those `PARTS` lines on from it, where
 * the lines are those along which neighbouring threads find neighbouring addresses. */
typedef struct tile_walk {
    int i, j, i_step, j_step;
    index64 offset, step;
} tile_walk;

FN tile_walk walk_of(const record *r, const stack *s, index64 member) {
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    int along = (int)((unsigned)team_rank() % ORDER), across = (int)((unsigned)team_rank() / ORDER);
    tile_walk w = {down ? along : across, down ? across : along, down ? 0 : PARTS, down ? PARTS : 0, 0, 0};
    w.offset = member_offset(r, s, member) + w.i * s->row_stride + w.j * s->col_stride;
    w.step = w.i_step * s->row_stride + w.j_step * s->col_stride;
    return w;
}

/* Loads what a plan of substitution reads, with zeros elsewhere. Returns NaN if any of it is not finite. */
FN real load_tile(const record *r, int operand, index64 member, int plan, tile *to) {
    const stack *s = &r->operand[operand];
    tile_walk w = walk_of(r, s, member);
    const scalar *from = (const scalar *)s->data + w.offset;
    int rows = (int)s->rows, cols = (int)s->cols;
    scalar held[OWN];
    real poison = 0;
    OWNED(t) {
        int i = w.i + t * w.i_step, j = w.j + t * w.j_step;
        held[t] = i < rows && j < cols && plan_reads(plan, i, j) ? from[t * w.step] : constant(0);
    }
    OWNED(t) {
        int i = w.i + t * w.i_step, j = w.j + t * w.j_step;
        if (plan & PLAN_REAL_DIAGONAL && i == j) held[t] = from_real(re(held[t]));
        to->at[i][j] = held[t], poison = poisoned(poison, held[t]);
    }
    return poison;
}

FN void store_tile(const record *r, int operand, index64 member, bool failed, const tile *from) {
    const stack *s = &r->operand[operand];
    tile_walk w = walk_of(r, s, member);
    scalar *to = (scalar *)s->data + w.offset;
    int rows = (int)s->rows, cols = (int)s->cols;
    OWNED(t) {
        int i = w.i + t * w.i_step, j = w.j + t * w.j_step;
        if (i < rows && j < cols) to[t * w.step] = failed ? not_a_scalar() : from->at[i][j];
    }
}

/* Whether any thread's poison is NaN. Also a team_sync(). */
FN bool team_is_poisoned(real poison, warp_slots *slots) {
    return is_nan(team_sum(line_sum_real(poison), slots));
}

FN void take_row(const tile *from, scalar *line) {
    OWNED(t) line[t] = from->at[own_line()][position(t)];
}
