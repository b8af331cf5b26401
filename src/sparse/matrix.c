/* Making a sparse matrix, and replacing its values. */
#include "sparse/matrix.h"

#include "core/work/submit.h"
#include "graph/elements.h"
#include "graph/shapes.h"
#include "runtime/context.h"

#include <inttypes.h>
#include <stdlib.h>

static const int64_t LARGEST_EXTENT = (int64_t)1 << 48; /* keeps every count of bytes in range */

void list_matrix_uses(const reams_sparse *a, storage_use *uses) {
    const csr *m = &a->side[0], *t = &a->side[1];
    const view *const views[MATRIX_STORAGES] = {&m->offsets, &m->indices, &m->values, &m->tiles,
                                                &t->offsets, &t->indices, &t->values, &t->tiles,
                                                &a->order,   &a->runs,    &a->mirror};
    for (int k = 0; k < MATRIX_STORAGES; k++) uses[k] = (storage_use){views[k]->storage, false};
}

reams_status check_matrix_device(const reams_context *ctx, const reams_sparse *a) {
    if (a->device == ctx->device) return REAMS_OK;
    return refuse("mixed devices: the matrix is on %s, but the context is on %s", a->device->name,
                  ctx->device->name);
}

static reams_status check_length(const view *v, const char *name, int64_t length, const char *each) {
    if (v->form.ndim == 1 && v->form.shape[0] == length) return REAMS_OK;
    return refuse_shape("%s must have shape (%" PRId64 ",), one for each %s, got %s", name, length, each,
                        shape_text(&v->form).text);
}

static reams_status check_type(const reams_sparse *a, const view *v, const char *name) {
    if (v->form.dtype == matrix_dtype(a)) return REAMS_OK;
    return refuse("%s must be %s, as the matrix is, got %s", name, reams_dtype_name(matrix_dtype(a)),
                  reams_dtype_name(v->form.dtype));
}

reams_status check_vector(const reams_sparse *a, const view *v, const char *name, int64_t length,
                          const char *each) {
    if (v->storage->device != a->device)
        return refuse("mixed devices: %s is on %s, but the matrix is on %s", name, v->storage->device->name,
                      a->device->name);
    TRY(check_type(a, v, name));
    return check_length(v, name, length, each);
}

/* ---- Values ---- */

reams_status new_vector(const reams_context *ctx, reams_dtype dtype, int64_t length, view *out) {
    TRY(view_new(ctx, &(reams_form){dtype, 1, {length}}, LASTING, out));
    end_use(ctx, &(storage_use){out->storage, true}, 1);
    return REAMS_OK;
}

reams_status upload_vector(const reams_context *ctx, const void *data, reams_dtype dtype, int64_t length,
                           view *out) {
    TRY(new_vector(ctx, dtype, length, out));
    return length ? backend_of(ctx)->upload(ctx, view_data(out), data, view_bytes(out)) : REAMS_OK;
}

static reams_status gather(const reams_context *ctx, const view *from, const view *order, const view *runs,
                           const view *to) {
    work w = {OP_SPARSE_GATHER, to->form.dtype, &(reams_form){0},
              .operand = {{to, 1, true}, {from, 1, false}, {order, 1, false}, {runs, 1, false}}};
    return submit(ctx, &w);
}

static reams_status reorder_values(const reams_context *ctx, const reams_sparse *a, const view *values) {
    if (!a->order.storage) return copy_view(ctx, values, &a->side[0].values);
    if (values->storage->device == a->device)
        return gather(ctx, values, &a->order, &a->runs, &a->side[0].values);
    view here;
    TRY(view_new(ctx, &values->form, SCRATCH, &here));
    reams_status status = copy_view(ctx, values, &here);
    if (status == REAMS_OK) status = reorder_values(ctx, a, &here);
    view_free_scratch(ctx, &here);
    return status;
}

static reams_status set_values(const reams_context *ctx, const reams_sparse *a, const view *values) {
    TRY(check_matrix_device(ctx, a));
    TRY(check_type(a, values, "values"));
    TRY(check_length(values, "values", a->given_count, "entry that the matrix was made from"));
    TRY(reorder_values(ctx, a, values));
    return gather(ctx, &a->side[0].values, &a->mirror, NULL, &a->side[1].values);
}

reams_status reams_sparse_set_values(const reams_context *ctx, reams_sparse *a, const reams_tensor *values) {
    if (!ctx || !a || !values) return null_handle("sparse_set_values");
    return blame("sparse_set_values", set_values(ctx, a, &values->view));
}

/* ---- From a pattern ---- */

static reams_status upload_list(const reams_context *ctx, index_list list, int64_t length, view *out) {
    return list.data ? upload_vector(ctx, list.data, list.wide ? REAMS_INT64 : REAMS_INT32, length, out)
                     : REAMS_OK;
}

static reams_status upload_tiles(const reams_context *ctx, const pattern *p, int side, csr *m) {
    tiling t;
    TRY(cut_into_tiles(m->rows, p->offsets[side], p->indices[side], &t));
    m->tile_count = t.count, m->piece_count = t.pieces;
    reams_status status = upload_vector(ctx, t.data, REAMS_INT64, t.bytes / 8, &m->tiles);
    free(t.data);
    return status;
}

static reams_status upload_pattern(const reams_context *ctx, const pattern *p, reams_dtype dtype,
                                   reams_sparse *a) {
    for (int side = 0; side < 2; side++) {
        csr *m = &a->side[side];
        m->rows = a->shape[side], m->cols = a->shape[1 - side];
        TRY(upload_list(ctx, p->offsets[side], m->rows + 1, &m->offsets));
        TRY(upload_list(ctx, p->indices[side], p->entries, &m->indices));
        TRY(new_vector(ctx, dtype, p->entries, &m->values));
        TRY(upload_tiles(ctx, p, side, m));
    }
    TRY(upload_list(ctx, p->order, a->given_count, &a->order));
    TRY(upload_list(ctx, p->runs, p->entries + 1, &a->runs));
    return upload_list(ctx, p->mirror, p->entries, &a->mirror);
}

