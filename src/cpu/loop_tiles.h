/* Maps whose rows are too short to be worth a loop each, such as a stack of 3 x 3 matrices against a number
 * for each. A piece is then a tile of several rows or members, gathered by a table of offsets that all tiles
 * share. */
#pragma once
#include "cpu/loop_functions.h"
#include "kernels/elements/map_functions.h"

/* A line is the rows of a member, or if those are few the members along the last batch axis. */
typedef struct tiling {
    index64 unit, line; /* the elements in one such row or member, and in a line */
    int size;           /* and in a tile: whole units */
    index64 unit_stride[MAP_OPERANDS], offset[MAP_OPERANDS][PIECE];
    bool is_dense[MAP_OPERANDS];
} tiling;

static void plan_tiling(const record *r, tiling *t) {
    const index64 rows = r->operand[0].rows, cols = r->operand[0].cols, last = r->batch_dims - 1;
    const bool by_members = rows * cols <= PIECE / 2;
    t->unit = by_members ? rows * cols : cols, t->line = rows * cols * (by_members ? r->batch[last] : 1);
    t->size = (int)(PIECE - PIECE % t->unit);
    EACH(k, MAP_OPERANDS) {
        const stack *s = &r->operand[k];
        t->unit_stride[k] = by_members ? s->batch_stride[last] : s->row_stride, t->is_dense[k] = true;
        for (int i = 0; s->data && i < t->size; i++) {
            t->offset[k][i] = i < t->unit ? i / cols * s->row_stride + i % cols * s->col_stride
                                          : t->offset[k][i - t->unit] + t->unit_stride[k];
            t->is_dense[k] &= t->offset[k][i] == i;
        }
    }
}

static const scalar *gather(const stack *s, index64 at, const index64 *offset, bool is_dense, int count,
                            scalar *restrict buffer) {
    if (is_dense && s->dtype == DTYPE) return (const scalar *)s->data + at + offset[0];
    if (is_dense)
        load_run(s, at + offset[0], 1, count, buffer);
    else if (s->dtype == DTYPE)
        EACH(i, count) buffer[i] = converted(DTYPE, s->data, at + offset[i]);
    else if (s->dtype == REAMS_INT32)
        EACH(i, count) buffer[i] = converted(REAMS_INT32, s->data, at + offset[i]);
    else
        EACH(i, count) buffer[i] = converted(s->dtype, s->data, at + offset[i]);
    return buffer;
}

/* The result must be dense. A thread's share may start inside a unit, and then skips the start of a tile. */
static void map_in_tiles(const record *r, int64_t first, int64_t end, void *scratch) {
    const map_function function = (map_function)r->parameter.map.function;
    const stack *s = r->operand;
    tiling *t = scratch;
    plan_tiling(r, t);
    scalar buffer[MAP_OPERANDS - 1][PIECE];
    for (int count = 0; first < end; first += count) {
        const index64 along = first % t->line, skip = along % t->unit;
        count = (int)LESSER(t->size - skip, LESSER(t->line - along, end - first));
        index64 start[MAP_OPERANDS];
        member_offsets(r, (first - along) / (s->rows * s->cols), MAP_OPERANDS, start);
        const scalar *in[MAP_OPERANDS] = {0};
        SPAN(k, 1, MAP_OPERANDS) {
            const index64 at = start[k] + along / t->unit * t->unit_stride[k];
            in[k] = s[k].data ? gather(&s[k], at, t->offset[k] + skip, t->is_dense[k], count, buffer[k - 1])
                              : in[1];
        }
        map_piece(function, count, in[1], in[2], in[3],
                  (char *)s->data + (start[0] + along) * result_bytes(function));
    }
}

/* Whether the result has no gaps in a line, of either kind. */
static bool has_dense_lines(const record *r) {
    const stack *to = r->operand;
    const index64 last = r->batch_dims - 1, size = to->rows * to->cols;
    return to->col_stride == 1 && to->row_stride == to->cols &&
           (r->batch[last] == 1 || to->batch_stride[last] == size);
}
