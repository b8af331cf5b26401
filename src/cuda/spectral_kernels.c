#include "cuda/spectral_kernels.h"

#include "core/form.h"
#include "cuda/kernels.h"
#include "kernels/spectral_step.h"

static fitness svd_lane_fit(const record *r) {
    enum { MATRIX_BYTES = 400 }; /* with more, U and V spill so far that a team is as fast */
    enum { COMPLEX_SIDE = 6 };   /* the next takes over 3 s to compile */
    int64_t side = side_of(r);
    if (side > LANE_LARGEST) return UNFIT;
    if (is_complex(r->dtype) && side > COMPLEX_SIDE) return ABLE;
    return side * side * reams_dtype_size(r->dtype) <= MATRIX_BYTES ? BEST : ABLE;
}

static reams_status launch_eigh(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "eigh_team", 1);
}
static reams_status launch_svd(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "svd_team", 1);
}

/* With few rows most of a warp idles, which is worth the launches that it saves only in a small batch. */
static fitness tall_fit(const record *r) {
    enum { MOST_ROWS = 256, MOST_COLS = 8, MOST_SIDES = 16, FEW_ROWS = 32, SMALL_BATCH = 8192 };
    const stack *a = &r->operand[0];
    if (a->rows > MOST_ROWS || a->cols > MOST_COLS || a->cols * a->cols * reams_dtype_size(r->dtype) > 512)
        return UNFIT;
    if (r->op == OP_TALL_LSTSQ && r->operand[1].cols > MOST_SIDES) return UNFIT;
    return a->rows > FEW_ROWS || r->count <= SMALL_BATCH ? BEST : UNFIT;
}

static reams_status launch_tall(const reams_context *ctx, const record *r) {
    kernel_choice choice = {"lstsq_tall", r->dtype, bucket(r->operand[0].rows, 64), (int)r->operand[0].cols};
    if (r->op == OP_TALL_SVD) choice.file = "svd_tall", choice.wanted = wanted_operands(r);
    return launch_kernel(ctx, &choice, r, r->count);
}

bool suits_tall_qr(const record *r) {
    enum { FEW_ROWS = 32, MOST_COLS = 16, MOST_BYTES = 32 << 10 }; /* a warp's share of the chip */
    const stack *a = &r->operand[0];
    if (a->rows <= FEW_ROWS || a->rows > MOST_BYTES || a->cols < 1 || a->cols > MOST_COLS) return false;
    return bucket(a->rows, 64) * bucket(a->cols, 4) * reams_dtype_size(r->dtype) <= MOST_BYTES;
}

reams_status launch_tall_qr(const reams_context *ctx, const record *r) {
    const stack *a = &r->operand[0];
    return launch_kernel(ctx, &(kernel_choice){"qr_tall", r->dtype, bucket(a->rows, 64), bucket(a->cols, 4)},
                         r, r->count);
}

static fitness eig_fit(const record *r) { return side_of(r) <= 32 ? BEST : UNFIT; }

static reams_status launch_eig(const reams_context *ctx, const record *r) {
    int order = bucket(r->operand[0].rows, 4);
    kernel_choice choice = {
        "eig_crew", r->dtype, order, order, 0, wanted_operands(r), r->operand[0].dtype != r->dtype};
    return launch_kernel(ctx, &choice, r, r->count);
}

static reams_status launch_spectral_step(const reams_context *ctx, const record *r) {
    kernel_choice choice = {.file = "spectral", .dtype = r->dtype, .variant = is_long_task(r)};
    return launch_kernel(ctx, &choice, r, r->count * task_rows(r) * task_cols(r));
}

const route eigh_lanes = {lane_fit, launch_lanes}, svd_lanes = {svd_lane_fit, launch_lanes},
            spectral_tasks = {NULL, launch_spectral_step};
const route eigh_team = {team_fit, launch_eigh}, svd_team = {team_fit, launch_svd},
            eig_team = {eig_fit, launch_eig}, tall_team = {tall_fit, launch_tall};
