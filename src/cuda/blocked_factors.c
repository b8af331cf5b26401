#include "cuda/blocked_factors.h"

#include "core/form.h"
#include "core/product.h"
#include "cuda/kernels.h"
#include "cuda/submatrices.h"

/* ---- Panels ---- */

/* Every card since 2020 gives a block this much shared memory; 18 KiB of it is for all but the panel. */
enum { SURE_SHARED_BYTES = 99 << 10, BESIDE_PANEL = 18 << 10, LEAST_WIDTH = 4 };

/* A thread keeps a line of the panel in registers. */
static int widest_panel(const record *r) { return r->dtype == REAMS_COMPLEX128 ? 16 : 32; }

static bool panels_fit(const record *r) {
    return r->operand[0].rows * (LEAST_WIDTH + 1) * reams_dtype_size(r->dtype) <=
           SURE_SHARED_BYTES - BESIDE_PANEL;
}

/* One kernel serves all panels of a matrix, and all heights up to a power of two. */
static kernel_choice panel_kernel(const stage *s, const char *file, int warps) {
    int rows = bucket(s->r->operand[0].rows, 128);
    int64_t most = (larger(gpu_of(s->ctx)->shared_limit, SURE_SHARED_BYTES) - BESIDE_PANEL) /
                   reams_dtype_size(s->r->dtype);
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
    on->whole = first, on->parameter[0] = (double)width;
    if (s->status == REAMS_OK) s->status = launch_kernel(s->ctx, panel, on, on->count);
}

/* ---- LU, right-looking ---- */

static reams_status run_lu(const reams_context *ctx, void *handle, const record *r) {
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols, steps = smaller(rows, cols);
    stage s = stage_open(ctx, r);
    stack a = stage_row_major(&s, &r->operand[1], rows, cols); /* swaps move runs of memory */
    stage_step(&s, STAGE_IN, &(staged){&a, &r->operand[0], .plan = PLAN_LU});
    kernel_choice panel = panel_kernel(&s, "lu_panel", 8);
    record on = *r;
    on.operand[0] = a, on.operand[1] = r->operand[2];
    for (int64_t k = 0, width = 0; k < steps; k += width) {
        width = smaller(width_for(&panel, rows - k), steps - k);
        factor_panel(&s, &panel, &on, k, width);
        stack trailing = rest(a, k + width, k + width);
        stage_product(&s, handle, -1, part(a, k + width, k, trailing.rows, width),
                      part(a, k, k + width, width, trailing.cols), 1, trailing);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[1], &a, .plan = PLAN_LU | STAGE_KEEPS_SINGULAR});
    return stage_close(&s);
}

/* ---- Cholesky, left-looking, so that the products stay below the diagonal ---- */

static reams_status run_cholesky(const reams_context *ctx, void *handle, const record *r) {
    const int64_t n = r->operand[0].rows, plan = PLAN_LOWER | PLAN_REAL_DIAGONAL;
    stage s = stage_open(ctx, r);
    stack l = stage_new(&s, r->dtype, n, n), adjoint = is_complex(r->dtype) ? l : transposed_stack(l);
    stage_step(&s, STAGE_IN, &(staged){&l, &r->operand[0], .plan = plan});
    kernel_choice panel = {"cholesky_panel", r->dtype, 0, widest_panel(r), 8};
    record on = *r;
    on.operand[0] = l;
    for (int64_t k = 0; k < n; k += panel.cols) {
        int64_t width = smaller(panel.cols, n - k);
        stage_product(&s, handle, -1, part(l, k, 0, n - k, k), part(adjoint, 0, k, k, width), 1,
                      part(l, k, k, n - k, width));
        factor_panel(&s, &panel, &on, k, width);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[1], &l, .plan = plan});
    return stage_close(&s);
}

/* ---- QR ---- */

/* x <- (I - left right^T) x */
static void reflect(stage *s, void *handle, stack left, stack right, stack x, stack room) {
    stack along = part(room, 0, 0, right.cols, x.cols);
    stage_product(s, handle, 1, transposed_stack(right), x, 0, along);
    stage_product(s, handle, -1, left, along, 1, x);
}

/* With each panel's reflectors as I - Y V^H and W = conj(Y), R takes I - V W^T and conj(Q) takes I - W V^T.
 */
static reams_status run_qr(const reams_context *ctx, void *handle, const record *r) {
    enum { A, Q, R };
    const int64_t rows = r->operand[A].rows, cols = r->operand[A].cols, steps = smaller(rows, cols);
    stage s = stage_open(ctx, r);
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
        reflect(&s, handle, part(v, k, k, rows - k, own), part(w, k, k, rows - k, own), rest(a, k, k + own),
                room);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], &a, .largest = &largest, .plan = PLAN_UPPER});
    if (!r->operand[Q].data) return stage_close(&s);

    stack q = r->operand[Q].cols <= cols ? part(a, 0, 0, rows, r->operand[Q].cols)
                                         : stage_new(&s, r->dtype, rows, rows);
    stage_step(&s, STAGE_IN, &(staged){&q});
    for (int64_t k = (steps - 1) / width * width; k >= 0; k -= width) {
        int64_t own = smaller(width, steps - k);
        reflect(&s, handle, part(w, k, k, rows - k, own), part(v, k, k, rows - k, own), rest(q, k, k), room);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[Q], &q, .plan = PLAN_LU | PLAN_CONJUGATE});
    return stage_close(&s);
}

/* ---- Routes ---- */

/* A panel has only one multiprocessor, so a few very tall matrices are better off with cuSOLVER. */
static fitness panel_fit(const record *r) {
    return !panels_fit(r) ? UNFIT : r->operand[0].rows > 1024 * r->count ? ABLE : BEST;
}

/* cuSOLVER spreads one large matrix over the chip in fewer launches. */
static fitness cholesky_fit(const record *r) {
    return r->count == 1 && r->operand[0].rows > TEAM_LARGEST ? ABLE : BEST;
}

static reams_status launch_blocked(const reams_context *ctx, const record *r) {
    return with_vendor(ctx, CUBLAS, r->op == OP_LU ? run_lu : r->op == OP_QR ? run_qr : run_cholesky, r);
}

const route blocked_lu = {panel_fit, launch_blocked}, blocked_cholesky = {cholesky_fit, launch_blocked},
            blocked_qr = {panel_fit, launch_blocked};
