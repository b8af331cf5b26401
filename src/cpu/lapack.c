/* The operations that LAPACK and BLAS run, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/blas_matmul.h"
#include "cpu/blas_substitute.h"
#include "cpu/lapack_eig.h"
#include "cpu/lapack_eigh.h"
#include "cpu/lapack_svd.h"
#include "cpu/spectral.h"

job_planner PLANNER;

job PLANNER(const record *r) {
    switch (r->op) {
    case OP_MATMUL: return plan_gemm(r);
    case OP_EIGH: return plan_eigh(r);
    case OP_LU: return plan_lu(r);
    case OP_CHOLESKY: return plan_cholesky(r);
    case OP_QR: return plan_qr(r);
    case OP_SUBSTITUTE: return plan_substitute(r);
    case OP_PIVOT_PRODUCT: return (job){r->count, 1, 10 * (double)r->operand[0].rows, 0, pivot_products};
    case OP_SVD: return plan_svd(r);
    case OP_EIG: return plan_eig(r);
    case OP_SPECTRAL: return plan_spectral(r);
    default: return (job){0};
    }
}
