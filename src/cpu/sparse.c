#include "cpu/sparse.h"

#include "cpu/job.h"

sparse_runner sweeps_0, sweeps_1;

static fitness fit(const reams_context *ctx, const record *r) {
    return (void)ctx, is_sparse(r->op) ? BEST : UNFIT;
}

static reams_status run(const reams_context *ctx, const record *r) {
    if (!ctx->compile_only) (r->dtype == REAMS_FLOAT32 ? sweeps_0 : sweeps_1)(r, thread_limit(ctx));
    return REAMS_OK;
}

const provider sparse_provider = {"baseline", fit, run};
