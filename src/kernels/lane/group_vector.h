/* Moving LANES matrices between memory and a CPU's vectors. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/lane/operand_rows.h"
#include "kernels/lane/part_vector.h"
#include "kernels/lane/transpose.h"

typedef struct lane_group {
    const record *r;
    index64 first;
    int count;   /* 1 to LANES; the lanes past it repeat the last member */
    real *spare; /* room for one matrix */
} lane_group;

/* These move `size` consecutive numbers of each member, which is at most LANES. */
FN void gather_square(number *const *member, index64 start, int size, real *to) {
    real square[LANES];
    IN_REGISTERS for (int lane = 0; lane < LANES; lane++) square[lane] =
        load_part(member[lane] + start, size);
    transpose_square(square);
    IN_REGISTERS for (int i = 0; i < LANES; i++) if (i < size) to[i] = square[i];
}

FN void scatter_square(number *const *member, int count, index64 start, int size, const real *from) {
    real square[LANES];
    IN_REGISTERS for (int i = 0; i < LANES; i++) square[i] = from[LESSER(i, size - 1)];
    transpose_square(square);
    IN_REGISTERS for (int lane = 0; lane < LANES; lane++) {
        if (lane < count) store_part(member[lane] + start, size, square[lane]);
    }
}

/* These move any number, a square at a time. The last square overlaps its neighbour. */
static void gather_run(number *const *member, index64 start, int size, real *to) {
    if (size < LANES) gather_square(member, start, size, to);
    for (int next = 0; size >= LANES && next < size; next += LANES) {
        const int at = LESSER(next, size - LANES);
        gather_square(member, start + at, LANES, to + at);
    }
}

static void scatter_run(number *const *member, int count, index64 start, int size, const real *from) {
    if (size < LANES) scatter_square(member, count, start, size, from);
    for (int next = 0; size >= LANES && next < size; next += LANES) {
        const int at = LESSER(next, size - LANES);
        scatter_square(member, count, start + at, LANES, from + at);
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
    if (is_dense(s, rows, cols, false)) {
        gather_run(member, 0, size, to);
    } else if (is_dense(s, rows, cols, true)) {
        gather_run(member, 0, size, g->spare);
        transpose_into(cols, rows, components, g->spare, to);
    } else if (s->col_stride == 1) {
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
    if (is_dense(s, rows, cols, by_columns))
        scatter_run(member, g->count, 0, size, from);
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
