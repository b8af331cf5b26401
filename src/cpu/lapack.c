/* The operations that LAPACK and BLAS run, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/blas_matmul.h"
#include "cpu/lapack_eigh.h"

job_planner PLANNER;

job PLANNER(const record *r) {
    switch (r->op) {
    case OP_MATMUL: return plan_gemm(r);
    case OP_EIGH: return plan_eigh(r);
    default: return (job){0};
    }
}
