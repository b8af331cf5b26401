#include "cuda/fused/lanes.h"

#include "core/work/op_facts.h"
#include "cuda/direct/sizes.h"
#include "cuda/fused/cell_text.h"
#include "routine/streaming.h"
#include "routine/unroll.h"

#include <stdlib.h>

enum { WARP = 32, BLOCK = 64, SECTOR_BYTES = 32 };
enum {
    MOST_OPERANDS = 80000,
    BEST_REGISTERS = 340,
    MOST_REGISTERS = 1024
};                                /* a thread has 255, and spills the rest */
enum { LONE_REGISTERS = 128 };    /* with no batch, a team shares out what is larger */
enum { FEW_CELLS = 4 };           /* which each thread may as well move for itself */
enum { SHARED_BYTES = 16 << 10 }; /* for the ports that the batch shares */
enum { HELD_CELLS = 48 };         /* of those, so many may stay in registers through a loop */

typedef struct writer {
    const routine *routine;
    const cells *cells;
    FILE *out;
    bool *is_shared; /* by port: it lies in the block's shared memory */
    int shared_cells;
} writer;

static int cells_of_port(const port *p) { return p->size * parts_in(p->dtype); }
static int cell_bytes(const port *p) { return (int)reams_dtype_size(real_dtype(p->dtype)); }
static bool has_all_axes(const routine *r, const port *p) {
    return p->batch_axes == (1U << r->batch_axes) - 1;
}

static bool uses_tile(const routine *r, const port *p) {
    return p->role == TOTAL_PORT || (r->batch_axes && has_all_axes(r, p) && cells_of_port(p) > FEW_CELLS);
}

/* ---- Whether lanes suit ---- */

static fitness fit_of_record(const record *r) {
    enum { BEST_BYTES = 576, MOST_ELEMENTS = 512 };
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols;
    const int64_t elements = rows * (cols * (1 + facts_of[r->op].spare_squares) + sides_of(r));
    if (r->op == OP_MAP || r->op == OP_SUM || r->op == OP_MATMUL || r->op == OP_SPECTRAL) return BEST;
    if (cols > LANE_LARGEST || elements > MOST_ELEMENTS) return UNFIT;
    return elements * reams_dtype_size(r->dtype) <= BEST_BYTES ? BEST : ABLE;
}

static bool is_held(const writer *w, int id) {
    const cell *x = &w->cells->all[id];
    if (x->last_use == UNUSED_CELL || x->op == CELL_CONSTANT || x->op >= CELL_LOAD) return false;
    const cell *source = x->op == CELL_RESULT ? &w->cells->all[operand_of(w->cells, x, 0)] : x;
    return source->op != CELL_LOAD || !source->is_uniform;
}

static reams_status count_registers(const writer *w, int *peak) {
    const cells *c = w->cells;
    int *freed = host_zeros(c->count * (int64_t)sizeof *freed), held = *peak = 0;
    if (!freed) return REAMS_ERROR_MEMORY;
    for (int id = 1; id < c->count; id++) {
        const int own = is_held(w, id) ? (int)reams_dtype_size(c->all[id].type) / 4 : 0;
        held += own - freed[id], freed[c->all[id].last_use] += own;
        *peak = (int)larger(*peak, held);
    }
    free(freed);
    return REAMS_OK;
}

/* ---- Ports ---- */

static void find_shared_ports(writer *w) {
    int bytes = 0;
    for (const cell *x = w->cells->all; x < w->cells->all + w->cells->count; x++) {
        const port *p = x->op == CELL_LOAD && x->last_use != UNUSED_CELL && x->is_uniform
                            ? &w->routine->ports[x->detail]
                            : NULL;
        if (!p || x->results <= FEW_CELLS || bytes + x->results * cell_bytes(p) > SHARED_BYTES) continue;
        w->is_shared[x->detail] = true, bytes += x->results * cell_bytes(p), w->shared_cells += x->results;
    }
}

