#include "cuda/blocked/spectral.h"

#include "core/form.h"
#include "core/work/product.h"
#include "core/work/submit.h"
#include "cuda/blocked/resident.h"
#include "cuda/blocked/split_products.h"
#include "cuda/staging/chunks.h"
#include "cuda/vendor/cublas_matmul.h"
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "kernels/resident/resident.h"

/* ---- A chunk's memory ---- */

/* The left or right of an svd. eigh has only the first. */
typedef struct side {
    int64_t steps;                       /* how many reflectors it has */
    stack reflectors, conjugates, notes; /* the conjugates become panel_weights.h's W^T */
    stack vectors;                       /* the result; conjugated on the right */
} side;

typedef struct layout {
    launch_list *list;
    const record *c; /* the chunk */
    int64_t n;
    int sides;
    bool with_vectors;
    int64_t bytes; /* of workspace */
    side side[2];
    stack matrix, diagonals, notes, mail, state, bases, gram, weighted;
} layout;

static stack column_major(void *data, reams_dtype dtype, int64_t rows, int64_t cols) {
    return (stack){data, dtype, rows, cols, 1, rows, {rows * cols}};
}

static stack reserve(layout *l, reams_dtype dtype, int64_t rows, int64_t cols, int64_t each_member) {
    char *workspace = l->c->operand[CHUNK_WORKSPACE].data;
    stack s = column_major(workspace ? workspace + l->bytes : NULL, dtype, rows, cols);
    l->bytes += round_up(l->c->count * each_member * rows * cols * reams_dtype_size(dtype), 256);
    return s;
}

static layout layout_of(launch_list *list, const record *c) {
    const reams_dtype dtype = c->dtype, real = real_dtype(dtype);
    const bool is_svd = c->op == OP_SVD;
    const stack *a = &c->operand[CHUNK_MATRICES], *vectors = &c->operand[CHUNK_VECTORS];
    const int64_t m = a->rows, n = a->cols, width = vectors->cols;
    layout l = {list, c, n, 1 + is_svd, width > 0, .matrix = *a};
    l.diagonals = reserve(&l, real, n, 2, 1);
    l.mail = reserve(&l, dtype, round_up(m, RESIDENT_STRIDE), mail_columns(a, !is_svd), 1);
    l.state = reserve(&l, real, LINE_NUMBERS, round_up(n, DIVIDE_LINES), 1);
    l.notes = reserve(&l, dtype, m, (int64_t)l.sides * NOTE_COUNT, 1);
    EACH(k, l.sides) {
        side *s = &l.side[k];
        s->steps = is_svd && k == 0 ? n : n - 1;
        s->reflectors = reserve(&l, dtype, k ? n : m, round_up(s->steps, PANEL), 1);
        s->notes = part(l.notes, 0, (int64_t)k * NOTE_COUNT, m, NOTE_COUNT);
        if (width) s->conjugates = reserve(&l, dtype, s->reflectors.rows, s->reflectors.cols, 1);
    }
    if (!width) return l;
    l.bases = reserve(&l, real, n, BASIS_COUNT * n, l.sides);
    l.gram = reserve(&l, dtype, PANEL, PANEL, divide_up(n, PANEL));
    l.weighted = reserve(&l, dtype, PANEL, width, 1);
    l.side[0].vectors = column_major(is_svd ? vectors->data : a->data, dtype, m, width);
    if (!is_svd || !vectors->data) return l;
    l.side[1].vectors =
        column_major((char *)vectors->data + m * width * reams_dtype_size(dtype), dtype, n, n);
    EACH(k, 2) l.side[k].vectors.batch_stride[0] = m * width + n * n;
    return l;
}

static int64_t workspace_bytes(const record *c) { return layout_of(NULL, c).bytes; }

static record on_members(const layout *l) {
    const int64_t count = l->c->count;
    return (record){.dtype = l->c->dtype,
                    .batch_dims = 1,
                    .count = count,
                    .batch = {count},
                    .operand[SIZES_OPERAND] = l->c->operand[CHUNK_LARGEST]};
}

/* On so many pieces of each member, as a second batch axis. */
static record on_pieces(const layout *l, int64_t each) {
    record r = on_members(l);
    r.batch_dims = 2, r.batch[1] = each, r.count *= each;
    return r;
}

/* A stack of such pieces, one after another. */
static stack as_pieces(stack s, int64_t each) {
    s.batch_stride[1] = s.batch_stride[0], s.batch_stride[0] *= each;
    return s;
}

/* c = a b, or c -= a b. */
static void multiply_plainly(const layout *l, record r, stack a, stack b, stack c, bool subtracts) {
    r.op = OP_MATMUL, r.dtype = c.dtype;
    r.parameter.product.alpha.re = subtracts ? -1 : 1, r.parameter.product.beta.re = subtracts;
    r.operand[0] = a, r.operand[1] = b, r.operand[2] = c, r.operand[SIZES_OPERAND] = (stack){0};
    merge_batch_axes(&r);
    list_cublas_product(l->list, &r);
}

