/* The matrix exponential with BLAS's products, a matrix at a time. */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/matmul.h"
#include "math/lane/exponential.h"

/* By rows, so BLAS sees the transposes. */
static void multiply_by_blas(int n, const scalar *a, const scalar *b, scalar *c) {
    const scalar one = constant(1), zero = constant(0);
    gemm("N", "N", &n, &n, &n, &one, b, &n, a, &n, &zero, c, &n, 1, 1);
}

static void expm_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, X };
    const int n = (int)r->operand[A].rows;
    const matrix own = transposed(column_major(scratch, n, n));
    for (int64_t member = first; member < end; member++) {
        copy_matrix(member_matrix(r, A, member), own);
        store_info(r, member, lane_expm(n, own.data, own.data + (int64_t)n * n, multiply_by_blas));
        copy_matrix(own, member_matrix(r, X, member));
    }
}

/* The entries are counted in an int. */
static job plan_expm(const record *r) {
    const int64_t n = r->operand[0].rows;
    return factor_job(r, 0.05, (n * n + LANE_EXPM_WORK(n)) * (int64_t)sizeof(scalar),
                      n * n <= INT_MAX ? expm_members : NULL);
}
