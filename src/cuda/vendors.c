#include "cuda/vendors.h"

#include "cuda/magma.h"
#include "cuda/streams.h"

struct cublas_functions blas;
static const char *const blas_names[] = {CUBLAS_FUNCTIONS(FUNCTION_NAME) NULL};

static int create_blas(void **handle) { return (int)blas.cublasCreate((cublasHandle_t *)handle); }
static int aim_blas(void *handle, CUstream stream) { return (int)blas.cublasSetStream(handle, stream); }
static void destroy_blas(void *handle) { blas.cublasDestroy(handle); }
static void blas_property(libraryPropertyType type, int *value) { blas.cublasGetProperty(type, value); }

struct cusolver_functions solver;
static const char *const solver_names[] = {CUSOLVER_FUNCTIONS(FUNCTION_NAME) NULL};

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
                 .file = "libcublas.so." TEXT_OF(CUBLAS_VER_MAJOR),
                 .names = blas_names,
                 .functions = &blas},
                CUBLAS_STATUS_ALLOC_FAILED,
                create_blas,
                aim_blas,
                destroy_blas,
                blas_property,
                "cublas"},
    [CUSOLVER] = {{.title = "cuSOLVER",
                   .file = "libcusolver.so." TEXT_OF(CUSOLVER_VER_MAJOR),
                   .names = solver_names,
                   .functions = &solver},
                  CUSOLVER_STATUS_ALLOC_FAILED,
                  create_solver,
                  aim_solver,
                  destroy_solver,
                  solver_property,
                  "cusolver"},
    [CUSPARSE] = {{.title = "cuSPARSE",
                   .file = "libcusparse.so." TEXT_OF(CUSPARSE_VER_MAJOR),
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
library *vendor_library(vendor which) { return &vendors[which].library; }

int vendor_version(vendor which) {
    int major = 0, minor = 0;
    vendors[which].property(MAJOR_VERSION, &major);
    vendors[which].property(MINOR_VERSION, &minor);
    return 1000 * major + 10 * minor;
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

static reams_status use_handle(const reams_context *ctx, vendor which, stream_slot *slot, vendor_work *use,
                               const record *r) {
    if (!slot->handle[which]) {
        double began = seconds_now();
        void *handle = NULL;
        TRY(vendor_check(which, vendors[which].create(&handle), "start-up"));
        slot->handle[which] = handle;
        log_event(&ctx->device->log, began, "start", vendors[which].library.title);
    }
    /* Each choice makes cuBLAS drop its workspace, but only the legacy stream is sure to be the same as
     * before. */
    if (ctx->stream || slot->aimed_at[which])
        TRY(vendor_check(which, vendors[which].set_stream(slot->handle[which], ctx->stream),
                         "choice of stream"));
    slot->aimed_at[which] = ctx->stream;
    return use(ctx, slot->handle[which], r);
}

reams_status with_vendor(const reams_context *ctx, vendor which, vendor_work *use, const record *r) {
    gpu *g = gpu_of(ctx);
    visit v;
    stream_slot *slot = NULL;
    TRY(gpu_enter(g, &v));
    reams_status status = load_library(&vendors[which].library, &g->base.log);
    if (status == REAMS_OK) status = find_slot(g, ctx->stream, &slot);
    if (status == REAMS_OK) {
        pthread_mutex_lock(&slot->lease);
        status = use_handle(ctx, which, slot, use, r);
        pthread_mutex_unlock(&slot->lease);
    }
    gpu_leave(&v);
    return status;
}

void destroy_vendor_handles(stream_slot *slot) {
    for (int which = 0; which < VENDOR_COUNT; which++)
        if (slot->handle[which]) vendors[which].destroy(slot->handle[which]);
}