/* The same for unit vectors, reflectors and their projections, in which no entry exceeds 2. */
static void multiply(const layout *l, record r, stack a, stack b, stack c, bool subtracts) {
    if (has_split_products(l->list->g, c.dtype) && fills_card(l->list->g, r.count, &c))
        list_split_product(l->list, &r, (bounded){a, 2}, (bounded){b, 2}, c, subtracts);
    else
        multiply_plainly(l, r, a, b, c, subtracts);
}

/* ---- The three phases ---- */

/* Warps share lines until there are enough to fill the chip, or each has only a few positions left. */
static int64_t aim_pass(const gpu *g, record *r, pass_kind kind, int64_t step) {
    enum { BUSY_WARPS = 24, LEAST_ENTRIES = 512 };
    const stack *m = &r->operand[PASS_MATRIX];
    int64_t lines = m->cols - PASS_FIRST_LINE(kind, step);
    int64_t groups = larger(1, divide_up(lines, PASS_WARP_LINES(kind))), sharing = 1;
    while (sharing < PASS_WARPS && (m->rows - step) * PASS_WARP_LINES(kind) > sharing * LEAST_ENTRIES &&
           r->count * groups * sharing < (int64_t)BUSY_WARPS * g->multiprocessors)
        sharing *= 2;
    int64_t blocks = divide_up(groups * sharing, PASS_WARPS);
    r->launch = (launch_parameters){.condense = {(double)sharing, (double)blocks, step}};
    return r->count * blocks;
}

static int64_t aim_hermitian(const gpu *g, record *r, int64_t step) {
    return aim_pass(g, r, PASS_HERMITIAN, step);
}
static int64_t aim_left(const gpu *g, record *r, int64_t step) { return aim_pass(g, r, PASS_LEFT, step); }

/* The right side has one reflector fewer. */
static int64_t aim_right(const gpu *g, record *r, int64_t step) {
    return step < r->operand[PASS_MATRIX].rows - 1 ? aim_pass(g, r, PASS_RIGHT, step) : 0;
}

static void add_pass(const layout *l, pass_kind kind, turn_rule *aim) {
    const bool is_right = kind == PASS_RIGHT;
    const side *own = &l->side[is_right], *other = &l->side[kind == PASS_LEFT];
    record r = on_members(l);
    r.operand[PASS_MATRIX] = is_right ? transposed_stack(l->matrix) : l->matrix;
    r.operand[PASS_DIAGONALS] = l->diagonals;
    r.operand[PASS_REFLECTORS] = own->reflectors, r.operand[PASS_OTHER_REFLECTORS] = other->reflectors;
    r.operand[PASS_NOTES] = own->notes, r.operand[PASS_OTHER_NOTES] = other->notes;
    add_looped_kernel(l->list, &(kernel_choice){"condense", r.dtype, .variant = kind}, &r, aim);
}

static void condense_in_memory(const layout *l, int64_t steps) {
    const int64_t first = l->list->count;
    if (l->sides == 1) add_pass(l, PASS_HERMITIAN, aim_hermitian);
    if (l->sides == 2) add_pass(l, PASS_LEFT, aim_left);
    if (l->side[1].steps) add_pass(l, PASS_RIGHT, aim_right);
    end_loop(l->list, first, steps);
}

/* The two updates that the passes of the step before have left pending. */
static void subtract_updates(const layout *l, int64_t step) {
    const int64_t lines[] = {l->matrix.rows - step, l->n - step};
    const stack rest = part(l->matrix, step, step, lines[0], lines[1]);
    EACH(k, 2)
        multiply_plainly(l, on_members(l), part(l->side[k].reflectors, step, step - 1, lines[k], 1),
                         transposed_stack(part(l->side[k].notes, step, (step - 1) % 2, lines[!k], 1)),
                         k ? transposed_stack(rest) : rest, true);
}

/* In memory, until what is left fits in registers. */
static void condense(const layout *l) {
    const int64_t steps_in_memory = first_resident_step(l->list->g, &l->matrix);
    record r = on_members(l);
    EACH(k, l->sides) clear_stack(l->list, &r, l->side[k].reflectors);
    if (steps_in_memory) condense_in_memory(l, steps_in_memory);
    if (steps_in_memory == l->n) return;
    if (steps_in_memory && l->sides == 2) subtract_updates(l, steps_in_memory);
    r.operand[RESIDENT_MATRIX] = l->matrix, r.operand[RESIDENT_DIAGONALS] = l->diagonals;
    r.operand[RESIDENT_MAIL] = l->mail, r.operand[RESIDENT_NOTES] = l->notes;
    EACH(k, l->sides) r.operand[RESIDENT_REFLECTORS + k] = l->side[k].reflectors;
    list_resident_reduction(l->list, r, l->sides == 1);
}

