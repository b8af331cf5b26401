#include "cuda/vendor_factors.h"

#include "core/form.h"
#include "kernels/portable.h"

/* The four typed forms of a routine differ only in what their pointers point at. */
typedef void any_routine(void);
#define TYPED(type, dtype, s, d, c, z)                                                                       \
    ((type *)(any_routine *[]){(any_routine *)(s), (any_routine *)(d), (any_routine *)(c),                   \
                               (any_routine *)(z)}[dtype])

typedef int getrf_batched(void *, int, void *, int, int *, int *, int);
typedef int trsm_batched(void *, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int,
                         int, const void *, void *, int, void *, int, int);
typedef int ungqr_query(void *, int, int, int, const void *, int, const void *, int *);
typedef int ungqr(void *, int, int, int, void *, int, const void *, void *, int, int *);

static int batch_from(const stage *s, int64_t first) {
    return (int)smaller(MOST_BATCHED, s->r->count - first);
}

/* ---- LU ---- */

reams_status staged_lu(const reams_context *ctx, void *handle, const record *r, lu_routine *factor) {
    stage s = stage_open(ctx, r);
    stack a = stage_input(&s, PLAN_LU, r->operand[0].cols, NULL);
    stack pivots = stage_new(&s, REAMS_INT32, smaller(a.rows, a.cols), 1),
          info = stage_new(&s, REAMS_INT32, 1, 1);
    factor(&s, handle, &a, &pivots, &info);
    stage_step(&s, STAGE_STATUS, &(staged){s.info, &info});
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[1], &a, .plan = PLAN_LU | STAGE_KEEPS_SINGULAR});
    stage_step(&s, STAGE_PIVOTS, &(staged){&r->operand[2], &pivots});
    return stage_close(&s);
}

static void factor_by_cublas(stage *s, void *handle, const stack *a, const stack *pivots, const stack *info) {
    getrf_batched *factor = TYPED(getrf_batched, a->dtype, blas.cublasSgetrfBatched, blas.cublasDgetrfBatched,
                                  blas.cublasCgetrfBatched, blas.cublasZgetrfBatched);
    void **members = stage_pointers(s, a);
    int n = (int)a->rows;
    for (int64_t first = 0; first < s->r->count && stage_runs(s); first += MOST_BATCHED)
        s->status = vendor_check(CUBLAS,
                                 factor(handle, n, members + first, n, (int *)pivots->data + first * n,
                                        (int *)info->data + first, batch_from(s, first)),
                                 "getrfBatched");
}

static void factor_by_cusolver(stage *s, void *handle, const stack *a, const stack *pivots,
                               const stack *info) {
    typedef int getrf_query(void *, int, int, void *, int, int *);
    typedef int getrf(void *, int, int, void *, int, void *, int *, int *);
    getrf_query *query =
        TYPED(getrf_query, a->dtype, solver.cusolverDnSgetrf_bufferSize, solver.cusolverDnDgetrf_bufferSize,
              solver.cusolverDnCgetrf_bufferSize, solver.cusolverDnZgetrf_bufferSize);
    getrf *factor = TYPED(getrf, a->dtype, solver.cusolverDnSgetrf, solver.cusolverDnDgetrf,
                          solver.cusolverDnCgetrf, solver.cusolverDnZgetrf);
    int rows = (int)a->rows, cols = (int)a->cols, elements = 0;
    if (stage_runs(s))
        s->status = vendor_check(CUSOLVER, query(handle, rows, cols, a->data, rows, &elements),
                                 "workspace query for getrf");
    void *workspace = stage_bytes(s, elements * reams_dtype_size(a->dtype));
    for (int64_t member = 0; member < s->r->count && stage_runs(s); member++)
        s->status = vendor_check(CUSOLVER,
                                 factor(handle, rows, cols, member_address(a, member, a->rows * a->cols),
                                        rows, workspace, (int *)pivots->data + member * pivots->rows,
                                        (int *)info->data + member),
                                 "getrf");
}

