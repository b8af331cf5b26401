/* Factorisations and substitution by cuBLAS and cuSOLVER. */
#pragma once
#include "cuda/staging.h"
#include "cuda/vendors.h"

vendor_work cublas_lu, cublas_substitute, cusolver_lu, cusolver_cholesky, cusolver_qr;

/* Stages a record of OP_LU around a routine that factors packed matrices in place, with pivots from 1. */
typedef void lu_routine(stage *s, void *handle, const stack *a, const stack *pivots, const stack *info);
reams_status staged_lu(const reams_context *ctx, void *handle, const record *r, lu_routine *factor);
