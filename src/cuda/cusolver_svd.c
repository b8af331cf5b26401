/* svd by cuSOLVER's QR iteration, a matrix at a time. Its faster routines are approximate, or have lost
 * accuracy on rank-deficient input. */
#include "core/cancel.h"
#include "core/form.h"
#include "cuda/cusolver_chunks.h"
#include "cuda/providers.h"

static signed char job_of(const chunk *c) {
    return (signed char)(svd_width(c->r) == 0 ? 'N' : svd_width(c->r) == c->m ? 'A' : 'S');
}

static reams_status measure_workspace(chunk *c) {
    cusolverStatus_t result = solver.cusolverDnXgesvd_bufferSize(
        c->handle, NULL, job_of(c), job_of(c), c->m, c->n, c->type, c->a, c->m, c->real_type, c->values,
        c->type, c->vectors, c->m, c->type, c->vectors, c->n, c->type, &c->workspace_bytes, &c->host_bytes);
    return vendor_check(CUSOLVER, (int)result, "workspace query for svd");
}

static reams_status solve(const chunk *c) {
    int64_t element = reams_dtype_size(c->r->dtype), number = reams_dtype_size(real_dtype(c->r->dtype));
    int64_t u_bytes = c->m * svd_width(c->r) * element, vh_bytes = u_bytes ? c->n * c->n * element : 0;
    for (int64_t k = 0; k < c->count; k++) {
        TRY(check_cancelled(c->ctx));
        char *u = c->vectors + k * (u_bytes + vh_bytes);
        cusolverStatus_t result = solver.cusolverDnXgesvd(
            c->handle, NULL, job_of(c), job_of(c), c->m, c->n, c->type, c->a + k * c->matrix_bytes, c->m,
            c->real_type, c->values + k * c->n * number, c->type, u, c->m, c->type, u + u_bytes, c->n,
            c->type, c->workspace, c->workspace_bytes, c->host_workspace, c->host_bytes, c->info + k);
        TRY(vendor_check(CUSOLVER, (int)result, "Xgesvd"));
    }
    return REAMS_OK;
}

reams_status cusolver_svd(const reams_context *ctx, void *handle, const record *r) {
    chunk_method method = svd_chunks(r);
    method.measure_workspace = measure_workspace, method.solve = solve;
    return run_in_chunks(ctx, handle, r, &method);
}
