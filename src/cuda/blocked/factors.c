#include "cuda/blocked/factors.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/submatrices.h"

/* ---- Panels. The rest of the matrix takes a group of them in one deeper product ---- */

enum { WARP = 32, LEAST_WIDTH = 4, MOST_WIDTH = 32, GROUP = 128 };
enum { PANEL_BYTES = 128 << 10 }; /* half of a multiprocessor's registers */

static int64_t column_bytes(const record *r) {
    return bucket(r->operand[0].rows, WARP) * reams_dtype_size(r->dtype);
}

/* A panel has only one multiprocessor, so a few very tall matrices are better off with cuSOLVER. */
fitness panel_fit(const record *r) {
    const int64_t rows = r->operand[0].rows;
    if (rows > PANEL_BYTES || LEAST_WIDTH * column_bytes(r) > PANEL_BYTES) return UNFIT;
    return rows > 1024 * r->count ? BEST_IN_GRAPH : BEST;
}

typedef struct panels {
    stage stage;
    record on;
    const char *file;
    int width, thread_bytes, least_warps;
    bool keeps_warps; /* as the panels get lower */
} panels;

/* As wide as the registers allow, and so many bytes of shared memory, which hold one column more. */
static int width_within(const record *r, int64_t shared_bytes) {
    int width = r->dtype == REAMS_COMPLEX128 ? MOST_WIDTH / 2 : MOST_WIDTH;
    while (width > LEAST_WIDTH &&
           (width * column_bytes(r) > PANEL_BYTES || (width + 2) * column_bytes(r) > shared_bytes))
        width /= 2;
    return width;
}

static void factor_panel(panels *p, int64_t first, int64_t width, int64_t before, int64_t after) {
    const int depth = (int)divide_up(p->thread_bytes, p->width * reams_dtype_size(p->on.dtype));
    const int64_t rows = p->on.operand[0].rows - (p->keeps_warps ? 0 : first);
    const int warps = bucket(divide_up(rows, (int64_t)depth * WARP), p->least_warps);
    p->on.launch = (launch_parameters){.panel = {first, (int)width, (int)before, (int)after}};
    add_kernel(p->stage.list, &(kernel_choice){p->file, p->on.dtype, depth, p->width, warps}, &p->on,
               p->on.count);
}

/* ---- LU, right-looking ---- */

/* The columns from `end` to `last` lose the product of the steps from `first` to `end`. */
static void update_right(stage *s, stack a, int64_t first, int64_t end, int64_t last) {
    stage_product(s, -1, part(a, end, first, a.rows - end, end - first),
                  part(a, first, end, end - first, last - end), 1,
                  part(a, end, end, a.rows - end, last - end));
}

/* A panel's threads also swap the rows, so it takes many; the more if it has a multiprocessor to itself. */
void list_blocked_lu(launch_list *l, const record *r) {
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols, steps = smaller(rows, cols);
    panels p = {stage_open(l, r),
                *r,
                "lu_panel",
                width_within(r, l->g->shared_limit),
                .thread_bytes = 128,
                .least_warps = 4,
                .keeps_warps = r->count <= l->g->multiprocessors};
    stage *s = &p.stage;
    const stack a = stage_row_major(s, &r->operand[1], rows, cols); /* swaps move runs of memory */
    stage_step(s, STAGE_IN, &(staged){&a, &r->operand[0], .plan = PLAN_LU});
    p.on.operand[0] = a, p.on.operand[1] = r->operand[2];
    for (int64_t first = 0, last = 0; first < steps; first = last) {
        last = steps - first <= GROUP ? cols : first + GROUP;
        const int64_t end = smaller(last, steps);
        for (int64_t k = first; k < end; k += p.width) {
            const int64_t next = smaller(k + p.width, end);
            factor_panel(&p, k, next - k, k - first, last - next);
            update_right(s, a, k, next, last);
        }
        if (last == cols) break;
        solve_by_halves(s, PLAN_LOWER | PLAN_LOWER_UNIT, first, part(a, first, first, GROUP, GROUP),
                        part(a, first, last, GROUP, cols - last));
        update_right(s, a, first, last, cols);
    }
    stage_lu_factors(s, &a, NULL);
}

/* ---- QR. With V conjugated, R becomes (I - W V^T) R, and conj(Q) becomes (I - V W^T) conj(Q) ---- */

enum { MATRIX, WEIGHTS, VECTORS, ROOM };

static stack steps_of(const panels *p, int operand, int64_t first, int64_t width) {
    return part(p->on.operand[operand], first, first, p->on.operand[operand].rows - first, width);
}

/* x <- (I - left right^T) x */
static void apply(panels *p, stack left, stack right, stack x) {
    const stack along = part(p->on.operand[ROOM], 0, 0, right.cols, x.cols);
    stage_product(&p->stage, 1, transposed_stack(right), x, 0, along);
    stage_product(&p->stage, -1, left, along, 1, x);
}