static void write_block_memory(const writer *w) {
    const routine *r = w->routine;
    fputs("typedef struct block_memory {\nunion ALIGNED(16) {\nchar none;\n", w->out);
    for (const port *p = r->ports; p < r->ports + r->port_count; p++)
        if (uses_tile(r, p))
            fprintf(w->out, "char for%d[LANE_TILE_BYTES(%d, %d)];\n", p->word, cells_of_port(p),
                    cell_bytes(p));
    fputs("} tile[BLOCK / WARP];\n", w->out);
    for (const port *p = r->ports; p < r->ports + r->port_count; p++)
        if (w->is_shared[p - r->ports])
            fprintf(w->out, "ALIGNED(16) %s shared%d[%d];\n", type_text(real_dtype(p->dtype)), p->word,
                    cells_of_port(p));
    fputs("} block_memory;\n\n", w->out);
}

static void write_sharing(const writer *w) {
    const routine *r = w->routine;
    for (const port *p = r->ports; p < r->ports + r->port_count; p++) {
        if (!w->is_shared[p - r->ports]) continue;
        fprintf(w->out, "for (int x = thread_index(); x < %d; x += BLOCK) memory->shared%d[x] = (",
                cells_of_port(p), p->word);
        write_port_start(w->out, p), fputs(")[", w->out), write_offset(w->out, r, p, "x"),
            fputs("];\n", w->out);
    }
    if (w->shared_cells) fputs("block_sync();\n", w->out);
}

/* Opens a block in which `own` is the thread's member. If the warp's members are a run, `through_tile` moves
 * them, and what follows does not. */
static void write_transfer_start(const writer *w, const port *p, const char *through_tile, const char *array,
                                 int id) {
    const int size = cells_of_port(p);
    fprintf(w->out, "{\n%s *start = ", type_text(real_dtype(p->dtype))), write_port_start(w->out, p);
    fprintf(w->out, ", *own = start + %d * offset_in_port(words + %d, AXES, at);\n", parts_in(p->dtype),
            p->word);
    if (uses_tile(w->routine, p))
        fprintf(w->out,
                "if (is_whole_run(me, words + %d)) %s(me, %d, %d, start + me.first * %d, %s%d);\nelse ",
                p->word, through_tile, real_dtype(p->dtype), size, size, array, id);
}

/* Asks for what the next turn will read. Unless the members are a run, they most likely have the batch as
 * their last axis. A sector then holds one cell of several threads, which take turns to ask for it. */
static void write_prefetch(const writer *w, const port *p) {
    const int size = cells_of_port(p), in_sector = SECTOR_BYTES / cell_bytes(p);
    fprintf(w->out, "own += %d * words[%d];\n", parts_in(p->dtype), p->word + STEP_STRIDE_WORD);
    fprintf(w->out, "EACH(k, %d) {\nconst unsigned x = (%d * k + warp_lane() %% %d) %% %d;\n",
            (int)divide_up(size, in_sector), in_sector, in_sector, size);
    fprintf(w->out, "prefetch(own + (words[%d] ? %d * k : ", p->word + IS_RUN_WORD, in_sector);
    write_offset(w->out, w->routine, p, "x"), fputs("));\n}\n", w->out);
}

static void write_load(const writer *w, int id) {
    const cell *x = &w->cells->all[id];
    const port *p = &w->routine->ports[x->detail];
    FILE *out = w->out;
    if (w->is_shared[x->detail]) {
        fprintf(out, "const %s *in%d = memory->shared%d;\n", type_text(x->type), id, p->word);
        return;
    }
    fprintf(out, "%s in%d[%d];\n", type_text(x->type), id, x->results);
    if (p->role == NUMBER_PORT) {
        fprintf(out, "EACH(x, %d) in%d[x] = %s(words[%d + x]);\n", x->results, id,
                is_integer(x->type) ? "" : "double_from_bits", p->word);
        return;
    }
    write_transfer_start(w, p, "fetch_run", "in", id);
    fprintf(out, "EACH(x, %d) in%d[x] = own[", x->results, id), write_offset(out, w->routine, p, "x"),
        fputs("];\n", out);
    if (p->is_stepped) write_prefetch(w, p);
    fputs("}\n", out);
}

static void write_store(const writer *w, int id) {
    const cell *x = &w->cells->all[id];
    const port *p = &w->routine->ports[x->detail];
    FILE *out = w->out;
    fprintf(out, "const %s out%d[] = {", type_text(x->type), id);
    for (int k = 0; k < x->count; k++)
        write_cell_name(out, w->cells, operand_of(w->cells, x, k)), fputs(", ", out);
    fputs("};\n", out);
    if (p->role == TOTAL_PORT) {
        fprintf(out, "put_total(me, %d, %d, %d, words[COUNT_WORD], (void *)words[%d], out%d);\n", x->type,
                x->count, parts_in(p->dtype), p->word, id);
        return;
    }
    write_transfer_start(w, p, "put_run", "out", id);
    fprintf(out, "if (is_member(me) && is_writer(%u, AXES, at)) EACH(x, %d) own[", p->batch_axes, x->count);
    write_offset(out, w->routine, p, "x"), fprintf(out, "] = out%d[x];\n}\n", id);
}