static void add_turns(const layout *l, int first, int last) {
    const record *c = l->c;
    record r = on_members(l);
    r.launch = (launch_parameters){.divide = {first, last}};
    r.operand[DIVIDE_DIAGONALS] = l->diagonals, r.operand[DIVIDE_STATE] = l->state;
    r.operand[DIVIDE_BASES] = l->bases;
    r.operand[DIVIDE_VALUES] = c->operand[CHUNK_VALUES];
    r.operand[DIVIDE_LEFT] = l->side[0].vectors, r.operand[DIVIDE_RIGHT] = l->side[1].vectors;
    r.operand[DIVIDE_INFO].data = c->operand[CHUNK_INFO].data;
    add_kernel(l->list, &(kernel_choice){"divide", r.dtype, .variant = l->sides}, &r,
               r.count * divide_up(l->n, DIVIDE_LINES));
}

/* Each old block's vectors times its rows of the mix are those rows of the merged block's vectors. */
static void multiply_mixes(const layout *l, int level) {
    const int64_t n = l->n, half = (int64_t)1 << level;
    const stack bases = as_pieces(l->bases, l->sides);
    for (int64_t top = 0; top < n; top += half) {
        int64_t left = top & -(2 * half), rows = smaller(half, n - top), cols = smaller(2 * half, n - left);
        multiply(l, on_pieces(l, l->sides), part(bases, top, level % 2 * n + top, rows, rows),
                 part(bases, top, BASIS_MIX * n + left, rows, cols),
                 part(bases, top, (level + 1) % 2 * n + left, rows, cols), false);
    }
}

static void divide_and_conquer(const layout *l) {
    int level = 0;
    while (1 << level < smaller(l->n, DIVIDE_LINES)) level++;
    add_turns(l, TURN_START, level * MERGE_TURNS - 1);
    for (; 1 << level < l->n; level++) {
        SPAN(turn, level * MERGE_TURNS, (level + 1) * MERGE_TURNS) add_turns(l, turn, turn);
        if (l->with_vectors && 1 << level > OWN_PRODUCT_HALF) multiply_mixes(l, level);
    }
    add_turns(l, level * MERGE_TURNS, level * MERGE_TURNS);
}

static stack panels_of(stack s) {
    return as_pieces(column_major(s.data, s.dtype, s.rows, PANEL), s.cols / PANEL);
}

static void reflect_back(const layout *l, const side *s) {
    const int64_t panels = s->reflectors.cols / PANEL, length = s->reflectors.rows;
    if (!panels) return;
    record r = on_members(l);
    conjugate_stack(l->list, &r, &s->reflectors, &s->conjugates);
    multiply(l, on_pieces(l, panels), transposed_stack(panels_of(s->conjugates)), panels_of(s->reflectors),
             as_pieces(l->gram, panels), false);
    r.launch.reflectors = s->steps;
    r.operand[PANEL_CONJUGATES] = s->conjugates, r.operand[PANEL_GRAM] = l->gram;
    r.operand[PANEL_NOTES] = s->notes;
    add_kernel(l->list, &(kernel_choice){"panel_weights", r.dtype}, &r,
               r.count * panels * divide_up(length, PANEL));

    for (int64_t first = (panels - 1) * PANEL; first >= 0; first -= PANEL) {
        int64_t rows = length - first, width = smaller(PANEL, s->steps - first);
        stack rest = part(s->vectors, first, 0, rows, s->vectors.cols);
        stack weighted = part(l->weighted, 0, 0, width, rest.cols);
        multiply(l, on_members(l), transposed_stack(part(s->conjugates, first, first, rows, width)), rest,
                 weighted, false);
        multiply(l, on_members(l), part(s->reflectors, first, first, rows, width), weighted, rest, true);
    }
}

static void solve(launch_list *list, const record *c) {
    layout l = layout_of(list, c);
    condense(&l);
    divide_and_conquer(&l);
    EACH(k, l.with_vectors ? l.sides : 0) reflect_back(&l, &l.side[k]);
}

/* ---- The route ---- */

void list_blocked_spectrum(launch_list *l, const record *r) {
    chunk_method method = r->op == OP_SVD ? svd_chunks(r) : eigh_chunks(r);
    method.solve = solve, method.workspace_bytes = workspace_bytes, method.title = "divide and conquer";
    list_in_chunks(l, r, &method);
}

/* cuSOLVER's eigh moves less memory, which pays for one matrix that is much larger than the chip holds. */
fitness blocked_spectrum_fit(const record *r) {
    const int64_t largest_single_eigh = r->dtype == REAMS_FLOAT32      ? 4608
                                        : r->dtype == REAMS_COMPLEX128 ? 2048
                                                                       : 3072;
    if (side_of(r) > CONDENSED_LARGEST || is_tall(r)) return UNFIT;
    if (r->op == OP_EIGH && r->count == 1 && side_of(r) > largest_single_eigh) return BEST_IN_GRAPH;
    return side_of(r) > TEAM_LARGEST ? BEST : ABLE;
}
