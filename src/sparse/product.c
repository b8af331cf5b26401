/* The calls that give tensors from a sparse matrix. They go the way of every operation, for its outputs. */
#include "kernels/solve_state.h"
#include "ops/elements.h"
#include "ops/operation.h"
#include "sparse/matrix.h"

typedef struct matrix_call {
    call base;
    const reams_sparse *a;
    const csr *side;
} matrix_call;

static stack whole_vector(const view *v) {
    return (stack){view_data(v), v->form.dtype, v->form.shape[0], 1, 1};
}

record product_record(const csr *m, void *input, void *output) {
    reams_dtype dtype = m->values.form.dtype;
    record r = {OP_SWEEP, dtype, .batch_dims = 1, .count = 1, .batch = {1}, .parameter = {VISIT_STORE}};
    r.operand[CSR_OFFSETS] = whole_vector(&m->offsets);
    r.operand[CSR_INDICES] = whole_vector(&m->indices);
    r.operand[CSR_VALUES] = whole_vector(&m->values);
    r.operand[CSR_TILES] = (stack){view_data(&m->tiles), 0, m->tile_count, m->piece_count};
    r.operand[CSR_INPUT] = (stack){input, dtype, m->cols, 1, 1};
    r.operand[CSR_OUTPUT] = (stack){output, dtype, m->rows, 1, 1};
    return r;
}

static reams_status infer_product(call *c) {
    const matrix_call *m = (const matrix_call *)c;
    c->result[0] = (reams_form){matrix_dtype(m->a), 1, {m->side->rows}};
    return check_vector(m->a, c->input[0], "x", m->side->cols, m->side == m->a->side ? "column" : "row");
}

/* The kernels take contiguous vectors, so any other goes by way of one. */
static reams_status multiply(const reams_context *ctx, const matrix_call *m, const view *x, const view *y) {
    if (is_row_major(x) && is_row_major(y)) {
        storage_use uses[2 + MATRIX_STORAGES] = {{x->storage, false}, {y->storage, true}};
        list_matrix_uses(m->a, uses + 2);
        record r = product_record(m->side, view_data(x), view_data(y));
        TRY(begin_use(ctx, uses, COUNT_OF(uses)));
        reams_status status = run_record(ctx, &r);
        end_use(ctx, uses, COUNT_OF(uses));
        return status;
    }
    bool for_x = !is_row_major(x);
    view packed;
    TRY(view_new(ctx, for_x ? &x->form : &y->form, SCRATCH, &packed));
    reams_status status = for_x ? copy_view(ctx, x, &packed) : multiply(ctx, m, x, &packed);
    const char *provider_of_call = reams_last_provider();
    if (status == REAMS_OK) status = for_x ? multiply(ctx, m, &packed, y) : copy_view(ctx, &packed, y);
    if (!for_x) swap_last_provider(provider_of_call);
    view_free_scratch(ctx, &packed);
    return status;
}

static reams_status run_product(const reams_context *ctx, call *c) {
    return multiply(ctx, (const matrix_call *)c, c->input[0], &c->output[0]);
}

reams_status reams_sparse_multiply(const reams_context *ctx, const reams_sparse *a, const reams_tensor *x,
                                   int32_t transposed, reams_tensor **y) {
    static const operation product = {
        {"sparse_multiply", NULL, 1, 1, .inputs = {"x"}, .outputs = {"y"}}, infer_product, run_product};
    if (!ctx || !a || !x) return null_handle(product.about.name);
    matrix_call m = {{&product, 1, {&x->view}}, a, &a->side[transposed != 0]};
    return run_call(ctx, &m.base, &y, NULL);
}

static reams_status infer_arrays(call *c) {
    const csr *m = ((const matrix_call *)c)->side;
    c->result[0] = m->offsets.form, c->result[1] = m->indices.form, c->result[2] = m->values.form;
    return REAMS_OK;
}

static reams_status copy_arrays(const reams_context *ctx, call *c) {
    const csr *m = ((const matrix_call *)c)->side;
    const view *const arrays[] = {&m->offsets, &m->indices, &m->values};
    for (int k = 0; k < COUNT_OF(arrays); k++)
        if (c->output[k].storage) TRY(copy_view(ctx, arrays[k], &c->output[k]));
    return REAMS_OK;
}

reams_status reams_sparse_to_csr(const reams_context *ctx, const reams_sparse *a, reams_tensor **offsets,
                                 reams_tensor **col_indices, reams_tensor **values) {
    static const operation arrays = {
        {"sparse_to_csr", NULL, 0, 3, .outputs = {"offsets", "col_indices", "values"}},
        infer_arrays,
        copy_arrays,
        .any_device = true};
    if (!ctx || !a) return null_handle(arrays.about.name);
    matrix_call m = {{&arrays}, a, a->side};
    return run_call(ctx, &m.base, (reams_tensor * *const[]){offsets, col_indices, values}, NULL);
}
