/* A routine's steps are followed with a cell in place of each number in its buffers. */
#include "routine/unroll.h"

#include "kernels/addressing.h"
#include "routine/element_cells.h"

#include <stdlib.h>
#include <string.h>

enum { EMPTY = 0, GRAIN = 4 }; /* no number that a step writes is cell 0, or shorter than 4 bytes */

typedef struct unroller {
    const routine *routine;
    cells *cells;
    int **memory; /* for each buffer, the cell at each grain */
    int *list;    /* room for the operands of any one cell */
    element *row, *column;
    int loop_start;
} unroller;

static int *cell_at(const unroller *u, const stack *s, int64_t offset, int part) {
    const place start = place_of(s->data);
    const int64_t bytes = reams_dtype_size(real_dtype(s->dtype));
    return &u->memory[start.buffer][(start.byte + (offset * parts_in(s->dtype) + part) * bytes) / GRAIN];
}

static int64_t offset_of(const record *r, int k, int64_t member, int64_t i, int64_t j) {
    const stack *s = &r->operand[k];
    return member_offset(r, s, member) + i * s->row_stride + j * s->col_stride;
}

static element read_element(const unroller *u, const stack *s, int64_t offset) {
    element z = known_element(u->cells, s->dtype, 0, 0);
    if (!s->data || *cell_at(u, s, offset, 0) == EMPTY) return z;
    z.re = *cell_at(u, s, offset, 0);
    if (is_complex(s->dtype)) z.im = *cell_at(u, s, offset, 1);
    return z;
}

static void write_element(const unroller *u, const stack *s, int64_t offset, element z) {
    *cell_at(u, s, offset, 0) = z.re;
    if (is_complex(s->dtype)) *cell_at(u, s, offset, 1) = z.im;
}

#define READ(k, i, j) read_element(u, &r->operand[k], offset_of(r, k, member, i, j))
#define WRITE(k, i, j, z) write_element(u, &r->operand[k], offset_of(r, k, member, i, j), z)
#define EACH_ENTRY(i, j, s)                                                                                  \
    for (int64_t i = 0; (s)->data && i < (s)->rows; i++)                                                     \
        for (int64_t j = 0; j < (s)->cols; j++)

/* ---- Records ---- */

static void unroll_map(const unroller *u, const record *r, int64_t member) {
    EACH_ENTRY(i, j, &r->operand[0]) {
        const element given[] = {READ(1, i, j), READ(2, i, j), READ(3, i, j)};
        WRITE(0, i, j, map_element(u->cells, r, given, offset_of(r, 0, member, i, j)));
    }
}

static void unroll_sum(const unroller *u, const record *r, int64_t member) {
    const int64_t length = r->parameter.sum.length;
    EACH_ENTRY(i, j, &r->operand[1]) {
        const int count = (int)smaller(length, r->operand[0].rows - i * length);
        for (int k = 0; k < count; k++) u->column[k] = READ(0, i * length + k, j);
        WRITE(1, i, j, reduce_elements(u->cells, r, count, u->column, u->list));
    }
}

/* Gives it before any factor. */
static element entry_of_product(const unroller *u, const record *r, int64_t member, int64_t i, int64_t j) {
    const int depth = (int)r->operand[0].cols;
    for (int k = 0; k < depth; k++) u->row[k] = READ(0, i, k), u->column[k] = READ(1, k, j);
    return dot_elements(u->cells, depth, u->row, u->column, u->list);
}

static void unroll_tile(const unroller *u, const record *r, int64_t member, int64_t top, int64_t left) {
    const product_factor alpha = r->parameter.product.alpha, beta = r->parameter.product.beta;
    const stack *to = &r->operand[2];
    const stack tile = {to->data, .rows = smaller(TILE_ROWS, to->rows - top),
                        smaller(TILE_COLS, to->cols - left)};
    element sums[TILE_ROWS][TILE_COLS];
    EACH_ENTRY(i, j, &tile) sums[i][j] = entry_of_product(u, r, member, top + i, left + j);
    EACH_ENTRY(i, j, &tile) {
        element z = weigh_element(u->cells, sums[i][j], alpha.re, alpha.im);
        if (beta.re != 0 || beta.im != 0)
            z = add_elements(u->cells, z,
                             weigh_element(u->cells, READ(2, top + i, left + j), beta.re, beta.im));
        WRITE(2, top + i, left + j, z);
    }
}

static void unroll_product(const unroller *u, const record *r, int64_t member) {
    for (int64_t top = 0; top < r->operand[2].rows; top += TILE_ROWS)
        for (int64_t left = 0; left < r->operand[2].cols; left += TILE_COLS)
            unroll_tile(u, r, member, top, left);
}

/* An operand that it writes is read too, if anything has been put there. */
static void unroll_call(const unroller *u, const record *r, int64_t member) {
    record dense;
    unsigned reads = 0;
    int count = 0;
    memset(&dense, 0, sizeof dense);
    dense.op = r->op, dense.dtype = r->dtype, dense.written = r->written, dense.parameter = r->parameter;
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        const stack *s = &r->operand[k];
        if (!s->data) continue;
        dense.operand[k] = (stack){u->cells, s->dtype, s->rows, s->cols, s->cols, 1};
        if (r->written >> k & 1 && *cell_at(u, s, offset_of(r, k, member, 0, 0), 0) == EMPTY) continue;
        reads |= 1U << k;
        EACH_ENTRY(i, j, s) {
            const element z = READ(k, i, j);
            u->list[count++] = z.re;
            if (is_complex(s->dtype)) u->list[count++] = z.im;
        }
    }
    int result = call_cells(u->cells, &dense, reads, count, u->list);
    for (int k = 0; k < RECORD_OPERANDS && u->cells->status == REAMS_OK; k++)
        if (r->written >> k & 1) EACH_ENTRY(i, j, &r->operand[k])
    WRITE(k, i, j, ((element){0, result, result + 1})), result += parts_in(r->operand[k].dtype);
}

