#include "ops/composite.h"

#include "core/views.h"
#include "ops/elements.h"

reams_status run_composite(const reams_context *ctx, const call *c,
                           reams_status (*compose)(composite *, const call *)) {
    composite k = {ctx};
    reams_status status = form_size(&c->batch) ? compose(&k, c) : REAMS_OK;
    while (k.count) view_free_scratch(ctx, &k.held[--k.count]);
    if (k.provider) swap_last_provider(k.provider);
    return status;
}

reams_status new_stack(composite *k, const reams_form *batch, reams_dtype dtype, int rank, int64_t rows,
                       int64_t cols, view *out) {
    call shaped = {.batch = *batch};
    TRY(declare_result(&shaped, 0, dtype, rank, rows, cols));
    TRY(view_new(k->ctx, &shaped.result[0], SCRATCH, out));
    k->held[k->count++] = *out;
    return REAMS_OK;
}

reams_status run_inner_call(const reams_context *ctx, call *inner) {
    inner->input_count = inner->op->about.input_count;
    TRY(inner->op->infer(inner));
    inner->batch.dtype = REAMS_INT32;
    return inner->op->run(ctx, inner);
}

reams_status run_step(const reams_context *ctx, reams_dtype dtype, const view *info, const step *s) {
    work w = {OP_SPECTRAL, dtype, &info->form, .whole = s->step};
    memcpy(w.parameter, s->parameter, sizeof s->parameter);
    memcpy(w.operand, s->operand, sizeof s->operand);
    w.operand[INFO_OPERAND] = (operand){info, 0, true};
    return submit(ctx, &w);
}

reams_status make_adjoint(const reams_context *ctx, view *v) {
    *v = view_transposed(*v);
    return is_complex(v->form.dtype) ? map_view(ctx, v, &(mapping){MAP_CONJUGATE, v}) : REAMS_OK;
}

reams_status assemble_hermitian(composite *k, view v, const view *weights, const view *info,
                                const view *result) {
    reams_dtype dtype = v.form.dtype;
    view weighed;
    TRY(new_stack(k, &info->form, dtype, 2, extent_back(&v, 2), extent_back(&v, 1), &weighed));
    TRY(run_step(k->ctx, dtype, info, &(step){STEP_WEIGH, {{&weighed, 2, true}, {&v, 2}, {weights, 1}}}));
    TRY(make_adjoint(k->ctx, &v));
    TRY(matmul_view(k->ctx, &weighed, &v, result));
    return run_step(k->ctx, dtype, info, &(step){STEP_MIRROR, {{result, 2, true}}});
}
