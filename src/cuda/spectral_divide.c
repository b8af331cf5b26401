#include "cuda/spectral_divide.h"

#include "core/form.h"
#include "core/product.h"
#include "cuda/cusolver_chunks.h"
#include "cuda/kernels.h"
#include "cuda/packing.h"
#include "cuda/providers.h"
#include "kernels/condensed.h"

/* ---- A chunk's memory ---- */

/* The left or right of an svd. eigh has only the first. */
typedef struct side {
    int64_t steps;                       /* how many reflectors it has */
    stack reflectors, conjugates, notes; /* the conjugates become panel_weights.h's W^T */
    stack vectors;                       /* the result; conjugated on the right */
} side;

typedef struct layout {
    const chunk *c;
    int sides;
    bool with_vectors;
    int64_t bytes; /* of workspace */
    side side[2];
    stack matrix, diagonals, state, bases, gram, weighted;
} layout;

static stack column_major(void *data, reams_dtype dtype, int64_t rows, int64_t cols) {
    return (stack){data, dtype, rows, cols, 1, rows, {rows * cols}};
}

static stack reserve(layout *l, reams_dtype dtype, int64_t rows, int64_t cols, int64_t each_member) {
    stack s = column_major(l->c->workspace ? l->c->workspace + l->bytes : NULL, dtype, rows, cols);
    l->bytes += round_up(l->c->count * each_member * rows * cols * reams_dtype_size(dtype), 256);
    return s;
}

static layout layout_of(const chunk *c) {
    const reams_dtype dtype = c->r->dtype, real = real_dtype(dtype);
    const bool is_svd = c->r->op == OP_SVD;
    const int64_t m = c->m, n = c->n, width = is_svd ? svd_width(c->r) : c->r->operand[2].data ? n : 0;
    layout l = {c, 1 + is_svd, width > 0, .matrix = column_major(c->a, dtype, m, n)};
    l.diagonals = reserve(&l, real, n, 2, 1);
    l.state = reserve(&l, real, LINE_NUMBERS, round_up(n, DIVIDE_LINES), 1);
    EACH(k, l.sides) {
        side *s = &l.side[k];
        s->steps = is_svd && k == 0 ? n : n - 1;
        s->reflectors = reserve(&l, dtype, k ? n : m, round_up(s->steps, PANEL), 1);
        s->notes = reserve(&l, dtype, m, NOTE_COUNT, 1);
        if (width) s->conjugates = reserve(&l, dtype, s->reflectors.rows, s->reflectors.cols, 1);
    }
    if (!width) return l;
    l.bases = reserve(&l, real, n, BASIS_COUNT * n, l.sides);
    l.gram = reserve(&l, dtype, PANEL, PANEL, divide_up(n, PANEL));
    l.weighted = reserve(&l, dtype, PANEL, width, 1);
    l.side[0].vectors = column_major(is_svd ? c->vectors : c->a, dtype, m, width);
    if (!is_svd || !c->vectors) return l;
    l.side[1].vectors = column_major(c->vectors + m * width * reams_dtype_size(dtype), dtype, n, n);
    EACH(k, 2) l.side[k].vectors.batch_stride[0] = m * width + n * n;
    return l;
}

static reams_status measure_workspace(chunk *c) {
    c->workspace = c->vectors = NULL;
    c->workspace_bytes = (size_t)layout_of(c).bytes;
    return REAMS_OK;
}

static record record_on(const layout *l, int64_t count) {
    return (record){.dtype = l->c->r->dtype, .batch_dims = 1, .count = count, .batch = {count}};
}

/* c = a b, or c -= a b. */
static reams_status multiply(const layout *l, int64_t count, stack a, stack b, stack c, bool subtracts) {
    record r = record_on(l, count);
    r.op = OP_MATMUL, r.dtype = c.dtype, r.parameter[0] = subtracts ? -1 : 1, r.parameter[1] = subtracts;
    r.operand[0] = a, r.operand[1] = b, r.operand[2] = c;
    return cublas_matmul(l->c->ctx, l->c->handle, &r);
}

