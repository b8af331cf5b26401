/* Hermitian eigenproblems. */
#include "ops/operation.h"

static reams_status infer_eigh(call *c) {
    TRY(expect_square(c, 0));
    int64_t n = extent_back(c->input[0], 1);
    TRY(declare_result(c, 0, real_dtype(c->dtype), 1, n, 0));
    return declare_result(c, 1, c->dtype, 2, n, n);
}

#define TRIANGLE                                                                                             \
    { "triangle", "the triangle that is read", REAMS_CHOICE, lower_or_upper }
#define NO_CONVERGENCE "did not converge, at eigenvalue"

const operation eigh_operation = {{"eigh", "eigenvalues and eigenvectors of symmetric or Hermitian matrices",
                                   1, 2, 1, .has_info = true, .failure = NO_CONVERGENCE, .inputs = {"a"},
                                   .outputs = {"eigenvalues", "eigenvectors"}, .parameters = {TRIANGLE}},
                                  infer_eigh,
                                  run_as_record,
                                  OP_EIGH};

const operation eigvalsh_operation = {{"eigvalsh", "eigenvalues of symmetric or Hermitian matrices", 1, 1, 1,
                                       .has_info = true, .failure = NO_CONVERGENCE, .inputs = {"a"},
                                       .outputs = {"eigenvalues"}, .parameters = {TRIANGLE}},
                                      infer_eigh,
                                      run_as_record,
                                      OP_EIGH};

reams_status reams_eigh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                        reams_tensor **w, reams_tensor **v, reams_tensor **info) {
    return run_operation(ctx, &eigh_operation, &(arguments){{a}, {triangle}, {w, v}, info});
}

reams_status reams_eigvalsh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **w, reams_tensor **info) {
    return run_operation(ctx, &eigvalsh_operation, &(arguments){{a}, {triangle}, {w}, info});
}
