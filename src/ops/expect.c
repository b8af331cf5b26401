/* The rules that operations on stacks of matrices share. */
#include "ops/elements.h"
#include "ops/operation.h"

reams_status expect_common_type(call *c, int k) {
    int leader = __builtin_ctz(~c->op->about.index_inputs);
    reams_dtype dtype = c->input[k]->form.dtype;
    c->dtype = c->input[leader]->form.dtype;
    if (is_integer(dtype) && !c->op->about.takes_integers)
        return refuse("%s must be float32, float64, complex64 or complex128, got %s", input_name(c, k),
                      reams_dtype_name(dtype));
    if (dtype == c->dtype) return REAMS_OK;
    return refuse("the inputs must be of one type, got %s and %s", reams_dtype_name(c->dtype),
                  reams_dtype_name(dtype));
}

static reams_status refuse_broadcast(const call *c, int last, int rank) {
    set_message("the %s do not broadcast:", rank ? "batch axes" : "shapes");
    for (int k = 0; k <= last; k++)
        set_message("%s%s %s is %s", reams_last_error(), k ? "," : "", input_name(c, k),
                    shape_text(&c->input[k]->form).text);
    return REAMS_ERROR_SHAPE;
}

reams_status expect_stack(call *c, int k, int rank) {
    const reams_form *form = &c->input[k]->form;
    const char *name = input_name(c, k);
    if (!(c->op->about.index_inputs >> k & 1)) TRY(expect_common_type(c, k));
    if (form->ndim < rank)
        return refuse_shape("%s must have at least %d ax%cs, got shape %s", name, rank, rank == 1 ? 'i' : 'e',
                            shape_text(form).text);
    if (!broadcast_shape(&c->batch, form->shape, form->ndim - rank)) return refuse_broadcast(c, k, rank);
    c->input_rank[k] = rank;
    return REAMS_OK;
}

reams_status expect_square(call *c, int k) {
    const view *a = c->input[k];
    TRY(expect_stack(c, k, 2));
    if (extent_back(a, 1) == extent_back(a, 2)) return REAMS_OK;
    return refuse_shape("%s must be square in its last two axes, got shape %s", c->op->about.inputs[k],
                        shape_text(&a->form).text);
}

reams_status declare_result(call *c, int k, reams_dtype dtype, int rank, int64_t rows, int64_t cols) {
    int64_t shape[REAMS_MAX_DIMS + 2];
    int32_t ndim = c->batch.ndim;
    for (int32_t i = 0; i < ndim; i++) shape[i] = c->batch.shape[i];
    shape[ndim] = rows, shape[ndim + 1] = cols;
    return make_form(dtype, ndim + rank, shape, &c->result[k]);
}

reams_status run_as_record(const reams_context *ctx, call *c) {
    work w = {.op = c->op->code, .dtype = c->dtype, .batch = &c->batch};
    bool has_results = false;
    for (int i = 0; i < MOST_PARAMETERS; i++) w.parameter[i] = c->parameter[i];
    for (int k = 0; k < c->input_count; k++) w.operand[k] = (operand){c->input[k], c->input_rank[k], false};
    for (int k = 0; k < c->op->about.output_count; k++) {
        w.operand[c->input_count + k] = (operand){&c->output[k], c->result[k].ndim - c->batch.ndim, true};
        has_results |= form_size(&c->result[k]) > 0;
    }
    w.operand[INFO_OPERAND] = (operand){&c->info, 0, true};
    if (has_results) return submit(ctx, &w);
    return c->info.storage ? fill_view(ctx, &c->info, INFO_FINE) : REAMS_OK;
}