/* Applies those steps to x, which has the rows from the first of them on. */
static void reflect(panels *p, int64_t first, int64_t width, stack x) {
    apply(p, steps_of(p, WEIGHTS, first, width), steps_of(p, VECTORS, first, width), x);
}

/* By halves. The second half's steps are applied to the first one's W, which joins them. */
static void factor_group(panels *p, int64_t first, int64_t width, int64_t before) {
    if (width <= p->width) {
        factor_panel(p, first, width, before, 0);
        return;
    }
    const int64_t half = round_up(width / 2, p->width), middle = first + half,
                  rows = p->on.operand[MATRIX].rows;
    factor_group(p, first, half, before);
    reflect(p, first, half, part(p->on.operand[MATRIX], first, middle, rows - first, width - half));
    factor_group(p, middle, width - half, before + half);
    reflect(p, middle, width - half, part(p->on.operand[WEIGHTS], middle, first, rows - middle, half));
}

/* Backwards from the identity, which a group's own columns then still are. */
static void form_q(panels *p, stack q) {
    const int64_t steps = p->on.operand[VECTORS].cols;
    stage_step(&p->stage, STAGE_IN, &(staged){&q});
    for (int64_t k = (steps - 1) / GROUP * GROUP; k >= 0; k -= GROUP) {
        const int64_t width = smaller(GROUP, steps - k);
        const stack v = steps_of(p, VECTORS, k, width), w = steps_of(p, WEIGHTS, k, width);
        stage_product(&p->stage, -1, v, transposed_stack(part(w, 0, 0, width, width)), 1,
                      part(q, k, k, v.rows, width));
        apply(p, v, w, rest(q, k, k + width));
    }
}

void list_blocked_qr(launch_list *l, const record *r) {
    enum { A, Q, R };
    const int64_t rows = r->operand[A].rows, cols = r->operand[A].cols, steps = smaller(rows, cols);
    panels p = {stage_open(l, r), *r, "qr_panel", width_within(r, INT64_MAX), .thread_bytes = 512,
                .least_warps = 1};
    stage *s = &p.stage;
    const stack largest = stage_largest(s), a = stage_new(s, r->dtype, rows, cols);
    p.on.operand[MATRIX] = a;
    p.on.operand[WEIGHTS] = stage_new(s, r->dtype, rows, steps);
    p.on.operand[VECTORS] = stage_new(s, r->dtype, rows, steps);
    p.on.operand[ROOM] = stage_new(s, r->dtype, smaller(GROUP, steps), larger(cols, r->operand[Q].cols));
    stage_step(s, STAGE_IN, &(staged){&a, &r->operand[A], .largest = &largest, .plan = PLAN_LU});
    for (int64_t k = 0; k < steps; k += GROUP) {
        const int64_t width = smaller(GROUP, steps - k);
        factor_group(&p, k, width, 0);
        reflect(&p, k, width, rest(a, k, k + width));
    }
    stage_step(s, STAGE_OUT, &(staged){&r->operand[R], &a, .largest = &largest, .plan = PLAN_UPPER});
    if (!r->operand[Q].data) return;

    const stack q = stage_row_major(s, &r->operand[Q], rows, r->operand[Q].cols);
    form_q(&p, q);
    stage_step(s, STAGE_OUT,
               &(staged){&r->operand[Q], &q, .plan = PLAN_LU | is_complex(r->dtype) * PLAN_CONJUGATE});
}

/* ---- QR of matrices too thin for panels and products to pay ---- */

/* A block for each matrix beats a call of cuSOLVER for each when they are many for their size. */
fitness thin_qr_fit(const record *r) {
    enum { THIN = 16 };
    int64_t width = larger(r->operand[0].cols, r->operand[1].cols);
    return width <= THIN && r->operand[0].rows * width <= 32768 * smaller(r->count, 32) ? BEST : ABLE;
}

void list_thin_qr(launch_list *l, const record *r) {
    enum { A, Q, R, WARPS = 4 };
    const stack *q = &r->operand[Q];
    stage s = stage_open(l, r);
    record packed_qr = *r;
    stack largest = stage_largest(&s), *a = &packed_qr.operand[A];
    *a = stage_input(&s, PLAN_LU, a->cols, &largest);
    if (q->data) packed_qr.operand[Q] = stage_new(&s, r->dtype, q->rows, q->cols);
    for (int k = 2; k < 4; k++) packed_qr.operand[k] = stage_new(&s, r->dtype, smaller(a->rows, a->cols), 1);
    add_kernel(l, &(kernel_choice){"qr_block", r->dtype, WARPS, 1}, &packed_qr, r->count);
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], a, .largest = &largest, .plan = PLAN_UPPER});
    stage_step(&s, STAGE_OUT, &(staged){q, &packed_qr.operand[Q], .plan = PLAN_LU});
}
