/* Moving the quick kernels' matrices between memory and lanes. */
#pragma once
#include "cpu/quick/panels.h"

/* A group, and what the careful kernel has done with it. */
typedef struct quick_group {
    lane_group lanes;
    real *room;     /* for one matrix */
    bool is_mended; /* it has stored its results, */
    mask is_sound;  /* which ours replace in these lanes */
} quick_group;

FN void store_success(const lane_group *g) {
    const stack *info = &g->r->operand[INFO_OPERAND];
    if (is_gapless(g, info, 1))
        memset((int *)info->data + g->first, INFO_FINE, LANES * sizeof(int));
    else
        store_lane_info(g, splat_integer(INFO_FINE));
}

/* ---- Orders that are known when this is compiled ---- */

FN bool lie_side_by_side(const lane_group *g, int operand, lane_matrix a, number **member) {
    const stack *s = &g->r->operand[operand];
    const int size = a.rows * a.cols;
    IN_REGISTERS for (int lane = 0; lane < LANES; lane++) member[lane] =
        (number *)s->data + (g->first + lane) * size;
    return is_gapless(g, s, size) && is_dense(s, a.rows, a.cols, false);
}

FN void fetch_later_group(const number *first, int size) {
    enum { AHEAD_BYTES = 2048 };
    IN_REGISTERS for (int at = 0; at < size * LANE_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const char *)first + AHEAD_BYTES + at);
}

FN void load_small(const quick_group *g, int operand, lane_matrix a) {
    const int size = a.rows * a.cols;
    number *member[LANES];
    if (lie_side_by_side(&g->lanes, operand, a, member)) {
        fetch_later_group(member[0], size);
        IN_REGISTERS for (int at = 0; at < size; at += LANES)
            gather_square(member, at, LESSER(size - at, LANES), a.data + at);
    } else {
        lane_load(&g->lanes, operand, a.rows, a.cols, 1, g->room);
        IN_REGISTERS for (int x = 0; x < size; x++) a.data[x] = g->room[x];
    }
}

/* Stores the matrix that is in the group's room. */
static void store_room(const quick_group *g, int operand, int rows, int cols) {
    real *careful = g->room + rows * cols;
    if (g->is_mended) {
        lane_load(&g->lanes, operand, rows, cols, 1, careful);
        for (int x = 0; x < rows * cols; x++) g->room[x] = choose(g->is_sound, g->room[x], careful[x]);
    }
    lane_store(&g->lanes, operand, rows, cols, 1, g->room);
}

FN void store_small(const quick_group *g, int operand, lane_matrix a) {
    const int size = a.rows * a.cols;
    number *member[LANES];
    if (!g->is_mended && lie_side_by_side(&g->lanes, operand, a, member)) {
        fetch_later_group(member[0], size);
        IN_REGISTERS for (int at = 0; at < size; at += LANES)
            scatter_square(member, LANES, at, LESSER(size - at, LANES), a.data + at);
    } else {
        IN_REGISTERS for (int x = 0; x < size; x++) g->room[x] = a.data[x];
        store_room(g, operand, a.rows, a.cols);
    }
}

/* ---- Any order ---- */

/* Of a lower triangle, only the squares that meet it are loaded. */
static void load_large(const quick_group *g, int operand, lane_matrix a, bool is_lower) {
    enum { STEP = GREATER(LANES, DEPTH) };
    const stack *s = &g->lanes.r->operand[operand];
    if (s->col_stride == 1 && a.cols % STEP == 0) {
        number *member[LANES];
        find_members(&g->lanes, s, 1, member);
        for (int i = 0; i < a.rows; i++)
            gather_run(member, i * s->row_stride, is_lower ? i / STEP * STEP + STEP : a.cols, entry(a, i, 0));
        return;
    }
    lane_load(&g->lanes, operand, a.rows, a.cols, 1, a.data);
    for (int i = a.rows - 1; i > 0 && a.pitch > a.cols; i--)
        memmove(entry(a, i, 0), a.data + i * a.cols, (size_t)a.cols * sizeof(real));
}

