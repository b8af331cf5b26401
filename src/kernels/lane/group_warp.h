/* Moving a warp's 32 matrices between global memory and its threads' registers. They pass through a tile of
 * shared memory, so that neighbouring threads touch neighbouring addresses. */
#pragma once
#include "kernels/addressing.h"
#include "math/scalar/real.h"
#include "math/warp/simt.h"

typedef struct lane_group {
    const record *r;
    index64 first;
    int count; /* 1 to 32; the lanes past it repeat the last member */
    number *tile;
} lane_group;

/* An odd distance between the lanes' rows of the tile puts each in its own bank. */
#define TILE_PITCH(numbers) ((numbers) | 1)

FN bool is_one_run(const lane_group *g, const stack *s, int rows, int cols, bool by_columns) {
    return g->count == WARP && g->r->batch_dims == 1 && s->batch_stride[0] == (index64)rows * cols &&
           is_dense(s, rows, cols, by_columns);
}

FN index64 own_offset(const lane_group *g, const stack *s) {
    return member_offset(g->r, s, g->first + LESSER(warp_lane(), g->count - 1));
}

enum { MOST_IN_FLIGHT = 16 }; /* loads that a thread has under way */

/* Copies between the tile and a stack of any strides, walking along the lesser stride. */
FN void move_strided(const lane_group *g, const stack *s, int rows, int cols, int components, bool storing) {
    const int size = rows * cols, pitch = TILE_PITCH(size * components),
              in_flight = LESSER(size, storing ? 4 : MOST_IN_FLIGHT);
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    index64 own = own_offset(g, s);
    ROLLED for (int first = 0; first < size; first += in_flight) {
        number held[MOST_IN_FLIGHT][COMPONENTS], *tile[MOST_IN_FLIGHT];
        EACH(step, in_flight) {
            unsigned x = LESSER(first + step, size - 1) * WARP + warp_lane();
            int member = (int)(x / size), at = (int)(x % size), i = down ? at % rows : at / cols,
                j = down ? at / rows : at % cols;
            index64 offset = shuffle_index(own, member) + i * s->row_stride + j * s->col_stride;
            number *global = (number *)s->data + offset * components;
            tile[step] = g->tile + member * pitch + (i * cols + j) * components;
            EACH(c, components) {
                if (!storing) held[step][c] = global[c];
                if (storing && member < g->count) global[c] = tile[step][c];
            }
        }
        EACH(step, storing ? 0 : in_flight)
            EACH(c, components) tile[step][c] = held[step][c];
    }
}

FN void lane_load(const lane_group *g, int operand, int rows, int cols, int components, real *to) {
    const stack *s = &g->r->operand[operand];
    int size = rows * cols * components, pitch = TILE_PITCH(size);
    bool by_rows = is_one_run(g, s, rows, cols, false),
         by_columns = !by_rows && is_one_run(g, s, rows, cols, true);
    warp_sync();
    if (by_rows || by_columns) {
        const number *run = (const number *)s->data + g->first * size + warp_lane();
        EACH(step, size) to[step] = run[step * WARP];
        EACH(step, size) {
            unsigned x = step * WARP + warp_lane();
            g->tile[x + x / size * (pitch - size)] = to[step];
        }
    } else {
        move_strided(g, s, rows, cols, components, false);
    }
    warp_sync();
    const number *own = g->tile + warp_lane() * pitch;
    if (by_columns) {
        EACH(i, rows)
            EACH(j, cols)
                EACH(c, components)
                    to[(i * cols + j) * components + c] = own[(j * rows + i) * components + c];
    } else {
        EACH(x, size) to[x] = own[x];
    }
}

FN void lane_store(const lane_group *g, int operand, int rows, int cols, int components, const real *from) {
    const stack *s = &g->r->operand[operand];
    int size = rows * cols * components, pitch = TILE_PITCH(size);
    number *own = g->tile + warp_lane() * pitch;
    warp_sync();
    EACH(x, size) own[x] = from[x];
    warp_sync();
    if (is_one_run(g, s, rows, cols, false)) {
        number *run = (number *)s->data + g->first * size + warp_lane();
        EACH(step, size) {
            unsigned x = step * WARP + warp_lane();
            run[step * WARP] = g->tile[x + x / size * (pitch - size)];
        }
    } else {
        move_strided(g, s, rows, cols, components, true);
    }
}

FN void lane_load_integers(const lane_group *g, int operand, int count, integer *to) {
    const stack *s = &g->r->operand[operand];
    const int *own = (const int *)s->data + own_offset(g, s);
    EACH(i, count) to[i] = own[i * s->row_stride];
}

FN void lane_store_integers(const lane_group *g, int operand, int count, const integer *from) {
    const stack *s = &g->r->operand[operand];
    int *own = (int *)s->data + own_offset(g, s);
    if (warp_lane() < g->count)
        EACH(i, count) own[i * s->row_stride] = from[i];
}
