/* eig by cuSOLVER, a matrix at a time. */
#include "core/cancel.h"
#include "core/form.h"
#include "cuda/cusolver_chunks.h"
#include "cuda/providers.h"

enum { A, VALUES, VECTORS };

static cusolverEigMode_t mode_of(const record *r) {
    return r->operand[VECTORS].data ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

/* Room for a member's complex vectors. A real matrix's real ones go into as much again, after it. */
static int64_t room_for_vectors(const record *r) {
    return r->operand[VECTORS].data ? r->operand[A].rows * r->operand[A].rows * reams_dtype_size(r->dtype)
                                    : 0;
}

static bool is_real(const record *r) { return r->operand[A].dtype != r->dtype; }

static reams_status measure_workspace(chunk *c) {
    cusolverStatus_t result = solver.cusolverDnXgeev_bufferSize(
        c->handle, NULL, CUSOLVER_EIG_MODE_NOVECTOR, mode_of(c->r), c->n, c->type, c->a, c->n,
        cuda_type(c->r->dtype), c->values, c->type, NULL, c->n, c->type, c->vectors, c->n, c->type,
        &c->workspace_bytes, &c->host_bytes);
    return vendor_check(CUSOLVER, (int)result, "workspace query for eig");
}

static reams_status solve(const chunk *c) {
    for (int64_t k = 0; k < c->count; k++) {
        TRY(check_cancelled(c->ctx));
        char *values = c->values + k * c->n * reams_dtype_size(c->r->dtype);
        char *vectors = c->vectors + (is_real(c->r) ? 2 * k + 1 : k) * room_for_vectors(c->r);
        cusolverStatus_t result =
            solver.cusolverDnXgeev(c->handle, NULL, CUSOLVER_EIG_MODE_NOVECTOR, mode_of(c->r), c->n, c->type,
                                   c->a + k * c->matrix_bytes, c->n, cuda_type(c->r->dtype), values, c->type,
                                   NULL, c->n, c->type, vectors, c->n, c->type, c->workspace,
                                   c->workspace_bytes, c->host_workspace, c->host_bytes, c->info + k);
        TRY(vendor_check(CUSOLVER, (int)result, "Xgeev"));
    }
    return REAMS_OK;
}

reams_status cusolver_eig(const reams_context *ctx, void *handle, const record *r) {
    chunk_method method = {.value_bytes = r->operand[A].rows * reams_dtype_size(r->dtype),
                           .vector_bytes = (is_real(r) ? 2 : 1) * room_for_vectors(r),
                           .measure_workspace = measure_workspace,
                           .solve = solve,
                           .unpack = "eig_unpack",
                           .unpack_items = r->operand[A].rows};
    return run_in_chunks(ctx, handle, r, &method);
}