static void store_large(const quick_group *g, int operand, lane_matrix a) {
    const stack *s = &g->lanes.r->operand[operand];
    if (!g->is_mended && a.pitch == a.cols) {
        lane_store(&g->lanes, operand, a.rows, a.cols, 1, a.data);
    } else if (!g->is_mended && s->col_stride == 1) {
        number *member[LANES];
        find_members(&g->lanes, s, 1, member);
        for (int i = 0; i < a.rows; i++)
            scatter_run(member, g->lanes.count, i * s->row_stride, a.cols, entry(a, i, 0));
    } else {
        for (int i = 0; i < a.rows; i++)
            memcpy(g->room + i * a.cols, entry(a, i, 0), (size_t)a.cols * sizeof(real));
        store_room(g, operand, a.rows, a.cols);
    }
}

/* An ordinary store first reads its line from memory, which a large result need not wait for. Tiny
 * matrices lose more by the extra copy. */
static bool can_stream(const lane_group *g, int operand) {
    enum { LEAST_BYTES = 4 << 20 };
    const stack *s = &g->r->operand[operand];
    const int rows = (int)s->rows, cols = (int)s->cols;
    return rows > DEPTH && s->data && (uintptr_t)s->data % LANE_BYTES == 0 && g->first % LANES == 0 &&
           is_gapless(g, s, rows * cols) && is_dense(s, rows, cols, false) &&
           g->r->count * rows * cols * NUMBER_BYTES >= LEAST_BYTES;
}

FN void stream_vector(number *to, real x) {
#if LANE_BYTES == 64
    _mm512_stream_si512((void *)to, (__m512i)x);
#else
    store_part(to, LANES, x);
#endif
}

/* For rows of whole vectors. */
FN void stream_squares(lane_matrix a, number *to) {
    const index64 size = (index64)a.rows * a.cols;
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < a.cols; j += LANES, to += LANES) {
            real square[LANES];
            IN_REGISTERS for (int x = 0; x < LANES; x++) square[x] = *entry(a, i, j + x);
            transpose_square(square);
            IN_REGISTERS for (int lane = 0; lane < LANES; lane++)
                stream_vector(to + lane * size, square[lane]);
        }
}

/* Past the caches. Unless the rows are whole vectors, the members are first laid out in the group's room.
 * A fence must follow. */
static void stream_large(const quick_group *g, int operand, lane_matrix a) {
    const int size = a.rows * a.cols, run = a.pitch == a.cols ? size : a.cols;
    number *member[LANES], *to = (number *)g->lanes.r->operand[operand].data + g->lanes.first * size;
    if (a.cols % LANES == 0) {
        stream_squares(a, to);
        return;
    }
    for (int lane = 0; lane < LANES; lane++) member[lane] = (number *)g->room + lane * size;
    for (int at = 0; at < size; at += run) scatter_run(member, LANES, at, run, entry(a, at / run, 0));
    for (int x = 0; x < size; x++, to += LANES) stream_vector(to, g->room[x]);
}

/* With zeros above the diagonal. Whole squares of those need no transposing. */
static void store_lower(const quick_group *g, int operand, lane_matrix a) {
    const stack *s = &g->lanes.r->operand[operand];
    if (g->is_mended || s->col_stride != 1 || a.cols % LANES != 0 || a.cols == LANES) {
        clear_above_diagonal(a), store_large(g, operand, a);
        return;
    }
    number *member[LANES];
    find_members(&g->lanes, s, 1, member);
    for (int i = 0; i < a.rows; i++) {
        const int end = i / LANES * LANES + LANES;
        for (int j = i + 1; j < end; j++) *entry(a, i, j) = splat(0);
        scatter_run(member, g->lanes.count, i * s->row_stride, end, entry(a, i, 0));
        for (int j = end; j < a.cols; j += LANES)
            IN_REGISTERS for (int lane = 0; lane < LANES; lane++)
                store_part(member[lane] + i * s->row_stride + j, LANES, splat(0));
    }
}

/* The careful kernel's integers stay in its lanes. `ours` is overwritten. */
static void store_integers(const quick_group *g, int operand, int count, integer *ours) {
    if (g->is_mended) {
        integer *careful = (integer *)g->room;
        lane_load_integers(&g->lanes, operand, count, careful);
        for (int i = 0; i < count; i++) ours[i] = choose_integer(g->is_sound, ours[i], careful[i]);
    }
    lane_store_integers(&g->lanes, operand, count, ours);
}