reams_status cublas_lu(const reams_context *ctx, void *handle, const record *r) {
    return staged_lu(ctx, handle, r, factor_by_cublas);
}
reams_status cusolver_lu(const reams_context *ctx, void *handle, const record *r) {
    return staged_lu(ctx, handle, r, factor_by_cusolver);
}

/* ---- Substitution ---- */

typedef struct triangle {
    cublasFillMode_t part;
    cublasOperation_t form;
    bool unit;
} triangle;

static void solve_triangles(stage *s, void *handle, triangle t, void **a, int lead, void **x,
                            const stack *sides) {
    static const float single_one[2] = {1, 0};
    static const double double_one[2] = {1, 0};
    trsm_batched *solve = TYPED(trsm_batched, sides->dtype, blas.cublasStrsmBatched, blas.cublasDtrsmBatched,
                                blas.cublasCtrsmBatched, blas.cublasZtrsmBatched);
    const void *one = sides->dtype % 2 ? (const void *)double_one : single_one;
    for (int64_t first = 0; first < s->r->count && stage_runs(s); first += MOST_BATCHED)
        s->status = vendor_check(CUBLAS,
                                 solve(handle, CUBLAS_SIDE_LEFT, t.part, t.form,
                                       t.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, (int)sides->rows,
                                       (int)sides->cols, one, a + first, lead, x + first, (int)sides->rows,
                                       batch_from(s, first)),
                                 "trsmBatched");
}

reams_status cublas_substitute(const reams_context *ctx, void *handle, const record *r) {
    const int plan = (int)r->whole;
    stage s = stage_open(ctx, r);
    stack order, x = stage_sides(&s, false, &order), a = stage_column_major(&s, &r->operand[0]);
    if (plan_reads(plan, 0, 0)) stage_step(&s, STAGE_SINGULAR, &(staged){s.info, &a});

    void **triangles = stage_pointers(&s, &a), **sides = stage_new(&s, REAMS_INT64, 1, 1).data;
    for (int64_t left = 0; left < x.cols && s.status == REAMS_OK;
         left += MOST_BATCHED) { /* columns are on a grid too */
        stack some = part(x, 0, left, x.rows, smaller(MOST_BATCHED, x.cols - left));
        stage_step(&s, STAGE_POINTERS,
                   &(staged){&(stack){sides, REAMS_INT64, 1, 1}, &some, .plan = reams_dtype_size(r->dtype)});
        triangle lower = {CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, plan & PLAN_LOWER_UNIT},
                 upper = {CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, plan & PLAN_UPPER_UNIT};
        if (plan & PLAN_MIRROR) upper = (triangle){CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C};
        if (plan & PLAN_LOWER) solve_triangles(&s, handle, lower, triangles, (int)a.col_stride, sides, &some);
        if (plan & PLAN_UPPER) solve_triangles(&s, handle, upper, triangles, (int)a.col_stride, sides, &some);
    }
    stage_solutions(&s, &x, &order, plan);
    return stage_close(&s);
}

/* ---- Cholesky ---- */

reams_status cusolver_cholesky(const reams_context *ctx, void *handle, const record *r) {
    typedef int potrf_query(void *, cublasFillMode_t, int, void *, int, int *);
    typedef int potrf(void *, cublasFillMode_t, int, void *, int, void *, int, int *);
    potrf_query *query =
        TYPED(potrf_query, r->dtype, solver.cusolverDnSpotrf_bufferSize, solver.cusolverDnDpotrf_bufferSize,
              solver.cusolverDnCpotrf_bufferSize, solver.cusolverDnZpotrf_bufferSize);
    potrf *factor = TYPED(potrf, r->dtype, solver.cusolverDnSpotrf, solver.cusolverDnDpotrf,
                          solver.cusolverDnCpotrf, solver.cusolverDnZpotrf);
    const int n = (int)r->operand[0].rows, plan = PLAN_LOWER | PLAN_REAL_DIAGONAL;
    stage s = stage_open(ctx, r);
    stack a = stage_input(&s, plan, n, NULL), info = stage_new(&s, REAMS_INT32, 1, 1);
    int elements = 0;
    if (stage_runs(&s))
        s.status = vendor_check(CUSOLVER, query(handle, CUBLAS_FILL_MODE_LOWER, n, a.data, n, &elements),
                                "workspace query for potrf");
    void *workspace = stage_bytes(&s, elements * reams_dtype_size(r->dtype));
    for (int64_t k = 0; k < r->count && stage_runs(&s); k++)
        s.status = vendor_check(CUSOLVER,
                                factor(handle, CUBLAS_FILL_MODE_LOWER, n, member_address(&a, k, a.rows * n),
                                       n, workspace, elements, (int *)info.data + k),
                                "potrf");
    stage_step(&s, STAGE_STATUS, &(staged){s.info, &info});
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[1], &a, .plan = plan});
    return stage_close(&s);
}

