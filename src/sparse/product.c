/* The calls that give tensors from a sparse matrix. They go the way of every operation, for its outputs. */
#include "graph/elements.h"
#include "kernels/sparse/solve_state.h"
#include "ops/calls/call.h"
#include "sparse/matrix.h"

typedef struct matrix_options {
    const reams_sparse *a;
    const csr *side;
} matrix_options;

static stack whole_vector(const view *v) {
    return (stack){view_data(v), v->form.dtype, v->form.shape[0], 1, 1};
}

record product_record(const csr *m, void *input, void *output) {
    reams_dtype dtype = m->values.form.dtype;
    record r = {OP_SWEEP, dtype, .batch_dims = 1, .count = 1, .batch = {1}, .parameter.sweep = {VISIT_STORE}};
    r.operand[CSR_OFFSETS] = whole_vector(&m->offsets);
    r.operand[CSR_INDICES] = whole_vector(&m->indices);
    r.operand[CSR_VALUES] = whole_vector(&m->values);
    r.operand[CSR_TILES] = (stack){view_data(&m->tiles), 0, m->tile_count, m->piece_count};
    r.operand[CSR_INPUT] = (stack){input, dtype, m->cols, 1, 1};
    r.operand[CSR_OUTPUT] = (stack){output, dtype, m->rows, 1, 1};
    return r;
}

static reams_status check_product(call *c) {
    const matrix_options *m = c->options;
    c->result[0] = (reams_form){matrix_dtype(m->a), 1, {m->side->rows}};
    return check_vector(m->a, c->input[0], "x", m->side->cols, m->side == m->a->side ? "column" : "row");
}

/* The kernels take contiguous vectors, so any other goes by way of one. */
static reams_status multiply(const reams_context *ctx, const matrix_options *m, const view *x,
                             const view *y) {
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

static reams_status run_product(const reams_context *ctx, const call *c) {
    return multiply(ctx, c->options, c->input[0], c->output[0]);
}

OPERATION(sparse_multiply) = {
    .signature = "x:any(*) -> y(*)",
    .check = check_product,
    .run = run_product,
};

reams_status reams_sparse_multiply(const reams_context *ctx, const reams_sparse *a, const reams_tensor *x,
                                   int32_t transposed, reams_tensor **y) {
    if (!a) return null_handle("sparse_multiply");
    const matrix_options m = {a, &a->side[transposed != 0]};
    return run_operation(ctx, &sparse_multiply_operation, &(arguments){{x}, &m, {y}});
}

static reams_status check_arrays(call *c) {
    const csr *m = ((const matrix_options *)c->options)->side;
    c->result[0] = m->offsets.form, c->result[1] = m->indices.form, c->result[2] = m->values.form;
    return REAMS_OK;
}

static reams_status copy_arrays(const reams_context *ctx, const call *c) {
    const csr *m = ((const matrix_options *)c->options)->side;
    const view *const arrays[] = {&m->offsets, &m->indices, &m->values};
    for (int k = 0; k < COUNT_OF(arrays); k++)
        if (c->output[k]) TRY(copy_view(ctx, arrays[k], c->output[k]));
    return REAMS_OK;
}

OPERATION(sparse_to_csr) = {
    .signature = "-> offsets(*), col_indices(*), values(*)",
    .check = check_arrays,
    .run = copy_arrays,
    .any_device = true,
};

reams_status reams_sparse_to_csr(const reams_context *ctx, const reams_sparse *a, reams_tensor **offsets,
                                 reams_tensor **col_indices, reams_tensor **values) {
    if (!a) return null_handle("sparse_to_csr");
    return run_operation(ctx, &sparse_to_csr_operation,
                         &(arguments){{0}, &(matrix_options){a, a->side}, {offsets, col_indices, values}});
}