static void unroll_record(const unroller *u, const record *r) {
    for (int64_t member = 0; member < r->count; member++)
        (r->op == OP_MAP      ? unroll_map
         : r->op == OP_SUM    ? unroll_sum
         : r->op == OP_MATMUL ? unroll_product
                              : unroll_call)(u, r, member);
}

/* ---- Ports and loops ---- */

static void unroll_transfer(const unroller *u, const routine_step *step) {
    const port *p = &u->routine->ports[step->port];
    const stack s = {address_of_buffer(step->buffer), real_dtype(p->dtype)};
    const int count = p->size * parts_in(p->dtype);
    if (step->kind == STORE_STEP) {
        for (int x = 0; x < count; x++) u->list[x] = read_element(u, &s, x).re;
        add_cell(u->cells, (cell){CELL_STORE, s.dtype, .detail = step->port}, count, u->list);
        return;
    }
    const cell load = {CELL_LOAD, s.dtype, .results = count, .detail = step->port,
                       .is_uniform = !p->batch_axes && !p->is_stepped};
    const int id = add_cell(u->cells, load, 0, NULL);
    for (int x = 0; x < count; x++)
        *cell_at(u, &s, x, 0) = add_cell(u->cells, (cell){CELL_RESULT, s.dtype}, 1, &id);
}

static void carry_buffer(const unroller *u, int buffer) {
    int *held = u->memory[buffer];
    for (int x = 0; x < u->routine->buffer_bytes[buffer] / GRAIN; x++)
        if (held[x] != EMPTY)
            held[x] = add_cell(
                u->cells,
                (cell){CELL_CARRIED, u->cells->all[held[x]].type, .whole = (int64_t)buffer << 32 | x}, 2,
                (int[]){held[x], held[x]});
}

/* One carry that goes to another is copied first, so that they can be handed on in any order. */
static void end_loop(const unroller *u) {
    cells *c = u->cells;
    for (int id = u->loop_start - 1; c->all[id].op == CELL_CARRIED && c->status == REAMS_OK; id--) {
        int *held = &u->memory[c->all[id].whole >> 32][c->all[id].whole & INT32_MAX], next = *held;
        if (next != id && c->all[next].op == CELL_CARRIED)
            next = add_cell(c, (cell){CELL_CONVERT, c->all[next].type}, 1, &next);
        c->operands[c->all[id].first + 1] = next, *held = id;
    }
    add_cell(c, (cell){CELL_END}, 0, NULL);
    hide_cells_from(c, u->loop_start);
}

static reams_status unroll_steps(unroller *u, int most_operands) {
    const routine *r = u->routine;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        switch (step->kind) {
        case LOAD_STEP:
        case STORE_STEP: unroll_transfer(u, step); break;
        case RECORD_STEP: unroll_record(u, step->record); break;
        case CARRY_STEP: carry_buffer(u, step->buffer); break;
        case LOOP_STEP:
            u->loop_start = add_cell(u->cells, (cell){CELL_LOOP, .detail = step->word}, step->stops,
                                     u->memory[step->buffer]);
            break;
        case END_STEP: end_loop(u); break;
        }
        TRY(u->cells->status);
        if (u->cells->operand_count > most_operands)
            return fail(REAMS_ERROR_UNAVAILABLE, "its work for one member is too long to unroll");
    }
    find_uses(u->cells);
    return REAMS_OK;
}

static int64_t longest_list(const routine *r) {
    int64_t most = 0;
    for (int k = 0; k < r->port_count; k++) most = larger(most, 2 * (int64_t)r->ports[k].size);
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        int64_t all = 0;
        for (int k = 0; step->record && k < RECORD_OPERANDS; k++) all += cells_in(&step->record->operand[k]);
        most = larger(most, 2 * all);
    }
    return most;
}

reams_status unroll_routine(const routine *r, int most_operands, cells *out) {
    const int64_t longest = longest_list(r);
    int64_t grains = 0;
    for (int k = 0; k < r->buffer_count; k++) grains += r->buffer_bytes[k] / GRAIN;
    unroller u = {r, out, (int **)host_bytes(r->buffer_count * (int64_t)sizeof(int *)),
                  host_zeros((longest + grains) * (int64_t)sizeof(int)),
                  host_bytes(2 * longest * (int64_t)sizeof(element))};
    open_cells(out);
    reams_status status = u.memory && u.list && u.row ? out->status : REAMS_ERROR_MEMORY;
    if (status == REAMS_OK) {
        u.column = u.row + longest;
        for (int k = 0; k < r->buffer_count; k++)
            u.memory[k] = k ? u.memory[k - 1] + r->buffer_bytes[k - 1] / GRAIN : u.list + longest;
        status = unroll_steps(&u, most_operands);
    }
    free((void *)u.memory), free(u.list), free(u.row);
    return status;
}
