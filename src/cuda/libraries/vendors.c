#include "cuda/libraries/vendors.h"

#include "cuda/libraries/magma.h"

struct cublas_functions blas;
static const char *const blas_names[] = {CUBLAS_FUNCTIONS(FUNCTION_NAME) NULL};

static int create_blas(void **handle) { return (int)blas.cublasCreate((cublasHandle_t *)handle); }
static int aim_blas(void *handle, CUstream stream) { return (int)blas.cublasSetStream(handle, stream); }
static void destroy_blas(void *handle) { blas.cublasDestroy(handle); }
static void blas_property(libraryPropertyType type, int *value) { blas.cublasGetProperty(type, value); }

struct cusolver_functions solver;
static const char *const solver_names[] = {CUSOLVER_FUNCTIONS(FUNCTION_NAME)
                                               NEWER_CUSOLVER_FUNCTIONS(OPTIONAL_NAME) NULL};

static int create_solver(void **handle) { return (int)solver.cusolverDnCreate((cusolverDnHandle_t *)handle); }
static int aim_solver(void *handle, CUstream stream) {
    return (int)solver.cusolverDnSetStream(handle, stream);
}
static void destroy_solver(void *handle) { solver.cusolverDnDestroy(handle); }
static void solver_property(libraryPropertyType type, int *value) { solver.cusolverGetProperty(type, value); }

struct cusparse_functions cusparse;
static const char *const sparse_names[] = {CUSPARSE_FUNCTIONS(FUNCTION_NAME) NULL};

static int create_sparse(void **handle) { return (int)cusparse.cusparseCreate((cusparseHandle_t *)handle); }
static int aim_sparse(void *handle, CUstream stream) {
    return (int)cusparse.cusparseSetStream(handle, stream);
}
static void destroy_sparse(void *handle) { cusparse.cusparseDestroy(handle); }
static void sparse_property(libraryPropertyType type, int *value) {
    cusparse.cusparseGetProperty(type, value);
}

static struct {
    library library;
    int out_of_memory; /* its result for that */
    int (*create)(void **handle);
    int (*set_stream)(void *handle, CUstream stream);
    void (*destroy)(void *handle);
    void (*property)(libraryPropertyType type, int *value);
    const char *name;
} vendors[VENDOR_COUNT] = {
    [CUBLAS] = {{.title = "cuBLAS",
                 .files = {"libcublas.so.13", "libcublas.so.12", "cublas"},
                 .names = blas_names,
                 .functions = &blas},
                CUBLAS_STATUS_ALLOC_FAILED,
                create_blas,
                aim_blas,
                destroy_blas,
                blas_property,
                "cublas"},
    [CUSOLVER] = {{.title = "cuSOLVER",
                   .files = {"libcusolver.so.12", "libcusolver.so.11", "cusolver"},
                   .names = solver_names,
                   .functions = &solver},
                  CUSOLVER_STATUS_ALLOC_FAILED,
                  create_solver,
                  aim_solver,
                  destroy_solver,
                  solver_property,
                  "cusolver"},
    [CUSPARSE] = {{.title = "cuSPARSE",
                   .files = {"libcusparse.so.12", "libcusparse.so.12", "cusparse"},
                   .names = sparse_names,
                   .functions = &cusparse},
                  CUSPARSE_STATUS_ALLOC_FAILED,
                  create_sparse,
                  aim_sparse,
                  destroy_sparse,
                  sparse_property,
                  "cusparse"},
    [MAGMA] = {{.title = "MAGMA",
                .file = "libmagma.so",
                .variable = "REAMS_MAGMA",
                .names = magma_names,
                .functions = &magma},
               MAGMA_OUT_OF_MEMORY,
               create_magma,
               aim_magma,
               destroy_magma,
               magma_property,
               "magma"},
};

const char *vendor_name(vendor which) { return vendors[which].name; }
const char *vendor_title(vendor which) { return vendors[which].library.title; }

reams_status load_vendor(vendor which, const char *against_cuda13, event_log *log) {
    return load_library(&vendors[which].library, against_cuda13, log);
}

int vendor_version(vendor which) {
    int major = 0, minor = 0, patch = 0;
    vendors[which].property(MAJOR_VERSION, &major);
    vendors[which].property(MINOR_VERSION, &minor);
    vendors[which].property(PATCH_LEVEL, &patch);
    return 1000 * major + 10 * minor + (int)smaller(patch, 9);
}

reams_status vendor_check(vendor which, int result, const char *routine) {
    if (result == 0) return REAMS_OK;
    bool memory = result == vendors[which].out_of_memory;
    return fail(memory ? REAMS_ERROR_MEMORY : REAMS_ERROR_DEVICE, "%s's %s failed with status %d%s",
                vendors[which].library.title, routine, result, memory ? " (out of memory)" : "");
}

cudaDataType cuda_type(reams_dtype dtype) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    return types[dtype];
}

reams_status create_handle(vendor which, void **handle) {
    return vendor_check(which, vendors[which].create(handle), "start-up");
}

reams_status aim_handle(vendor which, void *handle, CUstream stream) {
    return vendor_check(which, vendors[which].set_stream(handle, stream), "choice of stream");
}

void destroy_handle(vendor which, void *handle) { vendors[which].destroy(handle); }