/* ---- QR ---- */

enum { Q = 1, R };

reams_status cusolver_qr(const reams_context *ctx, void *handle, const record *r) {
    typedef int geqrf_query(void *, int, int, void *, int, int *);
    typedef int geqrf(void *, int, int, void *, int, void *, void *, int, int *);
    const reams_dtype type = r->dtype;
    geqrf_query *query_r =
        TYPED(geqrf_query, type, solver.cusolverDnSgeqrf_bufferSize, solver.cusolverDnDgeqrf_bufferSize,
              solver.cusolverDnCgeqrf_bufferSize, solver.cusolverDnZgeqrf_bufferSize);
    geqrf *make_r = TYPED(geqrf, type, solver.cusolverDnSgeqrf, solver.cusolverDnDgeqrf,
                          solver.cusolverDnCgeqrf, solver.cusolverDnZgeqrf);
    ungqr_query *query_q =
        TYPED(ungqr_query, type, solver.cusolverDnSorgqr_bufferSize, solver.cusolverDnDorgqr_bufferSize,
              solver.cusolverDnCungqr_bufferSize, solver.cusolverDnZungqr_bufferSize);
    ungqr *make_q = TYPED(ungqr, type, solver.cusolverDnSorgqr, solver.cusolverDnDorgqr,
                          solver.cusolverDnCungqr, solver.cusolverDnZungqr);

    const int rows = (int)r->operand[0].rows, cols = (int)r->operand[0].cols,
              steps = (int)smaller(rows, cols), inner = (int)r->operand[Q].cols;
    const int64_t size = rows * larger(cols, inner);
    stage s = stage_open(ctx, r);
    stack largest = stage_largest(&s), a = stage_input(&s, PLAN_LU, larger(cols, inner), &largest),
          tau = stage_new(&s, type, steps, 1);
    int for_r = 0, for_q = 0, *unused_info = stage_bytes(&s, sizeof(int));
    if (stage_runs(&s))
        s.status = vendor_check(CUSOLVER, query_r(handle, rows, cols, a.data, rows, &for_r),
                                "workspace query for geqrf");
    if (stage_runs(&s) && inner)
        s.status = vendor_check(CUSOLVER, query_q(handle, rows, inner, steps, a.data, rows, tau.data, &for_q),
                                "workspace query for orgqr");
    void *workspace = stage_bytes(&s, larger(for_r, for_q) * reams_dtype_size(type));

    for (int64_t k = 0; k < r->count && stage_runs(&s); k++)
        s.status = vendor_check(CUSOLVER,
                                make_r(handle, rows, cols, member_address(&a, k, size), rows,
                                       member_address(&tau, k, steps), workspace, for_r, unused_info),
                                "geqrf");
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], &a, .largest = &largest, .plan = PLAN_UPPER});
    for (int64_t k = 0; k < r->count && stage_runs(&s) && inner; k++)
        s.status = vendor_check(CUSOLVER,
                                make_q(handle, rows, inner, steps, member_address(&a, k, size), rows,
                                       member_address(&tau, k, steps), workspace, for_q, unused_info),
                                "orgqr");
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[Q], &a, .plan = PLAN_LU});
    return stage_close(&s);
}
