/* libcusolver's svd and eig, by way of LAPACK. They hold their callers to the real ones' documented limits.
 */
#include "emulator.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/cusolver.h"
#pragma GCC visibility pop

#include <string.h>

typedef void real_svd(const char *, const char *, const int *, const int *, void *, const int *, void *,
                      void *, const int *, void *, const int *, void *, const int *, int *, size_t, size_t);
typedef void complex_svd(const char *, const char *, const int *, const int *, void *, const int *, void *,
                         void *, const int *, void *, const int *, void *, const int *, void *, int *, size_t,
                         size_t);
typedef void real_eig(const char *, const char *, const int *, void *, const int *, void *, void *, void *,
                      const int *, void *, const int *, void *, const int *, int *, size_t, size_t);
typedef void complex_eig(const char *, const char *, const int *, void *, const int *, void *, void *,
                         const int *, void *, const int *, void *, const int *, void *, int *, size_t,
                         size_t);
real_svd sgesvd_, dgesvd_;
complex_svd cgesvd_, zgesvd_;
real_eig sgeev_, dgeev_;
complex_eig cgeev_, zgeev_;

/* LAPACK's workspace is on the device, and its array of reals on the host. */
enum { WORK_EACH = 8 };
static size_t workspace_for(int64_t side) { return (size_t)side * WORK_EACH * 2 * sizeof(double); }
static bool is_real(cudaDataType type) { return type == CUDA_R_32F || type == CUDA_R_64F; }
static bool rounds(cudaDataType type) {
    return (type == CUDA_R_32F || type == CUDA_C_32F) && emulator_forces_tf32();
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             signed char jobu, signed char jobvt, int64_t m, int64_t n,
                                             cudaDataType type, const void *a, int64_t lda,
                                             cudaDataType real_type, const void *s, cudaDataType u_type,
                                             const void *u, int64_t ldu, cudaDataType vt_type, const void *vt,
                                             int64_t ldvt, cudaDataType compute_type, size_t *device_bytes,
                                             size_t *host_bytes) {
    *device_bytes = *host_bytes = workspace_for(m);
    return m >= n ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu,
                                  signed char jobvt, int64_t m, int64_t n, cudaDataType type, void *a,
                                  int64_t lda, cudaDataType real_type, void *s, cudaDataType u_type, void *u,
                                  int64_t ldu, cudaDataType vt_type, void *vt, int64_t ldvt,
                                  cudaDataType compute_type, void *workspace, size_t device_bytes,
                                  void *host_workspace, size_t host_bytes, int *info) {
    if (emulator_call_fails() || rounds(type) || m < n || device_bytes < workspace_for(m))
        return CUSOLVER_STATUS_INVALID_VALUE;
    const char left = (char)jobu, right = (char)jobvt;
    const int rows = (int)m, cols = (int)n, room = WORK_EACH * rows, lead[] = {(int)lda, (int)ldu, (int)ldvt};
    if (is_real(type))
        (type == CUDA_R_32F ? sgesvd_ : dgesvd_)(&left, &right, &rows, &cols, a, &lead[0], s, u, &lead[1], vt,
                                                 &lead[2], workspace, &room, info, 1, 1);
    else
        (type == CUDA_C_32F ? cgesvd_ : zgesvd_)(&left, &right, &rows, &cols, a, &lead[0], s, u, &lead[1], vt,
                                                 &lead[2], workspace, &room, host_workspace, info, 1, 1);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                            cusolverEigMode_t left_mode, cusolverEigMode_t right_mode,
                                            int64_t n, cudaDataType type, const void *a, int64_t lda,
                                            cudaDataType w_type, const void *w, cudaDataType vl_type,
                                            const void *vl, int64_t ldvl, cudaDataType vr_type,
                                            const void *vr, int64_t ldvr, cudaDataType compute_type,
                                            size_t *device_bytes, size_t *host_bytes) {
    *device_bytes = *host_bytes = workspace_for(n);
    bool supported = left_mode == CUSOLVER_EIG_MODE_NOVECTOR && vr_type == type && !is_real(w_type);
    return supported ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                 cusolverEigMode_t left_mode, cusolverEigMode_t right_mode, int64_t n,
                                 cudaDataType type, void *a, int64_t lda, cudaDataType w_type, void *w,
                                 cudaDataType vl_type, void *vl, int64_t ldvl, cudaDataType vr_type, void *vr,
                                 int64_t ldvr, cudaDataType compute_type, void *workspace,
                                 size_t device_bytes, void *host_workspace, size_t host_bytes, int *info) {
    if (emulator_call_fails() || rounds(type) || device_bytes < workspace_for(n))
        return CUSOLVER_STATUS_INVALID_VALUE;
    const char *right = right_mode == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N";
    const int order = (int)n, room = WORK_EACH * order, lead[] = {(int)lda, (int)ldvl, (int)ldvr};
    if (!is_real(type)) {
        (type == CUDA_C_32F ? cgeev_ : zgeev_)("N", right, &order, a, &lead[0], w, vl, &lead[1], vr, &lead[2],
                                               workspace, &room, host_workspace, info, 1, 1);
        return CUSOLVER_STATUS_SUCCESS;
    }
    int64_t number = type == CUDA_R_32F ? 4 : 8;
    char *parts = host_workspace;
    (type == CUDA_R_32F ? sgeev_ : dgeev_)("N", right, &order, a, &lead[0], parts, parts + n * number, vl,
                                           &lead[1], vr, &lead[2], workspace, &room, info, 1, 1);
    for (int64_t i = 0; i < 2 * n; i++)
        memcpy((char *)w + i * number, parts + (i % 2 * n + i / 2) * number, (size_t)number);
    return CUSOLVER_STATUS_SUCCESS;
}
