#include "cuda/spectral_kernels.h"

#include "core/form.h"
#include "cuda/kernels.h"
#include "kernels/spectral_step.h"

/* With few rows most of a warp idles, which is worth the launches that it saves only in a small batch. */
fitness tall_fit(const record *r) {
    enum { MOST_ROWS = 256, MOST_COLS = 8, MOST_SIDES = 16, FEW_ROWS = 32, SMALL_BATCH = 8192 };
    const stack *a = &r->operand[0];
    if (a->rows > MOST_ROWS || a->cols > MOST_COLS || a->cols * a->cols * reams_dtype_size(r->dtype) > 512)
        return UNFIT;
    if (r->op == OP_TALL_LSTSQ && r->operand[1].cols > MOST_SIDES) return UNFIT;
    return a->rows > FEW_ROWS || r->count <= SMALL_BATCH ? BEST : UNFIT;
}

reams_status launch_tall(const reams_context *ctx, const record *r) {
    int rows = 64;
    while (rows < r->operand[0].rows) rows *= 2;
    kernel_choice choice = {"lstsq_tall", r->dtype, rows, (int)r->operand[0].cols};
    if (r->op == OP_TALL_SVD) choice.file = "svd_tall", choice.wanted = wanted_operands(r);
    return launch_kernel(ctx, &choice, r, r->count);
}

reams_status launch_eig(const reams_context *ctx, const record *r) {
    int order = 4;
    while (order < r->operand[0].rows) order *= 2;
    kernel_choice choice = {
        "eig_crew", r->dtype, order, order, 0, wanted_operands(r), r->operand[0].dtype != r->dtype};
    return launch_kernel(ctx, &choice, r, r->count);
}

reams_status launch_spectral_step(const reams_context *ctx, const record *r) {
    kernel_choice choice = {.file = "spectral", .dtype = r->dtype, .variant = is_long_task(r)};
    return launch_kernel(ctx, &choice, r, r->count * task_rows(r) * task_cols(r));
}
