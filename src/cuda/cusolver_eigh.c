/* eigh by cuSOLVER's divide and conquer, a chunk of the batch in one call. */
#include "core/form.h"
#include "cuda/cusolver_chunks.h"
#include "cuda/providers.h"

static cusolverEigMode_t mode_of(const chunk *c) {
    return c->r->operand[2].data ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static reams_status measure_workspace(chunk *c) {
    cusolverStatus_t result =
        c->count == 1
            ? solver.cusolverDnXsyevd_bufferSize(c->handle, NULL, mode_of(c), CUBLAS_FILL_MODE_LOWER, c->n,
                                                 c->type, c->a, c->n, c->real_type, c->values, c->type,
                                                 &c->workspace_bytes, &c->host_bytes)
            : solver.cusolverDnXsyevBatched_bufferSize(
                  c->handle, NULL, mode_of(c), CUBLAS_FILL_MODE_LOWER, c->n, c->type, c->a, c->n,
                  c->real_type, c->values, c->type, &c->workspace_bytes, &c->host_bytes, c->count);
    return vendor_check(CUSOLVER, (int)result, "workspace query for eigh");
}

static reams_status solve(const chunk *c) {
    cusolverStatus_t result =
        c->count == 1
            ? solver.cusolverDnXsyevd(c->handle, NULL, mode_of(c), CUBLAS_FILL_MODE_LOWER, c->n, c->type,
                                      c->a, c->n, c->real_type, c->values, c->type, c->workspace,
                                      c->workspace_bytes, c->host_workspace, c->host_bytes, c->info)
            : solver.cusolverDnXsyevBatched(c->handle, NULL, mode_of(c), CUBLAS_FILL_MODE_LOWER, c->n,
                                            c->type, c->a, c->n, c->real_type, c->values, c->type,
                                            c->workspace, c->workspace_bytes, c->host_workspace,
                                            c->host_bytes, c->info, c->count);
    return vendor_check(CUSOLVER, (int)result, c->count == 1 ? "Xsyevd" : "XsyevBatched");
}

reams_status cusolver_eigh(const reams_context *ctx, void *handle, const record *r) {
    chunk_method method = eigh_chunks(r);
    method.measure_workspace = measure_workspace, method.solve = solve;
    return run_in_chunks(ctx, handle, r, &method);
}
