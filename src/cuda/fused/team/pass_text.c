/* The cells of a pass are written for each element of a thread's tile. */
#include "cuda/fused/team/pass_text.h"

#include "cuda/fused/cell_text.h"
#include "cuda/fused/team/pass_cells.h"

/* The tile starts at (i, j), and its terms at `first_term`. */
static void write_own_address(FILE *out, const pass *s, const walk *w, const char *first_term,
                              const char *term) {
    write_address(out, s->plan, w, s->outer);
    write_move(out, s->plan, w, s->outer, (const char *[]){"i", "j", first_term});
    write_move(out, s->plan, w, s->outer, (const char *[]){"di[u]", "dj[v]", term});
}

/* The same, for a buffer that stays in registers. */
static void write_held(FILE *out, const walk *w) {
    fprintf(out, "held%d[item_first / TEAM][u][v]", w->buffer);
}

static void write_side(FILE *out, const char *name, char index, tile_side side, int inner) {
    fprintf(out, "const tile_side %s = {%d, %d, %d, %d, item / %d %% %d};\n", name, side.extent, side.own,
            side.run, side.groups, inner, side.groups);
    fprintf(out, "int d%c[%d], %c = deal_out(%s, d%c);\n", index, side.own, index, name, index);
}

static void write_product(FILE *out, const pass *s) {
    enum { MOST_UNROLLED = 128 }; /* multiplications */
    const walk *left = &s->jobs->operand[LEFT];
    const reams_dtype dtype = left->dtype, type = real_dtype(dtype);
    const int rows = s->tiling.rows.own, cols = s->tiling.cols.own, parts = parts_in(dtype);
    const char *sum = type == REAMS_INT32   ? "unsigned"
                      : type == REAMS_INT64 ? "unsigned long long"
                                            : type_text(type);
    const int depth = left->extent[left->rank - 1];
    int unrolled = MOST_TERMS;
    while (unrolled > 4 && unrolled * rows * cols * parts * parts > MOST_UNROLLED) unrolled /= 2;
    fprintf(out, "%s sum[%d][%d][%d] = {0};\nTERMS(k, dk, %d, %d) IN_TILE(u, v) {\n", sum, rows, cols, parts,
            depth, unrolled);
    fprintf(out, "const %s *a = ", type_text(type)), write_own_address(out, s, left, "k", "dk");
    fputs(", *b = ", out), write_own_address(out, s, &s->jobs->operand[RIGHT], "k", "dk");
    fprintf(out, ";\nsum[u][v][0] += (%s)a[0] * b[0];\n", sum);
    if (is_complex(dtype))
        fputs("sum[u][v][0] -= a[1] * b[1], sum[u][v][1] += a[0] * b[1], sum[u][v][1] += a[1] * b[0];\n",
              out);
    fputs("}\n", out);
}

static void write_place_in_array(FILE *out, const pass *s, const walk *w) {
    for (int axis = 0; axis < s->outer; axis++)
        fprintf(out, "%d * at%d + ", w->stride[axis] / element_bytes(w), axis);
    fprintf(out, "%d * (i + di[u]) + %d * (j + dj[v])", w->stride[s->outer] / element_bytes(w),
            w->stride[s->outer + 1] / element_bytes(w));
}

static void write_load(FILE *out, const pass *s, int id) {
    const cell *x = &s->cells.all[id];
    const job *j = &s->jobs[x->detail / JOB_OPERANDS];
    const int operand = x->detail % JOB_OPERANDS;
    const char *type = type_text(x->type);
    char term[24];
    snprintf(term, sizeof term, "%d", (int)x->whole);
    if (j->holds >> operand & 1 && operand != RESULT_OPERAND)
        fprintf(out, "const %s *in%d = ", type, id), write_held(out, &j->operand[operand]);
    else if (operand != RESULT_OPERAND)
        fprintf(out, "const %s *in%d = ", type, id),
            write_own_address(out, s, &j->operand[operand], "0", term);
    else if (j->kind == PRODUCT_JOB)
        fprintf(out, "const %s *in%d = (%s *)sum[u][v]", type, id, type);
    else
        fprintf(out, "const int in%d[] = {", id), write_place_in_array(out, s, j->operand), fputs("}", out);
    fputs(";\n", out);
}