/* ---- The three phases ---- */

static reams_status run_pass(const layout *l, pass_kind kind, int64_t step) {
    const bool is_right = kind == PASS_RIGHT;
    const side *own = &l->side[is_right], *other = &l->side[kind == PASS_LEFT];
    record r = record_on(l, l->c->count);
    r.whole = step;
    r.operand[PASS_MATRIX] = is_right ? transposed_stack(l->matrix) : l->matrix;
    r.operand[PASS_DIAGONALS] = l->diagonals;
    r.operand[PASS_REFLECTORS] = own->reflectors, r.operand[PASS_OTHER_REFLECTORS] = other->reflectors;
    r.operand[PASS_NOTES] = own->notes, r.operand[PASS_OTHER_NOTES] = other->notes;
    r.operand[PASS_CONJUGATES] = own->conjugates;

    /* Warps share lines until there are enough to fill the chip, or each has only a few positions left. */
    enum { BUSY_WARPS = 24, LEAST_ENTRIES = 512 };
    const stack *m = &r.operand[PASS_MATRIX];
    int64_t lines = m->cols - PASS_FIRST_LINE(kind, step);
    int64_t groups = larger(1, divide_up(lines, PASS_WARP_LINES(kind))), sharing = 1;
    while (sharing < PASS_WARPS && (m->rows - step) * PASS_WARP_LINES(kind) > sharing * LEAST_ENTRIES &&
           r.count * groups * sharing < (int64_t)BUSY_WARPS * gpu_of(l->c->ctx)->multiprocessors)
        sharing *= 2;
    int64_t blocks = divide_up(groups * sharing, PASS_WARPS);
    r.parameter[PASS_SHARING] = (double)sharing, r.parameter[PASS_BLOCKS] = (double)blocks;
    return launch_kernel(l->c->ctx, &(kernel_choice){"condense", r.dtype, .variant = kind}, &r,
                         r.count * blocks);
}

static reams_status condense(const layout *l) {
    for (int64_t step = 0; step < l->c->n; step++) {
        TRY(run_pass(l, l->sides == 1 ? PASS_HERMITIAN : PASS_LEFT, step));
        if (step < l->side[1].steps) TRY(run_pass(l, PASS_RIGHT, step));
    }
    return REAMS_OK;
}

static reams_status run_turns(const layout *l, int first, int last) {
    const chunk *c = l->c;
    record r = record_on(l, c->count);
    r.parameter[0] = first, r.parameter[1] = last;
    r.operand[DIVIDE_DIAGONALS] = l->diagonals, r.operand[DIVIDE_STATE] = l->state;
    r.operand[DIVIDE_BASES] = l->bases;
    r.operand[DIVIDE_VALUES] = column_major(c->values, real_dtype(r.dtype), c->n, 1);
    r.operand[DIVIDE_LEFT] = l->side[0].vectors, r.operand[DIVIDE_RIGHT] = l->side[1].vectors;
    r.operand[DIVIDE_INFO].data = c->info;
    return launch_kernel(c->ctx, &(kernel_choice){"divide", r.dtype, .variant = l->sides}, &r,
                         r.count * divide_up(c->n, DIVIDE_LINES));
}

/* Each old block's vectors times its rows of the mix are those rows of the merged block's vectors. */
static reams_status multiply_mixes(const layout *l, int level) {
    const int64_t n = l->c->n, half = (int64_t)1 << level;
    for (int64_t top = 0; top < n; top += half) {
        int64_t left = top & -(2 * half), rows = smaller(half, n - top), cols = smaller(2 * half, n - left);
        TRY(multiply(l, l->c->count * l->sides, part(l->bases, top, level % 2 * n + top, rows, rows),
                     part(l->bases, top, BASIS_MIX * n + left, rows, cols),
                     part(l->bases, top, (level + 1) % 2 * n + left, rows, cols), false));
    }
    return REAMS_OK;
}

