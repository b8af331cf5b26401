/* libcusolver's dense routines */
#pragma once
#include "cuda/nvidia/cublas.h"

typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;

typedef enum {
    CUSOLVER_STATUS_SUCCESS = 0,
    CUSOLVER_STATUS_NOT_INITIALIZED = 1,
    CUSOLVER_STATUS_ALLOC_FAILED = 2,
    CUSOLVER_STATUS_INVALID_VALUE = 3
} cusolverStatus_t;

typedef enum { CUSOLVER_EIG_MODE_NOVECTOR = 0, CUSOLVER_EIG_MODE_VECTOR = 1 } cusolverEigMode_t;

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int *value);
cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle);
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle);
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream);

/* ---- LU, Cholesky and QR ---- */

#define CUSOLVER_ROUTINES(letter, T)                                                                         \
    cusolverStatus_t cusolverDn##letter##getrf_bufferSize(cusolverDnHandle_t handle, int m, int n, T *a,     \
                                                          int lda, int *room);                               \
    cusolverStatus_t cusolverDn##letter##getrf(cusolverDnHandle_t handle, int m, int n, T *a, int lda,       \
                                               T *work, int *pivots, int *info);                             \
    cusolverStatus_t cusolverDn##letter##potrf_bufferSize(                                                   \
        cusolverDnHandle_t handle, cublasFillMode_t triangle, int n, T *a, int lda, int *room);              \
    cusolverStatus_t cusolverDn##letter##potrf(cusolverDnHandle_t handle, cublasFillMode_t triangle, int n,  \
                                               T *a, int lda, T *work, int room, int *info);                 \
    cusolverStatus_t cusolverDn##letter##geqrf_bufferSize(cusolverDnHandle_t handle, int m, int n, T *a,     \
                                                          int lda, int *room);                               \
    cusolverStatus_t cusolverDn##letter##geqrf(cusolverDnHandle_t handle, int m, int n, T *a, int lda,       \
                                               T *tau, T *work, int room, int *info);

CUSOLVER_ROUTINES(S, float)
CUSOLVER_ROUTINES(D, double)
CUSOLVER_ROUTINES(C, cuComplex)
CUSOLVER_ROUTINES(Z, cuDoubleComplex)

/* ---- Spectra. XsyevBatched and Xgeev came with CUDA 12.6.2. ---- */

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                             cudaDataType type, const void *a, int64_t lda,
                                             cudaDataType real_type, const void *w, cudaDataType compute_type,
                                             size_t *device_bytes, size_t *host_bytes);
cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                  cudaDataType type, void *a, int64_t lda, cudaDataType real_type, void *w,
                                  cudaDataType compute_type, void *workspace, size_t device_bytes,
                                  void *host_workspace, size_t host_bytes, int *info);

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                                   cusolverEigMode_t mode, cublasFillMode_t triangle,
                                                   int64_t n, cudaDataType type, const void *a, int64_t lda,
                                                   cudaDataType real_type, const void *w,
                                                   cudaDataType compute_type, size_t *device_bytes,
                                                   size_t *host_bytes, int64_t count);
cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                        cusolverEigMode_t mode, cublasFillMode_t triangle, int64_t n,
                                        cudaDataType type, void *a, int64_t lda, cudaDataType real_type,
                                        void *w, cudaDataType compute_type, void *workspace,
                                        size_t device_bytes, void *host_workspace, size_t host_bytes,
                                        int *info, int64_t count);

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             signed char jobu, signed char jobvt, int64_t m, int64_t n,
                                             cudaDataType type, const void *a, int64_t lda,
                                             cudaDataType real_type, const void *s, cudaDataType u_type,
                                             const void *u, int64_t ldu, cudaDataType vt_type, const void *vt,
                                             int64_t ldvt, cudaDataType compute_type, size_t *device_bytes,
                                             size_t *host_bytes);
cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu,
                                  signed char jobvt, int64_t m, int64_t n, cudaDataType type, void *a,
                                  int64_t lda, cudaDataType real_type, void *s, cudaDataType u_type, void *u,
                                  int64_t ldu, cudaDataType vt_type, void *vt, int64_t ldvt,
                                  cudaDataType compute_type, void *workspace, size_t device_bytes,
                                  void *host_workspace, size_t host_bytes, int *info);

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                            cusolverEigMode_t left_mode, cusolverEigMode_t right_mode,
                                            int64_t n, cudaDataType type, const void *a, int64_t lda,
                                            cudaDataType w_type, const void *w, cudaDataType vl_type,
                                            const void *vl, int64_t ldvl, cudaDataType vr_type,
                                            const void *vr, int64_t ldvr, cudaDataType compute_type,
                                            size_t *device_bytes, size_t *host_bytes);
cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                 cusolverEigMode_t left_mode, cusolverEigMode_t right_mode, int64_t n,
                                 cudaDataType type, void *a, int64_t lda, cudaDataType w_type, void *w,
                                 cudaDataType vl_type, void *vl, int64_t ldvl, cudaDataType vr_type, void *vr,
                                 int64_t ldvr, cudaDataType compute_type, void *workspace,
                                 size_t device_bytes, void *host_workspace, size_t host_bytes, int *info);
