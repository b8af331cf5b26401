/* QR by groups of panels. With V conjugated, R becomes (I - W V^T) R, and conj(Q) becomes (I - V W^T)
 * conj(Q). */
#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/panels.h"
#include "cuda/blocked/submatrices.h"
#include "cuda/direct/factors.h"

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
    *a = stage_input(&s, PLAN_LU, &largest);
    if (q->data) packed_qr.operand[Q] = stage_new(&s, r->dtype, q->rows, q->cols);
    for (int k = 2; k < 4; k++) packed_qr.operand[k] = stage_new(&s, r->dtype, smaller(a->rows, a->cols), 1);
    add_kernel(l, &(kernel_choice){"qr_block", r->dtype, WARPS, 1}, &packed_qr, r->count);
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], a, .largest = &largest, .plan = PLAN_UPPER});
    stage_step(&s, STAGE_OUT, &(staged){q, &packed_qr.operand[Q], .plan = PLAN_LU});
}

/* ---- QR of flat matrices ---- */

/* A team would pad them to squares. For a small batch, that costs less than two more launches. */
fitness flat_qr_fit(const record *r) {
    enum { MOST_ROWS = 32, MANY_BYTES = 1 << 26 };
    const stack *a = &r->operand[0];
    if (a->rows > MOST_ROWS || a->cols <= larger(2 * a->rows, LANE_LARGEST)) return UNFIT;
    if (!factor_fit(r)) return BEST;
    const int64_t order = bucket(a->cols, TEAM_LEAST);
    return r->count >= MANY_BYTES / (order * order * reams_dtype_size(r->dtype)) ? BEST : ABLE;
}

void list_flat_qr(launch_list *l, const record *given) {
    enum { A, Q, R };
    enum { SPOILED_COLUMNS = 64 };
    const int64_t rows = given->operand[A].rows, cols = given->operand[A].cols;
    record r = *given;
    if (!r.operand[Q].data) r.operand[Q] = stage_row_major(&(stage){l, given}, NULL, rows, rows);
    record square = r;
    square.operand[A].cols = square.operand[R].cols = rows;
    (lane_fit(&square) == BEST ? list_lanes : list_qr_team)(l, &square);
    kernel_choice k = {"flat_qr", r.dtype, (int)rows, SPOILED_COLUMNS};
    add_kernel(l, &k, &r, r.count * (cols - rows));
    k.variant = true, add_kernel(l, &k, &r, r.count * divide_up(cols, SPOILED_COLUMNS));
}