static reams_status divide_and_conquer(const layout *l) {
    int level = 0;
    while (1 << level < smaller(l->c->n, DIVIDE_LINES)) level++;
    TRY(run_turns(l, TURN_START, level * MERGE_TURNS - 1));
    for (; 1 << level < l->c->n; level++) {
        SPAN(turn, level * MERGE_TURNS, (level + 1) * MERGE_TURNS) TRY(run_turns(l, turn, turn));
        if (l->with_vectors && 1 << level > OWN_PRODUCT_HALF) TRY(multiply_mixes(l, level));
    }
    return run_turns(l, level * MERGE_TURNS, level * MERGE_TURNS);
}

/* The panels of all members, as one batch. */
static stack panels_of(stack s) { return column_major(s.data, s.dtype, s.rows, PANEL); }

static reams_status reflect_back(const layout *l, const side *s) {
    const int64_t count = l->c->count, panels = s->reflectors.cols / PANEL, length = s->reflectors.rows;
    if (!panels) return REAMS_OK;
    const record members = record_on(l, count);
    const int64_t spare = panels * PANEL - s->steps; /* columns that the last panel's product reads */
    TRY(clear_stack(l->c->ctx, &members, part(s->reflectors, 0, s->steps, length, spare)));
    TRY(clear_stack(l->c->ctx, &members, part(s->conjugates, 0, s->steps, length, spare)));
    record r = record_on(l, count * panels);
    r.whole = s->steps;
    r.operand[PANEL_CONJUGATES] = s->conjugates, r.operand[PANEL_GRAM] = l->gram;
    r.operand[PANEL_NOTES] = s->notes;
    TRY(multiply(l, r.count, transposed_stack(panels_of(s->conjugates)), panels_of(s->reflectors), l->gram,
                 false));
    TRY(launch_kernel(l->c->ctx, &(kernel_choice){"panel_weights", r.dtype}, &r, r.count * length));

    for (int64_t first = (panels - 1) * PANEL; first >= 0; first -= PANEL) {
        int64_t rows = length - first, width = smaller(PANEL, s->steps - first);
        stack rest = part(s->vectors, first, 0, rows, s->vectors.cols);
        stack weighted = part(l->weighted, 0, 0, width, rest.cols);
        TRY(multiply(l, count, transposed_stack(part(s->conjugates, first, first, rows, width)), rest,
                     weighted, false));
        TRY(multiply(l, count, part(s->reflectors, first, first, rows, width), weighted, rest, true));
    }
    return REAMS_OK;
}

static reams_status solve(const chunk *c) {
    layout l = layout_of(c);
    TRY(condense(&l));
    TRY(divide_and_conquer(&l));
    EACH(k, l.with_vectors ? l.sides : 0) TRY(reflect_back(&l, &l.side[k]));
    return REAMS_OK;
}

/* ---- The route ---- */

static reams_status run_with_cublas(const reams_context *ctx, void *handle, const record *r) {
    chunk_method method = r->op == OP_SVD ? svd_chunks(r) : eigh_chunks(r);
    method.measure_workspace = measure_workspace, method.solve = solve, method.is_ours = true;
    return run_in_chunks(ctx, handle, r, &method);
}

/* cuSOLVER's eigh moves less memory, which pays for one matrix that is far larger than the cache. */
static fitness divide_fit(const record *r) {
    enum { LARGEST_SINGLE_EIGH = 3072 };
    if (side_of(r) > CONDENSED_LARGEST) return UNFIT;
    if (r->op == OP_EIGH && r->count == 1 && side_of(r) > LARGEST_SINGLE_EIGH) return ABLE;
    return side_of(r) > TEAM_LARGEST ? BEST : ABLE;
}

static reams_status launch_divide(const reams_context *ctx, const record *r) {
    return with_vendor(ctx, CUBLAS, run_with_cublas, r);
}

const route blocked_spectrum = {divide_fit, launch_divide};