static void write_elements(FILE *out, const pass *s) {
    const cells *c = &s->cells;
    for (const cell *x = c->all; x < c->all + c->count; x++)
        if (x->op == CELL_STORE)
            fprintf(out, "%s out%d[%d][%d][%d];\n", type_text(x->type), x->detail, s->tiling.rows.own,
                    s->tiling.cols.own, x->count);
    fputs("IN_TILE(u, v) {\n", out);
    for (int id = 1; id < c->count; id++) {
        const cell *x = &c->all[id];
        if (x->last_use == UNUSED_CELL) continue;
        for (int part = 0; x->op == CELL_STORE && part < x->count; part++)
            fprintf(out, "out%d[u][v][%d] = ", x->detail, part),
                write_cell_name(out, c, operand_of(c, x, part)), fputs(";\n", out);
        if (x->op == CELL_LOAD) write_load(out, s, id);
        if (x->op != CELL_LOAD && x->op != CELL_STORE) write_cell(out, c, id);
    }
    fputs("}\n", out);
}

/* Begins a statement for each part of each element, but those that the tile only repeats. */
static void write_own_parts(FILE *out, const walk *w) {
    fprintf(out, "IN_TILE(u, v) if (is_own(rows, u) && is_own(cols, v)) EACH(part, %d) ", parts_in(w->dtype));
}

static void write_part_in_memory(FILE *out, const pass *s, const walk *w) {
    fputs("(", out), write_own_address(out, s, w, NULL, NULL), fputs(")[part]", out);
}

/* They come after all the loads, which lets the compiler join neighbours of both. */
static void write_stores(FILE *out, const pass *s) {
    for (int n = 0; n < s->count; n++) {
        const walk *w = s->jobs[n].operand;
        if (!is_stored(s, n)) continue;
        write_own_parts(out, w);
        if (s->jobs[n].holds >> RESULT_OPERAND & 1)
            write_held(out, w), fputs("[part]", out);
        else
            write_part_in_memory(out, s, w);
        fprintf(out, " = out%d[u][v][part];\n", n);
    }
}

/* Opens a block for each of a thread's tiles. */
static void write_tile_start(FILE *out, const pass *s) {
    const tiling t = s->tiling;
    char counter[24];
    bool holds = false;
    for (int n = 0; n < s->count; n++) holds |= s->jobs[n].holds != 0;
    snprintf(counter, sizeof counter, "item / %d", t.rows.groups * t.cols.groups);
    fprintf(out, "%s SHARE_OUT(item, %d, %s) {\n", holds ? "UNROLL" : "ROLLED", t.tiles, sharers_of(s->jobs));
    write_indices(out, s->jobs->operand, s->outer, counter);
    write_side(out, "rows", 'i', t.rows, t.cols.groups), write_side(out, "cols", 'j', t.cols, 1);
}

static void write_work(FILE *out, const pass *s) {
    write_tile_start(out, s);
    if (s->jobs->kind == PRODUCT_JOB) write_product(out, s);
    write_elements(out, s), write_stores(out, s);
    fputs("}\n", out);
}

/* ---- Before and after a loop ---- */

static void write_taking(FILE *out, const pass *s, const walk *w) {
    const tiling t = s->tiling;
    fprintf(out, "%s held%d[%d][%d][%d][%d] = {0};\n", type_text(real_dtype(w->dtype)), w->buffer,
            (int)divide_up(t.tiles, s->plan->threads), t.rows.own, t.cols.own, parts_in(w->dtype));
    write_tile_start(out, s), write_own_parts(out, w);
    write_held(out, w), fputs("[part] = ", out), write_part_in_memory(out, s, w), fputs(";\n}\n", out);
}

static void write_putting(FILE *out, const pass *s, const walk *w) {
    write_tile_start(out, s), write_own_parts(out, w);
    write_part_in_memory(out, s, w), fputs(" = ", out), write_held(out, w), fputs("[part];\n}\n", out);
}

/* Several jobs may write one buffer. */
static bool is_first_holder(const pass *s, int n) {
    for (int earlier = 0; earlier < n; earlier++)
        if (s->jobs[earlier].operand->buffer == s->jobs[n].operand->buffer) return false;
    return s->jobs[n].holds >> RESULT_OPERAND & 1;
}

reams_status write_pass(FILE *out, const team_plan *p, const job *first, int threads, pass_duty duty) {
    pass s;
    const reams_status status = work_out_pass(p, first, threads, &s);
    if (status == REAMS_OK && duty == DO_WORK) write_work(out, &s);
    for (int n = 0; status == REAMS_OK && duty != DO_WORK && n < s.count; n++)
        if (is_first_holder(&s, n))
            (duty == TAKE_HELD ? write_taking : write_putting)(out, &s, s.jobs[n].operand);
    release_cells(&s.cells);
    return status;
}
