#include "cuda/blocked/factors.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/submatrices.h"

/* ---- Panels ---- */

/* The narrowest panel of the tallest matrix takes TALLEST_BYTES, and a block needs BESIDE_PANEL more. */
enum { TALLEST_BYTES = 81 << 10, BESIDE_PANEL = 18 << 10, LEAST_WIDTH = 4 };

/* A thread keeps a line of the panel in registers. */
static int widest_panel(const record *r) { return r->dtype == REAMS_COMPLEX128 ? 16 : 32; }

static int64_t narrowest_bytes(const record *r) {
    return r->operand[0].rows * (LEAST_WIDTH + 1) * reams_dtype_size(r->dtype);
}

static bool panels_fit(const record *r) { return narrowest_bytes(r) <= TALLEST_BYTES; }

/* Panels are as wide as the card's shared memory allows. On a T4 or a V100 the very tallest do not fit at any
 * width, and go to global memory. */
static int64_t panel_bytes(const stage *s) {
    int64_t on_chip = s->list->g->shared_limit - BESIDE_PANEL;
    return narrowest_bytes(s->r) <= on_chip ? on_chip : TALLEST_BYTES;
}

/* One kernel serves all panels of a matrix, and all heights up to a power of two. */
static kernel_choice panel_kernel(const stage *s, const char *file, int warps) {
    int rows = bucket(s->r->operand[0].rows, 128);
    int64_t most = panel_bytes(s) / reams_dtype_size(s->r->dtype);
    return (kernel_choice){file, s->r->dtype, (int)smaller(rows * (widest_panel(s->r) + 1), most),
                           widest_panel(s->r),
                           rows > 256   ? 2 * warps
                           : rows > 128 ? warps
                                        : warps / 2};
}

/* A multiple of four keeps the products aligned. */
static int64_t width_for(const kernel_choice *panel, int64_t rows) {
    return smaller(panel->cols, (panel->rows / rows - 1) / LEAST_WIDTH * LEAST_WIDTH);
}

static void factor_panel(stage *s, const kernel_choice *panel, record *on, int64_t first, int64_t width) {
    on->launch = (launch_parameters){.panel = {first, (int)width}};
    add_kernel(s->list, panel, on, on->count);
}

/* ---- LU, right-looking ---- */

void list_blocked_lu(launch_list *l, const record *r) {
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols, steps = smaller(rows, cols);
    stage s = stage_open(l, r);
    stack a = stage_row_major(&s, &r->operand[1], rows, cols); /* swaps move runs of memory */
    stage_step(&s, STAGE_IN, &(staged){&a, &r->operand[0], .plan = PLAN_LU});
    kernel_choice panel = panel_kernel(&s, "lu_panel", 8);
    record on = *r;
    on.operand[0] = a, on.operand[1] = r->operand[2];
    for (int64_t k = 0, width = 0; k < steps; k += width) {
        width = smaller(width_for(&panel, rows - k), steps - k);
        factor_panel(&s, &panel, &on, k, width);
        stack trailing = rest(a, k + width, k + width);
        stage_product(&s, -1, part(a, k + width, k, trailing.rows, width),
                      part(a, k, k + width, width, trailing.cols), 1, trailing);
    }
    stage_lu_factors(&s, &a, NULL);
}

/* ---- Cholesky, left-looking, so that the products stay below the diagonal ---- */

void list_blocked_cholesky(launch_list *l, const record *r) {
    const int64_t n = r->operand[0].rows, plan = PLAN_LOWER | PLAN_REAL_DIAGONAL;
    stage s = stage_open(l, r);
    stack lower = stage_new(&s, r->dtype, n, n),
          adjoint = is_complex(r->dtype) ? lower : transposed_stack(lower);
    stage_step(&s, STAGE_IN, &(staged){&lower, &r->operand[0], .plan = plan});
    kernel_choice panel = {"cholesky_panel", r->dtype, 0, widest_panel(r), 8};
    record on = *r;
    on.operand[0] = lower;
    for (int64_t k = 0; k < n; k += panel.cols) {
        int64_t width = smaller(panel.cols, n - k);
        stage_product(&s, -1, part(lower, k, 0, n - k, k), part(adjoint, 0, k, k, width), 1,
                      part(lower, k, k, n - k, width));
        factor_panel(&s, &panel, &on, k, width);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[1], &lower, .plan = plan});
}

/* ---- QR ---- */

/* x <- (I - left right^T) x */
static void reflect(stage *s, stack left, stack right, stack x, stack room) {
    stack along = part(room, 0, 0, right.cols, x.cols);
    stage_product(s, 1, transposed_stack(right), x, 0, along);
    stage_product(s, -1, left, along, 1, x);
}

/* With each panel's reflectors as I - Y V^H and W = conj(Y), R takes I - V W^T and conj(Q) takes I - W V^T.
 */
void list_blocked_qr(launch_list *l, const record *r) {
    enum { A, Q, R };
    const int64_t rows = r->operand[A].rows, cols = r->operand[A].cols, steps = smaller(rows, cols);
    stage s = stage_open(l, r);
    kernel_choice panel = panel_kernel(&s, "qr_panel", 16);
    const int64_t width = width_for(&panel, rows);
    stack largest = stage_largest(&s), a = stage_new(&s, r->dtype, rows, cols);
    stack v = stage_new(&s, r->dtype, rows, steps), w = stage_new(&s, r->dtype, rows, steps);
    stack room = stage_new(&s, r->dtype, width, larger(cols, r->operand[Q].cols));
    stage_step(&s, STAGE_IN, &(staged){&a, &r->operand[A], .largest = &largest, .plan = PLAN_LU});
    record on = *r;
    on.operand[0] = a, on.operand[1] = v, on.operand[2] = w;
    for (int64_t k = 0; k < steps; k += width) {
        int64_t own = smaller(width, steps - k);
        factor_panel(&s, &panel, &on, k, own);
        reflect(&s, part(v, k, k, rows - k, own), part(w, k, k, rows - k, own), rest(a, k, k + own), room);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], &a, .largest = &largest, .plan = PLAN_UPPER});
    if (!r->operand[Q].data) return;

    stack q = r->operand[Q].cols <= cols ? part(a, 0, 0, rows, r->operand[Q].cols)
                                         : stage_new(&s, r->dtype, rows, rows);
    stage_step(&s, STAGE_IN, &(staged){&q});
    for (int64_t k = (steps - 1) / width * width; k >= 0; k -= width) {
        int64_t own = smaller(width, steps - k);
        reflect(&s, part(w, k, k, rows - k, own), part(v, k, k, rows - k, own), rest(q, k, k), room);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[Q], &q, .plan = PLAN_LU | PLAN_CONJUGATE});
}

/* ---- Fits ---- */

/* A panel has only one multiprocessor, so a few very tall matrices are better off with cuSOLVER. */
fitness panel_fit(const record *r) {
    return !panels_fit(r) ? UNFIT : r->operand[0].rows > 1024 * r->count ? BEST_IN_GRAPH : BEST;
}

/* cuSOLVER spreads one large matrix over the chip in fewer launches. Our panels take as long as its loop over
 * about one matrix for each 512 rows. */
fitness blocked_cholesky_fit(const record *r) {
    const int64_t n = r->operand[0].rows;
    return n > TEAM_LARGEST / 2 && r->count <= larger(n / 512, 1) ? BEST_IN_GRAPH : BEST;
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
