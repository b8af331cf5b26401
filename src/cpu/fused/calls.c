#include "cpu/fused/calls.h"

#include "cpu/routes.h"

#include <string.h>

/* ---- On copies ---- */

/* A map takes the pack as one row. */
static void set_width(record *r, int width) {
    r->batch_dims = 1, r->count = r->batch[0] = r->op == OP_MAP ? 1 : width;
    for (int k = 0; r->op == OP_MAP && k < RECORD_OPERANDS; k++) r->operand[k].cols = width;
}

static inline void move_parts(char *pairs, char *const *parts, size_t bytes, int width, bool is_out) {
    for (size_t m = 0; m < (size_t)width; m++)
        for (size_t part = 0; part < 2; part++) {
            char *paired = pairs + (2 * m + part) * bytes, *apart = parts[part] + m * bytes;
            memcpy(is_out ? apart : paired, is_out ? paired : apart, bytes);
        }
}

static inline void copy_row(char *to, const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += VECTOR_ALIGNMENT) memcpy(to + at, from + at, VECTOR_ALIGNMENT);
}

/* Gives the rows after its own. */
static const int *move_operand(const stack *s, const int *rows, const pack *p, int pack_width, bool is_out) {
    const int64_t bytes = reams_dtype_size(s->dtype);
    for (char *at = s->data, *end = at + s->rows * s->cols * pack_width * bytes; at < end;
         at += pack_width * bytes) {
        char *const parts[] = {p->frame + rows[0], p->frame + rows[is_complex(s->dtype)]};
        if (s->dtype == REAMS_COMPLEX64)
            move_parts(at, parts, sizeof(float), p->width, is_out);
        else if (s->dtype == REAMS_COMPLEX128)
            move_parts(at, parts, sizeof(double), p->width, is_out);
        else
            copy_row(is_out ? parts[0] : at, is_out ? at : parts[0], p->width * bytes);
        rows += parts_in(s->dtype);
    }
    return rows;
}

static void run_on_copies(const instruction *i, const pack *p) {
    const packed_call *call = i->call;
    const int *rows = i->rows;
    char *room = p->frame + i->to;
    record r = call->record;
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        stack *s = &r.operand[k];
        if (s->data) s->data = room + (uintptr_t)s->data - 1;
        if (call->reads >> k & 1) rows = move_operand(s, rows, p, call->pack_width, false);
    }
    set_width(&r, p->width);
    const job j = call->plan(&r);
    j.run(&r, 0, j.items, room + call->scratch_at);
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        r.operand[k].cols = call->record.operand[k].cols;
        if (r.written >> k & 1) rows = move_operand(&r.operand[k], rows, p, call->pack_width, true);
    }
}

static void lay_out_copies(packed_call *call) {
    const int width = call->pack_width;
    for (stack *s = call->record.operand; s < call->record.operand + RECORD_OPERANDS; s++) {
        if (!s->data) continue;
        s->data = (void *)(uintptr_t)(call->scratch_at + 1), s->batch_stride[0] = 1;
        s->row_stride *= width, s->col_stride = call->record.op == OP_MAP ? 1 : width;
        call->scratch_at += s->rows * s->cols * width * reams_dtype_size(s->dtype);
    }
}

/* ---- On the rows ---- */

static void run_on_rows(const instruction *i, const pack *p) {
    i->call->job.run(&i->call->record, 0, p->width, p->frame + i->to);
}

typedef void array_function(map_function function, int count, const void *x, const void *y, void *to);
array_function elements_0_on_arrays, elements_1_on_arrays; /* see cpu/elements.c */

static void run_real_function(const instruction *i, const pack *p) {
    const record *r = &i->call->record;
    (r->dtype == REAMS_FLOAT32 ? elements_0_on_arrays : elements_1_on_arrays)(
        r->parameter.map.function, p->width, p->frame + i->rows[0], p->frame + i->rows[i->count - 2],
        p->frame + i->rows[i->count - 1]);
}

/* No lane kernel both reads and writes an operand. */
static void point_to_rows(packed_call *call, const instruction *i, int *rows) {
    record *r = &call->record;
    for (int k = 0; k < i->count; k++) rows[k] -= i->to;
    for (int is_written = 0; is_written < 2; is_written++)
        for (int k = 0; k < RECORD_OPERANDS; k++)
            if ((r->written >> k & 1) == is_written)
                call->rows.of[k] = rows, rows += cells_in(&r->operand[k]);
    set_width(r, call->pack_width), r->scratch = &call->rows;
}

void pack_call(const reams_context *ctx, const cell *x, int pack_width, int *rows, instruction *i,
               packed_call *out) {
    const bool needs_copies =
        x->record->op == OP_MAP || x->record->op == OP_SPECTRAL || is_for_crews(x->record->op);
    *out = (packed_call){*x->record, .reads = (unsigned)x->detail, pack_width};
    i->run = run_real_function, i->call = out;
    if (x->record->op == OP_MAP && !is_complex(x->record->dtype)) return;
    needs_copies ? lay_out_copies(out) : point_to_rows(out, i, rows);
    record r = out->record;
    set_width(&r, pack_width);
    out->plan = planner_for_packs(ctx, &r), out->job = out->plan(&r);
    out->bytes = out->scratch_at + round_up(out->job.scratch_bytes, VECTOR_ALIGNMENT);
    i->run = needs_copies ? run_on_copies : run_on_rows;
}
