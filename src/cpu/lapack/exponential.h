/* The matrix exponential with BLAS's products. */
#pragma once
#include "cpu/exponential.h"
#include "cpu/lapack/matmul.h"

/* BLAS sees the transposes. */
static void multiply_by_blas(int n, const scalar *a, const scalar *b, scalar *c) {
    const scalar one = constant(1), zero = constant(0);
    gemm("N", "N", &n, &n, &n, &one, b, &n, a, &n, &zero, c, &n, 1, 1);
}

static void expm_members(const record *r, int64_t first, int64_t end, void *scratch) {
    exponentiate_members(r, first, end, scratch, multiply_by_blas);
}

static job plan_expm(const record *r) { return exponential_job(r, expm_members); }
