/* libcublas, by way of BLAS. It holds its callers to the real one's documented limits. */
#include "emulator.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/cublas.h"
#pragma GCC visibility pop

#include <stdlib.h>

typedef void gemm(const char *, const char *, const int *, const int *, const int *, const void *,
                  const void *, const int *, const void *, const int *, const void *, void *, const int *,
                  size_t, size_t);
gemm sgemm_, dgemm_, cgemm_, zgemm_;

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    *value = type == MAJOR_VERSION ? CUDA_MAJOR : 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (emulator_call_fails()) return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = malloc(1), emulator_count_objects(1);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return free(handle), emulator_count_objects(-1), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    return emulator_call_fails() ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_form,
                                          cublasOperation_t b_form, int m, int n, int k, const void *alpha,
                                          const void *a, cudaDataType type, int lda, long long a_stride,
                                          const void *b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void *beta, void *c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
    bool legal = lda >= (a_form ? k : m) && ldb >= (b_form ? n : k) && ldc >= m && a_stride >= 0 &&
                 b_stride >= 0 && c_stride >= 0;
    bool rounds = compute == CUBLAS_COMPUTE_32F && emulator_forces_tf32();
    if (emulator_call_fails() || !legal || rounds) return CUBLAS_STATUS_INVALID_VALUE;
    gemm *multiply = type == CUDA_R_32F   ? sgemm_
                     : type == CUDA_R_64F ? dgemm_
                     : type == CUDA_C_32F ? cgemm_
                                          : zgemm_;
    long long size = type == CUDA_R_32F ? 4 : type == CUDA_C_64F ? 16 : 8;
    for (long long i = 0; i < count; i++)
        multiply(a_form ? "T" : "N", b_form ? "T" : "N", &m, &n, &k, alpha,
                 (const char *)a + i * a_stride * size, &lda, (const char *)b + i * b_stride * size, &ldb,
                 beta, (char *)c + i * c_stride * size, &ldc, 1, 1);
    return CUBLAS_STATUS_SUCCESS;
}
