#include "cpu/fused/assemble.h"

#include "cpu/fused/dot_tiles.h"
#include "cpu/fused/stragglers.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_BYTES = 24 << 10 }; /* what the frame may take of the first cache, if the pack is to be wider */

/* An iteration has so many short instructions that to share them out is worth more than the first cache. */
enum { SECOND_CACHE_BYTES = 256 << 10 };

/* ---- Rows. Until the pack's width is chosen, they are counted in bytes for one member. ---- */

typedef struct assembler {
    const reams_context *ctx;
    const routine *routine;
    const cells *cells;
    const instruction_set *const *sets;
    assembly *out;
    int *row_of;
    int *spare[2], spare_count[2];   /* rows that are free again, by their width */
    int *first_ending, *next_ending; /* lists of the cells whose last use is each cell */
    int bytes, used_rows, call_count;
    int64_t call_bytes;
} assembler;

enum { NOWHERE_BYTES = 8 }; /* row 0 takes the results that are not needed */

static bool is_wide(reams_dtype type) { return reams_dtype_size(type) == 8; }
static bool has_row(const cell *x) { return x->op < CELL_LOAD && x->last_use != UNUSED_CELL; }

static int take_row(assembler *a, const cell *x) {
    const bool wide = is_wide(x->type);
    if (a->spare_count[wide] && !x->is_uniform) return a->spare[wide][--a->spare_count[wide]];
    return (a->bytes += 4 << wide) - (4 << wide);
}

/* An instruction reads each member's operands before it writes that member, so it may take an operand's row.
 */
static void place_rows(assembler *a) {
    const cells *c = a->cells;
    for (int id = 1; id < c->count; id++) {
        const cell *x = &c->all[id];
        for (int spent = a->first_ending[id]; spent; spent = a->next_ending[spent]) {
            const bool wide = is_wide(c->all[spent].type);
            a->spare[wide][a->spare_count[wide]++] = a->row_of[spent];
        }
        if (!has_row(x)) continue;
        a->row_of[id] = take_row(a, x);
        if (!x->is_uniform)
            a->next_ending[id] = a->first_ending[x->last_use], a->first_ending[x->last_use] = id;
    }
}

/* ---- Instructions ---- */

static int row_at(const assembler *a, int id) { return a->row_of[id] * a->out->pack_width; }

static void append(assembler *a, instruction i) { a->out->instructions[a->out->count++] = i; }

static instruction conversion(const assembler *a, int to, int from) {
    const reams_dtype type = a->cells->all[to].type, old = a->cells->all[from].type;
    const instruction_set *set = a->sets[is_wide(type)];
    return (instruction){(is_integer(type) ? set->to_whole : set->to_real)[old], row_at(a, to),
                         row_at(a, from), row_at(a, from)};
}

/* With the rows of all its operands and results. */
static instruction listing(assembler *a, int id, instruction_runner *run) {
    const cell *x = &a->cells->all[id];
    int *rows = a->out->rows + a->used_rows;
    for (int k = 0; k < x->count + x->results; k++)
        rows[k] = row_at(a, k < x->count ? operand_of(a->cells, x, k) : id + 1 + k - x->count);
    a->used_rows += x->count + x->results;
    return (instruction){run, row_at(a, id), .count = x->count + x->results, rows};
}

static void fill_number(const instruction *i, const pack *p) {
    const index64 *word = p->words + i->port->word;
    const reams_dtype type = real_dtype(i->port->dtype);
    for (int part = 0; part < i->count; part++) {
        double x = 0;
        memcpy(&x, word + part, sizeof x);
        const void *number = type == REAMS_FLOAT32 ? (void *)&(float){(float)x}
                             : type == REAMS_INT32 ? (void *)&(int){(int)*word}
                                                   : word + part;
        for (int64_t m = 0, bytes = reams_dtype_size(type); m < p->width; m++)
            memcpy(p->frame + i->rows[part] + m * bytes, number, (size_t)bytes);
    }
}

static instruction transfer(assembler *a, int id) {
    const cell *x = &a->cells->all[id];
    const port *p = &a->routine->ports[x->detail];
    const instruction_set *set = a->sets[is_wide(x->type)];
    const bool is_whole = is_integer(x->type);
    instruction_runner *const by_role[] = {[NUMBER_PORT] = fill_number,
                                           [INPUT_PORT] = set->load,
                                           [OUTPUT_PORT] =
                                               p->sums_lines ? set->line_total[is_whole] : set->store,
                                           [TOTAL_PORT] = set->total[is_whole]};
    instruction i = listing(a, id, by_role[p->role]);
    return i.port = p, i;
}

static instruction call(assembler *a, int id) {
    packed_call *own = &a->out->calls[a->call_count++];
    int *rows = a->out->rows + a->used_rows;
    instruction i = listing(a, id, NULL);
    i.to = a->bytes * a->out->pack_width;
    pack_call(a->ctx, &a->cells->all[id], a->out->pack_width, rows, &i, own);
    a->call_bytes = larger(a->call_bytes, own->bytes);
    return i;
}

static instruction formula(assembler *a, int id) {
    const cells *c = a->cells;
    const cell *x = &c->all[id];
    const reams_dtype type = x->count ? c->all[operand_of(c, x, x->count - 1)].type : x->type;
    const instruction_set *set = a->sets[is_wide(type)];
    instruction i = {(is_integer(type) ? set->whole : set->real)[x->op], row_at(a, id), .whole = x->whole};
    int *rows[] = {&i.a, &i.b, &i.c};
    for (int k = 0; x->count && k < COUNT_OF(rows); k++)
        *rows[k] = row_at(a, operand_of(c, x, (int)smaller(k, x->count - 1)));
    return i;
}

