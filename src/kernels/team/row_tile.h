/* A row team's matrix passes through a tile of shared memory, so that neighbouring threads touch neighbouring
 * addresses of global memory. That is faster than each thread's loading its own rows. */
#pragma once
#include "kernels/team/row_team.h"
#include "math/scalar/triangles.h"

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

FN tile_walk walk_of(const stack *s, index64 offset, int plan, int turn, tile a) {
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    int along = turn * ALONG + (int)((unsigned)team_rank(own_team()) % ALONG),
        across = (int)((unsigned)team_rank(own_team()) / ALONG);
    int i = down ? along : across, j = down ? across : along, on_diagonal = plan_reads(plan, 0, 0);
    int from = plan_reads(plan, down, !down) ? 0 : along + !on_diagonal;
    int to =
        LESSER((int)(down ? s->cols : s->rows), plan_reads(plan, !down, down) ? ORDER : along + on_diagonal);
    tile_walk w;
    w.global = (scalar *)s->data + offset + i * s->row_stride + j * s->col_stride;
    w.global_step = ACROSS * (down ? s->col_stride : s->row_stride);
    w.shared = cell(a, i, j), w.shared_step = ACROSS * (down ? 1 : pitch_of(a));
    w.first = steps_before(from, across),
    w.diagonal = (along - across) % ACROSS ? -1 : (along - across) / ACROSS;
    w.count = along < (down ? s->rows : s->cols) ? GREATER(steps_before(to, across) - w.first, 0) : 0;
    return w;
}

FN bool has_whole_runs(const record *r, const stack *s) {
    index64 steps = s->row_stride | s->cols | (index64)((unsigned long long)s->data / sizeof(scalar));
    ROLLED for (int axis = 0; axis < r->batch_dims; axis++) steps |= s->batch_stride[axis];
    return s->col_stride == 1 && (steps & (RUN - 1)) == 0;
}

/* The same for runs: RUNS_ALONG of them, on each of ROWS_AT_ONCE rows. A thread has PER_ROW in a row, and
 * moves those of RUN_STEPS rows together. */
enum {
    RUNS_ALONG = LESSER((int)TEAM, ORDER / RUN),
    ROWS_AT_ONCE = TEAM / RUNS_ALONG,
    PER_ROW = ORDER / RUN / RUNS_ALONG,
    RUN_STEPS = LESSER(ORDER / ROWS_AT_ONCE, 16 / PER_ROW)
};

FN int first_run_column(void) { return (int)((unsigned)team_rank(own_team()) % RUNS_ALONG) * RUN; }

#define RUN_ROWS(top)                                                                                        \
    ROLLED for (int top = (int)((unsigned)team_rank(own_team()) / RUNS_ALONG),                               \
                turns = ORDER / ROWS_AT_ONCE / RUN_STEPS;                                                    \
                turns > 0; turns--, top += RUN_STEPS * ROWS_AT_ONCE)

/* With `is_lower`, runs that lie wholly above the diagonal become zero. */
FN real load_runs(const stack *s, index64 offset, bool is_lower, tile to) {
    const int left = first_run_column();
    real poison = 0;
    RUN_ROWS(top) {
        const scalar *global = (const scalar *)s->data + offset + top * s->row_stride + left;
        run held[RUN_STEPS][PER_ROW] = {{{{constant(0)}}}};
        EACH(t, RUN_STEPS) {
            EACH(k, PER_ROW) {
                const int i = top + t * ROWS_AT_ONCE, j = left + k * RUNS_ALONG * RUN;
                if (i < (int)s->rows && (is_lower ? j <= i : j < (int)s->cols))
                    held[t][k] = ((const run *)global)[k * RUNS_ALONG];
            }
            global += ROWS_AT_ONCE * s->row_stride;
        }
        EACH(t, RUN_STEPS)
            EACH(k, PER_ROW) {
                ((run *)cell(to, top + t * ROWS_AT_ONCE, left))[k * RUNS_ALONG] = held[t][k];
                EACH(c, RUN) poison = poisoned(poison, held[t][k].at[c]);
            }
    }
    return poison;
}

FN void store_runs(const stack *s, index64 offset, tile from) {
    const int left = first_run_column();
    RUN_ROWS(top) {
        scalar *global = (scalar *)s->data + offset + top * s->row_stride + left;
        EACH(t, RUN_STEPS) {
            EACH(k, PER_ROW) {
                const run held = ((const run *)cell(from, top + t * ROWS_AT_ONCE, left))[k * RUNS_ALONG];
                if (top + t * ROWS_AT_ONCE < (int)s->rows && left + k * RUNS_ALONG * RUN < (int)s->cols)
                    ((run *)global)[k * RUNS_ALONG] = held;
            }
            global += ROWS_AT_ONCE * s->row_stride;
        }
    }
}

/* Loads what a plan of substitution reads, with zeros elsewhere. Returns NaN if any of it is not finite. */
FN real load_tile(const record *r, int operand, index64 member, int plan, tile to) {
    enum { PASSES = ORDER / ALONG };
    const index64 offset = member_offset(r, &r->operand[operand], member);
    if (RUN > 1 && plan == PLAN_LU && has_whole_runs(r, &r->operand[operand]))
        return load_runs(&r->operand[operand], offset, false, to);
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

FN void store_tile(const record *r, int operand, index64 member, bool failed, tile from) {
    const index64 offset = member_offset(r, &r->operand[operand], member);
    if (RUN > 1 && !failed && has_whole_runs(r, &r->operand[operand])) {
        store_runs(&r->operand[operand], offset, from);
        return;
    }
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
