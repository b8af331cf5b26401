/* The operations that LAPACK and BLAS run, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/lapack/eig.h"
#include "cpu/lapack/eigh.h"
#include "cpu/lapack/exponential.h"
#include "cpu/lapack/lu_parts.h"
#include "cpu/lapack/matmul.h"
#include "cpu/lapack/pencil.h"
#include "cpu/lapack/qr.h"
#include "cpu/lapack/rank_svd.h"
#include "cpu/lapack/substitute.h"
#include "cpu/lapack/symmetric.h"
#include "cpu/ldl_solve.h"
#include "cpu/order_one.h"

/* Exports plan_lu as lapack_0_lu, and so on, for the table of routes. */
#define EXPORT(name) EXPORT_FOR(PLANNER, name)
#define EXPORT_FOR(type, name) EXPORT_AS(type, name)
#define EXPORT_AS(type, name)                                                                                \
    job type##_##name(const record *r) { return plan_##name(r); }

// clang-format off
EXPORT(gemm) EXPORT(lu) EXPORT(refactor) EXPORT(pivot_product) EXPORT(cholesky) EXPORT(qr) EXPORT(substitute)
EXPORT(eigh) EXPORT(eig) EXPORT(svd) EXPORT(expm) EXPORT(ldl) EXPORT(explicit)
EXPORT(ldl_solve) EXPORT(rank_svd) EXPORT(order_one) EXPORT(pencil) EXPORT(lu_parts)
    // clang-format on
