#include "cuda/fused/team/ports.h"

enum { SECTOR_BYTES = 32 };

static int cells_of_port(const port *p) { return p->size * parts_in(p->dtype); }
static int cell_bytes(const port *p) { return (int)reams_dtype_size(real_dtype(p->dtype)); }

/* The cells that a packed member moves at once. */
static int cells_in_bundle(const port *p) {
    return cells_of_port(p) * cell_bytes(p) % RUN_BYTES ? 1 : RUN_BYTES / cell_bytes(p);
}

/* Whether a member is row-major, with no gaps, and starts where a bundle may. */
static void write_density(FILE *out, const routine *r, const port *p) {
    fprintf(out, "const bool is_packed = (unsigned long long)own %% %d == 0",
            cells_in_bundle(p) * cell_bytes(p));
    for (int k = p->rank - 1, inner = 1; k >= 0; inner *= p->extent[k--])
        fprintf(out, " && words[%d] == %d", p->word + STRIDE_WORDS + r->batch_axes + k, inner);
    fputs(";\n", out);
}

/* In these loops over a member, each piece is `near` in its buffer and `far` in the port. */
static void write_loop_end(FILE *out, const job *j) {
    fputs(j->writes ? ";\n*near = *far;\n}\n" : ";\n*far = *near;\n}\n", out);
}

static void write_packed_loop(FILE *out, const port *p, const job *j) {
    const int cells = cells_in_bundle(p);
    const char *type = cells > 1 ? "bundle" : type_text(real_dtype(p->dtype));
    fprintf(out, "if (is_packed) UNROLL_BY(16) SHARE_OUT(x, %d, %s) {\n", cells_of_port(p) / cells,
            sharers_of(j));
    fprintf(out, "%s *near = PIECE_IN_TURN((%s *)here, in_pieces(rows, %d), x, %s);\n", type, type, cells,
            sharers_of(j));
    fprintf(out, "%s *far = (%s *)own + (x - x_first) + x_first", type, type), write_loop_end(out, j);
}

static void write_strided_loop(FILE *out, const routine *r, const port *p, const job *j) {
    fprintf(out, "if (!is_packed) UNROLL_BY(2) SHARE_OUT(x, %d, %s) {\n", cells_of_port(p), sharers_of(j));
    fprintf(out, "%s *near = here + padded(rows, x), *far = own + ", type_text(real_dtype(p->dtype)));
    write_offset(out, r, p, "x"), write_loop_end(out, j);
}

/* Asks for what the next turn will read. */
static void write_prefetch(FILE *out, const port *p) {
    const int in_sector = SECTOR_BYTES / cell_bytes(p);
    fprintf(
        out,
        "if (is_packed) UNROLL SHARE_OUT(x, %d, me.rank, TEAM) prefetch(own + %d * words[%d] + %d * x);\n",
        (int)divide_up(cells_of_port(p), in_sector), parts_in(p->dtype), p->word + STEP_STRIDE_WORD,
        in_sector);
}

static void write_array(FILE *out, const routine *r, const job *j) {
    const port *p = &r->ports[j->step->port];
    const char *type = type_text(real_dtype(p->dtype));
    fprintf(out, "%s *own = (%s *)in_global_memory(", type, type), write_port_start(out, p), fputs(")", out);
    if (!j->is_common)
        fprintf(out, " + %d * offset_in_port(words + %d, AXES, at)", parts_in(p->dtype), p->word);
    fputs(";\n", out), write_density(out, r, p);
    if (p->role == OUTPUT_PORT) fprintf(out, "if (me.is_member && is_writer(%u, AXES, at)) ", p->batch_axes);
    fputs("{\n", out), write_packed_loop(out, p, j), write_strided_loop(out, r, p, j), fputs("}\n", out);
    if (p->role == INPUT_PORT && p->is_stepped) write_prefetch(out, p);
}

void write_transfer(FILE *out, const team_plan *p, const job *j) {
    const port *own = &p->routine->ports[j->step->port];
    const team_buffer *b = &p->buffers[j->step->buffer];
    const reams_dtype type = real_dtype(own->dtype);
    const int row = b->pitch != b->row ? b->row / cell_bytes(own) : 1,
              gap = (b->pitch - b->row) / cell_bytes(own);
    fprintf(out, "{\n%s *here = ", type_text(type)), write_place(out, p, j->step->buffer, type, 0),
        fputs(";\n", out);
    if (own->role != NUMBER_PORT) fprintf(out, "const padding rows = {%d, %d};\n", row, gap);
    if (own->role == NUMBER_PORT)
        fprintf(out, "if (%s == 0) EACH(x, %d) here[x] = %s(words[%d + x]);\n",
                j->is_common ? "thread_index()" : "me.rank", cells_of_port(own),
                is_integer(type) ? "" : "double_from_bits", own->word);
    else if (own->role == TOTAL_PORT)
        fprintf(
            out, "put_warp_total(me, %d, %d, %d, rows, here, %s, words[COUNT_WORD], (void *)words[%d]);\n",
            type, cells_of_port(own), parts_in(own->dtype), b->is_common ? "0" : "FRAME_BYTES", own->word);
    else
        write_array(out, p->routine, j);
    fputs("}\n", out);
}
