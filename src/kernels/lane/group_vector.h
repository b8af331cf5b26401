/* Moving LANES matrices between memory and a CPU's vectors. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/lane/operand_rows.h"
#include "kernels/lane/transpose.h"

typedef struct lane_group {
    const record *r;
    index64 first;
    int count;   /* 1 to LANES; the lanes past it repeat the last member */
    real *spare; /* room for one matrix */
} lane_group;

/* Moves `size` consecutive numbers of every member, a square at a time; the last square overlaps its
 * neighbour. With size < LANES this spills past each member, which the caller must allow. */
static void gather_run(number *const *member, index64 start, int size, real *to) {
    for (int next = 0; next < size; next += LANES) {
        int at = GREATER(LESSER(next, size - LANES), 0);
        real square[LANES];
        IN_REGISTERS for (int lane = 0; lane < LANES; lane++) {
            __builtin_prefetch(member[lane] + start + at + (index64)LANES * size);
            memcpy(&square[lane], member[lane] + start + at, sizeof(real));
        }
        transpose_square(square);
        IN_REGISTERS for (int i = 0; i < LANES; i++) if (i < size) to[at + i] = square[i];
    }
}

static void scatter_run(number *const *member, index64 start, int size, const real *from) {
    for (int next = 0; next < size; next += LANES) {
        int at = GREATER(LESSER(next, size - LANES), 0);
        real square[LANES];
        IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] = from[at + LESSER(i, size - 1)];
        transpose_square(square);
        if (size >= LANES) {
            IN_REGISTERS for (int lane = 0; lane < LANES; lane++)
                memcpy(member[lane] + start + at, &square[lane], sizeof(real));
        } else { /* each member's spill is overwritten by the next, and the last one's is cut off */
            number packed[LANES * (LANES + 1)];
            IN_REGISTERS for (int lane = 0; lane < LANES; lane++)
                memcpy(packed + lane * size, &square[lane], sizeof(real));
            memcpy(member[0], packed, (size_t)size * sizeof(real));
        }
    }
}

static void find_members(const lane_group *g, const stack *s, int components, number **member) {
    bool flat = g->r->batch_dims == 1;
    EACH(lane, LANES) {
        index64 index = g->first + LESSER(lane, g->count - 1);
        index64 offset = flat ? index * s->batch_stride[0] : member_offset(g->r, s, index);
        member[lane] = (number *)s->data + offset * components;
    }
}

FN bool is_gapless(const lane_group *g, const stack *s, int elements) {
    return g->count == LANES && g->r->batch_dims == 1 && s->batch_stride[0] == elements;
}

FN void transpose_into(int rows, int cols, int components, const real *from, real *to) {
    EACH(i, rows)
        EACH(j, cols)
            EACH(c, components) to[(j * rows + i) * components + c] = from[(i * cols + j) * components + c];
}

static void move_numbers(const stack *s, number *const *member, int count, int rows, int cols, int components,
                         real *vectors, bool storing) {
    EACH(i, rows)
        EACH(j, cols)
            EACH(c, components) {
                index64 at = (i * s->row_stride + j * s->col_stride) * components + c;
                real *vector = &vectors[(i * cols + j) * components + c];
                if (storing) {
                    EACH(lane, count) member[lane][at] = (*vector)[lane];
                } else {
                    *vector = splat(member[count - 1][at]);
                    EACH(lane, count - 1) (*vector)[lane] = member[lane][at];
                }
            }
}

/* ---- In the interpreter, whose numbers are vectors as they lie ---- */

typedef int lane_ints __attribute__((vector_size(LANES * sizeof(int))));

FN const int *rows_in_pack(const lane_group *g, int operand) {
    return ((const operand_rows *)g->r->scratch)->of[operand];
}
FN real *reals_in_pack(const lane_group *g, int row) {
    return (real *)((char *)g->spare + row) + g->first / LANES;
}
FN lane_ints *ints_in_pack(const lane_group *g, int row) {
    return (lane_ints *)((char *)g->spare + row) + g->first / LANES;
}

/* ---- Whole operands ---- */

static void lane_load(const lane_group *g, int operand, int rows, int cols, int components, real *to) {
    const stack *s = &g->r->operand[operand];
    int size = rows * cols * components;
    if (g->r->scratch) {
        const lane_group own = *g;
        const int *row = rows_in_pack(g, operand);
        EACH(x, size) to[x] = *reals_in_pack(&own, row[x]);
        return;
    }
    number *member[LANES];
    find_members(g, s, components, member);
    bool may_spill = is_gapless(g, s, rows * cols) && g->first + 2 * (index64)LANES <= g->r->count;
    if (is_dense(s, rows, cols, false) && (size >= LANES || may_spill)) {
        gather_run(member, 0, size, to);
    } else if (is_dense(s, rows, cols, true) && (size >= LANES || may_spill)) {
        gather_run(member, 0, size, g->spare);
        transpose_into(cols, rows, components, g->spare, to);
    } else if (s->col_stride == 1 && cols * components >= LANES) {
        EACH(i, rows)
            gather_run(member, i * s->row_stride * components, cols * components, to + i * cols * components);
    } else {
        move_numbers(s, member, g->count, rows, cols, components, to, false);
    }
}

static void lane_store(const lane_group *g, int operand, int rows, int cols, int components,
                       const real *from) {
    const stack *s = &g->r->operand[operand];
    int size = rows * cols * components;
    if (g->r->scratch) {
        const lane_group own = *g;
        const int *row = rows_in_pack(g, operand);
        EACH(x, size) *reals_in_pack(&own, row[x]) = from[x];
        return;
    }
    number *member[LANES];
    find_members(g, s, components, member);
    bool by_columns = !is_dense(s, rows, cols, false) && is_dense(s, rows, cols, true);
    if (by_columns) {
        transpose_into(rows, cols, components, from, g->spare);
        from = g->spare;
    }
    if (g->count == LANES && is_dense(s, rows, cols, by_columns) &&
        (size >= LANES || is_gapless(g, s, rows * cols)))
        scatter_run(member, 0, size, from);
    else if (by_columns)
        move_numbers(&(stack){.row_stride = rows, .col_stride = 1}, member, g->count, cols, rows, components,
                     (real *)from, true);
    else
        move_numbers(s, member, g->count, rows, cols, components, (real *)from, true);
}

static void lane_load_integers(const lane_group *g, int operand, int count, integer *to) {
    const stack *s = &g->r->operand[operand];
    if (g->r->scratch) {
        EACH(i, count)
            to[i] = __builtin_convertvector(*ints_in_pack(g, rows_in_pack(g, operand)[i]), integer);
        return;
    }
    EACH(i, count) to[i] = splat_integer(0);
    EACH(lane, g->count) {
        const int *member = (const int *)s->data + member_offset(g->r, s, g->first + lane);
        EACH(i, count) to[i][lane] = member[i * s->row_stride];
    }
}

static void lane_store_integers(const lane_group *g, int operand, int count, const integer *from) {
    const stack *s = &g->r->operand[operand];
    if (g->r->scratch) {
        EACH(i, count)
            *ints_in_pack(g, rows_in_pack(g, operand)[i]) = __builtin_convertvector(from[i], lane_ints);
        return;
    }
    if (count == 1 && is_gapless(g, s, 1)) {
        lane_ints all = __builtin_convertvector(from[0], lane_ints);
        memcpy((int *)s->data + g->first, &all, sizeof all);
        return;
    }
    EACH(lane, g->count) {
        int *member = (int *)s->data + member_offset(g->r, s, g->first + lane);
        EACH(i, count) member[i * s->row_stride] = (int)from[i][lane];
    }
}
