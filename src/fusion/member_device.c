#include "fusion/member_device.h"

#include "kernels/steps/spectral_step.h"

enum { MOST_ORDER = 32, MOST_SIDES = 64, THIN_ROWS = 128, THIN_COLS = 8, MOST_BYTES = 1 << 20 };
enum { MOST_POLAR = 4 };

static routine *routine_of(const reams_context *ctx) { return ((member_device *)ctx->device)->routine; }

static reams_status allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    (void)life;
    int buffer = 0;
    if (bytes > MOST_BYTES) return refuse("one member of a step on its way is too large");
    TRY(add_buffer(routine_of(ctx), bytes, &buffer));
    *data = address_of_buffer(buffer);
    return REAMS_OK;
}

static void keep_scratch(const reams_context *ctx, void *data, int64_t bytes) {
    (void)ctx, (void)data, (void)bytes;
}

static void outlive(device *d) { (void)d; }

/* ---- Routes ---- */

/* A tall SVD starts with a QR, and a larger polar decomposition with an SVD, which their expansions have. */
static fitness fit(const reams_context *ctx, const route *way, const record *r) {
    (void)ctx, (void)way;
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols;
    if (r->op == OP_MATMUL && r->parameter.product.conjugates) return UNFIT;
    if (r->op == OP_POLAR && rows > MOST_POLAR) return UNFIT;
    if (r->op == OP_SVD && rows > THIN_COLS && rows >= 2 * cols) return UNFIT;
    return r->op == OP_SVD && rows > MOST_ORDER && rows != cols ? UNFIT : BEST;
}

static reams_status check_record(const record *r) {
    const int64_t rows = r->operand[0].rows, cols = r->operand[0].cols;
    if (r->op == OP_EIG) return refuse("no fused kernel has the general eigenproblem");
    if (r->op == OP_REFACTOR || r->op == OP_PIVOT_PRODUCT)
        return refuse("several right-hand sides within a member share one matrix");
    if (r->op == OP_MAP && r->parameter.map.function == MAP_POWER && is_integer(r->dtype))
        return refuse("no fused kernel has powers of integers");
    if (r->op == OP_MAP || r->op == OP_SUM || r->op == OP_MATMUL || r->op == OP_SPECTRAL) return REAMS_OK;
    const bool is_thin = (r->op == OP_QR || r->op == OP_TRIDIAGONAL) && rows <= THIN_ROWS &&
                         cols <= THIN_COLS && r->operand[1].cols <= cols;
    if (larger(rows, cols) > MOST_ORDER && !is_thin)
        return refuse("its matrices are %lld x %lld, and fused ones go up to order %d", (long long)rows,
                      (long long)cols, MOST_ORDER);
    return r->operand[1].cols <= MOST_SIDES ? REAMS_OK
                                            : refuse("it has more than %d right-hand sides", MOST_SIDES);
}

static reams_status add_record(const reams_context *ctx, const record *r) {
    member_device *d = (member_device *)ctx->device;
    if (type_needed_by(r) != NO_TYPE) d->latest_type = type_needed_by(r);
    return add_step(d->routine, (routine_step){RECORD_STEP, .record = (record *)r});
}

static reams_status add_copy(const reams_context *ctx, const record *like, const stack *from,
                             const stack *to) {
    record copy = {OP_MAP,
                   to->dtype,
                   like->batch_dims,
                   1,
                   like->count,
                   .parameter.map = {MAP_COPY},
                   .operand = {*to, *from}};
    memcpy(copy.batch, like->batch, sizeof copy.batch);
    return add_record(ctx, &copy);
}

/* A fit in single precision is worked out in double, and a kernel has the mathematics of one type. Its last
 * step only looks for what is not finite, and so can see the rounded results in double too. */
static reams_status settle_in_double(const reams_context *ctx, const record *r) {
    enum { X_AND_RESIDUALS = 2 };
    record wide = *r;
    wide.dtype = ((member_device *)ctx->device)->latest_type;
    for (int k = 0; k < X_AND_RESIDUALS; k++) {
        stack *s = &wide.operand[k];
        if (!s->data) continue;
        int64_t size = s->rows * s->cols;
        s->dtype = k ? REAMS_FLOAT64 : wide.dtype, s->row_stride = s->cols, s->col_stride = 1;
        for (int axis = r->batch_dims - 1; axis >= 0; size *= r->batch[axis--]) s->batch_stride[axis] = size;
        TRY(allocate(ctx, size * reams_dtype_size(s->dtype), SCRATCH, &s->data));
        TRY(add_copy(ctx, r, &r->operand[k], s));
    }
    TRY(add_record(ctx, &wide));
    for (int k = 0; k < X_AND_RESIDUALS; k++)
        if (r->operand[k].data) TRY(add_copy(ctx, r, &wide.operand[k], &r->operand[k]));
    return REAMS_OK;
}

static reams_status run(const reams_context *ctx, const route *way, const record *r) {
    (void)way;
    TRY(check_record(r));
    if (r->op != OP_SPECTRAL) return add_record(ctx, r);
    const int latest = ((member_device *)ctx->device)->latest_type;
    const spectral_step step = step_in(r);
    if (step == STEP_SETTLE && latest != r->dtype && real_dtype(latest) == REAMS_FLOAT64)
        return settle_in_double(ctx, r);
    record own = *r; /* these steps see only real numbers, and so serve a complex kernel too */
    if ((step == STEP_CUT || step == STEP_RATIO || step == STEP_COND) && real_dtype(latest) == r->dtype)
        own.dtype = latest;
    return add_record(ctx, &own);
}

static const route as_step = {"fused"};
static const route *const steps[] = {&as_step, NULL}, *const none[] = {NULL};

// clang-format off
static const route_list routes[OP_COUNT] = {
    [OP_MAP] = steps, [OP_SUM] = steps, [OP_MATMUL] = steps,
    [OP_LU] = steps, [OP_REFACTOR] = steps, [OP_CHOLESKY] = steps, [OP_QR] = steps, [OP_SUBSTITUTE] = steps,
    [OP_PIVOT_PRODUCT] = steps, [OP_SOLVE] = steps, [OP_INVERSE] = steps, [OP_DETERMINANT] = steps,
    [OP_EIGH] = steps, [OP_EIG] = steps, [OP_SVD] = steps, [OP_POLAR] = steps, [OP_SPECTRAL] = steps,
    [OP_EXPM] = steps, [OP_LDL] = steps, [OP_UNPACK_LDL] = steps, [OP_UNPACK_LU] = steps,
    [OP_SWAP_ROWS] = steps, [OP_SEMIDEFINITE] = steps, [OP_TRIDIAGONAL] = steps,
    [OP_LSTSQ] = none, [OP_RANK_SVD] = none, [OP_CHOLESKY_INVERSE] = none, [OP_REFLECTORS] = none,
    [OP_LDL_SOLVE] = none, [OP_LU_PARTS] = none, [OP_PENCIL] = none, [OP_ITERATION] = none,
    [OP_ONE_NORM] = none, [OP_FIT_COLUMNS] = none};
// clang-format on

static const backend member_backend = {.allocate = allocate,
                                       .free_scratch = keep_scratch,
                                       .routes = routes,
                                       .fit = fit,
                                       .run = run,
                                       .release = outlive};

reams_context open_member_device(member_device *d, routine *r) {
    d->base.backend = &member_backend, d->base.is_host = false, d->base.ordinal = 0, d->routine = r,
    d->latest_type = NO_TYPE;
    atomic_init(&d->base.references, 1), d->base.name[0] = 0;
    return (reams_context){&d->base};
}