/* ---- The kernel ---- */

static void write_loop_end(const writer *w, int start) {
    const cells *c = w->cells;
    for (int id = start - 1; c->all[id].op == CELL_CARRIED; id--)
        if (c->all[id].last_use != UNUSED_CELL)
            fprintf(w->out, "v%d = ", id), write_cell_name(w->out, c, operand_of(c, &c->all[id], 1)),
                fputs(";\n", w->out);
    fputs("}\n", w->out);
}

static void write_body(const writer *w) {
    const cells *c = w->cells;
    for (int id = 1, start = 0; id < c->count; id++) {
        const cell *x = &c->all[id];
        if (x->last_use == UNUSED_CELL) continue;
        switch (x->op) {
        case CELL_LOAD: write_load(w, id); break;
        case CELL_STORE: write_store(w, id); break;
        case CELL_END: write_loop_end(w, start); break;
        case CELL_LOOP:
            fprintf(w->out, "ROLLED for (index64 turn = 0; turn < words[%d]; turn++) {\n", x->detail),
                start = id;
            if (x->count) fprintf(w->out, "if (!v%d) break;\n", operand_of(c, x, 0));
            if (w->shared_cells > HELD_CELLS) fputs("forget_reads();\n", w->out);
            break;
        default: write_cell(w->out, c, id);
        }
    }
}

/* Unless it is told otherwise, the compiler spreads an iteration over every register that a thread may have.
 */
static int resident_blocks(const routine *r, int registers) {
    enum { IN_PROCESSOR = 64 << 10, SPARE = 48 };
    return iterates(r) ? (int)larger(IN_PROCESSOR / BLOCK / (registers + SPARE), 1) : 1;
}

static reams_status write_if_fit(writer *w, fitness least) {
    int registers = 0;
    TRY(count_registers(w, &registers));
    if (registers > (least != BEST            ? MOST_REGISTERS
                     : w->routine->batch_axes ? BEST_REGISTERS
                                              : LONE_REGISTERS))
        return fail(REAMS_ERROR_UNAVAILABLE, "a member would need %d registers", registers);
    find_shared_ports(w);
    write_includes(w->out, w->cells, iterates(w->routine));
    fprintf(w->out,
            "#include \"kernels/fused/lane_ports.h\"\n\n"
            "enum { BLOCK = %d, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = %d, AXES = %d };\n\n",
            BLOCK, resident_blocks(w->routine, registers), w->routine->batch_axes);
    write_block_memory(w);
    fputs("FN void run_block(const index64 *words, index64 block, block_memory *memory) {\n", w->out);
    write_sharing(w);
    fputs(
        "const lane_place me = find_lane_place(words, block * BLOCK, &memory->tile[thread_index() / WARP]);\n"
        "if (me.count <= 0) return;\n"
        "const batch_index at = index_of_member(words, AXES, own_member(me));\n",
        w->out);
    write_body(w);
    fputs("}\n", w->out);
    return REAMS_OK;
}

reams_status write_lane_kernel(const routine *r, fitness least, int shared_limit, kernel_text *text,
                               FILE *out) {
    (void)shared_limit;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++)
        if (step->record && fit_of_record(step->record) < least)
            return fail(REAMS_ERROR_UNAVAILABLE, "its matrices are too large for one thread");
    cells c;
    writer w = {r, &c, out, host_zeros(r->port_count)};
    reams_status status = unroll_routine(r, MOST_OPERANDS, &c);
    if (status == REAMS_OK && iterates(r)) status = stream_long_sums(&c);
    if (status == REAMS_OK) status = w.is_shared ? write_if_fit(&w, least) : REAMS_ERROR_MEMORY;
    release_cells(&c), free(w.is_shared);
    text->base = (translation){"lane", "with a member in each thread", WARP, true}, text->kind = "lanes";
    return status;
}
