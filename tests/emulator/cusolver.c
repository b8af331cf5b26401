/* libcusolver, by way of LAPACK. It holds its callers to the real one's documented limits. */
#include "emulator.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/cusolver.h"
#pragma GCC visibility pop

#include <stdlib.h>

typedef void real_eigh(const char *, const char *, const int *, void *, const int *, void *, void *,
                       const int *, int *, size_t, size_t);
typedef void complex_eigh(const char *, const char *, const int *, void *, const int *, void *, void *,
                          const int *, void *, int *, size_t, size_t);
real_eigh ssyev_, dsyev_;
complex_eigh cheev_, zheev_;

/* It asks for far too much from 100 matrices on, so that such batches must be split. */
static size_t workspace_for(int64_t n, int64_t count) {
    return count < 100 ? 128 * (size_t)n : (size_t)1 << 40;
}

static size_t bytes_of(cudaDataType type) { return type == CUDA_R_32F ? 4 : type == CUDA_C_64F ? 16 : 8; }

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int *value) {
    *value = type == MAJOR_VERSION ? CUDA_MAJOR - 1 : 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    if (emulator_call_fails()) return CUSOLVER_STATUS_NOT_INITIALIZED;
    *handle = malloc(1), emulator_count_objects(1);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    return free(handle), emulator_count_objects(-1), CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
    return emulator_call_fails() ? CUSOLVER_STATUS_NOT_INITIALIZED : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                                   cusolverEigMode_t mode, cublasFillMode_t triangle,
                                                   int64_t n, cudaDataType type, const void *a, int64_t lda,
                                                   cudaDataType real_type, const void *w,
                                                   cudaDataType compute_type, size_t *device_bytes,
                                                   size_t *host_bytes, int64_t count) {
    *device_bytes = workspace_for(n, count), *host_bytes = 0;
    return n * lda * count <= INT32_MAX && count <= 32768 ? CUSOLVER_STATUS_SUCCESS
                                                          : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                        cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                        cudaDataType type, void *a, int64_t lda, cudaDataType real_type,
                                        void *w, cudaDataType compute_type, void *workspace,
                                        size_t device_bytes, void *host_workspace, size_t host_bytes,
                                        int *info, int64_t count) {
    if (emulator_call_fails() || (real_type == CUDA_R_32F && emulator_forces_tf32()) ||
        device_bytes < workspace_for(n, count))
        return CUSOLVER_STATUS_INVALID_VALUE;
    const char *job = mode == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N",
               *part = triangle == CUBLAS_FILL_MODE_LOWER ? "L" : "U";
    const int order = (int)n, lead = (int)lda, room = 4 * order;
    for (int64_t k = 0; k < count; k++) {
        void *matrix = (char *)a + (size_t)(k * lda * n) * bytes_of(type),
             *values = (char *)w + (size_t)(k * n) * bytes_of(real_type);
        if (type == real_type)
            (type == CUDA_R_32F ? ssyev_ : dsyev_)(job, part, &order, matrix, &lead, values, workspace, &room,
                                                   &info[k], 1, 1);
        else
            (type == CUDA_C_32F ? cheev_ : zheev_)(job, part, &order, matrix, &lead, values, workspace, &room,
                                                   (char *)workspace + 64 * n, &info[k], 1, 1);
    }
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                             cudaDataType type, const void *a, int64_t lda,
                                             cudaDataType real_type, const void *w, cudaDataType compute_type,
                                             size_t *device_bytes, size_t *host_bytes) {
    return cusolverDnXsyevBatched_bufferSize(handle, params, mode, triangle, n, type, a, lda, real_type, w,
                                             compute_type, device_bytes, host_bytes, 1);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                  cudaDataType type, void *a, int64_t lda, cudaDataType real_type, void *w,
                                  cudaDataType compute_type, void *workspace, size_t device_bytes,
                                  void *host_workspace, size_t host_bytes, int *info) {
    return cusolverDnXsyevBatched(handle, params, mode, triangle, n, type, a, lda, real_type, w, compute_type,
                                  workspace, device_bytes, host_workspace, host_bytes, info, 1);
}