/* Gives its last cell. */
static int append_tile(assembler *a, int id) {
    const dot_tile t = find_dot_tile(a->cells, id);
    int *const rows = a->out->rows + a->used_rows, *next = rows;
    for (int x = 0; x < t.rows * t.cols; x++) *next++ = t.cell[x];
    for (int term = 0; term < t.terms; term++, next += t.rows + t.cols)
        factors_of_term(a->cells, &t, term, next);
    for (int *row = rows; row < next; row++) *row = row_at(a, *row);
    a->used_rows += (int)(next - rows);
    const instruction_set *set = a->sets[is_wide(a->cells->all[id].type)];
    append(a, (instruction){set->tile[t.rows - 1][t.cols - 1], .count = (int)(next - rows), rows});
    return t.cell[t.rows * t.cols - 1];
}

static instruction loop_head(assembler *a, int start) {
    const cell *loop = &a->cells->all[start];
    if (!loop->count) return (instruction){NULL, .a = loop->detail};
    int *rows = a->out->rows + a->used_rows, count = 0;
    for (const cell *x = a->cells->all + 1; x < loop; x++)
        if (has_row(x) && !x->is_uniform && x->last_use > start)
            rows[count++] = row_at(a, (int)(x - a->cells->all)) + is_wide(x->type) * WIDE_ROW;
    a->used_rows += count;
    return (instruction){NULL, .a = loop->detail, row_at(a, operand_of(a->cells, loop, 0)),
                         true, .rows = rows,      .whole = count};
}

/* `start` is the loop's cell, and `head` its instruction. */
static void end_loop(assembler *a, int start, int head) {
    const cells *c = a->cells;
    for (int id = start - 1; c->all[id].op == CELL_CARRIED; id--)
        if (has_row(&c->all[id])) append(a, conversion(a, id, operand_of(c, &c->all[id], 1)));
    a->out->instructions[head].count = a->out->count - head - 1;
}

static void assemble_cells(assembler *a, bool are_uniform) {
    const cells *c = a->cells;
    for (int id = 1, start = 0, head = 0; id < c->count; id++) {
        const cell *x = &c->all[id];
        if (x->last_use == UNUSED_CELL || x->is_uniform != are_uniform) continue;
        *(start ? &a->out->turn_cost : &a->out->cost) += x->op == CELL_CALL ? x->count : 0.2 * x->count;
        switch (x->op) {
        case CELL_RESULT: break;
        case CELL_CARRIED:
        case CELL_CONVERT: append(a, conversion(a, id, operand_of(c, x, 0))); break;
        case CELL_DOT: id = append_tile(a, id); break;
        case CELL_LOAD:
        case CELL_STORE: append(a, transfer(a, id)); break;
        case CELL_CALL: append(a, call(a, id)); break;
        case CELL_LOOP: start = id, head = a->out->count, append(a, loop_head(a, id)); break;
        case CELL_END: end_loop(a, start, head), start = 0; break;
        default: append(a, formula(a, id));
        }
    }
}

static void assemble_all(assembler *a) {
    assembly *out = a->out;
    const int room = iterates(a->routine) ? SECOND_CACHE_BYTES : CACHE_BYTES;
    place_rows(a);
    for (out->pack_width = WIDEST_PACK; out->pack_width > PACK_GRAIN && out->pack_width * a->bytes > room;)
        out->pack_width /= 2;
    assemble_cells(a, true), out->uniform_count = out->count, out->cost = 1;
    assemble_cells(a, false);
    out->frame_bytes = (int64_t)a->bytes * out->pack_width + a->call_bytes;
}

reams_status assemble(const reams_context *ctx, const routine *r, const cells *c,
                      const instruction_set *const *sets, assembly *out) {
    int64_t needed = 0, calls = 0, rows = (int64_t)c->operand_count + c->count;
    for (int id = 1; id < c->count; id++) rows += c->all[id].op == CELL_LOOP && c->all[id].count ? id : 0;
    for (const cell *x = c->all; x < c->all + c->count; x++)
        if (x->last_use != UNUSED_CELL)
            needed += x->op == CELL_CARRIED ? 2 : x->op != CELL_RESULT, calls += x->op == CELL_CALL;
    *out = (assembly){.instructions = host_bytes(needed * (int64_t)sizeof(instruction)),
                      host_bytes(rows * (int64_t)sizeof(int)),
                      host_bytes(calls * (int64_t)sizeof(packed_call))};
    const ptrdiff_t n = c->count;
    int *lists = host_zeros(5 * n * (int64_t)sizeof *lists);
    const bool has_room = out->instructions && out->rows && out->calls && lists;
    if (has_room)
        assemble_all(&(assembler){ctx,
                                  r,
                                  c,
                                  sets,
                                  out,
                                  lists,
                                  {lists + n, lists + 2 * n},
                                  {0},
                                  lists + 3 * n,
                                  lists + 4 * n,
                                  NOWHERE_BYTES});
    free(lists);
    return has_room ? REAMS_OK : REAMS_ERROR_MEMORY;
}

void release_assembly(assembly *a) { free(a->instructions), free(a->rows), free(a->calls); }
