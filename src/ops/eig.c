/* Eigenproblems of general matrices. */
#include "ops/operation.h"

static reams_status infer_eig(call *c) {
    TRY(expect_square(c, 0));
    int64_t n = extent_back(c->input[0], 1);
    c->dtype = real_dtype(c->dtype) == REAMS_FLOAT32 ? REAMS_COMPLEX64 : REAMS_COMPLEX128;
    TRY(declare_result(c, 0, c->dtype, 1, n, 0));
    return declare_result(c, 1, c->dtype, 2, n, n);
}

#define NO_CONVERGENCE "did not converge, at eigenvalue"

const operation eig_operation = {{"eig", "eigenvalues and eigenvectors of general matrices", 1, 2,
                                  .has_info = true, .failure = NO_CONVERGENCE, .inputs = {"a"},
                                  .outputs = {"eigenvalues", "eigenvectors"}},
                                 infer_eig,
                                 run_as_record,
                                 OP_EIG,
                                 .refuses_non_finite = true};

const operation eigvals_operation = {{"eigvals", "eigenvalues of general matrices", 1, 1, .has_info = true,
                                      .failure = NO_CONVERGENCE, .inputs = {"a"}, .outputs = {"eigenvalues"}},
                                     infer_eig,
                                     run_as_record,
                                     OP_EIG,
                                     .refuses_non_finite = true};

reams_status reams_eig(const reams_context *ctx, const reams_tensor *a, reams_tensor **w, reams_tensor **v,
                       reams_tensor **info) {
    return run_operation(ctx, &eig_operation, &(arguments){{a}, .output = {w, v}, info});
}

reams_status reams_eigvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **w,
                           reams_tensor **info) {
    return run_operation(ctx, &eigvals_operation, &(arguments){{a}, .output = {w}, info});
}
