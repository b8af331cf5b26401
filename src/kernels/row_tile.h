/* A row team's matrix passes through a tile of shared memory, so that neighbouring threads touch neighbouring
 * addresses of global memory. That is faster than each thread's loading its own rows. */
#pragma once
#include "kernels/row_team.h"

/* The padding lets each thread read its own row without bank conflicts. */
typedef struct ALIGNED(16) tile {
    scalar at[ORDER][ORDER + 16 / sizeof(scalar)];
} tile;

typedef struct ALIGNED(16) window {
    scalar at[WINDOW];
} window;

FN window *window_at(tile *t, int row, int column) { return (window *)&t->at[row][column]; }

/* Neighbouring threads take neighbouring addresses: ALONG of them, on each of ACROSS rows or columns at a
 * time. */
enum {
    ALONG = LESSER((int)TEAM, (int)ORDER),
    ACROSS = TEAM / ALONG,
    WALK = ORDER / ACROSS,
    IN_FLIGHT = LESSER((int)WALK, 256 / (int)sizeof(scalar))
};

/* One of a thread's walks across a matrix. Its steps from `first` on, `count` of them, are in the matrix. */
typedef struct tile_walk {
    scalar *global, *shared;
    index64 global_step;
    int shared_step, first, count, diagonal;
} tile_walk;

FN int steps_before(int line, int start) { return (int)((unsigned)(line - start + ACROSS - 1) / ACROSS); }

FN tile_walk walk_of(const stack *s, index64 offset, int plan, int turn, tile *t) {
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    int along = turn * ALONG + (int)((unsigned)team_rank() % ALONG),
        across = (int)((unsigned)team_rank() / ALONG);
    int i = down ? along : across, j = down ? across : along, on_diagonal = plan_reads(plan, 0, 0);
    int from = plan_reads(plan, down, !down) ? 0 : along + !on_diagonal;
    int to =
        LESSER((int)(down ? s->cols : s->rows), plan_reads(plan, !down, down) ? ORDER : along + on_diagonal);
    tile_walk w;
    w.global = (scalar *)s->data + offset + i * s->row_stride + j * s->col_stride;
    w.global_step = ACROSS * (down ? s->col_stride : s->row_stride);
    w.shared = &t->at[i][j], w.shared_step = ACROSS * (down ? 1 : (int)(sizeof t->at[0] / sizeof(scalar)));
    w.first = steps_before(from, across),
    w.diagonal = (along - across) % ACROSS ? -1 : (along - across) / ACROSS;
    w.count = along < (down ? s->rows : s->cols) ? GREATER(steps_before(to, across) - w.first, 0) : 0;
    return w;
}

/* 16 bytes, the most that a thread loads at once. */
enum { RUN = 16 / (int)sizeof(scalar), ROW_RUNS = ORDER / RUN };

typedef struct ALIGNED(16) run {
    scalar at[RUN];
} run;

FN bool has_whole_runs(const record *r, const stack *s) {
    index64 steps = s->row_stride | s->cols | (index64)((unsigned long long)s->data / sizeof(scalar));
    ROLLED for (int axis = 0; axis < r->batch_dims; axis++) steps |= s->batch_stride[axis];
    return s->col_stride == 1 && (steps & (RUN - 1)) == 0;
}

FN real load_runs(const stack *s, index64 offset, tile *to) {
    enum { LANES_ALONG = LESSER((int)TEAM, (int)ROW_RUNS), ROWS_AT_ONCE = TEAM / LANES_ALONG };
    enum { PER_ROW = ROW_RUNS / LANES_ALONG, STEPS = LESSER(ORDER / ROWS_AT_ONCE, 16 / PER_ROW) };
    const int left = (int)((unsigned)team_rank() % LANES_ALONG) * RUN;
    real poison = 0;
    ROLLED for (int top = (int)((unsigned)team_rank() / LANES_ALONG); top < ORDER;
                top += STEPS * ROWS_AT_ONCE) {
        const scalar *global = (const scalar *)s->data + offset + top * s->row_stride + left;
        run held[STEPS][PER_ROW] = {{{{constant(0)}}}};
        EACH(t, STEPS)
            EACH(k, PER_ROW)
                if (top + t * ROWS_AT_ONCE < (int)s->rows && left + k * LANES_ALONG * RUN < (int)s->cols)
                    held[t][k] = ((const run *)(global + t * ROWS_AT_ONCE * s->row_stride))[k * LANES_ALONG];
        EACH(t, STEPS)
            EACH(k, PER_ROW) {
                ((run *)&to->at[top + t * ROWS_AT_ONCE][left])[k * LANES_ALONG] = held[t][k];
                EACH(c, RUN) poison = poisoned(poison, held[t][k].at[c]);
            }
    }
    return poison;
}

/* Loads what a plan of substitution reads, with zeros elsewhere. Returns NaN if any of it is not finite. */
FN real load_tile(const record *r, int operand, index64 member, int plan, tile *to) {
    enum { PASSES = ORDER / ALONG };
    const index64 offset = member_offset(r, &r->operand[operand], member);
    if (RUN > 1 && plan == PLAN_LU && has_whole_runs(r, &r->operand[operand]))
        return load_runs(&r->operand[operand], offset, to);
    real poison = 0;
    ROLLED for (int start = 0; start < WALK; start += IN_FLIGHT) {
        scalar held[PASSES][IN_FLIGHT];
        EACH(turn, PASSES) {
            tile_walk w = walk_of(&r->operand[operand], offset, plan, turn, to);
            const scalar *global = w.global + start * w.global_step;
            EACH(t, IN_FLIGHT) {
                held[turn][t] = (unsigned)(start + t - w.first) < (unsigned)w.count ? *global : constant(0);
                global += w.global_step;
            }
        }
        EACH(turn, PASSES) {
            tile_walk w = walk_of(&r->operand[operand], offset, plan, turn, to);
            EACH(t, IN_FLIGHT) {
                scalar z = IS_COMPLEX && plan & PLAN_REAL_DIAGONAL && start + t == w.diagonal
                               ? from_real(re(held[turn][t]))
                               : held[turn][t];
                w.shared[(start + t) * w.shared_step] = z, poison = poisoned(poison, z);
            }
        }
    }
    return poison;
}

FN void store_tile(const record *r, int operand, index64 member, bool failed, tile *from) {
    const index64 offset = member_offset(r, &r->operand[operand], member);
    EACH(turn, ORDER / ALONG) {
        tile_walk w = walk_of(&r->operand[operand], offset, PLAN_LU, turn, from);
        ROLLED for (int start = 0; start < w.count; start += 8) {
            scalar held[8];
            EACH(t, 8) held[t] = failed ? not_a_scalar() : w.shared[(start + t) * w.shared_step];
            EACH(t, 8) {
                if (start + t < w.count) *w.global = held[t];
                w.global += w.global_step;
            }
        }
    }
}

FN void take_share(const tile *from, share a) {
    EACH(u, LINES)
        EACH(t, OWN) a[u][t] = from->at[row_of(u)][own_part() * WINDOW + offset_of(t)];
}

/* The first row before `end` whose entry on the diagonal is zero, counted from 1; or 0. Each warp finds it.
 */
FN int first_zero_on_diagonal(const tile *a, int end) {
    unsigned from_end = 0;
    DOWN(u, LINES - 1, 0)
        if (row_of(u) < end && rough_size(a->at[row_of(u)][row_of(u)]) == 0) from_end = ORDER - row_of(u);
    from_end = group_max(from_end, DEPTH);
    return from_end ? ORDER - (int)from_end + 1 : INFO_FINE;
}