static reams_status check_extents(int64_t rows, int64_t cols) {
    if (smaller(rows, cols) >= 0 && larger(rows, cols) <= LARGEST_EXTENT) return REAMS_OK;
    return refuse("rows and columns must number from 0 to 2^48, got %" PRId64 " x %" PRId64, rows, cols);
}

reams_status make_matrix(const reams_context *ctx, const given_pattern *given, const view *values,
                         reams_sparse **out) {
    double began = seconds_now();
    TRY(check_extents(given->rows, given->cols));
    if (is_capturing(ctx)) return refuse("the analysis waits, and cannot be captured in a CUDA graph");
    reams_sparse *a = host_zeros(sizeof *a);
    if (!a) return REAMS_ERROR_MEMORY;
    atomic_init(&a->references, 1);
    a->device = device_retain(ctx->device);
    a->shape[0] = given->rows, a->shape[1] = given->cols, a->given_count = given->count;
    pattern p;
    reams_status status = analyse_pattern(given, &p);
    if (status == REAMS_OK) status = upload_pattern(ctx, &p, values->form.dtype, a);
    free_pattern(&p);
    if (status == REAMS_OK) status = set_values(ctx, a, values);
    if (status != REAMS_OK) {
        reams_sparse_release(a);
        return status;
    }
    log_event(&ctx->device->log, began, "analyse", "a sparse matrix");
    *out = a;
    return REAMS_OK;
}

void forget_given_order(reams_sparse *a) {
    storage_release(a->order.storage), storage_release(a->runs.storage);
    a->order = a->runs = (view){0};
    a->given_count = reams_sparse_entries(a);
}

/* ---- From tensors ---- */

static reams_status fetch_list(const reams_context *ctx, const view *v, const char *name, int64_t length,
                               const char *each, view *scratch, index_list *list) {
    if (!is_integer(v->form.dtype))
        return refuse("%s must be int32 or int64, got %s", name, reams_dtype_name(v->form.dtype));
    TRY(check_length(v, name, length, each));
    TRY(view_on_host(ctx, v, scratch, &v));
    *list = (index_list){view_data(v), v->form.dtype == REAMS_INT64};
    return REAMS_OK;
}

static reams_status from_tensors(const reams_context *ctx, given_pattern g, const view *row_list,
                                 const view *columns, const view *values, reams_sparse **out) {
    TRY(check_extents(g.rows, g.cols));
    if (values->form.dtype != REAMS_FLOAT32 && values->form.dtype != REAMS_FLOAT64)
        return refuse("values must be float32 or float64, got %s", reams_dtype_name(values->form.dtype));
    if (values->form.ndim != 1)
        return refuse_shape("values must be a vector, got shape %s", shape_text(&values->form).text);
    g.count = values->form.shape[0];

    reams_context host = host_context(ctx);
    view copies[2] = {{0}};
    reams_status status =
        g.is_csr
            ? fetch_list(ctx, row_list, "offsets", g.rows + 1, "row and one more", &copies[0], &g.row_list)
            : fetch_list(ctx, row_list, "row_indices", g.count, "value", &copies[0], &g.row_list);
    if (status == REAMS_OK)
        status = fetch_list(ctx, columns, "col_indices", g.count, "value", &copies[1], &g.columns);
    if (status == REAMS_OK) status = make_matrix(ctx, &g, values, out);
    view_free_scratch(&host, &copies[0]), view_free_scratch(&host, &copies[1]);
    return status;
}

reams_status reams_sparse_from_csr(const reams_context *ctx, int64_t rows, int64_t cols,
                                   const reams_tensor *offsets, const reams_tensor *col_indices,
                                   const reams_tensor *values, reams_sparse **out) {
    if (!ctx || !offsets || !col_indices || !values) return null_handle("sparse_from_csr");
    REQUIRE("sparse_from_csr", out);
    return blame("sparse_from_csr", from_tensors(ctx, (given_pattern){rows, cols, .is_csr = true},
                                                 &offsets->view, &col_indices->view, &values->view, out));
}

reams_status reams_sparse_from_triplets(const reams_context *ctx, int64_t rows, int64_t cols,
                                        const reams_tensor *row_indices, const reams_tensor *col_indices,
                                        const reams_tensor *values, reams_sparse **out) {
    if (!ctx || !row_indices || !col_indices || !values) return null_handle("sparse_from_triplets");
    REQUIRE("sparse_from_triplets", out);
    return blame("sparse_from_triplets", from_tensors(ctx, (given_pattern){rows, cols}, &row_indices->view,
                                                      &col_indices->view, &values->view, out));
}

/* ---- The handle ---- */

void reams_sparse_release(reams_sparse *a) {
    if (!a || atomic_fetch_sub(&a->references, 1) > 1) return;
    storage_use uses[MATRIX_STORAGES];
    list_matrix_uses(a, uses);
    for (int k = 0; k < MATRIX_STORAGES; k++) storage_release(uses[k].storage);
    device_release(a->device);
    free(a);
}

const int64_t *reams_sparse_shape(const reams_sparse *a) { return a ? a->shape : NULL; }
int64_t reams_sparse_entries(const reams_sparse *a) { return a ? a->side[0].values.form.shape[0] : 0; }
reams_dtype reams_sparse_dtype(const reams_sparse *a) { return a ? matrix_dtype(a) : -1; }
