/* Matrix Market files, as sparse matrices or as dense tensors. */
#include "io/matrix_market_text.h"
#include "runtime/context.h"
#include "sparse/matrix.h"

#include <errno.h>
#include <string.h>

/* Converts in place, which memcpy makes legal. */
static index_list narrowed(int64_t *indices, int64_t count, int64_t extent) {
    if (extent > INT32_MAX) return (index_list){indices, true};
    for (int64_t k = 0; k < count; k++) memcpy((int32_t *)indices + k, &(int32_t){(int32_t)indices[k]}, 4);
    return (index_list){indices, false};
}

static void drop_zeros(market_matrix *m) {
    double *values = (double *)m->values;
    int64_t kept = 0;
    for (int64_t k = 0; k < m->count; k++)
        if (values[k] != 0)
            m->row_of[kept] = m->row_of[k], m->col_of[kept] = m->col_of[k], values[kept++] = values[k];
    m->count = kept;
}

static reams_status make_sparse(const reams_context *ctx, market_matrix *m, reams_sparse **out) {
    if (is_complex(m->dtype))
        return fail(REAMS_ERROR_FILE, "it is complex, and a sparse matrix must be real");
    for (int64_t k = 0; m->dtype == REAMS_INT64 && k < m->count; k++)
        memcpy(m->values + 8 * k, &(double){(double)((int64_t *)m->values)[k]}, 8);
    if (m->is_array) drop_zeros(m);

    reams_context host = host_context(ctx);
    reams_tensor *values = NULL;
    TRY(reams_wrap(&host, m->values, REAMS_FLOAT64, 1, &m->count, NULL, NULL, &values));
    given_pattern given = {m->rows, m->cols,           m->count,
                           false,   {m->row_of, true}, narrowed(m->col_of, m->count, m->cols)};
    reams_status status = make_matrix(ctx, &given, &values->view, out);
    reams_release(values);
    if (status == REAMS_OK)
        forget_given_order(*out); /* the caller never saw the entries in the file's order */
    return status;
}

static reams_status add_entries(const market_matrix *m, void *dense) {
    int parts = is_complex(m->dtype) ? 2 : 1;
    for (int64_t k = 0; k < m->count; k++) {
        int64_t at = m->row_of[k] * m->cols + m->col_of[k], *whole = (int64_t *)dense + at;
        if (m->dtype != REAMS_INT64)
            for (int part = 0; part < parts; part++)
                ((double *)dense)[parts * at + part] += ((const double *)m->values)[parts * k + part];
        else if (__builtin_add_overflow(*whole, ((const int64_t *)m->values)[k], whole))
            return fail(REAMS_ERROR_FILE, "its duplicate entries add up to more than int64 holds");
    }
    return REAMS_OK;
}

static reams_status make_dense(const reams_context *ctx, const market_matrix *m, reams_tensor **out) {
    reams_context host = host_context(ctx);
    reams_tensor *dense = NULL;
    TRY(reams_empty(&host, m->dtype, 2, (int64_t[]){m->rows, m->cols}, &dense));
    reams_status status = add_entries(m, memset(reams_data(dense), 0, (size_t)view_bytes(&dense->view)));
    if (status == REAMS_OK && ctx->device->is_host && !*out)
        *out = reams_retain(dense);
    else if (status == REAMS_OK)
        status = reams_copy(ctx, dense, out);
    reams_release(dense);
    return status;
}

static reams_status load(const reams_context *ctx, const char *path, reams_sparse **sparse,
                         reams_tensor **dense) {
    double began = seconds_now();
    market_matrix m;
    reams_status status = parse_matrix_market(path, &m);
    if (status == REAMS_OK) {
        log_event(&ctx->device->log, began, "read", "a Matrix Market file");
        bool as_dense = !sparse || (dense && (m.is_array || is_complex(m.dtype)));
        status = as_dense ? make_dense(ctx, &m, dense) : make_sparse(ctx, &m, sparse);
    }
    free_market_matrix(&m);
    status = blame("load_matrix_market", blame(path, status));
    if (status == REAMS_ERROR_FILE) errno = m.system_error;
    return status;
}

reams_status reams_load_matrix_market(const reams_context *ctx, const char *path, reams_sparse **sparse,
                                      reams_tensor **dense) {
    if (!ctx) return null_handle("load_matrix_market");
    REQUIRE("load_matrix_market", path);
    if (!sparse && !dense) return refuse("load_matrix_market: `sparse` and `dense` are both NULL");
    return load(ctx, path, sparse, dense);
}
