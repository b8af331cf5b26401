/* NVIDIA's numerical libraries, and their handles. */
#pragma once
#include "cuda/libraries/library.h"
#include "cuda/nvidia/cublas.h"
#include "cuda/nvidia/cusolver.h"
#include "cuda/nvidia/cusparse.h"

typedef enum vendor { CUBLAS, CUSOLVER, CUSPARSE, MAGMA, VENDOR_COUNT } vendor;

// clang-format off
#define CUSOLVER_FUNCTIONS(F)                                                                                \
    F(cusolverGetProperty) F(cusolverDnCreate) F(cusolverDnDestroy) F(cusolverDnSetStream)                   \
    F(cusolverDnXgesvd_bufferSize) F(cusolverDnXgesvd) F(cusolverDnXsyevd_bufferSize) F(cusolverDnXsyevd)    \
    F(cusolverDnSgetrf) F(cusolverDnDgetrf) F(cusolverDnCgetrf) F(cusolverDnZgetrf) \
    F(cusolverDnSgetrf_bufferSize) F(cusolverDnDgetrf_bufferSize) \
    F(cusolverDnCgetrf_bufferSize) F(cusolverDnZgetrf_bufferSize) \
    F(cusolverDnSpotrf) F(cusolverDnDpotrf) F(cusolverDnCpotrf) F(cusolverDnZpotrf) \
    F(cusolverDnSpotrf_bufferSize) F(cusolverDnDpotrf_bufferSize) \
    F(cusolverDnCpotrf_bufferSize) F(cusolverDnZpotrf_bufferSize) \
    F(cusolverDnSgeqrf) F(cusolverDnDgeqrf) F(cusolverDnCgeqrf) F(cusolverDnZgeqrf) \
    F(cusolverDnSgeqrf_bufferSize) F(cusolverDnDgeqrf_bufferSize) \
    F(cusolverDnCgeqrf_bufferSize) F(cusolverDnZgeqrf_bufferSize)

/* These came with CUDA 12.6.2, and are NULL before it. */
#define NEWER_CUSOLVER_FUNCTIONS(F)                                                                          \
    F(cusolverDnXsyevBatched_bufferSize) F(cusolverDnXsyevBatched) F(cusolverDnXgeev_bufferSize) F(cusolverDnXgeev)

#define CUBLAS_FUNCTIONS(F)                                                                                  \
    F(cublasGetProperty) F(cublasCreate) F(cublasDestroy) F(cublasSetStream) F(cublasGemmStridedBatchedEx) \
    F(cublasSgetrfBatched) F(cublasDgetrfBatched) \
    F(cublasStrsmBatched) F(cublasDtrsmBatched) F(cublasCtrsmBatched) F(cublasZtrsmBatched)
#define CUSPARSE_FUNCTIONS(F)                                                                                \
    F(cusparseGetProperty) F(cusparseCreate) F(cusparseDestroy) F(cusparseSetStream)                         \
    F(cusparseCreateCsr) F(cusparseDestroySpMat) F(cusparseCreateDnVec) F(cusparseDestroyDnVec)              \
    F(cusparseSpMV_bufferSize) F(cusparseSpMV)
// clang-format on

extern struct cublas_functions { CUBLAS_FUNCTIONS(FUNCTION_FIELD) } blas;

extern struct cusolver_functions {
    CUSOLVER_FUNCTIONS(FUNCTION_FIELD) NEWER_CUSOLVER_FUNCTIONS(FUNCTION_FIELD)
} solver;
extern struct cusparse_functions { CUSPARSE_FUNCTIONS(FUNCTION_FIELD) } cusparse;

/* In one call of a batched routine: the manuals name no limit, but the batch goes on a grid axis that ends
 * here. */
enum { MOST_BATCHED = 65535 };

const char *vendor_name(vendor which); /* as a provider */
const char *vendor_title(vendor which);
reams_status load_vendor(vendor which, const char *against_cuda13, event_log *log);
int vendor_version(vendor which); /* 1000 major + 10 minor + patch; needs the library loaded */

/* Turns a library's result (0 is success in all of them) into a status. */
reams_status vendor_check(vendor which, int result, const char *routine);

cudaDataType cuda_type(reams_dtype dtype);

reams_status create_handle(vendor which, void **handle);
reams_status aim_handle(vendor which, void *handle, CUstream stream);
void destroy_handle(vendor which, void *handle);
