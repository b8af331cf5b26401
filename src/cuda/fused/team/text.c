#include "cuda/fused/team/text.h"

void write_place(FILE *out, const team_plan *p, int buffer, reams_dtype dtype, int byte) {
    const team_buffer *b = &p->buffers[buffer];
    fprintf(out, "(%s *)(%s + %d)", type_text(real_dtype(dtype)), b->is_common ? "common" : "frame",
            b->offset + padded(b, byte));
}

static int cells_along(const team_plan *p, const walk *w, int axis) {
    return padded(&p->buffers[w->buffer], w->stride[axis]) * parts_in(w->dtype) / element_bytes(w);
}

void write_address(FILE *out, const team_plan *p, const walk *w, int outer) {
    write_place(out, p, w->buffer, w->dtype, w->start);
    for (int axis = 0; axis < outer; axis++) fprintf(out, " + %d * at%d", cells_along(p, w, axis), axis);
}

void write_move(FILE *out, const team_plan *p, const walk *w, int outer, const char *const *indices) {
    for (int axis = outer; axis < w->rank; axis++)
        fprintf(out, "%s%d * %s", axis == outer ? " + (" : " + ", cells_along(p, w, axis),
                indices[axis - outer]);
    fputs(")", out);
}

void write_indices(FILE *out, const walk *w, int outer, const char *counter) {
    for (int axis = 0; axis < outer; axis++)
        fprintf(out, "const int at%d = %s / %d %% %d;\n", axis, counter,
                elements_in(w, outer) / elements_in(w, axis + 1), w->extent[axis]);
}

void write_sharing_out(FILE *out, const job *j, int count) {
    fprintf(out, "ROLLED SHARE_OUT(item, %d, %s) {\n", count, sharers_of(j));
}
