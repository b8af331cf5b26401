/* libcusparse: y = A x for CSR, and only by the algorithm whose results repeat. */
#include "emulator.h"
#include "graphs.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/cusparse.h"
#pragma GCC visibility pop

#include <stdlib.h>
#include <string.h>

enum { WORKSPACE_BYTES = 512 };

struct cusparseContext {
    CUstream stream;
};

struct cusparseSpMatDescr {
    int64_t rows, cols;
    const void *offsets, *indices, *values;
    bool wide, single;
};

struct cusparseDnVecDescr {
    int64_t length;
    void *data;
};

typedef struct product {
    struct cusparseSpMatDescr a;
    void *x, *y, *workspace;
} product;

static cusparseStatus_t create(void *handle, const void *contents, size_t bytes) {
    if (emulator_call_fails()) return CUSPARSE_STATUS_ALLOC_FAILED;
    *(void **)handle = memcpy(malloc(bytes), contents, bytes), emulator_count_objects(1);
    return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t destroy(const void *handle) {
    return free((void *)handle), emulator_count_objects(-1), CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t attempt(void) {
    return emulator_call_fails() ? CUSPARSE_STATUS_INTERNAL_ERROR : CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseGetProperty(libraryPropertyType type, int *value) {
    return *value = type == MAJOR_VERSION ? 12 : 0, CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
    return create(handle, &(struct cusparseContext){0}, sizeof **handle);
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return destroy(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t a) { return destroy(a); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t x) { return destroy(x); }

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
    return handle->stream = stream, attempt();
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *a, int64_t rows, int64_t cols, int64_t entries,
                                   void *offsets, void *indices, void *values,
                                   cusparseIndexType_t offset_type, cusparseIndexType_t index_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
    if (offset_type != index_type || base != CUSPARSE_INDEX_BASE_ZERO || entries == 0)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    struct cusparseSpMatDescr made = {
        rows, cols, offsets, indices, values, index_type == CUSPARSE_INDEX_64I, type == CUDA_R_32F};
    return create(a, &made, sizeof made);
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *x, int64_t length, void *data, cudaDataType type) {
    return create(x, &(struct cusparseDnVecDescr){length, data}, sizeof **x);
}

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t handle, cusparseOperation_t op, const void *alpha,
                                         cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
                                         const void *beta, cusparseDnVecDescr_t y, cudaDataType type,
                                         cusparseSpMVAlg_t algorithm, size_t *bytes) {
    return *bytes = WORKSPACE_BYTES, attempt();
}

static int64_t index_at(const product *p, const void *indices, int64_t i) {
    return p->a.wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

static double number_at(bool single, const void *numbers, int64_t i) {
    return single ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

static bool multiply(const void *argument) {
    const product *p = argument;
    bool single = p->a.single;
    memset(p->workspace, 0xFF, WORKSPACE_BYTES);
    for (int64_t i = 0; i < p->a.rows; i++) {
        double sum = 0;
        for (int64_t at = index_at(p, p->a.offsets, i); at < index_at(p, p->a.offsets, i + 1); at++)
            sum +=
                number_at(single, p->a.values, at) * number_at(single, p->x, index_at(p, p->a.indices, at));
        if (single)
            ((float *)p->y)[i] = (float)sum;
        else
            ((double *)p->y)[i] = sum;
    }
    return true;
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t op, const void *alpha,
                              cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x, const void *beta,
                              cusparseDnVecDescr_t y, cudaDataType type, cusparseSpMVAlg_t algorithm,
                              void *workspace) {
    if (op != CUSPARSE_OPERATION_NON_TRANSPOSE || algorithm != CUSPARSE_SPMV_CSR_ALG2 ||
        x->length != a->cols || y->length != a->rows || number_at(a->single, alpha, 0) != 1 ||
        number_at(a->single, beta, 0) != 0)
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    if (emulator_call_fails()) return CUSPARSE_STATUS_EXECUTION_FAILED;
    emulator_enqueue(handle->stream, multiply, &(product){*a, x->data, y->data, workspace}, sizeof(product));
    return CUSPARSE_STATUS_SUCCESS;
}
